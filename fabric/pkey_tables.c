#include "fabric/pkey_tables.h"

#include <stdlib.h>

#include "util/alloc.h"

enum { FULL = 0x8000 };

struct keyring *keyring_create(uint32_t port_count)
{
	struct keyring *keyring = xcalloc(1, sizeof(*keyring));

	keyring->references = 1;
	keyring->first = xcalloc(port_count + 1, sizeof(*keyring->first));
	keyring->port_count = port_count;
	GROW(keyring->keys, keyring->capacity, 1);
	return keyring;
}

/* By partition, and a full key before a limited one. */
static int by_partition(const void *left, const void *right)
{
	int a = *(const uint16_t *)left, b = *(const uint16_t *)right;

	return (a | FULL) - (b | FULL) ?: b - a;
}

/* Until it is closed, first[port + 1] holds the port's count, and first[0] the total. */
void keyring_add(struct keyring *keyring, uint32_t port, const uint16_t *keys, size_t count)
{
	GROW(keyring->keys, keyring->capacity, keyring->first[0] + count);

	uint16_t *own = keyring->keys + keyring->first[0];
	uint32_t kept = 0;

	for (size_t i = 0; i < count; i++)
		own[i] = keys[i];
	qsort(own, count, sizeof(*own), by_partition);
	for (size_t i = 0; i < count; i++)
		if (!kept || (own[i] | FULL) != (own[kept - 1] | FULL))
			own[kept++] = own[i];
	keyring->first[port + 1] = kept;
	keyring->first[0] += kept;
}

void keyring_close(struct keyring *keyring)
{
	keyring->first[0] = 0;
	for (uint32_t port = 0; port < keyring->port_count; port++)
		keyring->first[port + 1] += keyring->first[port];
}

struct keyring *keyring_get(struct keyring *keyring)
{
	if (keyring)
		keyring->references++;
	return keyring;
}

void keyring_put(struct keyring *keyring)
{
	if (!keyring || --keyring->references)
		return;
	free(keyring->first);
	free(keyring->keys);
	free(keyring);
}

size_t keyring_keys(const struct keyring *keyring, uint32_t port, const uint16_t **keys)
{
	static const uint16_t full_default = 0xffff;

	*keys = &full_default;
	if (!keyring)
		return 1;
	if (port >= keyring->port_count)
		return 0;
	*keys = keyring->keys + keyring->first[port];
	return keyring->first[port + 1] - keyring->first[port];
}

static int same_partition(const void *left, const void *right)
{
	return (*(const uint16_t *)left | FULL) - (*(const uint16_t *)right | FULL);
}

uint16_t keyring_find(const struct keyring *keyring, uint32_t port, uint16_t pkey)
{
	const uint16_t *keys;
	size_t count = keyring_keys(keyring, port, &keys);
	const uint16_t *found = bsearch(&pkey, keys, count, sizeof(*keys), same_partition);

	return found ? *found : 0;
}
