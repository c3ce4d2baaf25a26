/*
 * Chooses among legal links by load. The unit of work is a column: the link by which each vertex
 * forwards one LID. Load is the number of host pairs on a link.
 */
#pragma once

#include "routing/paths.h"

struct balance {
	const struct graph *graph;
	uint32_t host_count;
	uint32_t *load; /* By link, without the column in hand. */
	uint64_t steps; /* A measure of the work that balance_spread() has done. */

	/* The column in hand, by vertex. */
	uint32_t *via; /* A link, or NO_INDEX. */
	bool *movable; /* The calls below may change `via`. */
	bool *meets_new; /* Its path has a new link. */
	uint32_t *flow; /* Hosts whose packets pass. */
	uint64_t *cost;
};

void balance_init(struct balance *balance, const struct graph *graph);
void balance_release(struct balance *balance);

/* Adds the column to the load, or takes it out. It may have holes, but must obey the order. */
void balance_add(struct balance *balance);
void balance_remove(struct balance *balance);

/* The rest work on a column for the selected target, that is not part of the load. */

/* Gives each movable vertex its cheapest path. Every other one has an allowed link. */
void balance_choose(struct balance *balance, struct paths *paths);
/*
 * Moves the flow of one vertex after another to where it does least harm. One that is not movable
 * may only move onto a path with a new link, and only if `adopt_new`. Returns how many moved.
 */
uint32_t balance_spread(struct balance *balance, struct paths *paths, bool adopt_new);
