/*
 * The pieces of one partition, from the words that people give for them, in a file or at run time.
 * Each function that can fail returns 0, or -EINVAL with the cause; the caller says where it was.
 */
#pragma once

#include "config/name_map.h"
#include "config/policy.h"

enum {
	PARTITION_MAX_NAME_BYTES = 64,
	IPOIB_QKEY = 0x0b1b,
	GROUP_SCOPE_LINK_LOCAL = 2,
	GROUP_SCOPE_MAX = 15,
	GROUP_FLOW_LABEL_MAX = 0xfffff,
};

/* Letters, digits, "_", "-" and ".". */
int partition_check_name(const char *name, struct error *err);
/* Accepts the membership bit, and drops it. */
int partition_parse_pkey(const char *text, uint16_t *pkey, struct error *err);

/* Starts zeroed. The owner frees `members`. */
struct member_list {
	struct partition_member *members;
	size_t count, capacity;
	size_t names_compared; /* What the patterns have cost so far. */
};

void member_list_add(struct member_list *list, struct partition_member member);
/* full, limited or both. */
int membership_parse(const char *text, enum membership *membership, struct error *err);
/*
 * Appends what WHO or WHO=MEMBERSHIP stands for; plain WHO gets `membership`. WHO is a GUID, one of
 * all, all_adapters, all_switches, all_routers and self, or else a pattern of util/name_pattern.h,
 * which must match a name in `names` (which may be NULL). Appends nothing on failure.
 */
int member_parse(struct member_list *list, const char *word, enum membership membership,
		 const struct name_map *names, struct error *err);
/* MEMBER_GUID if `word` is none of the words above, or OpenSM's all_cas. */
enum member_kind member_kind_of(const char *word);
/* The word that member_parse() reads back as `member`. The caller frees it. */
char *member_format(const struct partition_member *member);

/* The IPoIB broadcast group, to go first in `groups`. The config has the default MTU and rate. */
struct partition_group partition_broadcast_group(uint16_t pkey, uint16_t mtu, uint32_t rate_mbps,
						 uint8_t sl);
int group_parse_mgid(struct partition_group *group, const char *text, struct error *err);
/* Sets it in the MGID too. */
void group_set_scope(struct partition_group *group, uint8_t scope);
/*
 * Gives an IP group its partition's P_Key and, if it has no Q_Key, IPoIB's. Fails if it names
 * another P_Key, or differs from `broadcast` in MTU or rate. Leaves other groups alone.
 */
int group_complete(struct partition_group *group, const struct partition_group *broadcast,
		   struct error *err);
/* NULL if the partition has no group with this MGID. */
struct partition_group *partition_find_group(const struct partition *partition,
					     const uint8_t mgid[16]);
/* Appends to `groups`, which the partition's owner frees. Fails past POLICY_MAX_GROUPS. */
int partition_add_group(struct partition *partition, const struct partition_group *group,
			struct error *err);
