/* The load that a job puts on the links between switches. */
#pragma once

#include "routing/jobs/traffic.h"

/* What jobs put on one direction of a link, in Mbit/s. */
struct job_load {
	uint64_t ring[RING_DIRECTIONS];
	uint64_t either_ring; /* Each job counts with the direction in which it sends more here. */
	uint64_t shifts; /* The mean over the steps of all-to-all. */
};

/* The links that one job uses. */
struct footprint {
	struct used_link {
		uint32_t port;
		struct job_load load;
	} * links;
	uint32_t count;
};

/* Adds the footprint to `loads`, which is by port, or takes it away if `sign` is -1. */
static inline void footprint_count(const struct footprint *footprint, struct job_load *loads,
				   int sign)
{
	for (uint32_t i = 0; i < footprint->count; i++) {
		const struct job_load *part = &footprint->links[i].load;
		struct job_load *load = &loads[footprint->links[i].port];

		for (unsigned way = 0; way < RING_DIRECTIONS; way++)
			load->ring[way] += sign * part->ring[way];
		load->either_ring += sign * part->either_ring;
		load->shifts += sign * part->shifts;
	}
}
