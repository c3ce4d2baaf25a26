/* Links for the LIDs that do not count as load: a switch's own, and a port's further ones. */
#pragma once

#include "fabric/plan.h"
#include "routing/destinations.h"
#include "routing/fattree/updn_paths.h"

/*
 * Completes `via`, which has an allowed link or NO_INDEX for each vertex, for the selected target.
 * A further LID also leaves a link that an earlier LID of its port has, if there is a better one;
 * the plan must hold the final entries of those.
 */
void extra_lids_choose(struct updn_paths *paths, const struct plan *plan,
		       const struct destination *to, uint32_t *via);
