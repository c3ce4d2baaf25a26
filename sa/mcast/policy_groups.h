/* The multicast groups that exist in advance, because the policy lists them. */
#pragma once

#include "config/config.h"
#include "sa/mcast/group_members.h"
#include "util/problems.h"

/* Starts zeroed, but for the two that it borrows. */
struct policy_groups {
	struct group_members *group_members;
	struct problems *problems;
	/* The groups that are not yet as listed: their problems' kinds by subject, and a list. */
	struct guid_map unsettled;
	uint64_t *subjects;
	size_t unsettled_count, capacity;
};

void policy_groups_release(struct policy_groups *policy_groups);

/*
 * Makes the groups, brings them in line with the policy, and removes those of partitions that are
 * gone. Members have cached a group's parameters and demand them in every join, so while it has
 * any, a change waits and is listed as a problem.
 */
void policy_groups_settle(struct policy_groups *policy_groups, const struct policy *policy,
			  const struct config *config);
/* Whether the two differ in what a member caches. */
bool members_would_notice(const struct group_params *a, const struct group_params *b);
