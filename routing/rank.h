/*
 * Ranks the switches for up/down routing, with no need for a list of roots. If no route ascends in
 * this order after it has descended, there is no credit loop. If every switch but the first has an
 * earlier neighbour, all switches reach each other. The first switch is a leaf, called the "hub".
 */
#pragma once

#include "routing/graph.h"

/*
 * These calls fill `switches` with the graph's switch indices, in order, and return false if the
 * graph is not connected. `rank` is by switch index, with NO_INDEX for a switch that has none.
 */

/* Makes an order in which every up-then-down path of a tree is legal. `rank` breaks ties. */
bool rank_create(const struct graph *graph, const uint32_t *rank, uint32_t *switches);
/* Keeps the order of `rank`, except that a switch waits until one of its neighbours is placed. */
bool rank_restore(const struct graph *graph, const uint32_t *rank, uint32_t *switches);
/*
 * As rank_create(), but the hub is the leaf at which routes take the most turns. `turns` is by
 * vertex.
 */
bool rank_around_busiest(const struct graph *graph, const uint32_t *rank, const uint32_t *turns,
			 uint32_t *switches);
