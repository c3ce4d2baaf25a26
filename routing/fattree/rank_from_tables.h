/* Finds the order of switches (rank.h) that given tables obey. */
#pragma once

#include "fabric/plan.h"
#include "routing/graph.h"

/*
 * Fills in `rank`, by switch index, for the graph's switches. If the tables obey no order, it is
 * the one that a first plan would have around their hub. The trees of `multicast` obey it too, if
 * they can. False if the graph is not connected.
 */
bool rank_from_tables(const struct graph *graph, const struct plan *tables,
		      const struct plan *multicast, uint32_t *rank);
