/* Every decision that depends on P_Keys, from the keys that are in force in the view. */
#pragma once

#include "config/policy.h"
#include "fabric/attr_cache.h"
#include "fabric/view.h"

enum { NO_PKEY = 0 };

static inline bool pkeys_are_one_partition(uint16_t a, uint16_t b)
{
	return (a | PKEY_FULL) == (b | PKEY_FULL);
}

/* Whether `port` may see, and join, the multicast groups of that partition. */
static inline bool partition_has_endpoint(const struct view *view, uint16_t pkey, uint32_t endpoint)
{
	return pkey_tables_find(view->pkey_tables, endpoint, pkey) != NO_PKEY;
}

/* Whether two end ports can talk in that partition: both are members, and one is a full one. */
bool partition_joins(const struct view *view, uint16_t pkey, uint32_t a, uint32_t b);
/* Whether some partition joins them, so that each may know of the other. A port knows itself. */
bool endpoints_share_partition(const struct view *view, uint32_t a, uint32_t b);

/*
 * Steps through the partitions that join two end ports: the default one, then the others in rising
 * order. `*at` starts at 0. Returns the key as `source` holds it, or NO_PKEY after the last.
 */
uint16_t partition_next_shared(const struct view *view, uint32_t source, uint32_t destination,
			       size_t *at);

/* The key at that index of our own port's table; 0 if the table has not been read. */
uint16_t own_key_at(const struct attr_cache *attr_cache, const struct view *view, uint16_t index);
/*
 * Finds our port's key for that partition, or else for the default one. Leaves `index` alone if the
 * table has not been read.
 */
void own_key_index(const struct attr_cache *attr_cache, const struct view *view, uint16_t pkey,
		   uint16_t *index);
