/*
 * SQLite keeps a rollback journal here, and not a write-ahead log. Either survives a crash at any
 * instant, but only the journal lets us read without writing, and so start on a full disk. For the
 * same reason the tables are made by the first write.
 */
#include "store/database.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "store/directory.h"
#include "store/lid_table.h"
#include "store/row_table.h"
#include "store/sql.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/text.h"

enum { SCHEMA_VERSION = 1 };

struct database {
	struct error loss;
	char *path;
	sqlite3 *db;
	int version; /* 0 until the tables exist. */
	struct guid2lid lid_rows; /* A copy of the table, so that only changed rows are written. */
	char choice[DATABASE_CHOICE_SIZE];
	struct journal sa_rows; /* The SA's rows as read at the opening. */
	int64_t generation;
};

static int execute(const struct database *database, const char *sql)
{
	return sqlite3_exec(database->db, sql, NULL, NULL, NULL);
}

static int explain(const struct database *database, int rc, const char *action, struct error *err)
{
	const char *message = sqlite3_errcode(database->db) == SQLITE_OK
				      ? sqlite3_errstr(rc)
				      : sqlite3_errmsg(database->db);
	char escaped[256]; /* SQLite's message may quote bytes from the file. */

	text_escape(escaped, sizeof(escaped), message, strlen(message));
	error_format(err, "cannot %s %s: %s", action, database->path, escaped);
	return sql_errno(rc);
}

static int read_choice(struct database *database)
{
	sqlite3_stmt *query;
	int rc = sqlite3_prepare_v2(database->db, "SELECT choice FROM routing", -1, &query, NULL);

	if (rc != SQLITE_OK)
		return rc;
	if (sqlite3_step(query) == SQLITE_ROW)
		snprintf(database->choice, sizeof(database->choice), "%s",
			 (const char *)sqlite3_column_text(query, 0) ?: "");
	return sqlite3_finalize(query);
}

static int read_sa_rows(struct database *database)
{
	sqlite3_stmt *query;
	int rc =
		sqlite3_prepare_v2(database->db, "SELECT number FROM generation", -1, &query, NULL);

	if (rc != SQLITE_OK)
		return rc;
	if (sqlite3_step(query) == SQLITE_ROW)
		database->generation = sqlite3_column_int64(query, 0);
	return sqlite3_finalize(query) ?: row_table_read(database->db, &database->sa_rows);
}

static int read_tables(struct database *database, struct error *err)
{
	/* A file without a schema version is ours only if it has no tables. */
	const char *count_faults =
		database->version == SCHEMA_VERSION
			? "SELECT count(*) FROM pragma_quick_check WHERE quick_check != 'ok'"
			: "SELECT count(*) FROM sqlite_master";
	int faults = 0;
	int rc = sql_query_number(database->db, count_faults, &faults);

	if (rc == SQLITE_OK && (faults || database->version < 0))
		return error_set(err, -EBADMSG, "%s is damaged, or is not weft's", database->path);
	if (rc == SQLITE_OK && database->version == SCHEMA_VERSION)
		rc = lid_table_read(database->db, &database->lid_rows) ?: read_choice(database);
	if (rc == SQLITE_OK && database->version == SCHEMA_VERSION)
		rc = read_sa_rows(database);
	return rc == SQLITE_OK ? 0 : explain(database, rc, "read", err);
}

static int load(struct database *database, struct error *err)
{
	/*
	 * We create the file ourselves, because SQLite would make it readable to all. SQLite gives
	 * the rollback journal the same mode as the file.
	 */
	int fd = state_file_open(database->path, err);

	if (fd < 0)
		return fd;
	close(fd);

	int rc = sqlite3_open_v2(database->path, &database->db,
				 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOFOLLOW, NULL);

	if (rc == SQLITE_OK)
		rc = sqlite3_busy_timeout(database->db, SQL_BUSY_TIMEOUT_MS);
	if (rc == SQLITE_OK)
		rc = sql_query_number(database->db, "PRAGMA user_version", &database->version);
	if (rc != SQLITE_OK)
		return explain(database, rc, "read", err);
	if (database->version > SCHEMA_VERSION)
		return error_set(err, -EPROTO,
				 "%s is from a newer release of weft (version %d; this one reads "
				 "%d): upgrade, or use another state directory",
				 database->path, database->version, SCHEMA_VERSION);
	return read_tables(database, err);
}

static void unload(struct database *database)
{
	sqlite3_close(database->db); /* Rolls an open transaction back. */
	guid2lid_release(&database->lid_rows);
	journal_release(&database->sa_rows);
	*database = (struct database){ .path = database->path };
}

static char *unused_name(const char *path)
{
	for (unsigned number = 1;; number++) {
		char *name = xasprintf("%s.corrupt-%u", path, number);
		struct stat status;

		if (lstat(name, &status) < 0)
			return name;
		free(name);
	}
}

/*
 * Renames a corrupt database. On entry, `err` says what is wrong with it. The journal is renamed
 * too, or SQLite would apply it to the new file.
 */
static int set_aside(const char *path, struct error *loss, struct error *err)
{
	static const char *const suffixes[] = { "-journal", "-wal", "" };
	char *name = unused_name(path);
	int rc = 0;

	for (size_t i = 0; rc == 0 && i < ARRAY_SIZE(suffixes); i++) {
		char *from = xasprintf("%s%s", path, suffixes[i]);
		char *to = xasprintf("%s%s", name, suffixes[i]);

		if (rename(from, to) < 0 && errno != ENOENT)
			rc = error_set(err, -EIO, "%s, and cannot set it aside: %s", err->text,
				       strerror(errno));
		free(from);
		free(to);
	}
	if (rc == 0) {
		error_format(loss, "%s; set it aside as %s and began a new one", err->text, name);
		log_warning("%s", loss->text);
	}
	free(name);
	return rc;
}

const char *database_loss(const struct database *database)
{
	return database->loss.text;
}

struct database *database_open(const char *directory, struct error *err)
{
	struct database *database = xcalloc(1, sizeof(*database));

	database->path = xasprintf("%s/" DATABASE_FILE, directory);

	int rc = load(database, err);

	if (rc == -EBADMSG) {
		unload(database);
		rc = set_aside(database->path, &database->loss, err);
		if (rc == 0)
			rc = load(database, err);
	}
	if (rc == 0)
		return database;
	database_close(database);
	return NULL;
}

void database_close(struct database *database)
{
	if (!database)
		return;
	unload(database);
	free(database->path);
	free(database);
}

bool database_has_lids(const char *directory)
{
	char *path = xasprintf("%s/" DATABASE_FILE, directory);
	sqlite3 *db = NULL;
	int count = 0, rc = SQLITE_OK;

	if (!access(path, F_OK))
		rc = sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL)
			     ?: sqlite3_busy_timeout(db, SQL_BUSY_TIMEOUT_MS)
			     ?: sql_query_number(db, "SELECT count(*) FROM lid_leases", &count);
	sqlite3_close(db);
	free(path);
	/* SQLITE_ERROR means that the table is missing, as it is until the first write. */
	return count || (rc != SQLITE_OK && rc != SQLITE_ERROR);
}

void database_get_lids(const struct database *database, struct guid2lid *guid2lid)
{
	const struct guid2lid *rows = &database->lid_rows;
	size_t invalid = 0;

	for (size_t i = 0; i < rows->count; i++)
		if (rows->leases[i].lid)
			guid2lid_set(guid2lid, &rows->leases[i]);
		else
			invalid++;
	if (invalid)
		log_warning(
			"%s: ignoring %zu of %zu stored LIDs, which are out of range or overlap",
			database->path, invalid, rows->count);
}

static int create_tables(const struct database *database)
{
	char *set_version = xasprintf("PRAGMA user_version = %d", SCHEMA_VERSION);
	int rc = lid_table_create(database->db) ?: row_table_create(database->db);

	if (rc == SQLITE_OK)
		rc = execute(database,
			     "CREATE TABLE routing (id INTEGER PRIMARY KEY, choice TEXT);"
			     "CREATE TABLE generation (id INTEGER PRIMARY KEY, number INTEGER)");
	if (rc == SQLITE_OK)
		rc = execute(database, set_version);
	free(set_version);
	return rc;
}

static int begin(struct database *database)
{
	/*
	 * With EXTRA, SQLite also syncs the directory. Without that, a power cut can undo a commit.
	 */
	int rc = execute(database, "PRAGMA synchronous = EXTRA; BEGIN IMMEDIATE");

	if (rc == SQLITE_OK && database->version == 0)
		rc = create_tables(database);
	database->version = SCHEMA_VERSION;
	return rc;
}

int database_put_lids(struct database *database, const struct lid_lease *leases, size_t count,
		      struct error *err)
{
	struct guid2lid next = { 0 };

	for (size_t i = 0; i < count; i++)
		guid2lid_set(&next, &leases[i]);

	int rc = begin(database);

	if (rc == SQLITE_OK)
		rc = lid_table_update(database->db, &database->lid_rows, &next);
	if (rc == SQLITE_OK)
		rc = execute(database, "COMMIT");
	guid2lid_release(&database->lid_rows);
	database->lid_rows = next;
	return rc == SQLITE_OK ? 0 : explain(database, rc, "write", err);
}

const char *database_get_choice(const struct database *database)
{
	return database->choice;
}

int database_put_choice(struct database *database, const char *choice, struct error *err)
{
	if (!strcmp(choice, database->choice))
		return 0;

	char *sql = sqlite3_mprintf("REPLACE INTO routing VALUES (1, %Q)", choice);
	int rc = sql ? execute(database, sql) : SQLITE_NOMEM;

	sqlite3_free(sql);
	snprintf(database->choice, sizeof(database->choice), "%s", choice);
	return rc == SQLITE_OK ? 0 : explain(database, rc, "write", err);
}

struct journal database_take_rows(struct database *database)
{
	struct journal rows = database->sa_rows;

	database->sa_rows = (struct journal){ 0 };
	return rows;
}

int database_put_rows(struct database *database, const struct journal *changes, struct error *err)
{
	journal_release(&database->sa_rows);
	sqlite3_randomness(sizeof(database->generation), &database->generation);

	char *commit = xasprintf("REPLACE INTO generation VALUES (1, %lld); COMMIT",
				 (long long)database->generation);
	int rc = begin(database) ?: row_table_update(database->db, changes);

	if (rc == SQLITE_OK)
		rc = execute(database, commit);
	free(commit);
	return rc == SQLITE_OK ? 0 : explain(database, rc, "write", err);
}

uint64_t database_generation(const struct database *database)
{
	return database->generation;
}
