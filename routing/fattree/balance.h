/*
 * Chooses among the legal links by their load, which is the number of host pairs that a link
 * carries. It works on one column at a time: the link by which each switch forwards one LID.
 */
#pragma once

#include <sys/param.h>

#include "routing/fattree/updn_paths.h"

struct balance {
	const struct graph *graph;
	const uint32_t *sources; /* Hosts, by vertex. */
	uint32_t host_count;
	uint32_t *load; /* By link. It does not include the current column. */
	uint64_t steps; /* A measure of the work that balance_spread() has done. */

	/* By vertex: how many of its hosts' flows each of its links must carry; at least 1. */
	float *oversubscription;

	/* The current column. The arrays are by vertex. */
	uint32_t target; /* The destination's vertex, or NO_INDEX. */
	uint16_t slowness; /* The slowness of the destination's own link. */
	/* A link with no more load than this does not slow that destination down. */
	uint32_t tolerance;
	uint32_t *via; /* The link by which the vertex forwards, or NO_INDEX. */
	uint32_t *next; /* The vertex that `via` leads to, or else the vertex itself. */
	bool *movable; /* Whether balance_spread() is free to change the vertex's `via`. */
	bool *meets_new; /* The route from this vertex crosses a new link. */
	uint32_t *flow; /* The number of hosts whose packets pass through this vertex. */
	uint64_t *cost;
};

/* `sources` must outlive the balance. */
void balance_init(struct balance *balance, const struct graph *graph, const uint32_t *sources);
void balance_release(struct balance *balance);

/* Makes `ports` the current column. An entry is left out if its link's age is below `age`. */
void balance_read(struct balance *balance, const uint8_t *ports, enum link_age age);
/*
 * These add the current column to the load, or take it out. The column may have holes, but must
 * obey the up/down order.
 */
void balance_add(struct balance *balance);
void balance_remove(struct balance *balance);

/* How many vertices the column's flows pass. */
uint32_t balance_count_passed(struct balance *balance);

/*
 * The next calls work on a column that is not part of the load, for the target that `paths` has
 * selected.
 */

/* What it costs to put the column on a link. */
static inline uint64_t balance_cost(const struct balance *balance, uint32_t l, uint32_t slowness)
{
	return ((uint64_t)MAX(balance->load[l], balance->tolerance) + balance->host_count / 2) *
	       slowness;
}

/* Sets the column's destination: its switch, and the port of that switch that leads to it. */
void balance_set_destination(struct balance *balance, uint32_t vertex, uint32_t exit_port);
/* Makes each vertex movable whose path has a degraded link. */
void balance_free_degraded(struct balance *balance, const struct updn_paths *paths);
/* Gives each vertex without a link its cheapest path. The other vertices must have a legal link. */
void balance_choose(struct balance *balance, struct updn_paths *paths);
/*
 * Moves the flow of one vertex after another to its cheapest path. A vertex that is not movable may
 * only move onto a path with a new link, and only if `try_new_links`. Returns how many moved.
 */
uint32_t balance_spread(struct balance *balance, struct updn_paths *paths, bool try_new_links);

/*
 * For a column that is part of the load: the cost of sending `flow` more hosts over link `l`, which
 * the column does not use, and on from there by `via`. The column's own `flow` may be an estimate.
 */
double balance_marginal_cost(const struct balance *balance, uint32_t l, uint32_t flow);
