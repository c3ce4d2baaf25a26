#include "store/history_file.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "store/directory.h"
#include "store/sql.h"
#include "util/alloc.h"
#include "util/log.h"

enum { SCHEMA_VERSION = 1 };
enum { ID, TIME, KIND, MESSAGE, PROBLEM, BLOCKS, TOOK, FROM, TO = FROM + 4 };
/* A query has the columns of `details` after those of `events`. */
enum { DETAILS_ID = TO + 4, DETAILS, SUBJECTS, IS_OF_PARTITIONS };
enum { END_GUID, END_PORT_GUID, END_NAME, END_PORT };

static const char schema[] =
	"BEGIN; CREATE TABLE events (id INTEGER PRIMARY KEY, time_us INTEGER, kind TEXT,"
	" message TEXT, problem TEXT, blocks INTEGER, took_us INTEGER,"
	" from_guid INTEGER, from_port_guid INTEGER, from_name TEXT, from_port INTEGER,"
	" to_guid INTEGER, to_port_guid INTEGER, to_name TEXT, to_port INTEGER);"
	"PRAGMA user_version = 1; COMMIT";

/* These columns have a table of their own, so that release 0.1.0 can still use the file. */
static const char details_schema[] =
	"CREATE TABLE IF NOT EXISTS details (id INTEGER PRIMARY KEY, fields TEXT, subjects TEXT,"
	" is_of_partitions INTEGER)";

static const char *text_at(sqlite3_stmt *row, int column)
{
	return (const char *)sqlite3_column_text(row, column);
}

static struct history_end end_at(sqlite3_stmt *row, int column)
{
	return (struct history_end){ .guid = sqlite3_column_int64(row, column + END_GUID),
				     .port_guid = sqlite3_column_int64(row, column + END_PORT_GUID),
				     .name = text_at(row, column + END_NAME) ?: "",
				     .port = (uint8_t)sqlite3_column_int(row, column + END_PORT) };
}

static struct history_event event_at(sqlite3_stmt *row)
{
	return (struct history_event){ .id = sqlite3_column_int64(row, ID),
				       .time_us = sqlite3_column_int64(row, TIME),
				       .kind = text_at(row, KIND) ?: "",
				       .message = text_at(row, MESSAGE) ?: "",
				       .problem = text_at(row, PROBLEM),
				       .from = end_at(row, FROM),
				       .to = end_at(row, TO),
				       .blocks = sqlite3_column_int64(row, BLOCKS),
				       .took_us = sqlite3_column_int64(row, TOOK),
				       .details = text_at(row, DETAILS),
				       .subjects = text_at(row, SUBJECTS),
				       .is_of_partitions =
					       sqlite3_column_int(row, IS_OF_PARTITIONS) };
}

struct loading {
	size_t limit;
	void (*take)(void *context, const struct history_event *event);
	void *context;
};

static int read_events(sqlite3 *db, const struct loading *loading)
{
	sqlite3_stmt *query;
	int rc = sqlite3_prepare_v2(db,
				    "SELECT * FROM events e LEFT JOIN details d ON d.id = e.id "
				    "WHERE e.id > 0 AND e.id < 1 << 62 AND "
				    "e.id > (SELECT max(id) FROM events) - ? ORDER BY e.id",
				    -1, &query, NULL);

	if (rc != SQLITE_OK)
		return rc;
	sqlite3_bind_int64(query, 1, (int64_t)loading->limit);
	while (sqlite3_step(query) == SQLITE_ROW) {
		struct history_event event = event_at(query);

		loading->take(loading->context, &event);
	}
	return sqlite3_finalize(query);
}

static int prepare_and_read(sqlite3 *db, int version, const struct loading *loading)
{
	return (version ? SQLITE_OK : sqlite3_exec(db, schema, NULL, NULL, NULL))
		       ?: sqlite3_exec(db, details_schema, NULL, NULL, NULL)
		       ?: read_events(db, loading);
}

/* Returns 0, -EBADMSG if the file is corrupt, or -EIO. */
static int load(const char *path, const struct loading *loading, sqlite3 **db, struct error *err)
{
	int fd = state_file_open(path, err), version = 0;

	if (fd < 0)
		return -EIO;
	close(fd);

	int rc = sqlite3_open_v2(path, db, SQLITE_OPEN_READWRITE, NULL)
			 ?: sqlite3_busy_timeout(*db, SQL_BUSY_TIMEOUT_MS)
			 ?: sql_query_number(*db, "PRAGMA user_version", &version);

	if (version > SCHEMA_VERSION)
		error_format(err, "%s is from a newer release of weft", path);
	else if (rc || (rc = prepare_and_read(*db, version, loading)))
		error_format(err, "cannot use %s: %s", path, sqlite3_errstr(rc));
	else
		return 0;
	sqlite3_close(*db);
	*db = NULL;
	return sql_errno(rc);
}

sqlite3 *history_file_open(const char *path, size_t limit,
			   void (*take)(void *context, const struct history_event *event),
			   void *context, struct error *err)
{
	struct loading loading = { limit, take, context };
	sqlite3 *db = NULL;

	if (load(path, &loading, &db, err) != -EBADMSG)
		return db;

	char *aside = xasprintf("%s.corrupt", path);

	if (rename(path, aside) == 0) {
		log_warning("%s; set it aside as %s and began a new one", err->text, aside);
		load(path, &loading, &db, err);
	}
	free(aside);
	return db;
}

/* SQLite numbers parameters from 1, but columns from 0. */
static void bind_number(sqlite3_stmt *insert, int column, uint64_t number)
{
	sqlite3_bind_int64(insert, column + 1, (int64_t)number);
}

static void bind_text(sqlite3_stmt *insert, int column, const char *text)
{
	sqlite3_bind_text(insert, column + 1, text, -1, SQLITE_STATIC);
}

static void bind_end(sqlite3_stmt *insert, int column, const struct history_end *end)
{
	bind_number(insert, column + END_GUID, end->guid);
	bind_number(insert, column + END_PORT_GUID, end->port_guid);
	bind_text(insert, column + END_NAME, end->name);
	bind_number(insert, column + END_PORT, end->port);
}

static int insert_event(sqlite3_stmt *insert, const struct history_event *event)
{
	bind_number(insert, ID, event->id);
	bind_number(insert, TIME, event->time_us);
	bind_text(insert, KIND, event->kind);
	bind_text(insert, MESSAGE, event->message);
	bind_text(insert, PROBLEM, event->problem);
	bind_number(insert, BLOCKS, event->blocks);
	bind_number(insert, TOOK, event->took_us);
	bind_end(insert, FROM, &event->from);
	bind_end(insert, TO, &event->to);
	sqlite3_step(insert);
	return sqlite3_reset(insert);
}

static int insert_details(sqlite3_stmt *insert, const struct history_event *event)
{
	if (!event->details && !event->subjects)
		return SQLITE_OK;
	bind_number(insert, 0, event->id);
	bind_text(insert, DETAILS - DETAILS_ID, event->details);
	bind_text(insert, SUBJECTS - DETAILS_ID, event->subjects);
	bind_number(insert, IS_OF_PARTITIONS - DETAILS_ID, event->is_of_partitions);
	sqlite3_step(insert);
	return sqlite3_reset(insert);
}

int history_file_write(sqlite3 *db, struct history_event *const *events, size_t count,
		       uint64_t first_id, struct error *err)
{
	char *begin = xasprintf("BEGIN IMMEDIATE; DELETE FROM events WHERE id < %lld;"
				"DELETE FROM details WHERE id < %lld",
				(long long)first_id, (long long)first_id);
	sqlite3_stmt *insert = NULL, *details = NULL;
	int rc = sqlite3_exec(db, begin, NULL, NULL, NULL);

	free(begin);
	if (rc == SQLITE_OK)
		rc = sqlite3_prepare_v2(
			db, "REPLACE INTO events VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)", -1,
			&insert, NULL);
	if (rc == SQLITE_OK)
		rc = sqlite3_prepare_v2(db, "REPLACE INTO details VALUES (?,?,?,?)", -1, &details,
					NULL);
	for (size_t i = 0; rc == SQLITE_OK && i < count; i++)
		rc = insert_event(insert, events[i]) ?: insert_details(details, events[i]);
	sqlite3_finalize(details);
	sqlite3_finalize(insert);
	if (rc == SQLITE_OK)
		rc = sqlite3_exec(db, "COMMIT", NULL, NULL, NULL);
	if (rc == SQLITE_OK)
		return 0;
	sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
	return error_set(err, -EIO, "cannot write %s: %s", sqlite3_db_filename(db, "main"),
			 sqlite3_errstr(rc));
}
