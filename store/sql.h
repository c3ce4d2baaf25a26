/* Helpers that weft.db and history.db share. */
#pragma once

#include <errno.h>
#include <sqlite3.h>

enum { SQL_BUSY_TIMEOUT_MS = 1000 }; /* A backup program may be reading the file. */

/*
 * Runs a query that yields one number. Returns an SQLite result code. If there is no row, `number`
 * is unchanged.
 */
static inline int sql_query_number(sqlite3 *db, const char *sql, int *number)
{
	sqlite3_stmt *query;
	int rc = sqlite3_prepare_v2(db, sql, -1, &query, NULL);

	if (rc != SQLITE_OK)
		return rc;
	if (sqlite3_step(query) == SQLITE_ROW)
		*number = sqlite3_column_int(query, 0);
	return sqlite3_finalize(query);
}

/* Maps an SQLite error to -EBADMSG if the file is corrupt, and otherwise to -EIO. */
static inline int sql_errno(int rc)
{
	return rc == SQLITE_CORRUPT || rc == SQLITE_NOTADB || rc == SQLITE_ERROR ? -EBADMSG : -EIO;
}
