/* Finds an up/down order of the switches (rank.h) that given LFTs obey, for adopting them. */
#pragma once

#include "fabric/plan.h"
#include "routing/graph.h"

/*
 * Fills in `rank`, by switch index, for the graph's switches. If possible, the order also suits the
 * trees of `multicast`. If the tables obey no order, it is the order of a first plan, with the hub
 * where the tables take the most turns. Returns false if the graph is not connected.
 */
bool rank_from_tables(const struct graph *graph, const struct plan *tables,
		      const struct plan *multicast, uint32_t *rank);
