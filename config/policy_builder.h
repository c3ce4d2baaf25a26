/* A policy while its file is being read. Failures give the cause; the caller says where. */
#pragma once

#include "config/partition.h"

struct policy_builder_partition {
	struct partition partition; /* Its members are in `list`. */
	struct member_list list;
	size_t line; /* Where it was first defined. */
	bool has_listed_members;
};

/* Starts zeroed. */
struct policy_builder {
	struct policy_builder_partition *entries;
	size_t count, capacity;
	struct guid_map by_pkey;
	size_t member_total, group_total, names_compared;
};

/* An entry stays in place until the next policy_builder_add(). These two give NULL if there is
 * none. */
struct policy_builder_partition *policy_builder_find(const struct policy_builder *builder,
						     uint16_t pkey);
struct policy_builder_partition *policy_builder_find_name(const struct policy_builder *builder,
							  const char *name);
/* NULL if the name, in any case, or the P_Key is taken, or there are too many. */
struct policy_builder_partition *policy_builder_add(struct policy_builder *builder,
						    const char *name, uint16_t pkey, size_t line,
						    struct error *err);

/* These return 0, or -EINVAL, as when the file outgrows a limit. */
int policy_builder_add_member(struct policy_builder *builder,
			      struct policy_builder_partition *entry,
			      struct partition_member member, struct error *err);
/* As member_parse(). */
int policy_builder_parse_member(struct policy_builder *builder,
				struct policy_builder_partition *entry, const char *word,
				enum membership membership, const struct name_map *names,
				struct error *err);
/* Of two groups with one MGID, the first stays. */
int policy_builder_add_group(struct policy_builder *builder, struct policy_builder_partition *entry,
			     const struct partition_group *group, struct error *err);

/* As policy_create(). */
struct policy *policy_builder_to_policy(const struct policy_builder *builder, struct error *err);
void policy_builder_release(struct policy_builder *builder);
