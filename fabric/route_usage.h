/*
 * Finds the links that the routes among a set of end ports use, from each to every LID of every
 * other. The work can be done a slice at a time.
 */
#pragma once

#include "fabric/view.h"

/* A number of LIDs, the first and last of them, and the switch where a route to the first ends. */
struct route_failures {
	uint32_t count, first_lid, last_lid, sw;
};

struct route_usage {
	/* A bit set of ports: both ends of each link between switches, and each switch's port 0. */
	uint64_t *ports;
	uint32_t link_count;
	struct route_failures unreached; /* The LIDs that some other end port does not reach. */
	struct route_failures unknown; /* Those with a route into an LFT block that is not known. */

	const struct view *view;
	uint32_t *lids, *leaves, *visited_for;
	size_t lid_count, leaf_count, next_lid;
};

/* Borrows the view, which has a plan. Of the bit set `ends`, only ports in service count. */
void route_usage_init(struct route_usage *usage, const struct view *view, const uint64_t *ends);
/* Follows about `steps` table entries. Returns true once all routes have been followed. */
bool route_usage_advance(struct route_usage *usage, size_t steps);
/* Accepts a zeroed struct. */
void route_usage_release(struct route_usage *usage);
