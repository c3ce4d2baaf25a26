/*
 * The life of groups and memberships. A group lasts while it has a full member, sending or not,
 * and a membership while its port stays on the fabric and does not restart.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/groups.h"

/* Starts zeroed, but for `groups`, which it borrows. */
struct roster {
	struct groups *groups;
	struct enrolment *enrolments; /* One for each port that has joined anything. */
	size_t count, capacity;
	struct guid_map by_guid;
};

void roster_release(struct roster *roster);

/* How many groups the port has created and still sustains. */
uint32_t roster_groups_created(const struct roster *roster, uint64_t port_guid);
/* Adds a group on the port's account. The port must then join it as a full member. */
struct group *roster_create(struct roster *roster, const struct fabric *fabric, uint32_t port,
			    const struct group_params *params, uint32_t slot);
/* Replaces the port's JoinState. Taking bits away may remove the group. */
void roster_set(struct roster *roster, const struct fabric *fabric, uint32_t port,
		struct group *group, uint8_t join_state);
/* Drops the memberships of ports that have left or restarted. Visits groups only if some have. */
void roster_prune(struct roster *roster, const struct fabric *fabric);
