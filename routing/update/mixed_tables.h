/*
 * Tables that are partly the old ones and partly a plan's, and the dependencies that they
 * have at this very moment. An entry that has been replaced no longer stands in another's way.
 */
#pragma once

#include <stdatomic.h>

#include "routing/verify/credit_loops.h"

/* Whose lanes the switches have. While they are being written, each turn may have either. */
enum lane_source { HELD_LANES, PLANNED_LANES, EITHER_LANES, NO_LANE_SOURCE };

struct dependency {
	uint32_t from, to;
};

/* Tables, with a count of their dependencies that follows each change. */
struct counted_tables {
	struct plan *tables;
	enum lane_source lane_source; /* Of the counts. NO_LANING until there are any. */
	uint64_t *used; /* Laid out as a graph's `next`. */
	uint16_t *uses; /* For each bit of that: how many entries cause the dependency. */
};

struct mixed_tables {
	const struct fabric *fabric;
	const struct plan *held, *plan;
	const atomic_bool *cancelled;
	uint64_t budget; /* Steps of work that are left. */
	struct counted_tables now;

	/* The caller sets these three. */
	const struct plan *goal; /* The plan, or tables on the way to it. */
	const struct plan *multicast; /* Only its trees count. */
	enum lane_source lane_source;

	struct channels
		*graph; /* As of the last mixed_tables_survey(), and what was admitted since. */
	uint64_t *refused; /* Laid out as its `next`: these are known to close a cycle there. */
	struct channels *blank[EITHER_LANES]; /* To look lanes up in. */
	struct dependency *pending;
	size_t pending_count, pending_capacity;
};

/*
 * Borrows all, and starts with the tables of `held`. Both plans have a whole row for each present
 * switch, and as many lanes. `cancelled` may be NULL.
 */
void mixed_tables_init(struct mixed_tables *mixed, const struct fabric *fabric,
		       const struct plan *held, const struct plan *plan,
		       const atomic_bool *cancelled);
void mixed_tables_release(struct mixed_tables *mixed);
/* Deducts from the budget. False once that is spent or the search is cancelled, and ever after. */
bool mixed_tables_spend(struct mixed_tables *mixed, uint64_t steps);

/* A copy of the tables as they are, to go back to. The caller releases it. */
struct counted_tables mixed_tables_save(const struct mixed_tables *mixed);
void mixed_tables_restore(struct mixed_tables *mixed, const struct counted_tables *saved);
void mixed_tables_release_saved(struct counted_tables *saved);
/* Goes back to the tables of `held`. */
void mixed_tables_restart(struct mixed_tables *mixed);

/* Leaves in the graph only what is in use. False if that has a cycle, or the budget is spent. */
bool mixed_tables_rebuild_graph(struct mixed_tables *mixed);
/* Adds what the goal's entry would cause there, with all others as they are: all or nothing. */
bool mixed_tables_admit(struct mixed_tables *mixed, uint32_t sw, uint32_t lid);
/* Changes an entry of surveyed tables, so that they have no forwarding loop afterwards either. */
void mixed_tables_set(struct mixed_tables *mixed, uint32_t sw, uint32_t lid, uint8_t port);
/* Whether a turn into or out of the goal's entry there has another lane in the plan. */
bool mixed_tables_meets_lane_change(const struct mixed_tables *mixed, uint32_t sw, uint32_t lid);
/* The neighbour's trunk that brings the LID in at that port of `sw`, or NO_INDEX. */
uint32_t mixed_tables_feeder(const struct mixed_tables *mixed, uint32_t sw, unsigned number,
			     uint32_t lid);

/* The port by which `tables` send that LID from `sw` to another switch, or NO_INDEX. */
static inline uint32_t mixed_tables_trunk(const struct mixed_tables *mixed,
					  const struct plan *tables, uint32_t sw, uint32_t lid)
{
	return channels_trunk_at(*mixed->blank, sw, tables->lft[sw]->port[lid]);
}

/* The switch to which they send it, or NO_INDEX. */
static inline uint32_t mixed_tables_next(const struct mixed_tables *mixed,
					 const struct plan *tables, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = mixed_tables_trunk(mixed, tables, sw, lid);

	return trunk == NO_INDEX ? NO_INDEX : (*mixed->blank)->far_switch[trunk];
}
