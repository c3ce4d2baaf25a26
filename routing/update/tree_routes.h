/* Unicast routes along one spanning tree. They make no credit loop, whatever the lanes are. */
#pragma once

#include "routing/update/mixed_tables.h"

/* Whether these ports, by switch, join all the plan's switches in one tree. */
bool tree_routes_are_possible(const struct fabric *fabric, const struct plan *plan,
			      const uint8_t *toward_root);
/*
 * Gives one switch the branch that it has in the plan's first tree, and keeps a spanning tree.
 * Routes along the tree before and after make no loop together. False once the two are equal.
 */
bool tree_routes_slide(const struct fabric *fabric, const struct plan *plan, uint8_t *toward_root);
/*
 * By LID: the one switch at which the plan's packets leave the links, or NO_INDEX. The caller frees
 * the array. This call and the next spend the mixture's budget, and break off when it runs out.
 */
uint32_t *tree_routes_find_targets(struct mixed_tables *mixed, const struct plan *plan);
/*
 * A copy of the rows of the mixture's plan, which the caller owns, in which each LID with a target
 * is sent there along the tree. Switches that are `fixed` keep their rows.
 */
struct plan *tree_routes_create(struct mixed_tables *mixed, const uint8_t *toward_root,
				const uint32_t *targets, const bool *fixed);
