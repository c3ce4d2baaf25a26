/* Spanning trees for multicast that obey a graph's order, as its unicast routes do. */
#pragma once

#include "routing/engine.h"
#include "routing/graph.h"

/* Adds them to the job's plan, keeping the previous plan's roots and branches where possible. */
void spanning_trees_add(const struct routing_job *job, const struct graph *graph);
