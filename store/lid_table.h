/*
 * The database's table of LIDs by port GUID, which corresponds to OpenSM's guid2lid file. The
 * functions run in the caller's transaction, and return SQLite result codes.
 */
#pragma once

#include <sqlite3.h>

#include "fabric/guid2lid.h"

int lid_table_create(sqlite3 *db);

/*
 * Adds every row to `rows`, which must be empty. A row that is out of range or overlaps another
 * gets LID 0. Such a row is listed only so that the next update deletes it.
 */
int lid_table_read(sqlite3 *db, struct guid2lid *rows);

/* Changes the table's content from `rows` to `next`, writing only the rows that differ. */
int lid_table_update(sqlite3 *db, const struct guid2lid *rows, const struct guid2lid *next);
