/* The load on each link at the start of a repair: carried over if that is cheaper than counting. */
#pragma once

#include "routing/engine.h"
#include "routing/fattree/balance.h"
#include "routing/fattree/state.h"

/*
 * Sets an empty balance's load to that of the LIDs in a role that the previous plan also routed,
 * each as far as its links are kept. `stale` is by LID. Returns true if it carried the load over,
 * and so left that of a LID which is not stale on all its old links, even beyond a lost one.
 */
bool link_loads_recall(struct balance *balance, const struct routing_job *job, enum role role,
		       const bool *stale);
