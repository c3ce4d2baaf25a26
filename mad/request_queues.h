/*
 * The requests that wait in the request window. Each target (an agent that answers SMPs) has a
 * backlog for each enum smp_queue. A backlog whose target could take another request is on a ready
 * list, one for each queue and risk, and the window serves those lists round robin. A target
 * without requests costs only its struct target.
 */
#pragma once

#include <sys/queue.h>

#include "mad/congestion.h"
#include "mad/response_stats.h"
#include "mad/smp_request.h"

/* Requests that may be under way to one target. */
enum { PER_TARGET = 2 };

struct queued {
	struct smp_request request;
	struct queued *next;
};

/* One target's requests of one queue. */
struct backlog {
	struct agent *agent;
	struct queued *last; /* The requests form a ring, so last->next is the first. */
	uint32_t pending; /* Counts those that are under way too. */
	struct ready_list *list; /* The ready list that it is on, or NULL. */
	TAILQ_ENTRY(backlog) ready;
	LIST_ENTRY(backlog) busy;
};
TAILQ_HEAD(ready_list, backlog);

/* What is kept of a target only while it has requests. */
struct agent {
	uint32_t target;
	uint32_t references; /* One for each queued request and each transaction. */
	uint32_t urgent; /* The number of its requests that are urgent. */
	struct transaction *transactions[PER_TARGET]; /* Set by the window. */
	enum smp_queue next_queue;
	struct backlog backlogs[QUEUE_COUNT];
};

struct target {
	struct agent *agent;
	struct target_stats stats;
};

struct request_queues {
	struct target *targets; /* By smp_request.target. */
	size_t target_capacity;
	struct ready_list ready[QUEUE_COUNT * RISK_COUNT]; /* At queue * RISK_COUNT + risk. */
	LIST_HEAD(, backlog) busy[QUEUE_COUNT]; /* The backlogs with pending requests. */
	size_t pending[QUEUE_COUNT];
	uint64_t completions;
};

/* `queues` starts zeroed. */
void queues_init(struct request_queues *queues);
/* Drops what is queued, without callbacks. */
void queues_release(struct request_queues *queues);

enum risk queues_risk_of(const struct request_queues *queues, const struct smp_request *request,
			 bool is_retry);
void queues_submit(struct request_queues *queues, const struct smp_request *request);
/* Removes the first request. Its reference to the agent passes to the caller. */
struct smp_request queues_take(struct backlog *backlog);
/* Calls the request's handler, and no longer counts the request as pending. */
void queues_complete(struct request_queues *queues, struct agent *agent,
		     const struct smp_request *request, const struct smp_result *result);
/* Drops a reference, and frees the agent with the last. */
void queues_put_agent(struct request_queues *queues, struct agent *agent);
/*
 * Ends the backlog's queued requests that have the same route as `like`, or all of them if `like`
 * is NULL.
 */
void queues_fail(struct request_queues *queues, struct backlog *backlog,
		 const struct smp_request *like, enum smp_outcome outcome);

/* Puts the agent's backlogs on the ready lists, if it has room for another request. */
void queues_enlist(struct request_queues *queues, struct agent *agent);
void queues_unlist(struct backlog *backlog);
/* The target has answered, so its backlogs move to the ready lists of a lower risk. */
void queues_end_silence(struct request_queues *queues, struct target *target);

static inline const struct smp_request *queues_first(const struct backlog *backlog)
{
	return &backlog->last->next->request;
}
