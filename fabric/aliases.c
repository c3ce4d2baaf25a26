#include "fabric/aliases.h"

#include <stdlib.h>

#include "util/alloc.h"

void aliases_release(struct aliases *aliases)
{
	for (size_t i = 0; i < aliases->count; i++)
		free(aliases->ports[i].guids);
	free(aliases->ports);
	guid_map_clear(&aliases->by_port);
	guid_map_clear(&aliases->by_alias);
	*aliases = (struct aliases){ 0 };
}

struct port_aliases *aliases_of(const struct aliases *aliases, uint64_t port_guid)
{
	uint32_t at = guid_map_get(&aliases->by_port, port_guid);

	return at == NO_INDEX ? NULL : &aliases->ports[at];
}

uint64_t aliases_get(const struct aliases *aliases, uint64_t port_guid, unsigned index)
{
	const struct port_aliases *port = aliases_of(aliases, port_guid);

	return port && index < port->count ? port->guids[index] : 0;
}

uint64_t aliases_owner(const struct aliases *aliases, uint64_t alias)
{
	uint32_t at = guid_map_get(&aliases->by_alias, alias);

	return at == NO_INDEX ? 0 : aliases->ports[at].port_guid;
}

static struct port_aliases *find_or_add(struct aliases *aliases, uint64_t port_guid)
{
	if (!aliases_of(aliases, port_guid)) {
		GROW(aliases->ports, aliases->capacity, aliases->count + 1);
		aliases->ports[aliases->count] = (struct port_aliases){ .port_guid = port_guid };
		guid_map_set(&aliases->by_port, port_guid, aliases->count++);
	}
	return aliases_of(aliases, port_guid);
}

void aliases_set(struct aliases *aliases, uint64_t port_guid, unsigned index, uint64_t alias)
{
	if (aliases_get(aliases, port_guid, index) == alias)
		return;

	struct port_aliases *port = find_or_add(aliases, port_guid);
	size_t capacity = port->count;

	GROW(port->guids, capacity, index + 1);
	port->count = capacity;
	guid_map_remove(&aliases->by_alias, port->guids[index]);
	port->guids[index] = alias;
	if (alias)
		guid_map_set(&aliases->by_alias, alias, port - aliases->ports);
	port->stale = aliases->any_stale = true;
}
