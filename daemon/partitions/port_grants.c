#include "daemon/partitions/port_grants.h"

#include <sys/param.h>

static struct policy_subject subject_of(const struct fabric *fabric, uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, port);

	return (struct policy_subject){ fabric_guid_of(fabric, port), node->guid, node->type,
					port == fabric->own_port };
}

size_t granted_keys(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		    uint16_t keys[MAX_GRANTED_KEYS])
{
	struct policy_subject subject = subject_of(fabric, port);
	size_t count = policy_keys(policy, &subject, keys, MAX_GRANTED_KEYS);

	return MIN(count, MAX_GRANTED_KEYS);
}

bool is_granted(const struct policy *policy, const struct fabric *fabric, uint32_t port,
		uint16_t pkey)
{
	struct policy_subject subject = subject_of(fabric, port);

	return policy_grants(policy, &subject, pkey);
}
