#include "sa/port_table.h"

#include <stdlib.h>

#include "util/alloc.h"

void port_table_release(struct port_table *port_table)
{
	for (size_t i = 0; i < port_table->count; i++)
		free(port_table->all[i]);
	free(port_table->all);
	guid_map_clear(&port_table->first_by_port);
}

struct port_entry *port_table_of(const struct port_table *port_table, uint64_t port_guid)
{
	uint32_t index = guid_map_get(&port_table->first_by_port, port_guid);

	return index == NO_INDEX ? NULL : port_table->all[index];
}

size_t port_table_count_of(const struct port_table *port_table, uint64_t port_guid)
{
	size_t count = 0;

	for (const struct port_entry *at = port_table_of(port_table, port_guid); at;
	     at = at->next_of_port)
		count++;
	return count;
}

void *port_table_add(struct port_table *port_table, struct port_epoch owner, size_t size)
{
	struct port_entry *holding = xcalloc(1, size);

	*holding = (struct port_entry){ owner, port_table->count,
					port_table_of(port_table, owner.guid) };
	port_table->all = xgrow(port_table->all, &port_table->capacity, port_table->count + 1,
				sizeof(struct port_entry *));
	port_table->all[port_table->count++] = holding;
	guid_map_set(&port_table->first_by_port, owner.guid, holding->index);
	return holding;
}

static void unchain(struct port_table *port_table, const struct port_entry *holding)
{
	uint64_t guid = holding->owner.guid;
	struct port_entry *first = port_table_of(port_table, guid), **link = &first;

	while (*link && *link != holding)
		link = &(*link)->next_of_port;
	*link = holding->next_of_port;
	if (first)
		guid_map_set(&port_table->first_by_port, guid, first->index);
	else
		guid_map_remove(&port_table->first_by_port, guid);
}

void port_table_remove(struct port_table *port_table, struct port_entry *holding)
{
	struct port_entry *last = port_table->all[port_table->count - 1];

	unchain(port_table, holding);
	if (port_table_of(port_table, last->owner.guid) == last)
		guid_map_set(&port_table->first_by_port, last->owner.guid, holding->index);
	last->index = holding->index;
	port_table->all[last->index] = last;
	port_table->count--;
	free(holding);
}
