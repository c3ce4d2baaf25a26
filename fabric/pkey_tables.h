/*
 * The P_Keys in force at each endpoint: those that the policy grants and that the port has
 * acknowledged. The tables are filled in once and then immutable, so any thread may hold a
 * reference.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct pkey_tables {
	atomic_uint references;
	uint32_t endpoint_count;
	uint32_t *first; /* By endpoint: where its keys start. One more entry ends the last. */
	uint16_t *keys; /* With membership bits. Each endpoint's are sorted by partition. */
	size_t capacity;
};

/* Gives one reference. Add the endpoints in rising order; one that is left out has no keys. */
struct pkey_tables *pkey_tables_create(uint32_t endpoint_count);
void pkey_tables_add(struct pkey_tables *pkey_tables, uint32_t endpoint, const uint16_t *keys,
		     size_t count);
/* Call it once, after the last pkey_tables_add(). */
void pkey_tables_close(struct pkey_tables *pkey_tables);
/* Both accept NULL. */
struct pkey_tables *pkey_tables_get(struct pkey_tables *pkey_tables);
void pkey_tables_put(struct pkey_tables *pkey_tables);

/*
 * Returns how many keys the endpoint has: one for each partition, the full key if it holds both.
 * NULL tables make every endpoint a full member of the default partition.
 */
size_t pkey_tables_keys(const struct pkey_tables *pkey_tables, uint32_t endpoint,
			const uint16_t **keys);
/* The endpoint's key for the partition of `pkey`, whatever its membership bit; or 0. */
uint16_t pkey_tables_find(const struct pkey_tables *pkey_tables, uint32_t endpoint, uint16_t pkey);
