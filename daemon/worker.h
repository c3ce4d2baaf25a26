/*
 * A worker thread for sm_io's jobs. It runs each job's work() in the order of submission, one at a
 * time. Each job's done() then runs on the event loop.
 */
#pragma once

#include <event2/event.h>

#include "mad/io.h"
#include "util/error.h"

struct worker;

/*
 * Borrows the event `after`, and activates it after each job's done(). Returns NULL, with `err`
 * filled in, on failure.
 */
struct worker *worker_create(struct event_base *base, struct event *after, struct error *err);
void worker_submit(struct worker *worker, struct sm_job *job);
/*
 * For shutdown: marks the jobs as cancelled, and blocks until work() and done() have run for all of
 * them, including any that done() submits to this worker.
 */
void worker_finish(struct worker *worker);
/* All jobs must have finished. Accepts NULL. */
void worker_destroy(struct worker *worker);
