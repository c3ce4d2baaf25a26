/*
 * Routes for the LIDs that carry no load: those of switches and aggregation nodes, and with LMC a
 * port's LIDs after its base LID.
 */
#pragma once

#include "fabric/plan.h"
#include "routing/destinations.h"
#include "routing/fattree/updn_paths.h"

/*
 * Completes `via` for the selected target. On entry it has a legal link or NO_INDEX for each
 * vertex. With LMC, a LID also leaves a link that an earlier LID of its port uses, if there is a
 * better link. The plan must already hold the final entries of those earlier LIDs.
 */
void extra_lids_choose(struct updn_paths *paths, const struct plan *plan,
		       const struct destination *to, uint32_t *via);
