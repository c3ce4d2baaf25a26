#include "mad/request_queues.h"

#include <stdlib.h>

#include "util/alloc.h"

void queues_init(struct request_queues *queues)
{
	for (size_t i = 0; i < ARRAY_SIZE(queues->ready); i++)
		TAILQ_INIT(&queues->ready[i]);
}

enum risk queues_risk_of(const struct request_queues *queues, const struct smp_request *request,
			 bool is_retry)
{
	bool doubted = is_retry || queues->targets[request->target].stats.silent ||
		       (request->target_kind == TARGET_UNKNOWN && request->handler->once);

	if (request->target_kind == TARGET_SWITCH)
		return doubted ? RISK_SWITCH : RISK_LOW;
	return doubted ? RISK_HIGH : RISK_SOME;
}

static void enqueue(struct queued **last, struct queued *entry)
{
	entry->next = *last ? (*last)->next : entry;
	if (*last)
		(*last)->next = entry;
	*last = entry;
}

static struct queued *dequeue(struct queued **last)
{
	struct queued *first = (*last)->next;

	if (first == *last)
		*last = NULL;
	else
		(*last)->next = first->next;
	return first;
}

struct smp_request queues_take(struct backlog *backlog)
{
	struct queued *entry = dequeue(&backlog->last);
	struct smp_request request = entry->request;

	free(entry);
	return request;
}

void queues_unlist(struct backlog *backlog)
{
	if (backlog->list)
		TAILQ_REMOVE(backlog->list, backlog, ready);
	backlog->list = NULL;
}

void queues_enlist(struct request_queues *queues, struct agent *agent)
{
	if (agent->transactions[0] && agent->transactions[1])
		return;
	for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++) {
		struct backlog *backlog = &agent->backlogs[queue];

		if (backlog->list || !backlog->last)
			continue;
		backlog->list =
			&queues->ready[queue * RISK_COUNT +
				       queues_risk_of(queues, queues_first(backlog), false)];
		if (agent->urgent)
			TAILQ_INSERT_HEAD(backlog->list, backlog, ready);
		else
			TAILQ_INSERT_TAIL(backlog->list, backlog, ready);
	}
}

static struct agent *hold_agent(struct request_queues *queues, uint32_t index)
{
	GROW(queues->targets, queues->target_capacity, index + 1);

	struct agent *agent = queues->targets[index].agent;

	if (!agent) {
		agent = queues->targets[index].agent = xcalloc(1, sizeof(*agent));
		agent->target = index;
		for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++)
			agent->backlogs[queue].agent = agent;
	}
	agent->references++;
	return agent;
}

void queues_put_agent(struct request_queues *queues, struct agent *agent)
{
	if (--agent->references) {
		queues_enlist(queues, agent);
		return;
	}
	for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++)
		queues_unlist(&agent->backlogs[queue]);
	queues->targets[agent->target].agent = NULL;
	free(agent);
}

void queues_submit(struct request_queues *queues, const struct smp_request *request)
{
	enum smp_queue queue = request->handler->queue;
	struct agent *agent = hold_agent(queues, request->target);
	struct backlog *backlog = &agent->backlogs[queue];
	struct queued *entry = xcalloc(1, sizeof(*entry));

	entry->request = *request;
	enqueue(&backlog->last, entry);
	if (!backlog->pending++)
		LIST_INSERT_HEAD(&queues->busy[queue], backlog, busy);
	queues->pending[queue]++;
	agent->urgent += request->handler->urgent;
	queues_enlist(queues, agent);
}

void queues_complete(struct request_queues *queues, struct agent *agent,
		     const struct smp_request *request, const struct smp_result *result)
{
	struct backlog *backlog = &agent->backlogs[request->handler->queue];

	if (!--backlog->pending)
		LIST_REMOVE(backlog, busy);
	queues->pending[request->handler->queue]--;
	agent->urgent -= request->handler->urgent;
	queues->completions++;
	request->handler->done(request, result);
}

void queues_fail(struct request_queues *queues, struct backlog *backlog,
		 const struct smp_request *like, enum smp_outcome outcome)
{
	struct agent *agent = hold_agent(queues, backlog->agent->target);
	struct queued *rest = backlog->last;

	backlog->last = NULL;
	queues_unlist(backlog);
	while (rest) {
		struct queued *entry = dequeue(&rest);

		if (like && entry->request.route != like->route) {
			enqueue(&backlog->last, entry);
			continue;
		}
		queues_complete(queues, agent, &entry->request,
				&(struct smp_result){ .outcome = outcome });
		agent->references--;
		free(entry);
	}
	queues_put_agent(queues, agent);
}

void queues_end_silence(struct request_queues *queues, struct target *target)
{
	bool must_requeue = target->stats.silent && target->agent;

	target->stats.silent = false;
	target->stats.lost_requests = 0;
	if (!must_requeue)
		return;
	for (enum smp_queue queue = 0; queue < QUEUE_COUNT; queue++)
		queues_unlist(&target->agent->backlogs[queue]);
	queues_enlist(queues, target->agent);
}

void queues_release(struct request_queues *queues)
{
	for (size_t i = 0; i < queues->target_capacity; i++) {
		struct agent *agent = queues->targets[i].agent;

		for (enum smp_queue queue = 0; agent && queue < QUEUE_COUNT; queue++)
			while (agent->backlogs[queue].last)
				free(dequeue(&agent->backlogs[queue].last));
		free(agent);
	}
	free(queues->targets);
}
