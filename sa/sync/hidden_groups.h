/*
 * OpenSM shows a standby no group without members, and none of a partition that the standby's port
 * is not in. Those whose MGID can be foreseen keep their MLIDs all the same: a PathRecord tells it.
 */
#pragma once

#include "config/policy.h"
#include "fabric/groups.h"
#include "sa/sync/image.h"

/* The MGIDs that the policy leads one to expect, and that these MCMemberRecords lack. */
struct blob hidden_groups_expected(const struct policy *policy, const struct blob *members);

/* `former` remembers the slots of such groups until their hosts create them again. */
void former_mlids_add(struct guid_map *former, const uint8_t mgid[GID_SIZE], uint32_t mlid_index);
/* NO_INDEX if the group had none, or another has it now. */
uint32_t former_mlids_find(const struct guid_map *former, const struct groups *groups,
			   const uint8_t mgid[GID_SIZE]);
