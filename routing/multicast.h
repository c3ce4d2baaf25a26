/* One MLID's tree: the branches of a plan's spanning tree that lead to its members. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/groups.h"
#include "fabric/plan.h"
#include "util/error.h"

/* The switch ports whose bit is set for that MLID, as port indices. The caller frees `ports`. */
struct multicast_tree {
	uint32_t *ports;
	size_t count;
};

/*
 * Builds the tree of `groups`, chained by next_on_mlid, for that slot, and has the verifier check
 * it. `plan` was made for `fabric`. Members that are not on the fabric are left out. Returns 0, or
 * -EINVAL with an empty tree and the fault in `err`.
 */
int multicast_route(const struct fabric *fabric, const struct plan *plan,
		    const struct group *groups, uint32_t mlid_index, struct multicast_tree *tree,
		    struct error *err);

/*
 * `fixed` has the ports that may be set for that slot in switches whose tables cannot be written.
 * Such a switch copies a packet to those, whichever port it came in by. If one leaves the proven
 * tree, the switch must get no packet, so this takes the ports that lead to it out of `tree`.
 */
void multicast_exclude_frozen(const struct fabric *fabric, const struct plan *plan,
			      uint32_t mlid_index, const struct multicast_tree *fixed,
			      struct multicast_tree *tree);
