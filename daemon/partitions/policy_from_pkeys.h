/*
 * Infers from the ports' P_Key tables the partition edits that another manager made and that our
 * record may lack. A P_Key that a port has lost is not given back, and a partition that we do not
 * know is not taken away. These functions send nothing, and change only what is passed to them.
 */
#pragma once

#include "config/config.h"
#include "daemon/record/record_policy.h"
#include "fabric/attr_cache.h"
#include "fabric/fabric.h"

/* The P_Key table of an adapter's or a router's port, as it was read. */
struct found_pkeys {
	struct policy_subject subject;
	uint16_t *keys; /* Owned. Empty entries are left out. */
	uint16_t count;
	bool has_index0; /* The first key is at index 0. */
	/* The table has no free entry, so a missing key may simply not have fitted. */
	bool is_full;
	bool is_active;
	bool may_be_from_other_sm; /* Another SM may have written the table. */
	bool names_another; /* The port's MasterSMLID is another SM's. */
	uint16_t master_lid;
	uint64_t master_guid; /* The port GUID of the SM at `master_lid`, or 0 if it is unknown. */
};

/* Returns false if the sweep has not read the table. Leaves the last four fields zero. */
bool found_pkeys_read(struct found_pkeys *found, const struct fabric *fabric,
		      const struct attr_cache *attr_cache, uint32_t port);
/* Returns whether the table has nothing but the full default P_Key, as it does after power-on. */
bool found_pkeys_are_default(const struct found_pkeys *found);
/*
 * Returns whether the table lacks a key that the policy grants, or has a partition that the policy
 * does not grant.
 */
bool found_pkeys_differ(const struct found_pkeys *found, const struct policy *policy);

/* P_Key tables by port GUID. Starts zeroed. */
struct found_pkeys_map {
	struct found_pkeys *list;
	size_t count, capacity;
	struct guid_map by_guid;
};

/* Returns NULL if the map has no table for that port. */
struct found_pkeys *found_pkeys_map_get(const struct found_pkeys_map *tables, uint64_t port_guid);
/* Adds the table, or replaces the port's earlier one. Takes ownership of `found->keys`. */
void found_pkeys_map_set(struct found_pkeys_map *tables, struct found_pkeys *found);
/* Frees the tables, and leaves the map empty and usable. */
void found_pkeys_map_release(struct found_pkeys_map *tables);

struct inheritance {
	const struct policy *policy; /* The policy in force. */
	const struct config *config;
	enum doubt doubt;
	/* The foreign master's LID, if it may be an absent manager's new LID; otherwise 0. */
	uint16_t master_lid;
	/* One of our managers is absent, so unknown partitions may be its run-time partitions. */
	bool is_one_absent;
	/*
	 * Returns true if no other manager can have revoked, at that port, the membership that was
	 * granted by the edit `stamp`.
	 */
	bool (*is_certain)(const struct inheritance *inheritance, struct stamp stamp,
			   const struct found_pkeys *found);
	const void *context;
};

/*
 * Enters "found" items into the draft for the memberships that ports have lost, and for the
 * partitions that only the ports know. Only tables that another SM may have written count as such
 * evidence. The other tables show how many ports still hold a key that is granted to `all`.
 */
void policy_inherit(struct record *draft, const struct inheritance *inheritance,
		    const struct found_pkeys *ports, size_t count);
