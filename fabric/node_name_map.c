#include "fabric/node_name_map.h"

#include <ctype.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

#include "util/alloc.h"
#include "util/guid_map.h"
#include "util/rng.h"

struct node_name_map {
	atomic_uint references;
	char **list;
	size_t count, capacity;
	struct guid_map by_guid, by_hash;
};

static uint64_t hash_of(const char *name)
{
	uint64_t hash = 1;

	for (; *name; name++)
		hash = rng_mix(hash ^ (unsigned)tolower((unsigned char)*name));
	return hash;
}

struct node_name_map *node_name_map_create(void)
{
	struct node_name_map *names = xcalloc(1, sizeof(*names));

	names->references = 1;
	return names;
}

void node_name_map_add(struct node_name_map *names, uint64_t guid, const char *name)
{
	GROW(names->list, names->capacity, names->count + 1);
	guid_map_set(&names->by_guid, guid, names->count);
	guid_map_set(&names->by_hash, hash_of(name), names->count);
	names->list[names->count++] = xstrdup(name);
}

struct node_name_map *node_name_map_get(struct node_name_map *names)
{
	if (names)
		names->references++;
	return names;
}

void node_name_map_put(struct node_name_map *names)
{
	if (!names || --names->references)
		return;
	for (size_t i = 0; i < names->count; i++)
		free(names->list[i]);
	free(names->list);
	guid_map_clear(&names->by_guid);
	guid_map_clear(&names->by_hash);
	free(names);
}

const char *node_name_map_find(const struct node_name_map *names, uint64_t guid)
{
	uint32_t at = names ? guid_map_get(&names->by_guid, guid) : NO_INDEX;

	return at == NO_INDEX ? NULL : names->list[at];
}

bool node_name_map_has_name(const struct node_name_map *names, const char *name)
{
	uint32_t at = names ? guid_map_get(&names->by_hash, hash_of(name)) : NO_INDEX;

	return at != NO_INDEX && !strcasecmp(names->list[at], name);
}
