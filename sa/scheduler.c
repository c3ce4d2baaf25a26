#include "sa/scheduler.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/sa_fabric.h"
#include "util/alloc.h"

/*
 * The kernel holds each table that we send until the client acknowledges it, or for 8 s, and does
 * not tell us which happened. To bound that memory, tables are rate-limited, for each requester and
 * in all. Each limit is a leaky bucket: a table adds the time that its bytes take at that rate, and
 * a new table is refused while the backlog exceeds MAX_DEBT_S seconds.
 */
enum { REQUESTER_BYTES_PER_US = 16, TOTAL_BYTES_PER_US = 64, MAX_DEBT_S = 2 };
/* A search that finds little is charged as if each step had found a PathRecord. */
enum { BYTES_PER_STEP = 64 };
enum { MAX_UNFINISHED_BYTES = 4 * SA_MAX_TABLE_BYTES };
/* A table up to this size is never refused because of other hosts' tables. */
enum { MODEST_TABLE_BYTES = 4096 };
enum { MAX_REQUEST_BYTES = SA_DATA + MULTIPATH_RECORD_SIZE + MULTIPATH_MAX_GIDS * GID_SIZE };

struct request {
	struct request *next;
	struct query *query; /* NULL until the request has had a slice. */
	struct mad_packet packet;
	uint8_t bytes[];
};

struct requester {
	struct request *first, *last;
	uint64_t budget_us; /* When the backlog of its rate limit will have drained. */
	uint32_t queue_bytes;
	uint32_t next; /* The requester whose turn follows. */
};

void scheduler_reserve(struct scheduler *scheduler, uint32_t endpoint_count)
{
	GROW(scheduler->requesters, scheduler->requester_capacity, MAX(endpoint_count, 1));
}

/* Slices */

static bool is_over_budget(const struct scheduler *scheduler, uint64_t budget_us)
{
	return budget_us > scheduler->io->now_us(scheduler->io) + SECONDS(MAX_DEBT_S);
}

static void charge(uint64_t *budget_us, uint64_t now_us, size_t bytes, unsigned bytes_per_us)
{
	*budget_us = MAX(*budget_us, now_us) + bytes / bytes_per_us;
}

/* Charges one slice of a GetTable or of a long search. Returns the status to go on with. */
static int account_for_search(struct scheduler *scheduler, struct query *query, int status,
			      size_t new_bytes)
{
	struct requester *requester = &scheduler->requesters[query->requester];
	uint64_t now_us = scheduler->io->now_us(scheduler->io);
	size_t bytes = query_table_bytes(query);

	if (status == SA_UNFINISHED && !query->is_resumed &&
	    is_over_budget(scheduler, requester->budget_us))
		status = SA_NO_RESOURCES;
	if ((status == SA_UNFINISHED || status == SA_OK) && bytes > MODEST_TABLE_BYTES &&
	    (scheduler->unfinished_bytes + bytes > MAX_UNFINISHED_BYTES ||
	     is_over_budget(scheduler, scheduler->tables_budget_us)))
		status = SA_NO_RESOURCES;
	charge(&requester->budget_us, now_us,
	       MAX(new_bytes + MAD_SIZE, (size_t)query->steps * BYTES_PER_STEP),
	       REQUESTER_BYTES_PER_US);
	if (status == SA_OK)
		charge(&scheduler->tables_budget_us, now_us, bytes, TOTAL_BYTES_PER_US);
	return status;
}

/* Adds the work to `steps`, and returns whether the request is finished. */
static bool run_slice(struct scheduler *scheduler, struct query *query, uint32_t *steps)
{
	size_t old_bytes = query_table_bytes(query);

	*steps += STEPS_PER_SLICE;
	if (query_wants_table(query) && !query->is_resumed &&
	    is_over_budget(scheduler, scheduler->requesters[query->requester].budget_us)) {
		query_finish(query, SA_NO_RESOURCES);
		return true;
	}
	scheduler->unfinished_bytes -= old_bytes;
	query->steps = 0;

	int status = scheduler->serve(scheduler, query);
	size_t new_bytes = query_table_bytes(query) - old_bytes;

	/* Some handlers build a table without counting steps, so its size counts too. */
	*steps += MAX(query->steps, new_bytes / BYTES_PER_STEP);
	if (query_wants_table(query) || query->is_resumed || status == SA_UNFINISHED)
		status = account_for_search(scheduler, query, status, new_bytes);
	if (status != SA_UNFINISHED) {
		query_finish(query, status);
		return true;
	}
	scheduler->unfinished_bytes += query_table_bytes(query);
	query->is_resumed = true;
	return false;
}

/* Queues */

static void append_requester(struct scheduler *scheduler, uint32_t endpoint)
{
	if (scheduler->waiting++)
		scheduler->requesters[scheduler->last].next = endpoint;
	else
		scheduler->first = endpoint;
	scheduler->last = endpoint;
}

static uint32_t pop_requester(struct scheduler *scheduler)
{
	uint32_t endpoint = scheduler->first;

	scheduler->first = scheduler->requesters[endpoint].next;
	scheduler->waiting--;
	return endpoint;
}

static struct request *enqueue(struct scheduler *scheduler, uint32_t endpoint,
			       const struct mad_packet *packet)
{
	struct requester *requester = &scheduler->requesters[endpoint];
	size_t length = MIN(packet->length, MAX_REQUEST_BYTES);
	struct request *request = xcalloc(1, sizeof(*request) + length);

	request->packet = *packet;
	request->packet.bytes = memcpy(request->bytes, packet->bytes, length);
	request->packet.length = length;
	if (requester->first) {
		requester->last->next = request;
	} else {
		requester->first = request;
		append_requester(scheduler, endpoint);
	}
	requester->last = request;
	requester->queue_bytes += sizeof(*request) + length;
	scheduler->queue_bytes += sizeof(*request) + length;
	return request;
}

static void dequeue(struct scheduler *scheduler, struct requester *requester)
{
	struct request *request = requester->first;

	requester->first = request->next;
	requester->queue_bytes -= sizeof(*request) + request->packet.length;
	scheduler->queue_bytes -= sizeof(*request) + request->packet.length;
	free(request->query);
	free(request);
}

/*
 * Whether the packet is a retry of `request`. A client keeps retrying while a long table is being
 * built.
 */
static bool repeats(const struct mad_packet *packet, const struct request *request)
{
	return packet->address.qpn == request->packet.address.qpn &&
	       !memcmp(packet->bytes, request->bytes, MAD_HEADER_SIZE);
}

void scheduler_submit(struct scheduler *scheduler, uint32_t endpoint,
		      const struct mad_packet *packet)
{
	const struct requester *requester = &scheduler->requesters[endpoint];

	scheduler->submitted++;
	/* Test `waiting` first: it is usually 0, which spares a cache miss on the requester. */
	if (scheduler->waiting && requester->first) {
		if (requester->queue_bytes >= MAX_REQUESTER_QUEUE_BYTES ||
		    scheduler->queue_bytes >= MAX_QUEUE_BYTES)
			scheduler->dropped++;
		else if (!repeats(packet, requester->first))
			enqueue(scheduler, endpoint, packet);
	} else if (scheduler->arrival_steps >= SCHEDULER_BUDGET) {
		enqueue(scheduler, endpoint, packet);
	} else {
		struct query query = { .io = scheduler->io,
				       .packet = packet,
				       .requester = endpoint };

		if (!run_slice(scheduler, &query, &scheduler->arrival_steps))
			enqueue(scheduler, endpoint, packet)->query =
				xmemdup(&query, 1, sizeof(query));
	}
}

uint64_t scheduler_run(struct scheduler *scheduler)
{
	scheduler->arrival_steps = 0;
	for (uint32_t steps = 0; scheduler->waiting && steps < SCHEDULER_BUDGET;) {
		uint32_t endpoint = pop_requester(scheduler);
		struct requester *requester = &scheduler->requesters[endpoint];
		struct request *request = requester->first;
		struct query fresh = { .io = scheduler->io, .requester = endpoint };
		struct query *query = request->query ?: &fresh;

		query->packet = &request->packet;
		if (run_slice(scheduler, query, &steps))
			dequeue(scheduler, requester);
		else if (!request->query)
			request->query = xmemdup(query, 1, sizeof(*query));
		if (requester->first)
			append_requester(scheduler, endpoint);
	}
	return scheduler->waiting ? scheduler->io->now_us(scheduler->io) : NO_DEADLINE;
}

void scheduler_clear(struct scheduler *scheduler)
{
	while (scheduler->waiting) {
		struct requester *requester = &scheduler->requesters[pop_requester(scheduler)];

		if (requester->first->query)
			free(requester->first->query->table);
		while (requester->first)
			dequeue(scheduler, requester);
	}
	scheduler->unfinished_bytes = 0;
}

void scheduler_release(struct scheduler *scheduler)
{
	scheduler_clear(scheduler);
	free(scheduler->requesters);
}
