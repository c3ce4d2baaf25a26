/*
 * What the ports' P_Key tables say of decisions that our record may lack. A key that a port has
 * lost is not given back, and a tenant that we do not know is not taken away. Pure.
 */
#pragma once

#include "config/config.h"
#include "daemon/record/record_policy.h"
#include "fabric/attr_cache.h"
#include "fabric/fabric.h"

/* The table of an adapter's or a router's port. */
struct found_pkeys {
	struct policy_subject subject;
	uint16_t *keys; /* Owned. Without the empty entries. */
	uint16_t count;
	bool has_index0; /* The first key is at index 0. */
	bool is_full; /* So it may lack a key for want of room. */
	bool is_active;
	bool may_be_from_other_sm; /* Another manager may have written it. */
	bool names_another; /* As its master. */
	uint16_t master_lid;
	uint64_t master_guid; /* Of that one; 0 if we cannot tell. */
};

/* Returns false if the table has not been read. Leaves the last four fields zero. */
bool found_pkeys_read(struct found_pkeys *found, const struct fabric *fabric,
		      const struct attr_cache *attr_cache, uint32_t port);
/* Whether it holds only the full default key, as after a power cut. */
bool found_pkeys_are_default(const struct found_pkeys *found);
/* Whether it holds more or less than the policy grants. */
bool found_pkeys_differ(const struct found_pkeys *found, const struct policy *policy);

/* At most one for each port. Starts zeroed. */
struct found_pkeys_map {
	struct found_pkeys *list;
	size_t count, capacity;
	struct guid_map by_guid;
};

/* NULL if there is none. */
struct found_pkeys *found_pkeys_map_get(const struct found_pkeys_map *tables, uint64_t port_guid);
/* Takes the keys over, in place of any that the port has there. */
void found_pkeys_map_set(struct found_pkeys_map *tables, struct found_pkeys *found);
/* Leaves it as if zeroed. */
void found_pkeys_map_release(struct found_pkeys_map *tables);

struct inheritance {
	const struct policy *policy; /* In force. */
	const struct config *config;
	enum doubt doubt;
	bool is_one_absent; /* A manager, whose tenants those that we do not know may be. */
	/* Whether the grant that this edit made cannot have been taken back at that port. */
	bool (*is_certain)(const struct inheritance *inheritance, struct stamp stamp,
			   const struct found_pkeys *found);
	const void *context;
};

/*
 * Enters in the draft what the witnesses have lost, and the tenants that only they know. The other
 * ports show how many others hold a key that is granted to all.
 */
void policy_inherit(struct record *draft, const struct inheritance *inheritance,
		    const struct found_pkeys *ports, size_t count);
