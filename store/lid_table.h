/* The table of LID leases. Functions return SQLite's codes, and run in the caller's transaction. */
#pragma once

#include <sqlite3.h>

#include "fabric/guid2lid.h"

int lid_table_create(sqlite3 *db);

/*
 * Adds every row to `rows`, which must be empty. One that is out of range, or overlaps another,
 * gets LID 0: it is there to be deleted, and not to be believed.
 */
int lid_table_read(sqlite3 *db, struct guid2lid *rows);

/* Takes the table from `rows`, which it holds, to `next`, writing only the rows that differ. */
int lid_table_update(sqlite3 *db, const struct guid2lid *rows, const struct guid2lid *next);
