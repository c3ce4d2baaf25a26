/*
 * Solves a fabric from scratch for `general`: decides how many lanes to use, and finds balanced
 * columns toward every switch.
 */
#pragma once

#include <stdatomic.h>

#include "routing/general/path_search.h"

/* One column toward the switch `target`, which `hosts` of that switch's hosts share. */
struct share {
	uint32_t target, hosts;
};

struct solution {
	struct turns turns;
	uint32_t count;
	struct share *shares;
	uint8_t *ports; /* By share and vertex; NO_ROUTE at the target. */
	/* By vertex, plus an end mark: its first share. Each vertex has at least one. */
	uint32_t *first;
};

/*
 * Every link of the graph must be up. The solution borrows the graph, and its turns admit `tree`.
 * If the call is cancelled, the columns are unfinished.
 */
void solution_find(struct solution *solution, const struct stable_graph *stable, const bool *tree,
		   const atomic_bool *cancelled);
void solution_release(struct solution *solution);
