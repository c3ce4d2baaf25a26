/*
 * Multicast groups and their members. The SA edits the table and the sweep reads it, both on the
 * loop's thread. A group's `mlid_index` is its MLID less 0xC000; several groups may share one.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "fabric/fabric.h"
#include "util/bitset.h"
#include "util/guid_map.h"

enum join_state {
	JOIN_FULL = 1,
	JOIN_NON_MEMBER = 2,
	JOIN_SEND_ONLY = 4,
	JOIN_SEND_ONLY_FULL = 8,
	JOIN_RECEIVES = JOIN_FULL | JOIN_NON_MEMBER,
	JOIN_SUSTAINS = JOIN_FULL | JOIN_SEND_ONLY_FULL,
};

struct group_member {
	uint64_t port_guid; /* The endpoint that receives the member's packets. */
	uint64_t guid; /* The GUID in its PortGID: `port_guid` or an alias. Unique in the group. */
	uint8_t join_state;
	bool by_proxy; /* Another port joined on its behalf. */
};

struct group_params {
	uint8_t mgid[16];
	uint32_t qkey, flow_label, rate_mbps;
	uint16_t pkey, mtu;
	uint8_t sl, traffic_class, hop_limit, scope, packet_life;
};

struct group {
	struct group_params params;
	uint32_t mlid_index;
	bool permanent; /* The group stays when its last member has left. */
	bool shared; /* It uses the one MLID that all shared groups of its partition use. */
	struct group_member *members; /* In no order. */
	uint32_t member_count;
	uint32_t full_member_count; /* Members with a bit of JOIN_SUSTAINS. */
	uint64_t creator_guid; /* The port against whose limit the group counts, or 0. */
	uint32_t creator_holds; /* The full members among that port and its aliases. */
	struct group *next_on_mlid, *previous_on_mlid;

	size_t member_capacity;
	struct guid_map member_by_guid;
};

struct groups {
	struct group *by_mlid[FABRIC_MAX_MLIDS];
	uint32_t mlid_index_end; /* One past the highest MLID index in use. */
	uint32_t count;
	/*
	 * The MLIDs whose tree may have to change. Edits add to the set, and the sweep empties it.
	 */
	uint64_t stale[BITSET_WORDS(FABRIC_MAX_MLIDS)];
	bool any_stale;
	/* MLIDs that new groups avoid, since hosts may still use them from an earlier manager. */
	uint64_t reserved[BITSET_WORDS(FABRIC_MAX_MLIDS)];

	struct group_entry *by_mgid;
	struct guid_map shared_mlid_index_by_pkey;
	/*
	 * For each MLID index, two maps from a port GUID to a count: the port's memberships of
	 * shared groups on that MLID, and those of them that receive.
	 */
	struct guid_map present[FABRIC_MAX_MLIDS], receiving[FABRIC_MAX_MLIDS];
};

struct groups *groups_create(void);
void groups_destroy(struct groups *groups);

/* NULL for an unknown MGID. The pointer is valid until that group is removed. */
struct group *groups_find(const struct groups *groups, const uint8_t mgid[16]);
/*
 * An unused MLID index below `limit`: the lowest that is not reserved, or else the highest.
 * NO_INDEX if all are in use.
 */
uint32_t groups_free_mlid_index(const struct groups *groups, uint32_t limit);
/* The MGID must be new. */
struct group *groups_add(struct groups *groups, const struct group_params *params,
			 uint32_t mlid_index);
/* The MLID index of the shared groups with this P_Key, or NO_INDEX while there are none. */
uint32_t groups_shared_mlid_index(const struct groups *groups, uint16_t pkey);
/* Like groups_add(), for a shared group. `mlid_index` is the partition's shared one, or free. */
struct group *groups_add_shared(struct groups *groups, const struct group_params *params,
				uint32_t mlid_index);
void groups_remove(struct groups *groups, struct group *group);

/* These return NULL and 0 for a GUID that is no member. The pointer is valid until an edit. */
const struct group_member *group_find_member(const struct group *group, uint64_t guid);
uint8_t group_join_state(const struct group *group, uint64_t guid);
/* Adds or changes a member, or removes it if its JoinState is 0. Its port_guid must not change. */
void groups_set_member(struct groups *groups, struct group *group, struct group_member member);

/* The end port, live or not, to which the member's packets go; or NO_INDEX. */
static inline uint32_t group_member_port(const struct fabric *fabric,
					 const struct group_member *member)
{
	return fabric_port_behind(fabric, fabric_endpoint_by_guid(fabric, member->port_guid));
}
