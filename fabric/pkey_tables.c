#include "fabric/pkey_tables.h"

#include <stdlib.h>

#include "util/alloc.h"

enum { FULL = 0x8000 };

struct pkey_tables *pkey_tables_create(uint32_t endpoint_count)
{
	struct pkey_tables *pkey_tables = xcalloc(1, sizeof(*pkey_tables));

	pkey_tables->references = 1;
	pkey_tables->first = xcalloc(endpoint_count + 1, sizeof(*pkey_tables->first));
	pkey_tables->endpoint_count = endpoint_count;
	GROW(pkey_tables->keys, pkey_tables->capacity, 1);
	return pkey_tables;
}

/* Sorts by partition, and a full key before the limited key of the same partition. */
static int by_partition(const void *left, const void *right)
{
	int a = *(const uint16_t *)left, b = *(const uint16_t *)right;

	return (a | FULL) - (b | FULL) ?: b - a;
}

/* Until pkey_tables_close(), first[endpoint + 1] holds the endpoint's count, first[0] the total. */
void pkey_tables_add(struct pkey_tables *pkey_tables, uint32_t endpoint, const uint16_t *keys,
		     size_t count)
{
	GROW(pkey_tables->keys, pkey_tables->capacity, pkey_tables->first[0] + count);

	uint16_t *own = pkey_tables->keys + pkey_tables->first[0];
	uint32_t kept = 0;

	for (size_t i = 0; i < count; i++)
		own[i] = keys[i];
	qsort(own, count, sizeof(*own), by_partition);
	for (size_t i = 0; i < count; i++)
		if (!kept || (own[i] | FULL) != (own[kept - 1] | FULL))
			own[kept++] = own[i];
	pkey_tables->first[endpoint + 1] = kept;
	pkey_tables->first[0] += kept;
}

void pkey_tables_close(struct pkey_tables *pkey_tables)
{
	pkey_tables->first[0] = 0;
	for (uint32_t endpoint = 0; endpoint < pkey_tables->endpoint_count; endpoint++)
		pkey_tables->first[endpoint + 1] += pkey_tables->first[endpoint];
}

struct pkey_tables *pkey_tables_get(struct pkey_tables *pkey_tables)
{
	if (pkey_tables)
		pkey_tables->references++;
	return pkey_tables;
}

void pkey_tables_put(struct pkey_tables *pkey_tables)
{
	if (!pkey_tables || --pkey_tables->references)
		return;
	free(pkey_tables->first);
	free(pkey_tables->keys);
	free(pkey_tables);
}

size_t pkey_tables_keys(const struct pkey_tables *pkey_tables, uint32_t endpoint,
			const uint16_t **keys)
{
	static const uint16_t full_default = 0xffff;

	*keys = &full_default;
	if (!pkey_tables)
		return 1;
	if (endpoint >= pkey_tables->endpoint_count)
		return 0;
	*keys = pkey_tables->keys + pkey_tables->first[endpoint];
	return pkey_tables->first[endpoint + 1] - pkey_tables->first[endpoint];
}

static int same_partition(const void *left, const void *right)
{
	return (*(const uint16_t *)left | FULL) - (*(const uint16_t *)right | FULL);
}

uint16_t pkey_tables_find(const struct pkey_tables *pkey_tables, uint32_t endpoint, uint16_t pkey)
{
	const uint16_t *keys;
	size_t count = pkey_tables_keys(pkey_tables, endpoint, &keys);
	const uint16_t *found = bsearch(&pkey, keys, count, sizeof(*keys), same_partition);

	return found ? *found : 0;
}
