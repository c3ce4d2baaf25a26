/*
 * The database's table for the SA's state: groups, members, ServiceRecords, subscriptions and alias
 * GUIDs. The SA encodes the rows. The functions run in the caller's transaction, and return SQLite
 * result codes.
 */
#pragma once

#include <sqlite3.h>

#include "fabric/journal.h"

int row_table_create(sqlite3 *db);
/*
 * Adds the rows to `rows` in ascending order of kind. Skips a row whose kind or size is out of
 * range.
 */
int row_table_read(sqlite3 *db, struct journal *rows);
int row_table_update(sqlite3 *db, const struct journal *changes);
