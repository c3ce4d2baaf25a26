#include "fabric/drains.h"

#include <stdlib.h>

#include "util/alloc.h"

uint32_t drain_port(const struct drain *drain, const struct fabric *fabric)
{
	uint32_t node = fabric_node_by_guid(fabric, drain->guid);

	if (node == NO_INDEX || fabric->nodes[node].type != NODE_SWITCH ||
	    drain->number > fabric->nodes[node].port_count)
		return NO_INDEX;
	return fabric_port_at(fabric, node, drain->number);
}

uint32_t drains_index(const struct drains *drains, const struct drain *drain)
{
	for (uint32_t i = 0; i < drains->count; i++)
		if (drains->list[i].guid == drain->guid && drains->list[i].number == drain->number)
			return i;
	return NO_INDEX;
}

uint32_t drains_find(const struct drains *drains, const struct fabric *fabric, uint32_t port)
{
	if (port == NO_INDEX)
		return NO_INDEX;
	return drains_index(drains, &(struct drain){ fabric_node_of(fabric, port)->guid,
						     .number = fabric->ports[port].number });
}

void drains_add(struct drains *drains, const struct drain *drain)
{
	if (drains_index(drains, drain) != NO_INDEX)
		return;
	GROW(drains->list, drains->capacity, drains->count + 1);
	drains->list[drains->count++] = *drain;
}

struct drain drain_at(const struct fabric *fabric, uint32_t port)
{
	return (struct drain){ fabric_node_of(fabric, port)->guid, fabric->ports[port].number,
			       node_name(fabric, fabric->ports[port].node) };
}

void drains_copy(struct drains *to, const struct drains *from)
{
	GROW(to->list, to->capacity, from->count);
	for (to->count = 0; to->count < from->count; to->count++)
		to->list[to->count] = from->list[to->count];
}

bool drains_equal(const struct drains *a, const struct drains *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if ((a->list[i].guid != b->list[i].guid ||
		     a->list[i].number != b->list[i].number) &&
		    drains_index(b, &a->list[i]) == NO_INDEX)
			return false;
	return a->count == b->count;
}

static bool set_flag(bool *flag, bool value)
{
	bool changed = *flag != value;

	*flag = value;
	return changed;
}

bool drains_mark(const struct drains *drains, struct fabric *fabric)
{
	bool *drained = xcalloc(fabric->port_count, sizeof(*drained));
	bool changed = false;

	for (size_t i = 0; i < drains->count; i++) {
		uint32_t port = drain_port(&drains->list[i], fabric);

		if (port != NO_INDEX)
			drained[port] = true;
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		struct fabric_switch *model = &fabric->switches[sw];
		const struct node *node = fabric_switch_node(fabric, sw);
		uint32_t first = node->first_port;

		changed |= set_flag(&model->avoided, model->frozen || drained[first]);
		for (uint32_t port = first + 1; port <= first + node->port_count; port++)
			changed |= set_flag(&fabric->ports[port].avoided, drained[port]);
	}
	free(drained);
	return changed;
}
