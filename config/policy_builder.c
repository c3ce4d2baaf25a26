#include "config/policy_builder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* A pattern that starts with a wildcard is compared with every name. */
enum { MAX_NAMES_COMPARED = 16 * 1024 * 1024, MAX_GROUPS_IN_ALL = 65536 };

struct policy_builder_partition *policy_builder_find(const struct policy_builder *outline,
						     uint16_t pkey)
{
	uint32_t at = guid_map_get(&outline->by_pkey, pkey);

	return at == NO_INDEX ? NULL : &outline->entries[at];
}

struct policy_builder_partition *policy_builder_find_name(const struct policy_builder *outline,
							  const char *name)
{
	for (size_t i = 0; i < outline->count; i++)
		if (!strcasecmp(outline->entries[i].partition.name, name))
			return &outline->entries[i];
	return NULL;
}

static int check_new(const struct policy_builder *outline, const char *name, uint16_t pkey,
		     struct error *err)
{
	uint32_t at = guid_map_get(&outline->by_pkey, pkey);

	if (at != NO_INDEX)
		return error_set(err, -EINVAL, "P_Key 0x%04x already belongs to %s, on line %zu",
				 pkey, outline->entries[at].partition.name,
				 outline->entries[at].line);
	if (pkey != PKEY_DEFAULT && !strcasecmp(name, POLICY_DEFAULT_NAME))
		return error_set(err, -EINVAL, "%s is the name of P_Key 0x7fff, not of 0x%04x",
				 name, pkey);

	const struct policy_builder_partition *twin = policy_builder_find_name(outline, name);

	if (twin)
		return error_set(err, -EINVAL, "the partition on line %zu is named %s too",
				 twin->line, name);
	if (outline->count == POLICY_MAX_PARTITIONS)
		return error_set(err, -EINVAL, "there are more than %d partitions",
				 POLICY_MAX_PARTITIONS);
	return 0;
}

struct policy_builder_partition *policy_builder_add(struct policy_builder *outline,
						    const char *name, uint16_t pkey, size_t line,
						    struct error *err)
{
	if (check_new(outline, name, pkey, err) < 0)
		return NULL;
	GROW(outline->entries, outline->capacity, outline->count + 1);
	guid_map_set(&outline->by_pkey, pkey, outline->count);
	outline->entries[outline->count] = (struct policy_builder_partition){
		.partition = { .name = xstrdup(name), .pkey = pkey, .origin = ORIGIN_FILE },
		.line = line,
	};
	return &outline->entries[outline->count++];
}

static int count_members(struct policy_builder *outline, size_t added, struct error *err)
{
	outline->member_total += added;
	if (outline->member_total > POLICY_MAX_MEMBERS)
		return error_set(err, -EINVAL, "the partitions have more than %d members in all",
				 POLICY_MAX_MEMBERS);
	return 0;
}

int policy_builder_add_member(struct policy_builder *outline,
			      struct policy_builder_partition *entry,
			      struct partition_member member, struct error *err)
{
	member_list_add(&entry->list, member);
	return count_members(outline, 1, err);
}

int policy_builder_parse_member(struct policy_builder *outline,
				struct policy_builder_partition *entry, const char *word,
				enum membership membership, const struct name_map *names,
				struct error *err)
{
	struct member_list before = entry->list;

	if (member_parse(&entry->list, word, membership, names, err) < 0)
		return -EINVAL;
	outline->names_compared += entry->list.names_compared - before.names_compared;
	if (outline->names_compared > MAX_NAMES_COMPARED)
		return error_set(err, -EINVAL,
				 "the patterns need more than %d comparisons with names; "
				 "start them with more plain text",
				 MAX_NAMES_COMPARED);
	return count_members(outline, entry->list.count - before.count, err);
}

int policy_builder_add_group(struct policy_builder *outline, struct policy_builder_partition *entry,
			     const struct partition_group *group, struct error *err)
{
	if (++outline->group_total > MAX_GROUPS_IN_ALL)
		return error_set(err, -EINVAL, "the partitions have more than %d groups in all",
				 MAX_GROUPS_IN_ALL);
	if (partition_find_group(&entry->partition, group->mgid))
		return 0;
	return partition_add_group(&entry->partition, group, err);
}

struct policy *policy_builder_to_policy(const struct policy_builder *outline, struct error *err)
{
	struct partition *partitions = xcalloc(outline->count, sizeof(*partitions));

	for (size_t i = 0; i < outline->count; i++) {
		partitions[i] = outline->entries[i].partition;
		partitions[i].members = outline->entries[i].list.members;
		partitions[i].member_count = outline->entries[i].list.count;
	}

	struct policy *policy = policy_create(partitions, outline->count, err);

	free(partitions);
	return policy;
}

void policy_builder_release(struct policy_builder *outline)
{
	for (size_t i = 0; i < outline->count; i++) {
		free(outline->entries[i].partition.name);
		free(outline->entries[i].partition.groups);
		free(outline->entries[i].list.members);
	}
	free(outline->entries);
	guid_map_clear(&outline->by_pkey);
}
