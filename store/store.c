#include "store/store.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "store/counter_file.h"
#include "store/database.h"
#include "store/directory.h"
#include "store/document.h"
#include "store/stop_mark.h"
#include "util/alloc.h"
#include "util/log.h"

struct store {
	struct sm_io *io;
	struct state_directory directory;
	size_t unfinished;
	uint64_t leaving_digest; /* The digest for the clean-stop marker, or 0 for no marker. */

	/* What store_open() found. */
	struct error loss;
	struct journal rows; /* Held until store_take_rows(). */
	uint64_t found_digest;
	char choice[DATABASE_CHOICE_SIZE];

	/* Only the disk worker may touch these while a write is unfinished. */
	struct database *database; /* NULL after a failure. */
	bool lacks_rows; /* Changes to the SA's rows may have been lost. */
};

struct store_write {
	struct sm_job job;
	int (*perform)(struct store_write *write);
	char *name, *text;
	struct journal rows;
	void *items; /* LID leases or counter totals. */
	size_t count;

	struct store *store;
	store_done *done;
	void *owner;
	int rc;
	struct error failure;
};

/* Opening and closing */

struct store *store_open(const char *directory, struct sm_io *io, struct guid2lid *guid2lid,
			 struct error *err)
{
	struct store *store = xcalloc(1, sizeof(*store));

	if (state_directory_open(&store->directory, directory, err) < 0) {
		free(store);
		return NULL;
	}
	store->io = io;
	store->database = database_open(store->directory.path, err);
	if (!store->database) {
		store_close(store);
		return NULL;
	}
	error_format(&store->loss, "%s", database_loss(store->database));
	database_get_lids(store->database, guid2lid);
	guid2lid->changed = false;
	store->rows = database_take_rows(store->database);
	store->found_digest =
		stop_mark_take(store->directory.path, database_generation(store->database));
	snprintf(store->choice, sizeof(store->choice), "%s", database_get_choice(store->database));
	return store;
}

void store_close(struct store *store)
{
	struct error err;

	if (!store)
		return;
	assert(!store->unfinished);
	if (store->leaving_digest && !store->lacks_rows &&
	    stop_mark_put(store->directory.path, database_generation(store->database),
			  store->leaving_digest, &err) < 0)
		log_warning("the next start will ask hosts to register again: %s", err.text);
	database_close(store->database);
	state_directory_close(&store->directory);
	journal_release(&store->rows);
	free(store);
}

const char *store_loss(const struct store *store)
{
	return store->loss.text;
}

const char *store_choice(const struct store *store)
{
	return store->choice;
}

struct journal store_take_rows(struct store *store)
{
	struct journal rows = store->rows;

	store->rows = (struct journal){ 0 };
	return rows;
}

uint64_t store_clean_stop(const struct store *store)
{
	return store->found_digest;
}

void store_mark_clean_stop(struct store *store, uint64_t digest)
{
	store->leaving_digest = digest;
}

char *store_path(const struct store *store, const char *name)
{
	return xasprintf("%s/%s", store->directory.path, name);
}

int store_read(const struct store *store, const char *name, char **text, struct error *err)
{
	char *path = store_path(store, name);
	int rc = document_read(path, text, err);

	free(path);
	return rc;
}

/* On a disk worker */

static bool reopen_database(struct store *store, struct error *err)
{
	if (!store->database)
		store->database = database_open(store->directory.path, err);
	return store->database;
}

/*
 * After a failure the file may have been removed or damaged, so the next write opens and reads it
 * again.
 */
static int close_after_failure(struct store *store)
{
	database_close(store->database);
	store->database = NULL;
	store->lacks_rows = true;
	return -EIO;
}

static int write_rows(struct store_write *write)
{
	struct store *store = write->store;
	struct error *err = &write->failure;

	if (store->lacks_rows && !write->rows.is_whole)
		return error_set(err, -EIO, "an earlier write to %s failed", store->directory.path);
	store->lacks_rows = false;
	if (!reopen_database(store, err) || database_put_rows(store->database, &write->rows, err))
		return close_after_failure(store);
	return 0;
}

static int write_lids(struct store_write *write)
{
	struct store *store = write->store;
	struct error *err = &write->failure;

	if (!reopen_database(store, err) ||
	    database_put_lids(store->database, write->items, write->count, err) ||
	    database_put_choice(store->database, write->text, err))
		return close_after_failure(store);
	return 0;
}

static int write_document(struct store_write *write)
{
	char *path = store_path(write->store, write->name);
	int rc = document_write(path, write->text, &write->failure);

	free(path);
	return rc;
}

static int write_counters(struct store_write *write)
{
	char *path = store_path(write->store, COUNTER_FILE);
	int rc = counter_file_write(path, write->items, write->count, &write->failure);

	free(path);
	return rc;
}

static void perform(struct sm_job *job)
{
	struct store_write *write = CONTAINER_OF(job, struct store_write, job);

	write->rc = write->perform(write);
}

/* On the loop */

static struct store_write *create_write(const struct store_write *content)
{
	return xmemdup(content, 1, sizeof(*content));
}

static void destroy_write(struct store_write *write)
{
	journal_release(&write->rows);
	free(write->items);
	free(write->text);
	free(write->name);
	free(write);
}

struct store_write *store_document(const char *name, char *text)
{
	return create_write(&(struct store_write){
		.perform = write_document, .name = xstrdup(name), .text = text });
}

struct store_write *store_rows(struct journal *changes)
{
	struct store_write content = { .perform = write_rows, .rows = *changes };

	*changes = (struct journal){ 0 };
	return create_write(&content);
}

struct store_write *store_lids(const struct guid2lid *guid2lid, const char *choice)
{
	return create_write(&(struct store_write){
		.perform = write_lids,
		.text = xstrdup(choice),
		.items = xmemdup(guid2lid->leases, guid2lid->count, sizeof(*guid2lid->leases)),
		.count = guid2lid->count });
}

struct store_write *store_counters(struct stored_counters *records, size_t count)
{
	return create_write(&(struct store_write){
		.perform = write_counters, .items = records, .count = count });
}

static void finish(struct sm_job *job)
{
	struct store_write *write = CONTAINER_OF(job, struct store_write, job);

	write->store->unfinished--;
	if (write->done)
		write->done(write->owner, write->rc < 0 ? &write->failure : NULL);
	destroy_write(write);
}

void store_put(struct store *store, struct store_write *write, store_done *done, void *owner)
{
	write->job = (struct sm_job){ .work = perform, .done = finish };
	write->store = store;
	write->done = done;
	write->owner = owner;
	/* This result stands if a test emulates a crash by calling done() without work(). */
	write->rc = error_set(&write->failure, -ECANCELED, "the write was not made");
	store->unfinished++;
	store->io->offload_write(store->io, &write->job, write->perform == write_counters);
}

int store_put_now(struct store *store, struct store_write *write, struct error *err)
{
	write->store = store;

	int rc = write->perform(write);

	if (rc < 0)
		*err = write->failure;
	destroy_write(write);
	return rc;
}
