/*
 * The state that `general` keeps from one plan to the next. The "baseline" is the turns, tree and
 * entries of the last solution with every link up. A failed link is bypassed by admitting more
 * turns. When it returns, the baseline routes are restored.
 */
#pragma once

#include "routing/general/tables.h"

struct general_state {
	struct stable_graph stable;
	struct turns turns, baseline_turns;
	bool *tree, *baseline_tree;
	uint32_t root; /* The switch index of the tree's root. */
	struct plan *baseline;
	uint32_t *targets, *baseline_targets; /* By LID, as in struct general_tables. */
	uint32_t added_links;
	bool lost_baseline_turns; /* Some baseline turns were revoked to make room for a tree. */
};

/*
 * These two fill in the plan of `tables`, from scratch or as a repair. The caller owns the result.
 */
struct general_state *general_state_solve(struct general_tables *tables);
struct general_state *general_state_carry_on(struct general_tables *tables,
					     const struct general_state *old);
void general_state_free(void *engine_state);
/* Appends the state's spanning tree to the plan's trees. */
void general_state_add_tree(const struct general_state *state, const struct graph *graph,
			    struct plan *plan);

/* The parts from which state_from_tables.c builds a state */

/* Returns a copy of `old`, cut or padded with NO_INDEX to `count`. The caller frees it. */
uint32_t *general_copy_targets(const uint32_t *old, uint32_t old_count, uint32_t count);
/* Points `tables` at the state's turns, tree, baseline and targets, and returns `tables`. */
struct general_tables *general_state_bind(struct general_tables *tables,
					  struct general_state *state);
/*
 * Makes the state's turns and tree, and the plan's entries, the baseline. There must be none yet.
 */
void general_state_set_baseline(struct general_state *state, const struct plan *plan);
