/* A table of things that belong to ports, which can be walked whole or for one port. */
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

/* False once the port has left the fabric or restarted. */
static inline bool owner_lasts(const struct owner *owner, const struct fabric *fabric)
{
	uint32_t endpoint = owner->endpoint;

	return fabric_is_live_endpoint(fabric, endpoint) &&
	       fabric->endpoints[endpoint].guid == owner->guid &&
	       fabric->endpoints[endpoint].restarts == owner->restarts;
}

/* Changes when the port's P_Keys do. */
static inline uint64_t pkeys_digest(const struct view *view, uint32_t endpoint)
{
	const uint16_t *keys;
	size_t count = pkey_tables_keys(view->pkey_tables, endpoint, &keys);
	uint64_t digest = count;

	for (size_t i = 0; i < count; i++)
		digest = rng_mix(digest) ^ keys[i];
	return digest;
}

/* The first member of what the table holds. */
struct owned_entry {
	struct owner owner;
	uint32_t index;
	struct owned_entry *next_of_owner;
};

/* Starts zeroed. */
struct owned_table {
	struct owned_entry *
		*all; /* In no order: the last takes the place of one that is removed. */
	size_t count, capacity;
	struct guid_map first_by_owner;
};

void owned_table_release(struct owned_table *owned_table);
/* Returns `size` zeroed bytes, which start with a struct entry and which the table owns. */
void *owned_table_add(struct owned_table *owned_table, struct owner owner, size_t size);
void owned_table_remove(struct owned_table *owned_table, struct owned_entry *entry);
/* The first of the port's, or NULL. */
struct owned_entry *owned_table_of(const struct owned_table *owned_table, uint64_t port_guid);
size_t owned_table_count_of(const struct owned_table *owned_table, uint64_t port_guid);
