#include "sa/partitions.h"

bool partition_joins(const struct view *view, uint16_t pkey, uint32_t a, uint32_t b)
{
	uint16_t ours = keyring_find(view->keyring, a, pkey);
	uint16_t theirs = keyring_find(view->keyring, b, pkey);

	/* What a port sends to itself never meets a P_Key check on a link. */
	return ours && theirs && (a == b || (ours | theirs) & PKEY_FULL);
}

uint16_t partition_next_shared(const struct view *view, uint32_t source, uint32_t destination,
			       size_t *at)
{
	const uint16_t *keys, *others;
	size_t count = keyring_keys(view->keyring, source, &keys);
	size_t other_count = keyring_keys(view->keyring, destination, &others);

	/* A storage server may hold thousands of keys, and each of its clients two. */
	if (other_count < count) {
		keys = others;
		count = other_count;
	}
	while (*at < count) {
		/* The default partition has the highest number. */
		uint16_t pkey = keys[(count - 1 + (*at)++) % count];

		if (partition_joins(view, pkey, source, destination))
			return keyring_find(view->keyring, source, pkey);
	}
	return NO_PKEY;
}

bool ports_share_partition(const struct view *view, uint32_t a, uint32_t b)
{
	size_t at = 0;

	return a == b || partition_next_shared(view, a, b, &at) != NO_PKEY;
}
