/*
 * Partitions: who holds which P_Key. A policy is checked when it is made, immutable afterwards, and
 * a counted reference for the loop's thread. Names are resolved by then, so it holds only GUIDs.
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
	POLICY_MAX_MEMBERS = 1024 * 1024, /* In one file, with its patterns resolved. */
};

enum membership { MEMBER_NONE, MEMBER_LIMITED, MEMBER_FULL, MEMBER_BOTH };

enum member_kind {
	MEMBER_GUID, /* A port's, or a node's for all its ports. */
	MEMBER_ALL,
	MEMBER_ALL_ADAPTERS,
	MEMBER_ALL_SWITCHES,
	MEMBER_ALL_ROUTERS,
	MEMBER_SELF, /* The manager's port. */
};

struct partition_member {
	uint64_t guid;
	uint8_t kind; /* enum member_kind */
	uint8_t membership; /* enum membership */
};

/* A multicast group that exists from the start, with every default filled in. */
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
	bool ipoib; /* Its broadcast group is then the first of `groups`. */
	bool index0; /* Takes index 0 of its members' tables; of several, the first does. */
	struct partition_member *members; /* Of several that match a port, the last counts. */
	size_t member_count;
	struct partition_group *groups;
	size_t group_count;
};

struct policy {
	unsigned references;
	struct partition *partitions; /* The default one first; it always exists. */
	size_t count;
	/* False if nobody defined anything: every port is then a full member of the default one. */
	bool is_defined;
	/* Stands in, as not defined, for one that the ports' tables have yet to bear out. */
	bool is_on_trial;
	struct policy_index *index;
};

/* An end port, as far as membership depends on it. */
struct policy_subject {
	uint64_t port_guid, node_guid;
	uint8_t node_type; /* As in NodeInfo. */
	bool is_self;
};

/*
 * Copies `partitions`, and adds the default one if it is missing. The caller gets one reference;
 * NULL, with `err` filled in, for a P_Key or name that is used twice, or a limit that is exceeded.
 */
struct policy *policy_create(const struct partition *partitions, size_t count, struct error *err);
/* Both accept NULL. */
struct policy *policy_get(struct policy *policy);
void policy_put(struct policy *policy);

/* Ignores the membership bit. NULL if there is none. */
const struct partition *policy_find(const struct policy *policy, uint16_t pkey);
/* Whether some partition lists that GUID. */
bool policy_names(const struct policy *policy, uint64_t guid);
/* Whether the subject is a member of that partition. Ignores the membership bit. */
bool policy_grants(const struct policy *policy, const struct policy_subject *subject,
		   uint16_t pkey);
/*
 * The subject's P_Keys with their membership bits, both for MEMBER_BOTH, the one for index 0
 * first. Every port has the default key at least as a limited member, and the manager's as a full
 * one. Writes at most `room`, and returns how many there are. Its time follows that number.
 */
size_t policy_keys(const struct policy *policy, const struct policy_subject *subject,
		   uint16_t *keys, size_t room);
