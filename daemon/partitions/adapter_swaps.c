#include "daemon/partitions/adapter_swaps.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "util/alloc.h"

#define GUID "0x%016" PRIx64

enum { MOST_REPORTED = 1000 }; /* In each of the two lists. */

struct maps {
	const struct name_map *before, *after;
	json_t *swaps, *warnings;
};

static bool has_name(const struct name_map *map, uint64_t guid, const char *name)
{
	const char *given = name_map_find(map, guid);

	return given && !strcasecmp(given, name);
}

/* Counts the GUIDs that have the name in `map` and not in `other`, and gives one of them. */
static size_t count_only_in(const struct name_map *map, const struct name_map *other,
			    const char *name, uint64_t *guid)
{
	size_t first, count = name_map_range(map, name, strlen(name) + 1, &first), found = 0;

	for (size_t i = first; i < first + count; i++) {
		if (!has_name(other, map->names[i].guid, name)) {
			*guid = map->names[i].guid;
			found++;
		}
	}
	return found;
}

static void report(json_t *list, json_t *item)
{
	if (json_array_size(list) < MOST_REPORTED)
		json_array_append(list, item);
	json_decref(item);
}

/*
 * Returns the GUID that takes this member's place, or 0. The member may have been given by GUID. So
 * it is not replaced if it lives on under another name, or if several GUIDs share the name.
 */
static uint64_t successor_of(const struct maps *maps, const struct partition *partition,
			     uint64_t guid)
{
	const char *name = name_map_find(maps->before, guid);
	uint64_t next, unused;

	if (!name || has_name(maps->after, guid, name))
		return 0;

	size_t newcomers = count_only_in(maps->after, maps->before, name, &next);

	if (!newcomers)
		return 0;
	if (newcomers > 1 || count_only_in(maps->before, maps->after, name, &unused) > 1 ||
	    name_map_find(maps->after, guid)) {
		report(maps->warnings,
		       json_sprintf("%s keeps its member " GUID ", although the name %s has gone "
				    "to " GUID "; if the member should follow, use `weftctl "
				    "partition remove` and `add`",
				    partition->name, guid, name, next));
		return 0;
	}
	report(maps->swaps,
	       json_pack("{s:s, s:s, s:o, s:o}", "partition", partition->name, "name", name, "from",
			 json_sprintf(GUID, guid), "to", json_sprintf(GUID, next)));
	return next;
}

/* Gives the partition its own list of members. A successor that is listed already stays as it is.
 */
static bool replace_members(const struct maps *maps, struct partition *partition)
{
	const struct partition_member *old = partition->members;
	size_t count = partition->member_count;
	struct guid_map listed = { 0 };
	bool has_changed = false;

	for (size_t i = 0; i < count; i++)
		if (old[i].kind == MEMBER_GUID)
			guid_map_set(&listed, old[i].guid, 0);
	partition->members = xcalloc(count, sizeof(*old));
	partition->member_count = 0;
	for (size_t i = 0; i < count; i++) {
		struct partition_member member = old[i];
		uint64_t next =
			member.kind == MEMBER_GUID ? successor_of(maps, partition, member.guid) : 0;

		has_changed |= next != 0;
		member.guid = next ?: member.guid;
		if (!next || guid_map_get(&listed, next) == NO_INDEX)
			partition->members[partition->member_count++] = member;
	}
	guid_map_clear(&listed);
	return has_changed;
}

struct policy *adapter_swaps_follow(struct policy *policy, const struct name_map *before,
				    const struct name_map *after, json_t *report)
{
	if (!before || !after)
		return policy_get(policy);

	struct partition *list = xmemdup(policy->partitions, policy->count, sizeof(*list));
	struct maps maps = { before, after, json_array(), json_object_get(report, "warnings") };
	bool has_changed = false;
	struct error err;

	for (size_t i = 0; i < policy->count; i++)
		if (list[i].origin == ORIGIN_RUN_TIME)
			has_changed |= replace_members(&maps, &list[i]);

	struct policy *next =
		has_changed ? policy_create(list, policy->count, &err) : policy_get(policy);

	assert(next); /* Its names and P_Keys are those of a valid policy. */
	next->is_defined = policy->is_defined;
	for (size_t i = 0; i < policy->count; i++)
		if (list[i].origin == ORIGIN_RUN_TIME)
			free(list[i].members);
	free(list);
	if (report && has_changed)
		json_object_set(report, "swaps", maps.swaps);
	json_decref(maps.swaps);
	return next;
}
