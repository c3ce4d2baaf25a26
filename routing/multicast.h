/*
 * Multicast routing for one MLID. Its tree is made of those branches of a plan's spanning tree that
 * lead to its members.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/groups.h"
#include "fabric/plan.h"
#include "util/error.h"

/* The switch ports whose MFT bit is set for the MLID, as port indices. The caller frees `ports`. */
struct multicast_tree {
	uint32_t *ports;
	size_t count;
};

/*
 * Builds the tree for the groups that share an MLID, which are chained by next_on_mlid, and has the
 * verifier check it. `plan` was made for `fabric`. Members that are not on the fabric are left out.
 * Returns 0, or -EINVAL with an empty tree and the fault in `err`.
 */
int multicast_route(const struct fabric *fabric, const struct plan *plan,
		    const struct group *groups, uint32_t mlid_index, struct multicast_tree *tree,
		    struct error *err);

/*
 * `fixed` has the ports that may be set for the MLID in frozen switches, whose MFT cannot be
 * written. Such a switch copies a packet to those ports, whichever port it came in by. If one of
 * them is not on the verified tree, the switch must get no packet at all, so this removes the ports
 * that lead to that switch from `tree`.
 */
void multicast_exclude_frozen(const struct fabric *fabric, const struct plan *plan,
			      uint32_t mlid_index, const struct multicast_tree *fixed,
			      struct multicast_tree *tree);
