#include "util/guid_map.h"

#include "util/alloc.h"
#include "util/rng.h"

#define HASH_FUNCTION(key, length, hash) ((hash) = (unsigned)rng_mix(*(const uint64_t *)(key)))
#include <uthash.h>

struct guid_entry {
	uint64_t guid;
	uint32_t index;
	UT_hash_handle hh;
};

static struct guid_entry *find(const struct guid_map *map, uint64_t guid)
{
	struct guid_entry *entry;

	HASH_FIND(hh, map->entries, &guid, sizeof(guid), entry);
	return entry;
}

uint32_t guid_map_get(const struct guid_map *map, uint64_t guid)
{
	const struct guid_entry *entry = find(map, guid);

	return entry ? entry->index : NO_INDEX;
}

void guid_map_set(struct guid_map *map, uint64_t guid, uint32_t index)
{
	struct guid_entry *entry = find(map, guid);

	if (!entry) {
		entry = xcalloc(1, sizeof(*entry));
		entry->guid = guid;
		HASH_ADD(hh, map->entries, guid, sizeof(guid), entry);
	}
	entry->index = index;
}

void guid_map_remove(struct guid_map *map, uint64_t guid)
{
	struct guid_entry *entry = find(map, guid);

	if (entry) {
		HASH_DEL(map->entries, entry);
		free(entry);
	}
}

uint32_t guid_map_count(struct guid_map *map, uint64_t guid, int change)
{
	const struct guid_entry *entry = find(map, guid);
	uint32_t count = (entry ? entry->index : 0) + change;

	if (count)
		guid_map_set(map, guid, count);
	else
		guid_map_remove(map, guid);
	return count;
}

void guid_map_copy(struct guid_map *to, const struct guid_map *from)
{
	for (const struct guid_entry *entry = from->entries; entry; entry = entry->hh.next)
		guid_map_set(to, entry->guid, entry->index);
}

void guid_map_clear(struct guid_map *map)
{
	struct guid_entry *entry = map->entries;

	HASH_CLEAR(hh, map->entries);
	while (entry) {
		struct guid_entry *next = entry->hh.next;

		free(entry);
		entry = next;
	}
}
