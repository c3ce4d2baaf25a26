#include "daemon/holders.h"

#include <sys/param.h>

_Static_assert((MEMBER_LIMITED | MEMBER_FULL) == MEMBER_BOTH, "memberships combine as bits");

size_t granted_keys(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		    uint16_t keys[MAX_GRANTED_KEYS])
{
	const struct node *node = fabric_node_of(fabric, port);
	struct policy_subject subject = { fabric->ports[port].guid, node->guid, node->type,
					  port == fabric->own_port };
	size_t count = policy_keys(policy, &subject, keys, MAX_GRANTED_KEYS);

	return MIN(count, MAX_GRANTED_KEYS);
}

enum membership granted_membership(const struct policy *policy, const struct fabric *fabric,
				   uint32_t port, uint16_t pkey)
{
	uint16_t keys[MAX_GRANTED_KEYS];
	unsigned membership = MEMBER_NONE;

	for (size_t i = granted_keys(policy, fabric, port, keys); i--;)
		if ((keys[i] & PKEY_DEFAULT) == pkey)
			membership |= membership_of_key(keys[i]);
	return membership;
}
