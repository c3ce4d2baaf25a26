/* What the two SQLite files have in common. */
#pragma once

#include <errno.h>
#include <sqlite3.h>

enum { SQL_BUSY_TIMEOUT_MS = 1000 }; /* For a backup that is reading the file. */

/* Returns an SQLite code. `number` is left alone if there is no row. */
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

/* -EBADMSG if the file's content is at fault, and -EIO if the system is. */
static inline int sql_errno(int rc)
{
	return rc == SQLITE_CORRUPT || rc == SQLITE_NOTADB || rc == SQLITE_ERROR ? -EBADMSG : -EIO;
}
