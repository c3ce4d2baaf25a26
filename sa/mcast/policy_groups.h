/*
 * The multicast groups that exist before any join because the policy lists them, such as each
 * partition's IPoIB broadcast group.
 */
#pragma once

#include "config/config.h"
#include "fabric/problems.h"
#include "sa/mcast/group_members.h"

/* Starts zeroed, except for the two pointers, which it borrows. */
struct policy_groups {
	struct group_members *group_members;
	struct problems *problems;
	/*
	 * The groups that are not yet as the policy lists them. This maps the subject of each one's
	 * problem to its kind, and `subjects` lists the keys.
	 */
	struct guid_map unsettled;
	uint64_t *subjects;
	size_t unsettled_count, capacity;
};

void policy_groups_release(struct policy_groups *policy_groups);

/*
 * Creates the policy's groups, updates their parameters, and removes the groups of deleted
 * partitions. Members cache a group's parameters and demand them in every later join. So a change
 * to a group that has members is put off, and reported as a problem.
 */
void policy_groups_settle(struct policy_groups *policy_groups, const struct policy *policy,
			  const struct config *config);
/* Another manager serves the hosts now, so we would not see a group lose its last member. */
void policy_groups_stand_down(struct policy_groups *policy_groups);
/* Whether the two differ in a parameter that members cache. */
bool members_would_notice(const struct group_params *a, const struct group_params *b);
