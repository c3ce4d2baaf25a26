/*
 * The spanning tree of the `general` engine. All its turns are admitted on VL 0. It carries
 * multicast, and is the way out for a switch that finds no other route.
 */
#pragma once

#include "routing/general/turns.h"

/* A tree is an array by link, true for both directions of its cables. The caller frees it. */
bool *tree_choose(const struct stable_graph *stable, uint32_t *root);
/*
 * Admits a tree with as many links of `best` as can be, then of `second`, which may be NULL. NULL
 * if the admitted turns allow none; that cannot happen while there are none.
 */
bool *tree_admit(struct turns *turns, const bool *best, const bool *second);
/*
 * As tree_admit(), but never NULL. It takes back turns to make room, in the parts that are cut off
 * and where those join the rest, so all routes must be admitted again.
 */
bool *tree_force(struct turns *turns, const bool *best, const bool *second);
/*
 * As tree_admit(), but only by turns that prefer VL 0 already. Links that have such turns both ways
 * come first, since a tree's links do and few others.
 */
bool *tree_recover(struct turns *turns);
/* Fills in, by vertex, the tree's link toward `root`: NO_INDEX there, and for absent vertices. */
void tree_orient(const struct stable_graph *stable, const bool *tree, uint32_t root,
		 uint32_t *toward);
