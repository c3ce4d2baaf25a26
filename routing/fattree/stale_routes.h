/* Finds the LIDs whose routes in the previous plan are out of date after a change to the fabric. */
#pragma once

#include "routing/engine.h"
#include "routing/graph.h"

/*
 * Returns, by LID, whether it must be routed again: a lost link breaks its routes, or a new or
 * returned link may improve them. In a first plan, all must. The caller frees the result.
 */
bool *stale_routes_find(const struct routing_job *job, const struct graph *graph);
/*
 * Removes entries of the LIDs that were routed once and are not now. If a LID's switch is absent,
 * its entries stay for as long as they lead over unchanged links to a dead end, so that the reboot
 * of a switch costs the other switches no writes.
 */
void stale_routes_prune_unrouted(const struct routing_job *job, const struct graph *graph);
