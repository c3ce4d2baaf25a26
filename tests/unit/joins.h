/* Memberships for tests that have no SA. */
#pragma once

#include "fabric/groups.h"

/* For a port that speaks for itself, under its own GUID. */
static inline void groups_set_join_state(struct groups *groups, struct group *group,
					 uint64_t port_guid, uint8_t join_state)
{
	groups_set_member(groups, group,
			  (struct group_member){ port_guid, port_guid, .join_state = join_state });
}
