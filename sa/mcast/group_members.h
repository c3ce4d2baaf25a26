/*
 * Adds and removes multicast groups and memberships. Every such change of the SA passes through
 * here, so that limits, traps 66 and 67 and the store all see it.
 *
 * A group lasts while it has a FullMember or a SendOnlyFullMember. A membership lasts while its
 * endpoint stays on the fabric and in the partition, and does not restart.
 */
#pragma once

#include "fabric/groups.h"
#include "fabric/journal.h"
#include "fabric/view.h"
#include "sa/inform/notices.h"

enum { MAX_GROUPS = 1 << 18 };

/* Starts zeroed, except for `groups` and `notices`, which it borrows. */
struct group_members {
	struct groups *groups;
	struct notices *notices;
	/* A permanent group has lost its last member since the flag was reset. */
	bool has_emptied_group;
	struct joined_endpoint *joined; /* Every endpoint that has joined any group. */
	size_t count, capacity;
	struct guid_map by_guid;
	struct journal *journal; /* Borrowed. Every change is added to it. May be NULL. */
};

/* What counts against a port's limits. Its alias GUIDs count too. */
struct usage {
	uint32_t groups, shared_groups; /* Groups that it created, and is still a full member of. */
	uint32_t memberships, alias_memberships;
};

void group_members_release(struct group_members *group_members);
struct usage group_members_usage(const struct group_members *group_members, uint64_t port_guid);

struct group *group_members_add(struct group_members *group_members,
				const struct group_params *params, uint32_t mlid_index,
				bool shared);
/* Removes the group's members too. */
void group_members_remove(struct group_members *group_members, struct group *group);
/* Adds a group that counts against the endpoint, which must then join it as a full member. */
struct group *group_members_create(struct group_members *group_members, const struct view *view,
				   uint32_t endpoint, const struct group_params *params,
				   uint32_t mlid_index, bool shared);
/* Gives a group without members another MLID. The group is replaced by the one returned. */
struct group *group_members_move_permanent(struct group_members *group_members, struct group *group,
					   uint32_t mlid_index);

/* Sets a membership of the endpoint. Clearing JoinState bits may remove the group. */
void group_members_set(struct group_members *group_members, const struct view *view,
		       uint32_t endpoint, struct group *group, struct group_member member);
void group_members_drop_alias(struct group_members *group_members, uint64_t port_guid,
			      uint64_t alias);
/*
 * Ends the memberships of endpoints that have left, restarted or lost the group's P_Key. It visits
 * the groups only if some endpoint has changed.
 */
void group_members_prune(struct group_members *group_members, const struct view *view);
