#include "config/policy_builder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* Comparisons are limited because a pattern that starts with a wildcard is tried on every name. */
enum { MAX_NAMES_COMPARED = 16 * 1024 * 1024, MAX_GROUPS_IN_ALL = 65536 };

struct policy_builder_partition *policy_builder_find(const struct policy_builder *builder,
						     uint16_t pkey)
{
	uint32_t at = guid_map_get(&builder->by_pkey, pkey);

	return at == NO_INDEX ? NULL : &builder->entries[at];
}

struct policy_builder_partition *policy_builder_find_name(const struct policy_builder *builder,
							  const char *name)
{
	for (size_t i = 0; i < builder->count; i++)
		if (!strcasecmp(builder->entries[i].partition.name, name))
			return &builder->entries[i];
	return NULL;
}

static int check_new(const struct policy_builder *builder, const char *name, uint16_t pkey,
		     struct error *err)
{
	uint32_t at = guid_map_get(&builder->by_pkey, pkey);

	if (at != NO_INDEX)
		return error_set(err, -EINVAL, "P_Key 0x%04x already belongs to %s, on line %zu",
				 pkey, builder->entries[at].partition.name,
				 builder->entries[at].line);
	if (pkey != PKEY_DEFAULT && !strcasecmp(name, POLICY_DEFAULT_NAME))
		return error_set(err, -EINVAL, "%s is the name of P_Key 0x7fff, not of 0x%04x",
				 name, pkey);

	const struct policy_builder_partition *same_name = policy_builder_find_name(builder, name);

	if (same_name)
		return error_set(err, -EINVAL, "the partition on line %zu is named %s too",
				 same_name->line, name);
	if (builder->count == POLICY_MAX_PARTITIONS)
		return error_set(err, -EINVAL, "there are more than %d partitions",
				 POLICY_MAX_PARTITIONS);
	return 0;
}

struct policy_builder_partition *policy_builder_add(struct policy_builder *builder,
						    const char *name, uint16_t pkey, size_t line,
						    struct error *err)
{
	if (check_new(builder, name, pkey, err) < 0)
		return NULL;
	GROW(builder->entries, builder->capacity, builder->count + 1);
	guid_map_set(&builder->by_pkey, pkey, builder->count);
	builder->entries[builder->count] = (struct policy_builder_partition){
		.partition = { .name = xstrdup(name), .pkey = pkey, .origin = ORIGIN_FILE },
		.line = line,
	};
	return &builder->entries[builder->count++];
}

static int count_members(struct policy_builder *builder, size_t added, struct error *err)
{
	builder->member_total += added;
	if (builder->member_total > POLICY_MAX_MEMBERS)
		return error_set(err, -EINVAL, "the partitions have more than %d members in all",
				 POLICY_MAX_MEMBERS);
	return 0;
}

int policy_builder_add_member(struct policy_builder *builder,
			      struct policy_builder_partition *entry,
			      struct partition_member member, struct error *err)
{
	member_list_add(&entry->list, member);
	return count_members(builder, 1, err);
}

int policy_builder_parse_member(struct policy_builder *builder,
				struct policy_builder_partition *entry, const char *word,
				enum membership membership, const struct name_map *names,
				struct error *err)
{
	struct member_list before = entry->list;

	if (member_parse(&entry->list, word, membership, names, err) < 0)
		return -EINVAL;
	builder->names_compared += entry->list.names_compared - before.names_compared;
	if (builder->names_compared > MAX_NAMES_COMPARED)
		return error_set(err, -EINVAL,
				 "the patterns need more than %d comparisons with names; "
				 "start them with more plain text",
				 MAX_NAMES_COMPARED);
	return count_members(builder, entry->list.count - before.count, err);
}

int policy_builder_add_group(struct policy_builder *builder, struct policy_builder_partition *entry,
			     const struct partition_group *group, struct error *err)
{
	if (++builder->group_total > MAX_GROUPS_IN_ALL)
		return error_set(err, -EINVAL, "the partitions have more than %d groups in all",
				 MAX_GROUPS_IN_ALL);
	if (partition_find_group(&entry->partition, group->mgid))
		return 0;
	return partition_add_group(&entry->partition, group, err);
}

struct policy *policy_builder_to_policy(const struct policy_builder *builder, struct error *err)
{
	struct partition *partitions = xcalloc(builder->count, sizeof(*partitions));

	for (size_t i = 0; i < builder->count; i++) {
		partitions[i] = builder->entries[i].partition;
		partitions[i].members = builder->entries[i].list.members;
		partitions[i].member_count = builder->entries[i].list.count;
	}

	struct policy *policy = policy_create(partitions, builder->count, err);

	free(partitions);
	return policy;
}

void policy_builder_release(struct policy_builder *builder)
{
	for (size_t i = 0; i < builder->count; i++) {
		free(builder->entries[i].partition.name);
		free(builder->entries[i].partition.groups);
		free(builder->entries[i].list.members);
	}
	free(builder->entries);
	guid_map_clear(&builder->by_pkey);
}
