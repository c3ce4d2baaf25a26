/*
 * The P_Keys that are in force at each end port: those that the policy grants and the port has
 * acknowledged. Filled in once, then immutable, and a counted reference on any thread.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct pkey_tables {
	atomic_uint references;
	uint32_t endpoint_count;
	uint32_t *first; /* By port index, and one more: where its keys start. */
	uint16_t *keys; /* With their membership bits; a port's are in rising order without them. */
	size_t capacity;
};

/* With one reference. Add the ports' keys in rising order of port; those left out have none. */
struct pkey_tables *pkey_tables_create(uint32_t endpoint_count);
void pkey_tables_add(struct pkey_tables *pkey_tables, uint32_t endpoint, const uint16_t *keys,
		     size_t count);
/* Call it once, after the last pkey_tables_add(). */
void pkey_tables_close(struct pkey_tables *pkey_tables);
/* Both accept NULL. */
struct pkey_tables *pkey_tables_get(struct pkey_tables *pkey_tables);
void pkey_tables_put(struct pkey_tables *pkey_tables);

/*
 * Returns how many keys the port has: one for each partition, the full one if it has both. A NULL
 * keyring makes every port a full member of the default partition.
 */
size_t pkey_tables_keys(const struct pkey_tables *pkey_tables, uint32_t endpoint,
			const uint16_t **keys);
/* The port's key for that partition, whose membership bit is ignored; 0 if it has none. */
uint16_t pkey_tables_find(const struct pkey_tables *pkey_tables, uint32_t endpoint, uint16_t pkey);
