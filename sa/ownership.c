#include "sa/ownership.h"

#include <stdlib.h>

#include "util/alloc.h"

void owned_table_release(struct owned_table *owned_table)
{
	for (size_t i = 0; i < owned_table->count; i++)
		free(owned_table->all[i]);
	free(owned_table->all);
	guid_map_clear(&owned_table->first_by_owner);
}

struct owned_entry *owned_table_of(const struct owned_table *owned_table, uint64_t port_guid)
{
	uint32_t index = guid_map_get(&owned_table->first_by_owner, port_guid);

	return index == NO_INDEX ? NULL : owned_table->all[index];
}

size_t owned_table_count_of(const struct owned_table *owned_table, uint64_t port_guid)
{
	size_t count = 0;

	for (const struct owned_entry *at = owned_table_of(owned_table, port_guid); at;
	     at = at->next_of_owner)
		count++;
	return count;
}

void *owned_table_add(struct owned_table *owned_table, struct owner owner, size_t size)
{
	struct owned_entry *entry = xcalloc(1, size);

	*entry = (struct owned_entry){ owner, owned_table->count,
				       owned_table_of(owned_table, owner.guid) };
	owned_table->all = xgrow(owned_table->all, &owned_table->capacity, owned_table->count + 1,
				 sizeof(struct owned_entry *));
	owned_table->all[owned_table->count++] = entry;
	guid_map_set(&owned_table->first_by_owner, owner.guid, entry->index);
	return entry;
}

static void unchain(struct owned_table *owned_table, const struct owned_entry *entry)
{
	uint64_t guid = entry->owner.guid;
	struct owned_entry *first = owned_table_of(owned_table, guid), **link = &first;

	while (*link && *link != entry)
		link = &(*link)->next_of_owner;
	*link = entry->next_of_owner;
	if (first)
		guid_map_set(&owned_table->first_by_owner, guid, first->index);
	else
		guid_map_remove(&owned_table->first_by_owner, guid);
}

void owned_table_remove(struct owned_table *owned_table, struct owned_entry *entry)
{
	struct owned_entry *last = owned_table->all[owned_table->count - 1];

	unchain(owned_table, entry);
	if (owned_table_of(owned_table, last->owner.guid) == last)
		guid_map_set(&owned_table->first_by_owner, last->owner.guid, entry->index);
	last->index = entry->index;
	owned_table->all[last->index] = last;
	owned_table->count--;
	free(entry);
}
