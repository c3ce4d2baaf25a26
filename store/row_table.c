#include "store/row_table.h"

#include <sys/param.h>
#include <time.h>

enum { COLUMN_KIND, COLUMN_GUID, COLUMN_NAME, COLUMN_VALUE, COLUMN_WRITTEN };

/* `written` holds the time of day, because a ServiceLease keeps running while weftd is stopped. */
int row_table_create(sqlite3 *db)
{
	return sqlite3_exec(db,
			    "CREATE TABLE sa_rows (kind INTEGER, port_guid INTEGER, name BLOB, "
			    "value BLOB NOT NULL, written INTEGER NOT NULL, "
			    "PRIMARY KEY (kind, port_guid, name)) WITHOUT ROWID",
			    NULL, NULL, NULL);
}

static void read_row(sqlite3_stmt *query, int64_t now, struct journal *rows)
{
	int64_t kind = sqlite3_column_int64(query, COLUMN_KIND);
	int64_t written = sqlite3_column_int64(query, COLUMN_WRITTEN);
	struct row row = {
		.kind = kind,
		.port_guid = sqlite3_column_int64(query, COLUMN_GUID),
		.name = sqlite3_column_blob(query, COLUMN_NAME),
		.value = sqlite3_column_blob(query, COLUMN_VALUE),
		.age_s = written < 0 || written > now ? 0 : MIN(now - written, UINT32_MAX),
	};
	int name_size = sqlite3_column_bytes(query, COLUMN_NAME);
	int value_size = sqlite3_column_bytes(query, COLUMN_VALUE);

	row.name_size = name_size;
	row.value_size = value_size;
	if (row.kind == kind && row.name_size == name_size && row.value_size == value_size)
		journal_add(rows, &row);
}

int row_table_read(sqlite3 *db, struct journal *rows)
{
	int64_t now = time(NULL);
	sqlite3_stmt *query;
	int rc = sqlite3_prepare_v2(
		db, "SELECT kind, port_guid, name, value, written FROM sa_rows ORDER BY kind", -1,
		&query, NULL);

	if (rc != SQLITE_OK)
		return rc;
	while (sqlite3_step(query) == SQLITE_ROW)
		read_row(query, now, rows);
	return sqlite3_finalize(query);
}

static int write_row(sqlite3_stmt *statement, const struct row *row, int64_t now)
{
	sqlite3_bind_int(statement, 1 + COLUMN_KIND, row->kind);
	sqlite3_bind_int64(statement, 1 + COLUMN_GUID, (int64_t)row->port_guid);
	sqlite3_bind_blob(statement, 1 + COLUMN_NAME, row->name, row->name_size, SQLITE_STATIC);
	if (row->value_size) {
		sqlite3_bind_blob(statement, 1 + COLUMN_VALUE, row->value, row->value_size,
				  SQLITE_STATIC);
		sqlite3_bind_int64(statement, 1 + COLUMN_WRITTEN, now);
	}
	sqlite3_step(statement);
	return sqlite3_reset(statement);
}

int row_table_update(sqlite3 *db, const struct journal *changes)
{
	int64_t now = time(NULL);
	sqlite3_stmt *put = NULL, *drop = NULL;
	struct row row;
	int rc = sqlite3_prepare_v2(db, "REPLACE INTO sa_rows VALUES (?, ?, ?, ?, ?)", -1, &put,
				    NULL);

	if (rc == SQLITE_OK)
		rc = sqlite3_prepare_v2(
			db, "DELETE FROM sa_rows WHERE kind = ? AND port_guid = ? AND name = ?", -1,
			&drop, NULL);
	if (rc == SQLITE_OK && changes->is_whole)
		rc = sqlite3_exec(db, "DELETE FROM sa_rows", NULL, NULL, NULL);
	for (size_t at = 0; rc == SQLITE_OK && journal_next(changes, &at, &row);)
		rc = write_row(row.value_size ? put : drop, &row, now);
	sqlite3_finalize(put);
	sqlite3_finalize(drop);
	return rc;
}
