#include "config/name_map.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config/number.h"
#include "config/quote.h"
#include "config/text_file.h"
#include "util/alloc.h"
#include "util/text.h"

#define LINE_FORM "each line must be a GUID and a name, as in 0x0002c90300001234 \"node01\""

static int add_name(struct name_map *map, uint64_t guid, const char *raw, struct error *err)
{
	const char *earlier = name_map_find(map, guid);
	char name[4 * NAME_MAP_MAX_NAME_BYTES + 1];

	if (strlen(raw) > NAME_MAP_MAX_NAME_BYTES)
		return error_set(err, -EINVAL, "the name is longer than the limit of %d bytes",
				 NAME_MAP_MAX_NAME_BYTES);
	text_escape(name, sizeof(name), raw, NAME_MAP_MAX_NAME_BYTES);
	if (earlier && !strcmp(earlier, name))
		return 0;
	if (earlier)
		return error_set(err, -EINVAL, "0x%016" PRIx64 " is already named %s", guid,
				 quote(earlier).text);
	if (map->count == NAME_MAP_MAX_NAMES)
		return error_set(err, -EINVAL, "there are more than %d names", NAME_MAP_MAX_NAMES);
	GROW(map->names, map->capacity, map->count + 1);
	map->names[map->count] = (struct named_guid){ guid, xstrdup(name) };
	guid_map_set(&map->by_guid, guid, map->count++);
	return 0;
}

/* As in infiniband-diags, quotes are optional, and a "#" ends a name even inside them. */
static int read_line(void *map, char *line, size_t number, struct error *err)
{
	const char *word = strsep(&line, " \t");
	uint64_t guid;

	if (!number_read(word, &guid) || !guid)
		return error_set(err, -EINVAL, "%s is not a GUID; " LINE_FORM, quote(word).text);
	if (line)
		line += strspn(line, " \t\"");
	if (!line || !*line)
		return error_set(err, -EINVAL, "the name is missing; " LINE_FORM);
	return add_name(map, guid, text_trim(strsep(&line, "\"")), err);
}

static int compare_names(const void *left, const void *right)
{
	const struct named_guid *a = left, *b = right;

	return strcasecmp(a->name, b->name) ?: (a->guid > b->guid) - (a->guid < b->guid);
}

struct name_map *name_map_load(const char *path, struct error *err)
{
	struct name_map *map = xcalloc(1, sizeof(*map));

	if (text_file_read_lines(path, read_line, map, err) < 0) {
		name_map_destroy(map);
		return NULL;
	}
	if (map->count)
		qsort(map->names, map->count, sizeof(*map->names), compare_names);
	for (size_t i = 0; i < map->count; i++)
		guid_map_set(&map->by_guid, map->names[i].guid, i);
	return map;
}

void name_map_destroy(struct name_map *map)
{
	if (!map)
		return;
	for (size_t i = 0; i < map->count; i++)
		free(map->names[i].name);
	free(map->names);
	guid_map_clear(&map->by_guid);
	free(map);
}

const char *name_map_find(const struct name_map *map, uint64_t guid)
{
	uint32_t at = map ? guid_map_get(&map->by_guid, guid) : NO_INDEX;

	return at == NO_INDEX ? NULL : map->names[at].name;
}

size_t name_map_range(const struct name_map *map, const char *prefix, size_t length, size_t *first)
{
	size_t low = 0, high = map->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strncasecmp(map->names[middle].name, prefix, length) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	while (high < map->count && !strncasecmp(map->names[high].name, prefix, length))
		high++;
	*first = low;
	return high - low;
}
