/* The table of the SA's rows. Functions return SQLite's codes, in the caller's transaction. */
#pragma once

#include <sqlite3.h>

#include "fabric/journal.h"

int row_table_create(sqlite3 *db);
/* Adds every row to `rows`, by rising kind, but for those of a shape that we never write. */
int row_table_read(sqlite3 *db, struct journal *rows);
int row_table_update(sqlite3 *db, const struct journal *changes);
