/* A fresh solution: how many lanes to use, and balanced columns toward every switch. */
#pragma once

#include <stdatomic.h>

#include "routing/general/path_search.h"

/* Toward one vertex, for so many of its hosts. */
struct share {
	uint32_t target, hosts;
};

struct solution {
	struct turns turns;
	uint32_t count;
	struct share *shares;
	uint8_t *ports; /* By share and vertex; NO_ROUTE at the target. */
	uint32_t *first; /* By vertex, and one more: where its shares start. It has at least one. */
};

/*
 * Every link of the net is up. The solution borrows the net, and its turns admit `tree`. Its
 * columns are unfinished if it was cancelled.
 */
void solution_find(struct solution *solution, const struct stable_graph *stable, const bool *tree,
		   const atomic_bool *cancelled);
void solution_release(struct solution *solution);
