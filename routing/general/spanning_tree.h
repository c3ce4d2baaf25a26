/*
 * The spanning tree of the `general` engine. All its turns are admitted on VL 0. It carries all
 * multicast, and is the escape route for a switch that finds no other admissible path.
 */
#pragma once

#include "routing/general/turns.h"

/*
 * A tree is an array by link, true for both directions of its cables, which the caller frees. This
 * call makes a breadth-first tree from a central switch, and admits no turn.
 */
bool *tree_choose(const struct stable_graph *stable, uint32_t *root);
/*
 * Builds a tree and admits its turns. It takes as many links of `best` as it can, then of `second`,
 * which may be NULL. Returns NULL if the turns that are already admitted allow no tree, which
 * cannot happen while none is admitted.
 */
bool *tree_admit(struct turns *turns, const bool *best, const bool *second);
/*
 * As tree_admit(), but it never fails. To make room, it revokes turns in the parts that are cut off
 * and where those parts join the rest. So the turns of all routes must be admitted again.
 */
bool *tree_force(struct turns *turns, const bool *best, const bool *second);
/*
 * Recovers the tree from adopted lanes. As tree_admit(), but it uses only turns that have VL 0
 * already. Links with such turns at both ends come first, since few links outside the old tree have
 * them.
 */
bool *tree_recover(struct turns *turns);
/* Fills in each vertex's link toward `root`. The root and absent vertices get NO_INDEX. */
void tree_orient(const struct stable_graph *stable, const bool *tree, uint32_t root,
		 uint32_t *toward);
