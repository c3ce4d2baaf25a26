/*
 * Decides when each request is worked on. One whose sender has none waiting is answered as it
 * arrives, with no allocation, while the budget lasts. The others wait in their sender's queue, and
 * the senders take turns. Work is counted in steps, so that nothing depends on a clock's speed.
 */
#pragma once

#include "sa/query.h"

enum {
	/* Steps for the arrivals between two runs, and again for the queues in each run. */
	SCHEDULER_BUDGET = 4096,
	STEPS_PER_TURN = 16, /* Besides its search: so a budget is at most 256 requests. */
	MAX_REQUESTER_QUEUE_BYTES = 512 << 10,
	MAX_QUEUE_BYTES = 32 << 20, /* Past it, only a port with nothing waiting gets a place. */
};

/* Starts zeroed but for `io` and `serve`. */
struct scheduler {
	struct sm_io *io;
	/*
	 * Completes the query, which has its packet and requester, and works on it. Returns an enum
	 * sa_status, SA_SILENCE, or SA_UNFINISHED to be called again with the same query.
	 */
	int (*serve)(struct scheduler *scheduler, struct query *query);

	struct requester *requesters; /* By port index. */
	size_t requester_capacity;
	uint32_t first, last, waiting; /* The requesters that have a queue, in order of turn. */
	size_t queue_bytes, unfinished_bytes;
	uint32_t arrival_steps;
	uint64_t tables_budget_us;
	uint64_t submitted, dropped; /* Requests; the second, for want of room. */
};

void scheduler_release(struct scheduler *scheduler);
/* Makes room for requesters whose port index is below `endpoint_count`. */
void scheduler_reserve(struct scheduler *scheduler, uint32_t endpoint_count);
/* Drops every waiting request. */
void scheduler_clear(struct scheduler *scheduler);
/* Answers, copies or drops the request. */
void scheduler_submit(struct scheduler *scheduler, uint32_t endpoint,
		      const struct mad_packet *packet);
/* Returns now while requests wait, and otherwise NO_DEADLINE. */
uint64_t scheduler_run(struct scheduler *scheduler);
