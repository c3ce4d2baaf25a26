/*
 * Finds the level of each switch in a tree: 0 for a leaf, and otherwise the hops to the nearest
 * leaf. `level` is an array by vertex.
 */
#pragma once

#include "routing/graph.h"

/* Recognises the leaves by their hosts and cables, and gives every vertex its level. */
void switch_levels_find(const struct graph *graph, uint32_t *level);
/*
 * Takes the vertices whose level is 0 as the leaves. A vertex that no leaf reaches gets NO_INDEX.
 */
void switch_levels_spread(const struct graph *graph, uint32_t *level);
