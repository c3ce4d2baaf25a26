/*
 * The multicast spanning trees of `fattree`. They obey the same up/down order as its unicast
 * routes. There are PLAN_MAX_TREES on every fabric, so that an MLID stays on the same tree.
 */
#pragma once

#include "routing/engine.h"
#include "routing/graph.h"

/* Adds the trees to the job's plan, keeping the previous roots and branches where possible. */
void spanning_trees_add(const struct routing_job *job, const struct graph *graph);
