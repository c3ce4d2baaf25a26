/*
 * The ring of events also serves as the writer thread's queue, so memory use does not grow while
 * the disk hangs.
 */
#include "store/history.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "store/history_file.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/thread.h"

enum { BATCH_EVENTS = 512, RETRY_SECONDS = 5 };

struct history {
	size_t capacity;
	sqlite3 *db; /* Used only by the writer thread. NULL if there is no file. */
	pthread_t writer;

	/*
	 * Any change to the fields below needs the lock. The writer thread also holds it to read
	 * them.
	 */
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct history_event **ring; /* Indexed by event ID modulo the capacity. */
	uint64_t last_id, written_id;
	bool stopping, is_failing;
	struct error failure;
};

/* Copies the event and its strings into a single allocation. */
static struct history_event *copy_event(const struct history_event *event)
{
	struct history_event copy = *event;
	const char **texts[] = { &copy.kind,	&copy.message, &copy.problem, &copy.from.name,
				 &copy.to.name, &copy.details, &copy.subjects };
	size_t size = sizeof(copy);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		size += strlen(*texts[i] ?: "") + 1;

	struct history_event *block = xcalloc(size, 1);
	char *free_space = (char *)(block + 1);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const char *text = *texts[i];

		if (!text)
			continue;
		*texts[i] = free_space;
		free_space = stpcpy(free_space, text) + 1;
	}
	*block = copy;
	return block;
}

static void put(void *context, const struct history_event *event)
{
	struct history *history = context;
	struct history_event **slot = &history->ring[event->id % history->capacity];

	free(*slot);
	*slot = copy_event(event);
	history->last_id = event->id;
}

/* Called with the lock held. Releases the lock during the write. */
static int write_batch(struct history *history, struct error *err)
{
	struct history_event *batch[BATCH_EVENTS];
	uint64_t first_id = history_first_id(history), id = MAX(history->written_id + 1, first_id);
	size_t count = 0;

	while (count < BATCH_EVENTS && id <= history->last_id)
		batch[count++] = copy_event(history_get(history, id++));
	pthread_mutex_unlock(&history->lock);

	int rc = history_file_write(history->db, batch, count, first_id, err);

	while (count)
		free(batch[--count]);
	pthread_mutex_lock(&history->lock);
	if (rc == 0)
		history->written_id = id - 1;
	return rc;
}

static void rest(struct history *history)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += RETRY_SECONDS;
	while (!history->stopping &&
	       !pthread_cond_clockwait(&history->changed, &history->lock, CLOCK_MONOTONIC, &until))
		;
}

static void *write_events(void *argument)
{
	struct history *history = argument;
	struct error err;

	pthread_mutex_lock(&history->lock);
	while (!history->stopping || history->written_id < history->last_id) {
		if (history->written_id == history->last_id) {
			pthread_cond_wait(&history->changed, &history->lock);
			continue;
		}

		bool is_last_try = history->stopping, is_failing = write_batch(history, &err) < 0;

		history->is_failing = is_failing;
		if (is_failing)
			history->failure = err;
		if (is_failing && is_last_try)
			break;
		if (is_failing)
			rest(history);
	}
	pthread_mutex_unlock(&history->lock);
	return NULL;
}

struct history *history_open(const char *directory, size_t capacity)
{
	struct history *history = xcalloc(1, sizeof(*history));

	history->capacity = capacity;
	history->ring = xcalloc(capacity, sizeof(struct history_event *));
	pthread_mutex_init(&history->lock, NULL);
	pthread_cond_init(&history->changed, NULL);
	if (!*directory)
		return history;

	char *path = xasprintf("%s/history.db", directory);

	history->db = history_file_open(path, capacity, put, history, &history->failure);
	history->is_failing = !history->db;
	history->written_id = history->last_id;
	free(path);
	if (history->db)
		history->writer = thread_start("weftd-history", write_events, history);
	return history;
}

void history_close(struct history *history)
{
	if (!history)
		return;
	pthread_mutex_lock(&history->lock);
	history->stopping = true;
	pthread_cond_signal(&history->changed);
	pthread_mutex_unlock(&history->lock);
	if (history->db)
		pthread_join(history->writer, NULL);
	if (history->is_failing)
		log_warning("the last events were not saved: %s", history->failure.text);
	sqlite3_close(history->db);
	for (size_t i = 0; i < history->capacity; i++)
		free(history->ring[i]);
	free(history->ring);
	pthread_cond_destroy(&history->changed);
	pthread_mutex_destroy(&history->lock);
	free(history);
}

void history_add(struct history *history, const struct history_event *event)
{
	struct history_event numbered = *event;

	numbered.id = history->last_id + 1;
	pthread_mutex_lock(&history->lock);
	put(history, &numbered);
	pthread_cond_signal(&history->changed);
	pthread_mutex_unlock(&history->lock);
}

bool history_is_failing(struct history *history, struct error *err)
{
	pthread_mutex_lock(&history->lock);

	bool is_failing = history->is_failing;

	*err = history->failure;
	pthread_mutex_unlock(&history->lock);
	return is_failing;
}

uint64_t history_last_id(const struct history *history)
{
	return history->last_id;
}

uint64_t history_first_id(const struct history *history)
{
	return MAX(history->last_id, history->capacity) - history->capacity + 1;
}

const struct history_event *history_get(const struct history *history, uint64_t id)
{
	const struct history_event *event = history->ring[id % history->capacity];

	return event && event->id == id ? event : NULL;
}
