/*
 * Every decision that depends on P_Keys. There is one partition, the default one, and every end
 * port is a full member of it.
 */
#pragma once

#include "fabric/view.h"

enum { DEFAULT_PKEY = 0xffff, PKEY_FULL_MEMBER = 0x8000, NO_PKEY = 0 };

static inline bool pkeys_are_one_partition(uint16_t a, uint16_t b)
{
	return (a | PKEY_FULL_MEMBER) == (b | PKEY_FULL_MEMBER);
}

/* Whether `port` may see, and join, the multicast groups of that partition. */
static inline bool partition_has_port(const struct view *view, uint16_t pkey, uint32_t port)
{
	return pkeys_are_one_partition(pkey, DEFAULT_PKEY);
}

/*
 * The P_Key of a path, or NO_PKEY if the ends have none in common or `requester` may not know of
 * them. `wanted` is NULL if any will do.
 */
static inline uint16_t partition_of_path(const struct view *view, uint32_t requester,
					 uint32_t source, uint32_t destination,
					 const uint16_t *wanted)
{
	if (!wanted)
		return DEFAULT_PKEY;
	return pkeys_are_one_partition(*wanted, DEFAULT_PKEY) ? *wanted : NO_PKEY;
}
