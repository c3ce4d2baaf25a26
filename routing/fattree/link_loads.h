/*
 * Finds the load on each link at the start of a repair. It is carried over from the previous plan
 * where that is cheaper than counting it again.
 */
#pragma once

#include "routing/engine.h"
#include "routing/fattree/balance.h"
#include "routing/fattree/state.h"

/*
 * Gives an empty balance the load of the LIDs in `role` that the previous plan also routed, each up
 * to the first link that has changed. `stale` is by LID. Returns true if the load was carried over.
 * A LID that is not stale then counts along its whole old route, even beyond a lost link.
 */
bool link_loads_recall(struct balance *balance, const struct routing_job *job, enum role role,
		       const bool *stale);
