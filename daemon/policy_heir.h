/*
 * What the ports' P_Key tables say of decisions that our record may lack. A key that a port has
 * lost is not given back, and a tenant that we do not know is not taken away. Pure.
 */
#pragma once

#include "config/config.h"
#include "daemon/record_policy.h"
#include "fabric/fabric.h"
#include "fabric/recall.h"

/* The table of an adapter's or a router's port. */
struct found_keys {
	struct policy_subject subject;
	uint16_t *keys; /* Owned. Without the empty entries. */
	uint16_t count;
	bool has_index0; /* The first key is at index 0. */
	bool is_full; /* So it may lack a key for want of room. */
	bool is_active;
	bool is_witness; /* Another manager may have written it. */
	bool names_another; /* As its master. */
};

/* Returns false if the table has not been read. Leaves the last two fields false. */
bool found_keys_read(struct found_keys *found, const struct fabric *fabric,
		     const struct recall *recall, uint32_t port);
/* Whether it holds only the full default key, as after a power cut. */
bool found_keys_are_plain(const struct found_keys *found);
/* Whether it holds more or less than the policy grants. */
bool found_keys_differ(const struct found_keys *found, const struct policy *policy);

struct inheritance {
	const struct policy *policy; /* In force. */
	const struct config *config;
	enum doubt doubt;
	/* Whether the grant that this edit made cannot have been taken back at that port. */
	bool (*is_certain)(const struct inheritance *inheritance, struct stamp stamp,
			   const struct found_keys *found);
	const void *context;
};

/*
 * Enters in the draft what the witnesses have lost, and the tenants that only they know. The other
 * ports show how many others hold a key that is granted to all.
 */
void policy_inherit(struct record *draft, const struct inheritance *inheritance,
		    const struct found_keys *ports, size_t count);
