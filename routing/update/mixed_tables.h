/*
 * The LFTs in the middle of a lossless rewrite, partly old and partly new, with the channel
 * dependencies that they have at that moment. Each dependency is counted, so that it disappears
 * when the last entry that causes it is replaced.
 */
#pragma once

#include <stdatomic.h>

#include "routing/verify/credit_loops.h"

/*
 * Which VLs the switches' turns have. While SL2VL tables are being written, a turn may have either.
 */
enum lane_source { HELD_LANES, PLANNED_LANES, EITHER_LANES, NO_LANE_SOURCE };

struct dependency {
	uint32_t from, to;
};

/* Tables, with a count of their dependencies that follows each change. */
struct counted_tables {
	struct plan *tables;
	/* Which lanes were counted; NO_LANE_SOURCE before any count. */
	enum lane_source lane_source;
	uint64_t *used; /* The dependencies in use, laid out as `next` in struct channels. */
	uint16_t *uses; /* For each bit of `used`: how many entries cause that dependency. */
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

	/* As of the last mixed_tables_rebuild_graph(), plus what was admitted since. */
	struct channels *graph;
	/* Dependencies known to close a cycle in `graph`, laid out as its `next`. */
	uint64_t *refused;
	/* Empty graphs, for looking up held and planned VLs. */
	struct channels *blank[EITHER_LANES];
	struct dependency *pending;
	size_t pending_count, pending_capacity;
};

/*
 * Borrows its arguments, and starts with the tables of `held`. Both plans must have a whole row for
 * each present switch, and the same number of lanes. `cancelled` may be NULL.
 */
void mixed_tables_init(struct mixed_tables *mixed, const struct fabric *fabric,
		       const struct plan *held, const struct plan *plan,
		       const atomic_bool *cancelled);
void mixed_tables_release(struct mixed_tables *mixed);
/*
 * Deducts from the budget. Returns false from the moment that it is spent or the search is
 * cancelled.
 */
bool mixed_tables_spend(struct mixed_tables *mixed, uint64_t steps);

/* A copy of the tables as they are, to go back to. The caller releases it. */
struct counted_tables mixed_tables_save(const struct mixed_tables *mixed);
void mixed_tables_restore(struct mixed_tables *mixed, const struct counted_tables *saved);
void mixed_tables_release_saved(struct counted_tables *saved);
/* Goes back to the tables of `held`. */
void mixed_tables_restart(struct mixed_tables *mixed);

/*
 * Rebuilds the graph from the dependencies in use. False if it has a cycle, or the budget is spent.
 */
bool mixed_tables_rebuild_graph(struct mixed_tables *mixed);
/*
 * Admits all the dependencies that the goal's entry for `sw` and `lid` would cause, with every
 * other entry as it is now; or admits none, and returns false.
 */
bool mixed_tables_admit(struct mixed_tables *mixed, uint32_t sw, uint32_t lid);
/*
 * Changes one entry, and the counts. The graph must have been rebuilt before, and the change must
 * not make a forwarding loop.
 */
void mixed_tables_set(struct mixed_tables *mixed, uint32_t sw, uint32_t lid, uint8_t port);
/* Whether a turn into or out of the goal's entry for `sw` and `lid` changes its VL in the plan. */
bool mixed_tables_meets_lane_change(const struct mixed_tables *mixed, uint32_t sw, uint32_t lid);
/* If the neighbour at port `number` sends the LID to `sw`, this is its port; otherwise NO_INDEX. */
uint32_t mixed_tables_feeder(const struct mixed_tables *mixed, uint32_t sw, unsigned number,
			     uint32_t lid);

/* The port by which `tables` send that LID from `sw` to another switch, or NO_INDEX. */
static inline uint32_t mixed_tables_trunk(const struct mixed_tables *mixed,
					  const struct plan *tables, uint32_t sw, uint32_t lid)
{
	return channels_trunk_at(*mixed->blank, sw, tables->lft[sw]->port[lid]);
}

/* The switch to which `tables` send that LID from `sw`, or NO_INDEX. */
static inline uint32_t mixed_tables_next(const struct mixed_tables *mixed,
					 const struct plan *tables, uint32_t sw, uint32_t lid)
{
	uint32_t trunk = mixed_tables_trunk(mixed, tables, sw, lid);

	return trunk == NO_INDEX ? NO_INDEX : (*mixed->blank)->far_switch[trunk];
}
