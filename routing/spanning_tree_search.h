/* A spanning tree for multicast, beside unicast routes whose rules we do not know. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/error.h"

/*
 * Adds one to a plan that is not yet verified, whose lanes are all below its lane_count. Returns 0,
 * or -EINVAL if the routes alone have a loop, which `err` names, or the search finds no tree.
 */
int spanning_tree_search(const struct fabric *fabric, struct plan *plan, struct error *err);

/* Whether the routes make a credit loop by themselves, so that no tree can fit. */
bool spanning_tree_is_ruled_out(const struct fabric *fabric, const struct plan *plan);
