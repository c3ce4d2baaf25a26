/* A copy, taken at one moment, of everything that the files for OpenSM show of the subnet. */
#pragma once

#include "config/policy.h"
#include "daemon/manager/evidence.h"
#include "fabric/groups.h"

/* One bit of a switch's MFT: an MLID, and a port on which it is forwarded. */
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

enum { MEMBER_RUN_LENGTH = 256 };

/* Up to MEMBER_RUN_LENGTH members of a partition, from index `first` on. */
struct member_run {
	const struct partition *partition;
	size_t first;
	bool has_exceptions; /* A member of the partition is MEMBER_NONE, and so is taken out. */
};

struct opensm_snapshot {
	const struct view *view; /* Borrowed. It has a plan. */
	uint64_t m_key, subnet_prefix;
	struct lid_lease *leases; /* Includes the ports that are absent. */
	struct branch *branches; /* Sorted by switch, then MLID, then port. */
	struct alias_block *aliases;
	/* The first group of every MLID comes before any group that shares an MLID. */
	struct snapshot_group *groups;
	struct snapshot_member *members; /* In the order of their groups. */
	struct policy *policy; /* A reference; NULL if the subnet's partitions are not known. */
	struct member_run *runs; /* The policy's last partition comes first. */
	size_t lease_count, branch_count, alias_count, member_count, run_count;
};

/*
 * Fills in the lists of a snapshot that has none yet. The evidence must come from a master, with
 * none of its pointers NULL.
 */
void opensm_snapshot_take(struct opensm_snapshot *snapshot, const struct evidence *evidence,
			  const struct groups *groups);
/* Takes a reference to `policy`. */
void opensm_snapshot_take_policy(struct opensm_snapshot *snapshot, struct policy *policy);
void opensm_snapshot_release(struct opensm_snapshot *snapshot);
