/*
 * Collects partitions while a file is being read, enforces the limits on the whole file, and then
 * makes the policy. A failure puts the cause in `err`; the caller adds the file and line.
 */
#pragma once

#include "config/partition.h"

struct policy_builder_partition {
	struct partition partition; /* The members are in `list` and not here. */
	struct member_list list;
	size_t line; /* The line of the partition's first definition. */
	bool has_listed_members;
};

/* Starts zeroed. */
struct policy_builder {
	struct policy_builder_partition *entries;
	size_t count, capacity;
	struct guid_map by_pkey;
	size_t member_total, group_total, names_compared;
};

/*
 * These two return NULL if there is no such partition. The next policy_builder_add() invalidates
 * the pointer.
 */
struct policy_builder_partition *policy_builder_find(const struct policy_builder *builder,
						     uint16_t pkey);
struct policy_builder_partition *policy_builder_find_name(const struct policy_builder *builder,
							  const char *name);
/* Returns NULL if the P_Key or the name (ignoring case) is taken, or at the limit of partitions. */
struct policy_builder_partition *policy_builder_add(struct policy_builder *builder,
						    const char *name, uint16_t pkey, size_t line,
						    struct error *err);

/* The next three return 0, or -EINVAL, as when the file exceeds a limit. */
int policy_builder_add_member(struct policy_builder *builder,
			      struct policy_builder_partition *entry,
			      struct partition_member member, struct error *err);
/* Parses `word` as member_parse() does. */
int policy_builder_parse_member(struct policy_builder *builder,
				struct policy_builder_partition *entry, const char *word,
				enum membership membership, const struct name_map *names,
				struct error *err);
/* If the partition already has a group with this MGID, that group is kept. */
int policy_builder_add_group(struct policy_builder *builder, struct policy_builder_partition *entry,
			     const struct partition_group *group, struct error *err);

/* The result is that of policy_create(). */
struct policy *policy_builder_to_policy(const struct policy_builder *builder, struct error *err);
void policy_builder_release(struct policy_builder *builder);
