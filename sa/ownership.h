/*
 * Who owns an SA registration (a membership, a service or a subscription), and for how long. The
 * owner is an endpoint together with its restart count at the time. The registration ends when the
 * endpoint leaves or restarts, because its host has then forgotten it too.
 */
#pragma once

#include "fabric/view.h"
#include "util/rng.h"

struct owner {
	uint64_t guid;
	uint32_t endpoint;
	uint16_t restarts;
};

static inline struct owner owner_of(const struct fabric *fabric, uint32_t endpoint)
{
	return (struct owner){ fabric->endpoints[endpoint].guid, endpoint,
			       fabric->endpoints[endpoint].restarts };
}

/* Returns false once the endpoint has left the fabric or restarted, or its index was reused. */
static inline bool owner_lasts(const struct owner *owner, const struct fabric *fabric)
{
	uint32_t endpoint = owner->endpoint;

	return fabric_is_live_endpoint(fabric, endpoint) &&
	       fabric->endpoints[endpoint].guid == owner->guid &&
	       fabric->endpoints[endpoint].restarts == owner->restarts;
}

/* A hash of the endpoint's P_Keys, to notice when they change. */
static inline uint64_t pkeys_digest(const struct view *view, uint32_t endpoint)
{
	const uint16_t *keys;
	size_t count = pkey_tables_keys(view->pkey_tables, endpoint, &keys);
	uint64_t digest = count;

	for (size_t i = 0; i < count; i++)
		digest = rng_mix(digest) ^ keys[i];
	return digest;
}

/* The first member of every struct that a struct owned_table holds. */
struct owned_entry {
	struct owner owner;
	uint32_t index;
	struct owned_entry *next_of_owner;
};

/* Registrations of one kind, which can be listed in all or by owner. Starts zeroed. */
struct owned_table {
	/* Unordered: removing an entry moves the last one into its position. */
	struct owned_entry **all;
	size_t count, capacity;
	struct guid_map first_by_owner;
};

void owned_table_release(struct owned_table *owned_table);
/* Returns `size` zeroed bytes that start with a struct owned_entry. The table frees them. */
void *owned_table_add(struct owned_table *owned_table, struct owner owner, size_t size);
void owned_table_remove(struct owned_table *owned_table, struct owned_entry *entry);
/* The owner's first entry, or NULL. `next_of_owner` leads to the others. */
struct owned_entry *owned_table_of(const struct owned_table *owned_table, uint64_t port_guid);
size_t owned_table_count_of(const struct owned_table *owned_table, uint64_t port_guid);
