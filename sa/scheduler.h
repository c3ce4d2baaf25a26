/*
 * Decides when each SA request is worked on, so that no host can starve the others. If its sender
 * has no request waiting and the budget is not used up, a request is answered as it arrives, with
 * no allocation. Otherwise it waits in its sender's queue, and the senders take turns. Work is
 * counted in steps and not in time, so that tests are repeatable.
 */
#pragma once

#include "sa/query.h"

enum {
	/*
	 * There are two budgets of so many steps: one for answering requests as they arrive, and
	 * one for each scheduler_run().
	 */
	SCHEDULER_BUDGET = 4096,
	/* The fixed cost of a slice, so a budget serves at most 256 requests. */
	STEPS_PER_SLICE = 16,
	MAX_REQUESTER_QUEUE_BYTES = 512 << 10,
	MAX_QUEUE_BYTES = 32 << 20, /* Past this, only a sender with an empty queue is accepted. */
};

/* Starts zeroed but for `io` and `serve`. */
struct scheduler {
	struct sm_io *io;
	/*
	 * Fills in the rest of the query, which has only its packet and requester, and works on it.
	 * Returns an enum sa_status, SA_SILENCE, or SA_UNFINISHED to get another slice.
	 */
	int (*serve)(struct scheduler *scheduler, struct query *query);

	struct requester *requesters; /* By endpoint index. */
	size_t requester_capacity;
	uint32_t first, last, waiting; /* The list of requesters that have a queue. */
	size_t queue_bytes, unfinished_bytes;
	uint32_t arrival_steps;
	uint64_t tables_budget_us;
	uint64_t submitted, dropped; /* Requests in all, and those that met a full queue. */
};

void scheduler_release(struct scheduler *scheduler);
/* Makes room for requesters whose index is below `endpoint_count`. */
void scheduler_reserve(struct scheduler *scheduler, uint32_t endpoint_count);
/* Drops every waiting request. */
void scheduler_clear(struct scheduler *scheduler);
/* Answers the request at once, queues a copy of it, or drops it. */
void scheduler_submit(struct scheduler *scheduler, uint32_t endpoint,
		      const struct mad_packet *packet);
/* Works on the queues. Returns the current time if requests still wait, or else NO_DEADLINE. */
uint64_t scheduler_run(struct scheduler *scheduler);
