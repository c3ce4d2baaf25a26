/* How far each switch is from the leaves. Both calls take an array by vertex. */
#pragma once

#include "routing/graph.h"

/* Tells the leaves by their hosts and cables, and gives each vertex its hops from the nearest. */
void switch_levels_find(const struct graph *graph, uint32_t *level);
/* The same from the vertices whose level is 0 already. One that none reaches gets NO_INDEX. */
void switch_levels_spread(const struct graph *graph, uint32_t *level);
