/*
 * Keeps the MLIDs of groups that an OpenSM master does not show to a standby: groups without
 * members, and those of partitions that the standby's port is not in. Where the policy tells us the
 * MGID, the standby can still learn the MLID from a PathRecord.
 */
#pragma once

#include "config/policy.h"
#include "fabric/groups.h"
#include "sa/sync/image.h"

/* The MGIDs that follow from the policy, and that are missing from these MCMemberRecords. */
struct blob hidden_groups_expected(const struct policy *policy, const struct blob *members);

/* `former` remembers the MLID index of such a group until a host creates the group again. */
void former_mlids_add(struct guid_map *former, const uint8_t mgid[GID_SIZE], uint32_t mlid_index);
/* NO_INDEX if the group had no MLID, or another group has that MLID now. */
uint32_t former_mlids_find(const struct guid_map *former, const struct groups *groups,
			   const uint8_t mgid[GID_SIZE]);
