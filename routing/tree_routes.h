/* Unicast routes along one spanning tree. They make no credit loop, whatever the lanes are. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"

/* Whether these ports, by switch, join all the plan's switches in one tree. */
bool tree_routes_are_possible(const struct fabric *fabric, const struct plan *plan,
			      const uint8_t *toward_root);
/*
 * Gives one switch the branch that it has in the plan's first tree, and keeps a spanning tree.
 * Routes along the tree before and after make no loop together. False once the two are equal.
 */
bool tree_routes_slide(const struct fabric *fabric, const struct plan *plan, uint8_t *toward_root);
/*
 * A copy of the plan's rows, which the caller owns, with the listed LIDs sent along the tree to
 * where the plan delivers them.
 */
struct plan *tree_routes_create(const struct fabric *fabric, const struct plan *plan,
				const uint8_t *toward_root, const uint32_t *lids, uint32_t count);
