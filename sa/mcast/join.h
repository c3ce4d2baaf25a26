/* Set and Delete of an MCMemberRecord: who may join and leave what. */
#pragma once

#include "sa/mcast/group_members.h"
#include "sa/mcast/new_group.h"
#include "sa/mcast/refusals.h"

/* Starts zeroed, but for what the roster and the refusals borrow. */
struct multicast {
	struct group_members group_members;
	struct refusals refusals;
	struct common_capacity common;
	struct guid_map former_mlids; /* See sa/sync/hidden_groups.h. */
	uint32_t mlid_count; /* What the smallest switch of the view holds. */
};

void multicast_release(struct multicast *multicast);

/* Both put the group's record into the answer, or change nothing and return the status. */
int multicast_join(struct multicast *multicast, struct query *query);
int multicast_leave(struct multicast *multicast, struct query *query);
