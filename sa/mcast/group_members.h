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
struct roster {
	struct groups *groups;
	struct notices *notices;
	bool vacated; /* A permanent group has lost its last member. Its reader clears it. */
	struct enrolment *enrolments; /* One for each port that has joined anything. */
	size_t count, capacity;
	struct guid_map by_guid;
	struct journal *journal; /* Borrowed, and told of every change; may be NULL. */
};

/* What counts against a port's limits, its aliases included. */
struct account {
	uint32_t groups, shared_groups; /* Those that it has created and still sustains. */
	uint32_t memberships, alias_memberships;
};

void roster_release(struct roster *roster);
struct account roster_account(const struct roster *roster, uint64_t port_guid);

struct group *roster_add(struct roster *roster, const struct group_params *params, uint32_t slot,
			 bool shared);
/* With all its members. */
void roster_remove(struct roster *roster, struct group *group);
/* Adds a group on the port's account. The port must then join it as a full member. */
struct group *roster_create(struct roster *roster, const struct view *view, uint32_t port,
			    const struct group_params *params, uint32_t slot, bool shared);
/* For a group without members. Returns the one that takes its place. */
struct group *roster_move_permanent(struct roster *roster, struct group *group, uint32_t slot);

/* Replaces a membership at `port`. Taking bits away may remove the group. */
void roster_set(struct roster *roster, const struct view *view, uint32_t port, struct group *group,
		struct group_member member);
void roster_drop_alias(struct roster *roster, uint64_t port_guid, uint64_t alias);
/* Drops the memberships that the view has ended. Visits groups only if some port has changed. */
void roster_prune(struct roster *roster, const struct view *view);
