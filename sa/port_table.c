#include "sa/port_table.h"

#include <stdlib.h>

#include "util/alloc.h"

void holdings_release(struct holdings *holdings)
{
	for (size_t i = 0; i < holdings->count; i++)
		free(holdings->all[i]);
	free(holdings->all);
	guid_map_clear(&holdings->first_by_port);
}

struct holding *holdings_of(const struct holdings *holdings, uint64_t port_guid)
{
	uint32_t index = guid_map_get(&holdings->first_by_port, port_guid);

	return index == NO_INDEX ? NULL : holdings->all[index];
}

size_t holdings_count_of(const struct holdings *holdings, uint64_t port_guid)
{
	size_t count = 0;

	for (const struct holding *at = holdings_of(holdings, port_guid); at; at = at->next_of_port)
		count++;
	return count;
}

void *holdings_add(struct holdings *holdings, struct tenure owner, size_t size)
{
	struct holding *holding = xcalloc(1, size);

	*holding = (struct holding){ owner, holdings->count, holdings_of(holdings, owner.guid) };
	holdings->all = xgrow(holdings->all, &holdings->capacity, holdings->count + 1,
			      sizeof(struct holding *));
	holdings->all[holdings->count++] = holding;
	guid_map_set(&holdings->first_by_port, owner.guid, holding->index);
	return holding;
}

static void unchain(struct holdings *holdings, const struct holding *holding)
{
	uint64_t guid = holding->owner.guid;
	struct holding *first = holdings_of(holdings, guid), **link = &first;

	while (*link && *link != holding)
		link = &(*link)->next_of_port;
	*link = holding->next_of_port;
	if (first)
		guid_map_set(&holdings->first_by_port, guid, first->index);
	else
		guid_map_remove(&holdings->first_by_port, guid);
}

void holdings_remove(struct holdings *holdings, struct holding *holding)
{
	struct holding *last = holdings->all[holdings->count - 1];

	unchain(holdings, holding);
	if (holdings_of(holdings, last->owner.guid) == last)
		guid_map_set(&holdings->first_by_port, last->owner.guid, holding->index);
	last->index = holding->index;
	holdings->all[last->index] = last;
	holdings->count--;
	free(holding);
}
