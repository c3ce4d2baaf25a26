/* The thread behind sm_io's offload. Jobs run one at a time, in the order they were given. */
#pragma once

#include <event2/event.h>

#include "mad/io.h"
#include "util/error.h"

struct worker;

/* Activates `after`, which is borrowed, when jobs are done. NULL, with `err`, on failure. */
struct worker *worker_create(struct event_base *base, struct event *after, struct error *err);
void worker_submit(struct worker *worker, struct sm_job *job);
/* Blocks until every job has had both its calls, with any that those calls submit. */
void worker_finish(struct worker *worker);
/* No job may be unfinished. Accepts NULL. */
void worker_destroy(struct worker *worker);
