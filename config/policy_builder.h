/* A policy while its file is being read. Failures give the cause; the caller says where. */
#pragma once

#include "config/partition.h"

struct outline_partition {
	struct partition partition; /* Its members are in `list`. */
	struct member_list list;
	size_t line; /* Where it was first defined. */
	bool has_listed_members;
};

/* Starts zeroed. */
struct outline {
	struct outline_partition *entries;
	size_t count, capacity;
	struct guid_map by_pkey;
	size_t member_total, group_total, names_compared;
};

/* An entry stays in place until the next outline_add(). These two give NULL if there is none. */
struct outline_partition *outline_find(const struct outline *outline, uint16_t pkey);
struct outline_partition *outline_find_name(const struct outline *outline, const char *name);
/* NULL if the name, in any case, or the P_Key is taken, or there are too many. */
struct outline_partition *outline_add(struct outline *outline, const char *name, uint16_t pkey,
				      size_t line, struct error *err);

/* These return 0, or -EINVAL, as when the file outgrows a limit. */
int outline_add_member(struct outline *outline, struct outline_partition *entry,
		       struct partition_member member, struct error *err);
/* As member_parse(). */
int outline_parse_member(struct outline *outline, struct outline_partition *entry, const char *word,
			 enum membership membership, const struct name_map *names,
			 struct error *err);
/* Of two groups with one MGID, the first stays. */
int outline_add_group(struct outline *outline, struct outline_partition *entry,
		      const struct partition_group *group, struct error *err);

/* As policy_create(). */
struct policy *outline_to_policy(const struct outline *outline, struct error *err);
void outline_release(struct outline *outline);
