/* The writer's thread. It queues commits, and one book, since each replaces all before it. */
#include "store/store.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>
#include <time.h>

#include "store/database.h"
#include "store/directory.h"
#include "store/document.h"
#include "store/stop_mark.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/thread.h"

enum { RETRY_SECONDS = 1 };

struct batch {
	struct lid_lease *leases; /* NULL for no batch. */
	size_t count;
	char choice[DATABASE_CHOICE_SIZE];
};

struct commit {
	struct store *store;
	STAILQ_ENTRY(commit) link;
	char *path, *text; /* Of a document; NULL for rows. */
	struct journal rows;
	bool is_done; /* Under the store's mutex. The outcome is good from then on. */
	int rc;
	struct error failure;
};

struct store {
	struct error loss;
	struct state_directory directory;
	struct database *database; /* The writer's. NULL after a failure. */
	bool lacks_rows; /* The writer's too: changes to the SA's rows may have been lost. */
	pthread_t writer;
	struct journal rows; /* Until they are taken. */
	uint64_t found_digest, leaving_digest; /* Of the marks of a clean stop, or 0. */
	char choice[DATABASE_CHOICE_SIZE]; /* The caller's; goes with every batch. */

	pthread_mutex_t mutex; /* Guards what follows, and is never held during I/O. */
	pthread_cond_t wake, committed;
	STAILQ_HEAD(, commit) commits;
	struct batch queued;
	bool closing, failing;
	struct error failure;
};

/* A failure leaves the file in doubt: it may have been removed or damaged. So we read it anew. */
static void doubt_database(struct store *store)
{
	database_close(store->database);
	store->database = NULL;
	store->lacks_rows = true;
}

static int write_rows(struct store *store, const struct journal *rows, struct error *err)
{
	if (store->lacks_rows && !rows->is_whole)
		return error_set(err, -EIO, "an earlier write to %s failed", store->directory.path);
	if (!store->database)
		store->database = database_open(store->directory.path, err);
	store->lacks_rows = false;
	if (store->database && database_put_rows(store->database, rows, err) == 0)
		return 0;
	doubt_database(store);
	return -EIO;
}

static bool write_batch(struct store *store, const struct batch *batch, struct error *err)
{
	if (!store->database)
		store->database = database_open(store->directory.path, err);
	if (store->database &&
	    database_put_lids(store->database, batch->leases, batch->count, err) == 0 &&
	    database_put_choice(store->database, batch->choice, err) == 0)
		return true;
	doubt_database(store);
	return false;
}

/* Called, and returns, with the mutex held. A batch that fails is queued again, unless replaced. */
static void write_queued(struct store *store)
{
	struct batch batch = store->queued;
	struct error err = { 0 };

	store->queued = (struct batch){ 0 };
	pthread_mutex_unlock(&store->mutex);

	bool is_written = write_batch(store, &batch, &err);

	pthread_mutex_lock(&store->mutex);
	store->failing = !is_written;
	store->failure = err;
	if (is_written || store->queued.leases)
		free(batch.leases);
	else
		store->queued = batch;
}

/* Called, and returns, with the mutex held. */
static void write_commits(struct store *store)
{
	for (struct commit *commit; (commit = STAILQ_FIRST(&store->commits));) {
		STAILQ_REMOVE_HEAD(&store->commits, link);
		pthread_mutex_unlock(&store->mutex);
		commit->rc = commit->path
				     ? document_write(commit->path, commit->text, &commit->failure)
				     : write_rows(store, &commit->rows, &commit->failure);
		pthread_mutex_lock(&store->mutex);
		commit->is_done = true;
		pthread_cond_broadcast(&store->committed);
	}
}

static bool is_urgent(const struct store *store)
{
	return store->closing || !STAILQ_EMPTY(&store->commits);
}

static void wait_for_work(struct store *store)
{
	struct timespec retry_at;
	int rc = 0;

	clock_gettime(CLOCK_MONOTONIC, &retry_at);
	retry_at.tv_sec += RETRY_SECONDS;
	while (!is_urgent(store) && store->failing && rc != ETIMEDOUT)
		rc = pthread_cond_clockwait(&store->wake, &store->mutex, CLOCK_MONOTONIC,
					    &retry_at);
	while (!is_urgent(store) && !store->queued.leases)
		pthread_cond_wait(&store->wake, &store->mutex);
}

static void *run_writer(void *context)
{
	struct store *store = context;
	bool is_last = false;

	pthread_mutex_lock(&store->mutex);
	while (!is_last) {
		wait_for_work(store);
		write_commits(store);
		is_last = store->closing;
		if (store->queued.leases)
			write_queued(store);
	}
	pthread_mutex_unlock(&store->mutex);
	return NULL;
}

static void destroy(struct store *store)
{
	database_close(store->database);
	state_directory_close(&store->directory);
	pthread_cond_destroy(&store->wake);
	pthread_cond_destroy(&store->committed);
	pthread_mutex_destroy(&store->mutex);
	journal_release(&store->rows);
	free(store->queued.leases);
	free(store);
}

struct store *store_open(const char *directory, struct lid_book *book, struct error *err)
{
	struct store *store = xcalloc(1, sizeof(*store));

	if (state_directory_open(&store->directory, directory, err) < 0) {
		free(store);
		return NULL;
	}
	pthread_mutex_init(&store->mutex, NULL);
	pthread_cond_init(&store->wake, NULL);
	pthread_cond_init(&store->committed, NULL);
	STAILQ_INIT(&store->commits);
	store->database = database_open(store->directory.path, err);
	if (!store->database) {
		destroy(store);
		return NULL;
	}
	error_format(&store->loss, "%s", database_loss(store->database));
	store->writer = thread_start("weftd-store", run_writer, store);
	database_get_lids(store->database, book);
	book->changed = false;
	store->rows = database_take_rows(store->database);
	store->found_digest =
		stop_mark_take(store->directory.path, database_generation(store->database));
	store_set_choice(store, database_get_choice(store->database));
	/* Makes the tables or drops distrusted rows, and writes nothing if neither is due. */
	store_save_lids(store, book);
	return store;
}

void store_close(struct store *store)
{
	if (!store)
		return;
	pthread_mutex_lock(&store->mutex);
	store->closing = true;
	pthread_cond_signal(&store->wake);
	pthread_mutex_unlock(&store->mutex);
	pthread_join(store->writer, NULL);
	if (store->failing)
		log_error("the latest LIDs were not saved: %s", store->failure.text);
	else if (store->leaving_digest && !store->lacks_rows &&
		 stop_mark_put(store->directory.path, database_generation(store->database),
			       store->leaving_digest, &store->failure) < 0)
		log_warning("the next start will ask hosts to register again: %s",
			    store->failure.text);
	destroy(store);
}

void store_save_lids(struct store *store, const struct lid_book *book)
{
	struct lid_lease *leases = xmemdup(book->leases, book->count, sizeof(*leases));

	pthread_mutex_lock(&store->mutex);
	free(store->queued.leases);
	store->queued = (struct batch){ .leases = leases, .count = book->count };
	memcpy(store->queued.choice, store->choice, sizeof(store->choice));
	pthread_cond_signal(&store->wake);
	pthread_mutex_unlock(&store->mutex);
}

const char *store_loss(const struct store *store)
{
	return store->loss.text;
}

const char *store_choice(const struct store *store)
{
	return store->choice;
}

void store_set_choice(struct store *store, const char *choice)
{
	snprintf(store->choice, sizeof(store->choice), "%s", choice);
}

bool store_is_failing(struct store *store, struct error *err)
{
	pthread_mutex_lock(&store->mutex);

	bool failing = store->failing;

	if (failing)
		*err = store->failure;
	pthread_mutex_unlock(&store->mutex);
	return failing;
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

static struct commit *queue_commit(struct store *store, const struct commit *content)
{
	struct commit *commit = xmemdup(content, 1, sizeof(*commit));

	commit->store = store;
	pthread_mutex_lock(&store->mutex);
	STAILQ_INSERT_TAIL(&store->commits, commit, link);
	pthread_cond_signal(&store->wake);
	pthread_mutex_unlock(&store->mutex);
	return commit;
}

struct commit *store_write(struct store *store, const char *name, char *text)
{
	return queue_commit(store,
			    &(struct commit){ .path = store_path(store, name), .text = text });
}

struct commit *store_write_rows(struct store *store, struct journal *changes)
{
	struct commit content = { .rows = *changes };

	*changes = (struct journal){ 0 };
	return queue_commit(store, &content);
}

bool commit_is_done(struct commit *commit)
{
	pthread_mutex_lock(&commit->store->mutex);

	bool is_done = commit->is_done;

	pthread_mutex_unlock(&commit->store->mutex);
	return is_done;
}

int commit_finish(struct commit *commit, struct error *err)
{
	struct store *store = commit->store;

	pthread_mutex_lock(&store->mutex);
	while (!commit->is_done)
		pthread_cond_wait(&store->committed, &store->mutex);
	pthread_mutex_unlock(&store->mutex);

	int rc = commit->rc;

	if (rc < 0)
		*err = commit->failure;
	free(commit->path);
	free(commit->text);
	journal_release(&commit->rows);
	free(commit);
	return rc;
}
