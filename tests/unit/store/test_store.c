#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "daemon/autosave.h"
#include "tests/unit/scratch.h"
#include "tests/unit/unit.h"
#include "util/log.h"

#define DATABASE "state/weft.db"
#define FIRST_GUID UINT64_C(0xf452140300000000)

static struct guid2lid guid2lid;
static struct error err, logged;

static void keep_line(enum log_level level, const char *line)
{
	error_format(&logged, "%s", line);
}

static uint64_t clock_us;
static struct sm_job *queued;

static uint64_t now_us(struct sm_io *io)
{
	return clock_us;
}

static void queue_job(struct sm_io *io, struct sm_job *job, bool is_bulk)
{
	assert_null(queued);
	queued = job;
}

static void complete_job(void)
{
	struct sm_job *job = queued;

	queued = NULL;
	job->work(job);
	job->done(job);
}

static struct sm_io io = { now_us, .offload_write = queue_job };

static int save_guid2lid(struct store *store)
{
	return store_put_now(store, store_lids(&guid2lid, ""), &err);
}

/* Opens the store and saves the LIDs once, as the manager does at its start. */
static struct store *open_store(void)
{
	guid2lid_release(&guid2lid);
	logged.text[0] = '\0';

	struct store *store = store_open("state", &io, &guid2lid, &err);

	if (!store)
		fail_msg("%s", err.text);
	save_guid2lid(store);
	return store;
}

static void fill_guid2lid(uint32_t count, uint64_t left)
{
	for (uint32_t i = 1; i <= count; i++)
		guid2lid_set(&guid2lid,
			     &(struct lid_lease){ FIRST_GUID + i, left, 4 * i, .lmc = i % 3 });
}

static void assert_guid2lid(uint32_t count, uint64_t left)
{
	assert_int_equal(guid2lid.count, count);
	for (size_t i = 0; i < guid2lid.count; i++) {
		uint64_t number = guid2lid.leases[i].port_guid - FIRST_GUID;

		assert_in_range(number, 1, count);
		assert_int_equal(guid2lid.leases[i].lid, 4 * number);
		assert_int_equal(guid2lid.leases[i].lmc, number % 3);
		assert_int_equal(guid2lid.leases[i].left, left);
	}
}

static void assert_stored(uint32_t count, uint64_t left)
{
	store_close(open_store());
	assert_guid2lid(count, left);
	assert_false(guid2lid.changed);
	assert_string_equal(logged.text, "");
}

static void store_guid2lid(uint32_t count, uint64_t left)
{
	struct store *store = open_store();

	guid2lid_release(&guid2lid);
	fill_guid2lid(count, left);
	save_guid2lid(store);
	store_close(store);
}

static int keep_number(void *number, int columns, char **values, char **names)
{
	*(long *)number = strtol(values[0], NULL, 10);
	return 0;
}

static long run_sql(const char *sql)
{
	sqlite3 *db;
	long number = -1;

	assert_int_equal(sqlite3_open(DATABASE, &db), SQLITE_OK);
	assert_int_equal(sqlite3_exec(db, sql, keep_number, &number, NULL), SQLITE_OK);
	sqlite3_close(db);
	return number;
}

static unsigned mode_of(const char *path)
{
	struct stat status;

	assert_int_equal(stat(path, &status), 0);
	return status.st_mode & 0777;
}

/* Frees `bytes`. */
static void assert_file_holds(const char *path, char *bytes, size_t size)
{
	size_t actual_size;
	char *actual = scratch_read(path, &actual_size);

	assert_int_equal(actual_size, size);
	assert_memory_equal(actual, bytes, size);
	free(actual);
	free(bytes);
}

static void the_latest_guid2lid_survives(void **state)
{
	struct store *store = open_store();

	for (uint64_t left = 1; left <= 50; left++) {
		fill_guid2lid(1000, left);
		save_guid2lid(store);
	}
	store_close(store);
	assert_stored(1000, 50);
	assert_int_equal(run_sql("PRAGMA user_version"), 1);
	store_guid2lid(0, 0);
	assert_stored(0, 0);
}

static void only_changed_rows_are_written(void **state)
{
	size_t size;

	store_guid2lid(100, 0);
	run_sql("CREATE TABLE writes (guid);"
		"CREATE TRIGGER i AFTER INSERT ON lid_leases BEGIN INSERT INTO writes VALUES (1); "
		"END;"
		"CREATE TRIGGER d AFTER DELETE ON lid_leases BEGIN INSERT INTO writes VALUES (1); "
		"END");

	char *before = scratch_read(DATABASE, &size);

	store_guid2lid(100, 0);
	assert_file_holds(DATABASE, before, size);
	store_guid2lid(102, 0);
	store_guid2lid(99, 0);
	assert_int_equal(run_sql("SELECT count(*) FROM writes"), 2 + 3);
}

static void state_is_private(void **state)
{
	umask(0);
	store_close(store_open("a/b//", &io, &(struct guid2lid){ 0 }, &err));
	assert_int_equal(mode_of("a"), 0755);
	assert_int_equal(mode_of("a/b"), 0700);

	assert_int_equal(mkdir("state", 0755), 0);
	scratch_write("state/other", "x", 1);
	store_guid2lid(1, 0);
	assert_int_equal(mode_of("state"), 0755);
	assert_int_equal(mode_of("state/other"), 0666);
	assert_int_equal(mode_of(DATABASE), 0600);
	assert_int_equal(mode_of("state/weft.lock"), 0600);
}

static void unusable_directories_are_refused(void **state)
{
	struct store *store = open_store();

	assert_null(store_open("./state/", &io, &guid2lid, &err));
	assert_contains(err.text, "in use by another weftd");
	store_close(store);

	assert_null(store_open(DATABASE, &io, &guid2lid, &err));
	assert_contains(err.text, "Not a directory");
	assert_int_equal(rename(DATABASE, "moved") || symlink("../moved", DATABASE), 0);
	assert_null(store_open("state", &io, &guid2lid, &err));
	assert_contains(err.text, "symbolic link");
}

static void a_newer_version_is_refused_untouched(void **state)
{
	size_t size;

	store_guid2lid(3, 0);
	run_sql("PRAGMA user_version = 2; ALTER TABLE lid_leases RENAME TO other");

	char *before = scratch_read(DATABASE, &size);

	assert_null(store_open("state", &io, &(struct guid2lid){ 0 }, &err));
	assert_contains(err.text, "newer release");
	assert_file_holds(DATABASE, before, size);
}

static void assert_set_aside_as(const char *name)
{
	size_t size;
	char *before = scratch_read(DATABASE, &size);

	store_close(open_store());
	assert_int_equal(guid2lid.count, 0);
	assert_contains(logged.text, name);
	assert_file_holds(name, before, size);
	store_guid2lid(1000, 0);
	assert_stored(1000, 0);
}

static void corrupt_files_are_set_aside(void **state)
{
	size_t size;

	store_guid2lid(1000, 0);
	scratch_write(DATABASE, "not a database", 14);
	assert_set_aside_as(DATABASE ".corrupt-1");

	char *bytes = scratch_read(DATABASE, &size);

	scratch_write(DATABASE, bytes, size / 2);
	assert_set_aside_as(DATABASE ".corrupt-2");
	memset(bytes + size - 4096, 0x55, 4096);
	scratch_write(DATABASE, bytes, size);
	assert_set_aside_as(DATABASE ".corrupt-3");
	run_sql("DROP TABLE lid_leases");
	assert_set_aside_as(DATABASE ".corrupt-4");
	run_sql("PRAGMA user_version = 0");
	assert_set_aside_as(DATABASE ".corrupt-5");
	free(bytes);
}

static void bad_rows_are_not_trusted(void **state)
{
	store_guid2lid(3, 0);
	run_sql("INSERT INTO lid_leases VALUES (0, 100, 0, 0), (1, 0, 0, 0), (2, 49152, 0, 0),"
		"(3, -1, 0, 0), (4, 4294967397, 0, 0), (5, 256, 8, 0), (6, 103, 1, 0),"
		"(7, '104x', 0, 0), (8, 105, 0, -1), (9, 200, 2, 0), (10, 203, 0, 0)");
	store_close(open_store());
	assert_guid2lid(3, 0);
	assert_contains(logged.text, "ignoring 11 of 14");
	assert_stored(3, 0);
}

static struct store_write *collect_guid2lid(struct autosave *autosave)
{
	return store_lids(&guid2lid, "");
}

static void a_full_disk_is_reported_and_outlasted(void **state)
{
	struct rlimit limit;

	store_guid2lid(3, 0);
	signal(SIGXFSZ, SIG_IGN);
	assert_int_equal(getrlimit(RLIMIT_FSIZE, &limit), 0);
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, limit.rlim_max }), 0);

	struct store *store = open_store();
	size_t loaded = guid2lid.count;
	struct problems problems = { 0 };
	struct autosave autosave = { &io,	    store,  &problems,
				     UNSAVED_LIDS,  "LIDs", collect_guid2lid,
				     .is_due = true };

	fill_guid2lid(5, 1);
	autosave_run(&autosave);
	assert_int_equal(autosave_state(&autosave), AUTOSAVE_PENDING);
	complete_job();
	assert_int_equal(setrlimit(RLIMIT_FSIZE, &limit), 0);
	assert_int_equal(loaded, 3);
	assert_int_equal(problems.count, 1);
	assert_contains(problems.list[0].message, "LIDs are not being saved: cannot write");
	clock_us = autosave_run(&autosave);
	assert_null(queued);
	autosave_run(&autosave);
	complete_job();
	assert_int_equal(problems.count, 0);
	problems_release(&problems);
	store_close(store);
	assert_stored(5, 1);
}

static void a_removed_file_is_written_anew(void **state)
{
	store_guid2lid(3, 0);

	struct store *store = open_store();

	assert_int_equal(unlink(DATABASE), 0);
	fill_guid2lid(5, 0);
	assert_true(save_guid2lid(store) < 0);
	assert_int_equal(save_guid2lid(store), 0);
	store_close(store);
	assert_stored(5, 0);
}

static void save_forever(void)
{
	struct store *store = open_store();

	alarm(60);
	for (uint64_t left = 1;; left++) {
		fill_guid2lid(2000, left);
		save_guid2lid(store);
		usleep(1000);
	}
}

static void a_kill_leaves_one_whole_guid2lid(void **state)
{
	store_guid2lid(2000, 0);
	for (unsigned round = 0; round < 10; round++) {
		/* SQLite leaves a journal behind if it was never synced. */
		unlink(DATABASE "-journal");

		pid_t child = fork();

		assert_true(child >= 0);
		if (child == 0)
			save_forever();
		while (access(DATABASE "-journal", F_OK) < 0)
			usleep(50);
		usleep(round * round * 200);
		kill(child, SIGKILL);
		assert_int_equal(waitpid(child, NULL, 0), child);
		store_close(open_store());
		assert_string_equal(logged.text, "");
		assert_guid2lid(2000, guid2lid.count ? guid2lid.leases[0].left : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(the_latest_guid2lid_survives),
		scratch_test(only_changed_rows_are_written),
		scratch_test(state_is_private),
		scratch_test(unusable_directories_are_refused),
		scratch_test(a_newer_version_is_refused_untouched),
		scratch_test(corrupt_files_are_set_aside),
		scratch_test(bad_rows_are_not_trusted),
		scratch_test(a_full_disk_is_reported_and_outlasted),
		scratch_test(a_removed_file_is_written_anew),
		scratch_test(a_kill_leaves_one_whole_guid2lid),
	};

	alarm(300); /* The waits above have no limit of their own. */
	log_set_sink(keep_line);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
