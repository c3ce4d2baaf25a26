/* Set and Delete of an MCMemberRecord: who may join and leave what. */
#pragma once

#include "sa/new_group.h"
#include "sa/roster.h"
#include "util/log.h"

/* Starts zeroed, but for roster.groups. */
struct multicast {
	struct roster roster;
	struct common_ground common;

	struct guid_map logged; /* Hashes of the refusals that are in the log. */
	uint32_t logged_count;
	struct log_limit log_limit;
};

void multicast_release(struct multicast *multicast);

/* Both put the group's record into the answer, or change nothing and return the status. */
int multicast_join(struct multicast *multicast, struct query *query);
int multicast_leave(struct multicast *multicast, struct query *query);
