#include "fabric/duplicates.h"

#include "util/alloc.h"

struct duplicate duplicate_behind(const struct fabric *fabric, uint32_t port, bool is_port_guid,
				  uint64_t guid)
{
	return (struct duplicate){ fabric_node_of(fabric, port)->guid, fabric->ports[port].number,
				   is_port_guid, guid };
}

uint32_t duplicate_port(const struct duplicate *duplicate, const struct fabric *fabric)
{
	uint32_t node = fabric_node_by_guid(fabric, duplicate->facing_guid);

	if (node == NO_INDEX || !duplicate->facing_number ||
	    duplicate->facing_number > fabric->nodes[node].port_count)
		return NO_INDEX;
	return fabric_port_at(fabric, node, duplicate->facing_number);
}

static struct duplicate *find(const struct duplicates *duplicates, const struct duplicate *like)
{
	for (size_t i = 0; i < duplicates->count; i++) {
		struct duplicate *at = &duplicates->list[i];

		if (at->facing_guid == like->facing_guid &&
		    at->facing_number == like->facing_number &&
		    at->is_port_guid == like->is_port_guid)
			return at;
	}
	return NULL;
}

bool duplicates_have(const struct duplicates *duplicates, const struct duplicate *duplicate)
{
	const struct duplicate *found = find(duplicates, duplicate);

	return found && found->guid == duplicate->guid;
}

void duplicates_put(struct duplicates *duplicates, const struct duplicate *duplicate)
{
	if (duplicates_have(duplicates, duplicate))
		return;
	duplicates_drop(duplicates, duplicate);
	GROW(duplicates->list, duplicates->capacity, duplicates->count + 1);
	duplicates->list[duplicates->count++] = *duplicate;
	duplicates->changes++;
}

void duplicates_drop(struct duplicates *duplicates, const struct duplicate *duplicate)
{
	struct duplicate *found = find(duplicates, duplicate);

	if (!found)
		return;
	*found = duplicates->list[--duplicates->count];
	duplicates->changes++;
}
