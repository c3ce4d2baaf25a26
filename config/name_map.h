/*
 * Reads the node-name-map file of infiniband-diags, in which the administrator gives GUIDs names.
 * Patterns in partitions are matched against this map. fabric/node_name_map.h holds the copy that
 * is used to print nodes.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/error.h"
#include "util/guid_map.h"

enum { NAME_MAP_MAX_NAMES = 256 * 1024, NAME_MAP_MAX_NAME_BYTES = 256 };

struct named_guid {
	uint64_t guid;
	char *name; /* Printable ASCII: any other byte is escaped as \xNN. */
};

struct name_map {
	struct named_guid *names; /* Sorted by name, ignoring case. */
	size_t count, capacity;
	struct guid_map by_guid;
};

/* Returns the map, which the caller owns, or NULL with the file, line and cause in `err`. */
struct name_map *name_map_load(const char *path, struct error *err);
/* Accepts NULL. */
void name_map_destroy(struct name_map *map);

/* Returns the GUID's name, or NULL if it has none or `map` is NULL. */
const char *name_map_find(const struct name_map *map, uint64_t guid);
/*
 * Finds the names that start with the first `length` bytes of `prefix`, ignoring case. Returns
 * their number, and sets `*first` to the index of the first one.
 */
size_t name_map_range(const struct name_map *map, const char *prefix, size_t length, size_t *first);
