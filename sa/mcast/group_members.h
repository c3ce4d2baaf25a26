/*
 * The life of groups and memberships. A group lasts while it has a full member, sending or not,
 * and a membership while its port stays on the fabric and in the partition, and does not restart.
 * Every group that the SA adds or removes, and every membership, passes through here.
 */
#pragma once

#include "fabric/groups.h"
#include "fabric/journal.h"
#include "fabric/view.h"
#include "sa/inform/notices.h"

enum { MAX_GROUPS = 1 << 18 };

/* Starts zeroed, but for the two that it borrows. */
struct group_members {
	struct groups *groups;
	struct notices *notices;
	bool has_emptied_group; /* A permanent group has lost its last member. Its reader clears it.
				 */
	struct joined_endpoint *joined; /* One for each port that has joined anything. */
	size_t count, capacity;
	struct guid_map by_guid;
	struct journal *journal; /* Borrowed, and told of every change; may be NULL. */
};

/* What counts against a port's limits, its aliases included. */
struct usage {
	uint32_t groups, shared_groups; /* Those that it has created and still sustains. */
	uint32_t memberships, alias_memberships;
};

void group_members_release(struct group_members *group_members);
struct usage group_members_usage(const struct group_members *group_members, uint64_t port_guid);

struct group *group_members_add(struct group_members *group_members,
				const struct group_params *params, uint32_t mlid_index,
				bool shared);
/* With all its members. */
void group_members_remove(struct group_members *group_members, struct group *group);
/* Adds a group on the port's account. The port must then join it as a full member. */
struct group *group_members_create(struct group_members *group_members, const struct view *view,
				   uint32_t endpoint, const struct group_params *params,
				   uint32_t mlid_index, bool shared);
/* For a group without members. Returns the one that takes its place. */
struct group *group_members_move_permanent(struct group_members *group_members, struct group *group,
					   uint32_t mlid_index);

/* Replaces a membership at `port`. Taking bits away may remove the group. */
void group_members_set(struct group_members *group_members, const struct view *view,
		       uint32_t endpoint, struct group *group, struct group_member member);
void group_members_drop_alias(struct group_members *group_members, uint64_t port_guid,
			      uint64_t alias);
/* Drops the memberships that the view has ended. Visits groups only if some port has changed. */
void group_members_prune(struct group_members *group_members, const struct view *view);
