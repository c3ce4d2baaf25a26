/* A hash map from a GUID, or any other 64-bit key, to an index. A zeroed struct is an empty map. */
#pragma once

#include <stdint.h>

#define NO_INDEX UINT32_MAX

struct guid_map {
	struct guid_entry *entries;
};

/* Returns NO_INDEX if the key is not in the map. Several threads may read at once. */
uint32_t guid_map_get(const struct guid_map *map, uint64_t guid);
void guid_map_set(struct guid_map *map, uint64_t guid, uint32_t index);
void guid_map_remove(struct guid_map *map, uint64_t guid);
/*
 * For a map whose values are counts: adds `change` to the key's count, and returns the new count. A
 * key whose count reaches 0 is removed.
 */
uint32_t guid_map_count(struct guid_map *map, uint64_t guid, int change);
void guid_map_copy(struct guid_map *to, const struct guid_map *from);
/* Frees every entry; the map can be used again. */
void guid_map_clear(struct guid_map *map);
