/* Lists the flows toward one port of a job, gathered by the switch at which they start. */
#pragma once

#include "routing/jobs/traffic.h"

/*
 * The flows from one switch, which all take the same path. The shifts and the steps of recursive
 * halving are numbered together as "steps", with the shifts first.
 */
struct sender {
	uint32_t sw;
	uint16_t *steps; /* The steps in which the switch sends. */
	uint32_t step_count, shift_count;
	uint32_t tree_flows;
	bool ring[RING_DIRECTIONS];
};

struct senders {
	const struct job *job;
	const struct job_port *ports;
	/* A job that is too large has only its shortest shifts, in both directions. */
	uint32_t shift_count;
	uint32_t step_count;

	/* For the latest port. The senders of the rings come first. */
	struct sender *list;
	uint32_t count;

	/* By rank: the neighbours in both trees, ending in NO_INDEX. */
	uint32_t (*tree_neighbours)[3 * TREE_COUNT + 1];
	uint32_t *index_of; /* By switch: its place in `list`, or NO_INDEX. */
	uint32_t *by_step; /* The place in `list` of each step's sender, or NO_INDEX. */
	uint16_t *steps;
};

/* Borrows the job and its ports. */
void senders_init(struct senders *senders, const struct job *job, const struct job_port *ports,
		  uint32_t switch_count);
void senders_release(struct senders *senders);
/* Leaves out the flows that stay within one switch. */
void senders_list(struct senders *senders, uint32_t rank, uint32_t rail);

static inline bool sender_is_in_ring(const struct sender *sender)
{
	return sender->ring[0] || sender->ring[1];
}
