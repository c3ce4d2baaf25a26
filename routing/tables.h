/* Fills in the linear forwarding tables of `fattree`, changing no more than it must. */
#pragma once

#include "routing/engine.h"
#include "routing/history.h"

/* The graph is in its final order, and its links have their ages. */
void tables_fill(const struct routing_job *job, const struct graph *graph, struct history *history);
