/*
 * The P_Keys that are in force at each end port: those that the policy grants and the port has
 * acknowledged. Filled in once, then immutable, and a counted reference on any thread.
 */
#pragma once

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

struct keyring {
	atomic_uint references;
	uint32_t port_count;
	uint32_t *first; /* By port index, and one more: where its keys start. */
	uint16_t *keys; /* With their membership bits; a port's are in rising order without them. */
	size_t capacity;
};

/* With one reference. Add the ports' keys in rising order of port; those left out have none. */
struct keyring *keyring_create(uint32_t port_count);
void keyring_add(struct keyring *keyring, uint32_t port, const uint16_t *keys, size_t count);
/* Call it once, after the last keyring_add(). */
void keyring_close(struct keyring *keyring);
/* Both accept NULL. */
struct keyring *keyring_get(struct keyring *keyring);
void keyring_put(struct keyring *keyring);

/*
 * Returns how many keys the port has: one for each partition, the full one if it has both. A NULL
 * keyring makes every port a full member of the default partition.
 */
size_t keyring_keys(const struct keyring *keyring, uint32_t port, const uint16_t **keys);
/* The port's key for that partition, whose membership bit is ignored; 0 if it has none. */
uint16_t keyring_find(const struct keyring *keyring, uint32_t port, uint16_t pkey);
