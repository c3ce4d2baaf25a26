/*
 * A plan remembers its home: the turns, tree and entries of the last solution for a net with every
 * link up. Failures are mended by detours within more turns, and what returns goes back home.
 */
#pragma once

#include "routing/general/tables.h"

struct general_state {
	struct stable_graph stable;
	struct turns turns, baseline_turns;
	bool *tree, *baseline_tree;
	uint32_t root; /* A switch index. */
	struct plan *baseline;
	uint32_t *targets, *baseline_targets; /* As many as `home` has LIDs. */
	uint32_t added_links;
	bool lost_baseline_turns; /* Some of the home's turns had to give way. */
};

/* These two fill in the tables' plan. The caller owns the result. */
struct general_state *general_state_solve(struct general_tables *tables);
struct general_state *general_state_carry_on(struct general_tables *tables,
					     const struct general_state *old);
void general_state_free(void *engine_state);
/* Appends the state's spanning tree to the plan's trees. */
void general_state_add_tree(const struct general_state *state, const struct graph *graph,
			    struct plan *plan);

/* For whoever puts a memory together in another way. */

/* `count` targets, padded with NO_INDEX. The caller frees them. */
uint32_t *general_copy_targets(const uint32_t *old, uint32_t old_count, uint32_t count);
/* Points `tables` at the memory's turns, tree, home and targets, and returns it. */
struct general_tables *general_state_bind(struct general_tables *tables,
					  struct general_state *state);
/* Makes the present turns and tree, and the plan's entries, the home. There must be none yet. */
void general_state_set_baseline(struct general_state *state, const struct plan *plan);
