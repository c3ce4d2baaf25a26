/*
 * Walks a packet through the fabric, hop by hop. The whole route is walked at the moment that the
 * packet leaves, with every node's decisions, counters and traps. A packet therefore costs one
 * timer, and not one for each hop.
 */
#pragma once

#include "sim/forwarding.h"

/* A LID-routed part that needs more hops than this is taken to be a forwarding loop. */
enum { SIM_MAX_HOPS = 64 };

static inline bool sim_is_mlid(uint16_t lid)
{
	return lid >= FIRST_MLID && lid != PERMISSIVE_LID;
}

struct sim_walk {
	uint32_t at; /* The port by which the packet entered its current node. */
	uint32_t hops;
	uint32_t cables[3 * SIM_MAX_HOPS]; /* The output port of each hop. */
};

/*
 * Each moves the packet from `walk->at` to its destination, and returns SIM_PASSES or the reason
 * for dropping it. A directed route that is invalid at its sender gives SIM_DROP_MALFORMED with no
 * hops.
 */
enum sim_drop sim_walk_unicast(struct sim *sim, const struct sim_packet *packet,
			       struct sim_walk *walk);
enum sim_drop sim_walk_directed(struct sim *sim, struct sim_packet *packet, struct sim_walk *walk);

/*
 * Calls `reach` for each copy that arrives at an end port, and counts the copies that are dropped.
 */
void sim_walk_multicast(struct sim *sim, uint32_t from, const struct sim_packet *packet,
			void (*reach)(struct sim *sim, const struct sim_packet *packet,
				      uint32_t port, unsigned hops));
