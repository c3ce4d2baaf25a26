/* All that OpenSM's files show of the subnet, copied at one moment. */
#pragma once

#include "daemon/manager/evidence.h"
#include "fabric/groups.h"

/* A port that a switch's multicast table names. */
struct branch {
	uint32_t sw;
	uint16_t mlid_index;
	uint8_t number;
};

struct snapshot_group {
	struct group_params params;
	uint32_t mlid_index;
};

struct snapshot_member {
	uint64_t guid;
	uint32_t group;
	uint8_t join_state;
	bool by_proxy;
};

enum { ALIAS_BLOCK_SIZE = 8 };

struct alias_block {
	uint64_t guids[ALIAS_BLOCK_SIZE];
	uint32_t port, number;
};

struct opensm_snapshot {
	const struct view *view; /* Borrowed. It has a plan. */
	uint64_t m_key, subnet_prefix;
	struct lid_lease *leases; /* Absent ports' too. */
	struct branch *branches; /* In the order of their fields. */
	struct alias_block *aliases;
	struct snapshot_group *groups; /* Each MLID's first group comes before any second one. */
	struct snapshot_member *members; /* In the order of their groups. */
	size_t lease_count, branch_count, alias_count, member_count;
};

/* Fills in the lists of a snapshot that has none. The evidence must be a master's, and whole. */
void opensm_snapshot_take(struct opensm_snapshot *snapshot, const struct evidence *evidence,
			  const struct groups *groups);
void opensm_snapshot_release(struct opensm_snapshot *snapshot);
