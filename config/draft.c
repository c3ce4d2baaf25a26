#include "config/draft.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* A pattern that starts with a wildcard is compared with every name. */
enum { MAX_NAMES_COMPARED = 16 * 1024 * 1024, MAX_GROUPS_IN_ALL = 65536 };

struct draft_partition *draft_find(const struct draft *draft, uint16_t pkey)
{
	uint32_t at = guid_map_get(&draft->by_pkey, pkey);

	return at == NO_INDEX ? NULL : &draft->entries[at];
}

struct draft_partition *draft_find_name(const struct draft *draft, const char *name)
{
	for (size_t i = 0; i < draft->count; i++)
		if (!strcasecmp(draft->entries[i].partition.name, name))
			return &draft->entries[i];
	return NULL;
}

static int check_new(const struct draft *draft, const char *name, uint16_t pkey, struct error *err)
{
	uint32_t at = guid_map_get(&draft->by_pkey, pkey);

	if (at != NO_INDEX)
		return error_set(err, -EINVAL, "P_Key 0x%04x already belongs to %s, on line %zu",
				 pkey, draft->entries[at].partition.name, draft->entries[at].line);
	if (pkey != PKEY_DEFAULT && !strcasecmp(name, POLICY_DEFAULT_NAME))
		return error_set(err, -EINVAL, "%s is the name of P_Key 0x7fff, not of 0x%04x",
				 name, pkey);

	const struct draft_partition *twin = draft_find_name(draft, name);

	if (twin)
		return error_set(err, -EINVAL, "the partition on line %zu is named %s too",
				 twin->line, name);
	if (draft->count == POLICY_MAX_PARTITIONS)
		return error_set(err, -EINVAL, "there are more than %d partitions",
				 POLICY_MAX_PARTITIONS);
	return 0;
}

struct draft_partition *draft_add(struct draft *draft, const char *name, uint16_t pkey, size_t line,
				  struct error *err)
{
	if (check_new(draft, name, pkey, err) < 0)
		return NULL;
	GROW(draft->entries, draft->capacity, draft->count + 1);
	guid_map_set(&draft->by_pkey, pkey, draft->count);
	draft->entries[draft->count] = (struct draft_partition){
		.partition = { .name = xstrdup(name), .pkey = pkey, .origin = ORIGIN_FILE },
		.line = line,
	};
	return &draft->entries[draft->count++];
}

static int count_members(struct draft *draft, size_t added, struct error *err)
{
	draft->member_total += added;
	if (draft->member_total > POLICY_MAX_MEMBERS)
		return error_set(err, -EINVAL, "the partitions have more than %d members in all",
				 POLICY_MAX_MEMBERS);
	return 0;
}

int draft_add_member(struct draft *draft, struct draft_partition *entry,
		     struct partition_member member, struct error *err)
{
	member_list_add(&entry->list, member);
	return count_members(draft, 1, err);
}

int draft_parse_member(struct draft *draft, struct draft_partition *entry, const char *word,
		       enum membership membership, const struct name_map *names, struct error *err)
{
	struct member_list before = entry->list;

	if (member_parse(&entry->list, word, membership, names, err) < 0)
		return -EINVAL;
	draft->names_compared += entry->list.names_compared - before.names_compared;
	if (draft->names_compared > MAX_NAMES_COMPARED)
		return error_set(err, -EINVAL,
				 "the patterns need more than %d comparisons with names; "
				 "start them with more plain text",
				 MAX_NAMES_COMPARED);
	return count_members(draft, entry->list.count - before.count, err);
}

int draft_add_group(struct draft *draft, struct draft_partition *entry,
		    const struct partition_group *group, struct error *err)
{
	if (++draft->group_total > MAX_GROUPS_IN_ALL)
		return error_set(err, -EINVAL, "the partitions have more than %d groups in all",
				 MAX_GROUPS_IN_ALL);
	if (partition_find_group(&entry->partition, group->mgid))
		return 0;
	return partition_add_group(&entry->partition, group, err);
}

struct policy *draft_to_policy(const struct draft *draft, struct error *err)
{
	struct partition *partitions = xcalloc(draft->count, sizeof(*partitions));

	for (size_t i = 0; i < draft->count; i++) {
		partitions[i] = draft->entries[i].partition;
		partitions[i].members = draft->entries[i].list.members;
		partitions[i].member_count = draft->entries[i].list.count;
	}

	struct policy *policy = policy_create(partitions, draft->count, err);

	free(partitions);
	return policy;
}

void draft_release(struct draft *draft)
{
	for (size_t i = 0; i < draft->count; i++) {
		free(draft->entries[i].partition.name);
		free(draft->entries[i].partition.groups);
		free(draft->entries[i].list.members);
	}
	free(draft->entries);
	guid_map_clear(&draft->by_pkey);
}
