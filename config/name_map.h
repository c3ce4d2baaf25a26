/* The administrator's names for nodes: the node-name-map of infiniband-diags. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "util/error.h"
#include "util/guid_map.h"

enum { NAME_MAP_MAX_NAMES = 256 * 1024, NAME_MAP_MAX_NAME_BYTES = 256 };

struct named_guid {
	uint64_t guid;
	char *name; /* Printable ASCII: any other byte is spelt \xNN. */
};

struct name_map {
	struct named_guid *names; /* Sorted by name, ignoring case. */
	size_t count, capacity;
	struct guid_map by_guid;
};

/* The caller owns the result. NULL, with the file, line and cause in `err`, on any mistake. */
struct name_map *name_map_load(const char *path, struct error *err);
/* Accepts NULL. */
void name_map_destroy(struct name_map *map);

/* NULL if `map` is NULL or does not name the GUID. */
const char *name_map_find(const struct name_map *map, uint64_t guid);
/* Sets `*first`, and returns how many names start with `length` bytes of `prefix`, in any case. */
size_t name_map_range(const struct name_map *map, const char *prefix, size_t length, size_t *first);
