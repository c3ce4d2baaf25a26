/* A hash map from a GUID, or any other 64-bit key, to an index. Starts zeroed. */
#pragma once

#include <stdint.h>

#define NO_INDEX UINT32_MAX

struct guid_map {
	struct guid_entry *entries;
};

/* NO_INDEX if the key is not there. Several threads may read at once. */
uint32_t guid_map_get(const struct guid_map *map, uint64_t guid);
void guid_map_set(struct guid_map *map, uint64_t guid, uint32_t index);
void guid_map_remove(struct guid_map *map, uint64_t guid);
/* For a map of counts, which holds no 0. Returns the count after the change. */
uint32_t guid_map_count(struct guid_map *map, uint64_t guid, int change);
void guid_map_copy(struct guid_map *to, const struct guid_map *from);
/* Frees every entry; the map can be used again. */
void guid_map_clear(struct guid_map *map);
