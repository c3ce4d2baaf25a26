/*
 * Finds the load on each link at the start of a repair. It is carried over from the previous plan
 * where that is cheaper than counting it again.
 */
#pragma once

#include "routing/engine.h"
#include "routing/fattree/balance.h"
#include "routing/fattree/state.h"

/*
 * Fills an empty balance with the load of those LIDs in `role` that the previous plan also routed.
 * Each route counts up to its first link that has changed. `stale` is by LID.
 *
 * Returns true if the load was carried over and not counted again. In that case, a LID that is not
 * stale counts along its whole old route, even beyond a lost link.
 */
bool link_loads_recall(struct balance *balance, const struct routing_job *job, enum role role,
		       const bool *stale);
