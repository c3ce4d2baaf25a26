/*
 * A policy is a complete set of partitions, and so decides which port holds which P_Key. It is
 * validated when it is created, and is immutable afterwards. Node names have been resolved to GUIDs
 * by then. A policy is reference-counted, and only the event loop's thread may take or drop
 * references.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "util/error.h"

#define POLICY_DEFAULT_NAME "Default"

enum { PKEY_DEFAULT = 0x7fff, PKEY_FULL = 0x8000, POLICY_MAX_PARTITIONS = 8192 };
enum {
	POLICY_MAX_GROUPS = 1024, /* In one partition. */
	POLICY_MAX_MEMBERS = 1024 * 1024, /* In one file, after patterns are expanded. */
};

/*
 * The most P_Keys that policy_keys() can list: a full and a limited one for each partition,
 * including an implied default partition.
 */
enum { MAX_GRANTED_KEYS = 2 * (POLICY_MAX_PARTITIONS + 1) };

enum membership { MEMBER_NONE, MEMBER_LIMITED, MEMBER_FULL, MEMBER_BOTH };

_Static_assert((MEMBER_LIMITED | MEMBER_FULL) == MEMBER_BOTH, "memberships combine as bits");

static inline enum membership membership_of_key(uint16_t key)
{
	return key & PKEY_FULL ? MEMBER_FULL : MEMBER_LIMITED;
}

/* MEMBER_FULL is not less than MEMBER_BOTH, as a full key allows all that a limited key does. */
static inline bool membership_is_less(enum membership a, enum membership b)
{
	return a < b && a < MEMBER_FULL;
}

enum member_kind {
	MEMBER_GUID, /* A port GUID, or a node GUID for all the node's ports. */
	MEMBER_ALL,
	MEMBER_ALL_ADAPTERS,
	MEMBER_ALL_SWITCHES,
	MEMBER_ALL_ROUTERS,
	MEMBER_SELF, /* The SM's own port. */
};

struct partition_member {
	uint64_t guid;
	uint8_t kind; /* enum member_kind */
	uint8_t membership; /* enum membership */
};

/* A multicast group that exists even with no members. Every default is filled in. */
struct partition_group {
	uint8_t mgid[16];
	uint32_t qkey, flow_label, rate_mbps;
	uint16_t mtu;
	uint8_t sl, traffic_class, scope;
};

enum partition_origin { ORIGIN_IMPLIED, ORIGIN_FILE, ORIGIN_RUN_TIME };

struct partition {
	char *name; /* Printable ASCII. */
	uint16_t pkey; /* Without the membership bit. */
	uint8_t origin; /* enum partition_origin */
	uint8_t sl;
	bool ipoib; /* If true, the broadcast group is the first of `groups`. */
	/*
	 * The P_Key goes at index 0 of the members' tables. If a port is in several such
	 * partitions, the first one gets index 0.
	 */
	bool index0;
	struct partition_member *members; /* If several match a port, the last one decides. */
	size_t member_count;
	struct partition_group *groups;
	size_t group_count;
};

struct policy {
	unsigned references;
	struct partition *partitions; /* The default partition always exists, and is first. */
	size_t count;
	/*
	 * False if no partition is defined. Every port is then a full member of the default
	 * partition.
	 */
	bool is_defined;
	/*
	 * Used only if `is_defined` is false. If true, another SM may have defined partitions, so
	 * the ports' P_Key tables must be read before the subnet is treated as having none.
	 */
	bool must_check_ports;
	struct policy_index *index;
};

/* The facts about an end port that decide its memberships. */
struct policy_subject {
	uint64_t port_guid, node_guid;
	uint8_t node_type; /* As in NodeInfo. */
	bool is_self;
};

/*
 * Copies `partitions` into a new policy, and adds the default partition if it is missing. The
 * caller gets one reference. Returns NULL with the cause in `err` if a P_Key or name is used twice,
 * or if there are too many partitions.
 */
struct policy *policy_create(const struct partition *partitions, size_t count, struct error *err);
/* Both accept NULL. */
struct policy *policy_get(struct policy *policy);
void policy_put(struct policy *policy);

/* Returns the partition with this P_Key, ignoring the membership bit, or NULL. */
const struct partition *policy_find(const struct policy *policy, uint16_t pkey);
/* Returns whether any partition lists this GUID as a member. */
bool policy_names(const struct policy *policy, uint64_t guid);
/* Returns whether the port is a member of the partition with this P_Key, ignoring its top bit. */
bool policy_grants(const struct policy *policy, const struct policy_subject *subject,
		   uint16_t pkey);
/*
 * Lists the P_Keys that the port should hold, with their membership bits. The key for index 0 comes
 * first, and MEMBER_BOTH gives two keys. Every port is at least a limited member of the default
 * partition, and the SM's own port is a full member of it. Writes at most `room` keys, and returns
 * the total. The time taken depends on that total, and not on the size of the policy.
 */
size_t policy_keys(const struct policy *policy, const struct policy_subject *subject,
		   uint16_t *keys, size_t room);
