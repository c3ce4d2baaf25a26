/* What a change to the fabric leaves out of date in the previous plan's tables. */
#pragma once

#include "routing/engine.h"
#include "routing/graph.h"

/*
 * By LID: the routes that a lost link breaks, and those that another link may improve; all, in a
 * first plan. The caller frees the result.
 */
bool *stale_routes_find(const struct routing_job *job, const struct graph *graph);
/*
 * Tends the LIDs that were routed once and are not now. Routes to one whose switch is away stay
 * while they lead along unchanged links to a dead end, so a reboot costs the others no writes.
 */
void stale_routes_prune_unrouted(const struct routing_job *job, const struct graph *graph);
