/*
 * Searches for a multicast spanning tree that makes no credit loop with unicast routes whose rules
 * are unknown: those from a file, from a plug-in, or from another manager.
 *
 * This and missing_routes.c are the only code on the engines' side that shares logic with the
 * verifier: they test their choices on the verifier's channel dependency graph. The finished plan
 * is verified like any other.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/error.h"

struct channels;

/*
 * Adds a tree to a plan that has none and is not yet verified. All the plan's VLs must be below its
 * lane_count. Returns 0, or -EINVAL if the search finds no tree or if the routes alone make a
 * credit loop, which `err` then names.
 */
int spanning_tree_search(const struct fabric *fabric, struct plan *plan, struct error *err);

/*
 * Returns the sorted dependency graph of the plan's routes and of any trees that it has, which the
 * caller owns; or NULL, with their credit loop in `err`.
 */
struct channels *spanning_tree_route_channels(const struct fabric *fabric, const struct plan *plan,
					      struct error *err);
/* Whether the plan's routes, with any trees that it has, already make a credit loop. */
bool spanning_tree_is_ruled_out(const struct fabric *fabric, const struct plan *plan);
