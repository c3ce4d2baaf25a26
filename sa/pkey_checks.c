#include "sa/pkey_checks.h"

#include <sys/param.h>

#include "mad/wire.h"

bool partition_joins(const struct view *view, uint16_t pkey, uint32_t a, uint32_t b)
{
	uint16_t ours = pkey_tables_find(view->pkey_tables, a, pkey);
	uint16_t theirs = pkey_tables_find(view->pkey_tables, b, pkey);

	/* A packet to the sender itself crosses no link, so two limited keys suffice. */
	return ours && theirs && (a == b || (ours | theirs) & PKEY_FULL);
}

uint16_t partition_next_shared(const struct view *view, uint32_t source, uint32_t destination,
			       size_t *at)
{
	const uint16_t *keys, *others;
	size_t count = pkey_tables_keys(view->pkey_tables, source, &keys);
	size_t other_count = pkey_tables_keys(view->pkey_tables, destination, &others);

	/*
	 * Search the shorter list: a storage server may hold thousands of keys, and a client two.
	 */
	if (other_count < count) {
		keys = others;
		count = other_count;
	}
	while (*at < count) {
		/* Start with the last key, which is the default partition's if it is there. */
		uint16_t pkey = keys[(count - 1 + (*at)++) % count];

		if (partition_joins(view, pkey, source, destination))
			return pkey_tables_find(view->pkey_tables, source, pkey);
	}
	return NO_PKEY;
}

bool endpoints_share_partition(const struct view *view, uint32_t a, uint32_t b)
{
	size_t at = 0;

	return a == b || partition_next_shared(view, a, b, &at) != NO_PKEY;
}

uint16_t own_key_at(const struct attr_cache *attr_cache, const struct view *view, uint16_t index)
{
	struct cached_pkeys table;

	if (!attr_cache->pkeys(attr_cache, view->fabric->own_port, &table) || index >= table.count)
		return 0;
	return table.keys[index];
}

void own_key_index(const struct attr_cache *attr_cache, const struct view *view, uint16_t pkey,
		   uint16_t *index)
{
	uint32_t own_port = view->fabric->own_port;
	unsigned best = 0;
	struct cached_pkeys table;

	if (own_port == NO_INDEX || !attr_cache->pkeys(attr_cache, own_port, &table))
		return;
	for (size_t at = 0; at < table.count; at++) {
		uint16_t key = table.keys[at];
		/* A limited key of the right partition ranks above a full default key. */
		unsigned merit = pkeys_are_one_partition(key, pkey) ? 3 + !!(key & PKEY_FULL)
				 : pkeys_are_one_partition(key, PKEY_DEFAULT)
					 ? 1 + !!(key & PKEY_FULL)
					 : 0;

		if (merit > best)
			*index = at;
		best = MAX(best, merit);
		if (key == (pkey | PKEY_FULL))
			return;
	}
}
