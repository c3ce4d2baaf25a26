/*
 * The order of switches that makes routes safe: if no route ascends after it has descended, there
 * is no credit loop, and if every switch but the first has an earlier neighbour, all are connected.
 */
#pragma once

#include "routing/graph.h"

/*
 * These calls fill `switches` with the graph's switch indices, in order, and return false if the
 * graph is not connected. `rank` is by switch index, with NO_INDEX for a switch that has none.
 */

/* An order in which every up-and-down path of a tree is legal. `rank` breaks ties. */
bool rank_create(const struct graph *graph, const uint32_t *rank, uint32_t *switches);
/* The order of `rank`, except that a switch waits until one of its neighbours is placed. */
bool rank_restore(const struct graph *graph, const uint32_t *rank, uint32_t *switches);
/* As rank_create(), but the hub is the leaf with the most `turns`, by vertex, if any has one. */
bool rank_around_busiest(const struct graph *graph, const uint32_t *rank, const uint32_t *turns,
			 uint32_t *switches);
