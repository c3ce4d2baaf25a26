#include "daemon/worker.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "daemon/loop.h"
#include "util/alloc.h"
#include "util/thread.h"

struct ticket {
	struct sm_job *job;
	STAILQ_ENTRY(ticket) link;
};
STAILQ_HEAD(tickets, ticket);

struct worker {
	pthread_t thread;
	int event_fd; /* A blocking semaphore that counts the tickets in `worked`. */
	struct event *readable, *after;
	size_t unfinished; /* Only the loop's thread uses this. */

	pthread_mutex_t lock; /* Guards the fields below. */
	pthread_cond_t has_work;
	struct tickets waiting, worked;
	struct ticket *running;
	bool stopping;
};

static struct ticket *take_first(struct tickets *tickets)
{
	struct ticket *ticket = STAILQ_FIRST(tickets);

	if (ticket)
		STAILQ_REMOVE_HEAD(tickets, link);
	return ticket;
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	pthread_mutex_lock(&worker->lock);
	while (!worker->stopping) {
		struct ticket *ticket = take_first(&worker->waiting);

		if (!ticket) {
			pthread_cond_wait(&worker->has_work, &worker->lock);
			continue;
		}
		worker->running = ticket;
		pthread_mutex_unlock(&worker->lock);
		ticket->job->work(ticket->job);
		pthread_mutex_lock(&worker->lock);
		worker->running = NULL;
		STAILQ_INSERT_TAIL(&worker->worked, ticket, link);
		eventfd_write(worker->event_fd, 1);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

/* Waits until the next job's work() has ended, and calls its done(). */
static void complete_one(struct worker *worker)
{
	struct ticket *ticket;
	eventfd_t one;

	if (eventfd_read(worker->event_fd, &one) < 0)
		return; /* Interrupted by a signal. */
	pthread_mutex_lock(&worker->lock);
	ticket = take_first(&worker->worked);
	pthread_mutex_unlock(&worker->lock);
	assert(ticket);
	worker->unfinished--;
	ticket->job->done(ticket->job);
	free(ticket);
}

static void on_readable(evutil_socket_t fd, short what, void *context)
{
	struct worker *worker = context;

	complete_one(worker);
	event_active(worker->after, 0, 0);
}

struct worker *worker_create(struct event_base *base, struct event *after, struct error *err)
{
	int event_fd = eventfd(0, EFD_CLOEXEC | EFD_SEMAPHORE);
	struct worker *worker;

	if (event_fd < 0) {
		error_format(err, "cannot create an eventfd: %s", strerror(errno));
		return NULL;
	}
	worker = xcalloc(1, sizeof(*worker));
	worker->event_fd = event_fd;
	worker->after = after;
	worker->readable = loop_watch(base, event_fd, EV_READ, on_readable, worker);
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->has_work, NULL);
	STAILQ_INIT(&worker->waiting);
	STAILQ_INIT(&worker->worked);
	worker->thread = thread_start("weftd-worker", work, worker);
	return worker;
}

void worker_submit(struct worker *worker, struct sm_job *job)
{
	struct ticket *ticket = xcalloc(1, sizeof(*ticket));

	ticket->job = job;
	worker->unfinished++;
	pthread_mutex_lock(&worker->lock);
	STAILQ_INSERT_TAIL(&worker->waiting, ticket, link);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->has_work);
}

void worker_finish(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);
	if (worker->running)
		worker->running->job->cancelled = true;
	for (struct ticket *ticket = STAILQ_FIRST(&worker->waiting); ticket;
	     ticket = STAILQ_NEXT(ticket, link))
		ticket->job->cancelled = true;
	pthread_mutex_unlock(&worker->lock);
	while (worker->unfinished)
		complete_one(worker);
}

void worker_destroy(struct worker *worker)
{
	if (!worker)
		return;
	assert(!worker->unfinished);
	pthread_mutex_lock(&worker->lock);
	worker->stopping = true;
	pthread_cond_signal(&worker->has_work);
	pthread_mutex_unlock(&worker->lock);
	pthread_join(worker->thread, NULL);
	pthread_cond_destroy(&worker->has_work);
	pthread_mutex_destroy(&worker->lock);
	loop_free(worker->readable);
	close(worker->event_fd);
	free(worker);
}
