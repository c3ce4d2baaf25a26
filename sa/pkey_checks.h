/*
 * Every decision of the SA that depends on P_Keys. They all go by the keys in force in the view,
 * and not by the policy, so the SA promises nothing that the ports would not carry.
 */
#pragma once

#include "config/policy.h"
#include "fabric/attr_cache.h"
#include "fabric/view.h"

enum { NO_PKEY = 0 };

static inline bool pkeys_are_one_partition(uint16_t a, uint16_t b)
{
	return (a | PKEY_FULL) == (b | PKEY_FULL);
}

/* The facts about the endpoint that decide its memberships. */
static inline struct policy_subject endpoint_subject(const struct fabric *fabric, uint32_t endpoint)
{
	const struct node *node = fabric_node_of(fabric, fabric_port_behind(fabric, endpoint));

	return (struct policy_subject){ fabric->endpoints[endpoint].guid, node->guid, node->type,
					endpoint == fabric_own_endpoint(fabric) };
}

/* Whether the endpoint is a member of the partition, and so may see and join its groups. */
static inline bool partition_has_endpoint(const struct view *view, uint16_t pkey, uint32_t endpoint)
{
	return pkey_tables_find(view->pkey_tables, endpoint, pkey) != NO_PKEY;
}

/* Whether two endpoints can talk in the partition: both are members, and one is a full member. */
bool partition_joins(const struct view *view, uint16_t pkey, uint32_t a, uint32_t b);
/* Whether the endpoints can talk in any partition, so that each may see the other's records. */
bool endpoints_share_partition(const struct view *view, uint32_t a, uint32_t b);

/*
 * Steps through the partitions in which two endpoints can talk: the default partition, then the
 * others in rising order. `*at` starts at 0. Returns the key as `source` holds it, or NO_PKEY after
 * the last.
 */
uint16_t partition_next_shared(const struct view *view, uint32_t source, uint32_t destination,
			       size_t *at);

/* The P_Key at that index of our own port's table; 0 if the table has not been read. */
uint16_t own_key_at(const struct attr_cache *attr_cache, const struct view *view, uint16_t index);
/*
 * Finds the index of the partition's key in our own port's table, or failing that of the default
 * key. Leaves `*index` unchanged if the table has not been read.
 */
void own_key_index(const struct attr_cache *attr_cache, const struct view *view, uint16_t pkey,
		   uint16_t *index);
