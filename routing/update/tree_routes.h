/*
 * Temporary unicast routes along one spanning tree, through which lossless.c can move from old
 * routes to new. Routes on a tree make no credit loop, whatever their VLs are.
 */
#pragma once

#include "routing/update/mixed_tables.h"

/* Whether `toward_root` joins all the plan's switches in one tree. */
bool tree_routes_are_possible(const struct fabric *fabric, const struct plan *plan,
			      const uint8_t *toward_root);
/*
 * Moves `toward_root` one step toward the plan's first tree: one switch gets its new branch, and
 * the result is still a spanning tree. Routes along the trees before and after the step make no
 * loop together. Returns false once the trees are equal.
 */
bool tree_routes_slide(const struct fabric *fabric, const struct plan *plan, uint8_t *toward_root);
/*
 * Returns, by LID, the one switch that does not forward it to another switch, or NO_INDEX. The
 * caller frees the array. This call and the next spend the budget of `mixed`, and stop when it runs
 * out.
 */
uint32_t *tree_routes_find_targets(struct mixed_tables *mixed, const struct plan *plan);
/*
 * Returns a copy of the rows of mixed->plan, in which each LID that has a target is sent there
 * along the tree. Switches that are `fixed` keep their rows. The caller owns the result.
 */
struct plan *tree_routes_create(struct mixed_tables *mixed, const uint8_t *toward_root,
				const uint32_t *targets, const bool *fixed);
