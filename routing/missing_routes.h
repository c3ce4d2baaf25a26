/*
 * Fills in the LFT entries that a dump of another manager's tables lacks. OpenSM's `ftree` and
 * `updn` give a switch no route to a LID that it could reach only by going down and then up again,
 * as from one spine to another. A host that was off at the time of the dump has no routes at all.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/error.h"

/*
 * Gives every present switch a route to every LID, and adds a spanning tree, without a credit loop.
 * No entry that the plan has is changed or checked. The plan has one lane and no tree, and is not
 * yet verified. Returns the number of entries added, or -EINVAL.
 */
int64_t missing_routes_add(const struct fabric *fabric, struct plan *plan, struct error *err);
