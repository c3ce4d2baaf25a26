/* Joining and leaving multicast groups: Set and Delete of an MCMemberRecord. */
#pragma once

#include "sa/mcast/group_members.h"
#include "sa/mcast/new_group.h"
#include "sa/mcast/refusals.h"

/* Starts zeroed, except for the pointers that `group_members` and `refusals` borrow. */
struct multicast {
	struct group_members group_members;
	struct refusals refusals;
	struct common_capacity common;
	struct guid_map former_mlids; /* See sa/sync/hidden_groups.h. */
	uint32_t mlid_count; /* The MFT capacity of the smallest switch in the view. */
};

void multicast_release(struct multicast *multicast);

/* Each puts the group's record into the answer, or changes nothing and returns a status. */
int multicast_join(struct multicast *multicast, struct query *query);
int multicast_leave(struct multicast *multicast, struct query *query);
