/*
 * Chooses among legal links by load. The unit of work is a column: the link by which each vertex
 * forwards one LID. Load is the number of host pairs on a link.
 */
#pragma once

#include <sys/param.h>

#include "routing/fattree/updn_paths.h"

struct balance {
	const struct graph *graph;
	const uint32_t *sources; /* Hosts, by vertex. */
	uint32_t host_count;
	uint32_t *load; /* By link, without the column in hand. */
	uint64_t steps; /* A measure of the work that balance_spread() has done. */

	float *oversubscription; /* By vertex: the flows that each of its links must carry, 1 at
				    least. */

	/* The column in hand, by vertex. */
	uint32_t target; /* Its destination's vertex, or NO_INDEX. */
	uint16_t slowness; /* Of its destination. */
	uint32_t tolerance; /* The load that a link may have before it hinders that destination. */
	uint32_t *via; /* A link, or NO_INDEX. */
	uint32_t *next; /* Where that leads, or the vertex itself. The calls below keep it. */
	bool *movable; /* The calls below may change `via`. */
	bool *meets_new; /* Its path has a new link. */
	uint32_t *flow; /* Hosts whose packets pass. */
	uint64_t *cost;
};

/* `sources` must outlive the balance. */
void balance_init(struct balance *balance, const struct graph *graph, const uint32_t *sources);
void balance_release(struct balance *balance);

/* Takes a column of ports in hand, with holes where its link is younger than `age`. */
void balance_read(struct balance *balance, const uint8_t *ports, enum link_age age);
/* Adds the column to the load, or takes it out. It may have holes, but must obey the order. */
void balance_add(struct balance *balance);
void balance_remove(struct balance *balance);

/* How many vertices the column's flows pass. */
uint32_t balance_count_passed(struct balance *balance);

/* The rest work on a column for the selected target, that is not part of the load. */

/* What it costs to put the column on a link. */
static inline uint64_t balance_cost(const struct balance *balance, uint32_t l, uint32_t slowness)
{
	return ((uint64_t)MAX(balance->load[l], balance->tolerance) + balance->host_count / 2) *
	       slowness;
}

/* Names the column's destination, by its switch and that switch's port to it. */
void balance_set_destination(struct balance *balance, uint32_t vertex, uint32_t exit_port);
/* Makes each vertex movable whose path has a degraded link. */
void balance_free_degraded(struct balance *balance, const struct updn_paths *paths);
/* Gives each movable vertex its cheapest path. Every other one has an allowed link. */
void balance_choose(struct balance *balance, struct updn_paths *paths);
/*
 * Moves the flow of one vertex after another to where it does least harm. One that is not movable
 * may only move onto a path with a new link, and only if `adopt_new`. Returns how many moved.
 */
uint32_t balance_spread(struct balance *balance, struct updn_paths *paths, bool try_new_links);

/*
 * For a column that is part of the load: what `flow` more hosts cost by a link `l` that it does not
 * use, and from there by `via`. Its `flow` may be an estimate.
 */
double balance_marginal_cost(const struct balance *balance, uint32_t l, uint32_t flow);
