#include "routing/jobs/senders.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* This bounds time and memory. It covers every shift of 2,048 hosts that have one rail. */
enum { MAX_SHIFT_FLOWS = 1 << 22 };

static void add_neighbour(uint32_t *neighbours, uint32_t rank)
{
	while (*neighbours != NO_INDEX)
		neighbours++;
	*neighbours = rank;
}

void senders_init(struct senders *senders, const struct job *job, const struct job_port *ports,
		  uint32_t switch_count)
{
	uint32_t hosts = job->host_count;
	uint32_t shifts = MIN(hosts - 1, MAX_SHIFT_FLOWS / job->port_count);
	uint32_t steps = shifts + traffic_halving_steps(hosts);

	*senders = (struct senders){
		job,
		ports,
		shifts,
		steps,
		.list = xcalloc(MIN(hosts, switch_count), sizeof(struct sender)),
		.tree_neighbours = xcalloc(hosts, sizeof(*senders->tree_neighbours)),
		.index_of = xcalloc(switch_count, sizeof(uint32_t)),
		.by_step = xcalloc(steps, sizeof(uint32_t)),
		.steps = xcalloc(steps, sizeof(uint16_t)),
	};
	memset(senders->index_of, 0xff, switch_count * sizeof(*senders->index_of));
	memset(senders->tree_neighbours, 0xff, hosts * sizeof(*senders->tree_neighbours));
	for (uint32_t rank = 0; rank < hosts; rank++) {
		for (unsigned tree = 0; tree < TREE_COUNT; tree++) {
			uint32_t parent = traffic_tree_parent(hosts, tree, rank);

			if (parent == NO_INDEX)
				continue;
			add_neighbour(senders->tree_neighbours[rank], parent);
			add_neighbour(senders->tree_neighbours[parent], rank);
		}
	}
}

void senders_release(struct senders *senders)
{
	free(senders->list);
	free(senders->tree_neighbours);
	free(senders->index_of);
	free(senders->by_step);
	free(senders->steps);
}

/* The place in the list of the switch from which that rank sends, or NO_INDEX if it sends none. */
static inline uint32_t enter(struct senders *senders, uint32_t rank, uint32_t rail, uint32_t target)
{
	const struct job *job = senders->job;

	if (rank >= job->host_count || rail >= job_rails(job, rank))
		return NO_INDEX;

	const struct job_port *port = &senders->ports[job->first[rank] + rail];

	if (!port->lid || port->sw == target)
		return NO_INDEX;
	if (senders->index_of[port->sw] == NO_INDEX) {
		senders->index_of[port->sw] = senders->count;
		senders->list[senders->count++] = (struct sender){ .sw = port->sw };
	}
	return senders->index_of[port->sw];
}

/*
 * The rank that sends to `rank` in a step. The shifts go +1, -1, +2, -2 and so on, so the first two
 * are the rings.
 */
static uint32_t sending_rank(const struct senders *senders, uint32_t step, uint32_t rank)
{
	uint32_t hosts = senders->job->host_count, distance = step / 2 + 1;

	if (step >= senders->shift_count)
		return rank ^ 1U << (step - senders->shift_count);
	rank += step % 2 ? distance : hosts - distance;
	return rank < hosts ? rank : rank - hosts;
}

static void sort_steps(struct senders *senders)
{
	uint16_t *free_steps = senders->steps;

	for (struct sender *sender = senders->list; sender < senders->list + senders->count;
	     sender++) {
		sender->steps = free_steps;
		free_steps += sender->step_count;
		sender->step_count = 0;
		senders->index_of[sender->sw] = NO_INDEX;
	}
	for (uint32_t step = 0; step < senders->step_count; step++) {
		if (senders->by_step[step] == NO_INDEX)
			continue;

		struct sender *sender = &senders->list[senders->by_step[step]];

		sender->steps[sender->step_count++] = step;
		sender->shift_count += step < senders->shift_count;
	}
}

void senders_list(struct senders *senders, uint32_t rank, uint32_t rail)
{
	uint32_t target = senders->ports[senders->job->first[rank] + rail].sw;

	senders->count = 0;
	for (uint32_t step = 0; step < senders->step_count; step++) {
		uint32_t index = enter(senders, sending_rank(senders, step, rank), rail, target);

		senders->by_step[step] = index;
		if (index != NO_INDEX)
			senders->list[index].step_count++;
	}
	/* Between two hosts, the one shift is the ring in both directions. */
	for (unsigned way = 0; senders->shift_count && way < RING_DIRECTIONS; way++) {
		uint32_t index = senders->by_step[way % senders->shift_count];

		if (index != NO_INDEX)
			senders->list[index].ring[way] = true;
	}
	for (const uint32_t *other = senders->tree_neighbours[rank]; *other != NO_INDEX; other++) {
		uint32_t index = enter(senders, *other, rail, target);

		if (index != NO_INDEX)
			senders->list[index].tree_flows++;
	}
	sort_steps(senders);
}
