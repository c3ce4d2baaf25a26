/*
 * A packet's way through the fabric. The whole way is walked when the packet leaves, with every
 * node's decisions, counters and traps, so that a packet costs one timer and not one a hop.
 */
#pragma once

#include "sim/forwarding.h"

/* Of one LID-routed part; a packet that needs more is in a loop. */
enum { SIM_MAX_HOPS = 64 };

static inline bool sim_is_mlid(uint16_t lid)
{
	return lid >= FIRST_MLID && lid != PERMISSIVE_LID;
}

struct sim_walk {
	uint32_t at; /* The port by which it has entered the node where it is. */
	uint32_t hops;
	uint32_t cables[3 * SIM_MAX_HOPS]; /* Each by the port that it left by. */
};

/*
 * These take the packet from `way->at` to the node that it is for. They return SIM_PASSES or why
 * it is dropped; for a directed route that its sender refuses, SIM_DROP_MALFORMED with no hops.
 */
enum sim_drop sim_walk_unicast(struct sim *sim, const struct sim_packet *packet,
			       struct sim_walk *walk);
enum sim_drop sim_walk_directed(struct sim *sim, struct sim_packet *packet, struct sim_walk *walk);

/* Calls `reach` for each copy that gets to an end port, and counts the drops itself. */
void sim_walk_multicast(struct sim *sim, uint32_t from, const struct sim_packet *packet,
			void (*reach)(struct sim *sim, const struct sim_packet *packet,
				      uint32_t port, unsigned hops));
