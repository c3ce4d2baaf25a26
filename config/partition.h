/*
 * Parses and validates the parts of one partition: its name, P_Key, members and multicast groups.
 * Both file formats and `weftctl partition` use these functions. Each one that can fail returns 0,
 * or -EINVAL with the cause in `err`; the caller adds the file and line.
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

/* A name may have letters, digits, "_", "-" and ".". */
int partition_check_name(const char *name, struct error *err);
/* Accepts a P_Key with or without the membership bit, and returns it without. */
int partition_parse_pkey(const char *text, uint16_t *pkey, struct error *err);

/* Starts zeroed. The owner frees `members`. */
struct member_list {
	struct partition_member *members;
	size_t count, capacity;
	size_t names_compared; /* How many names the patterns have been compared with so far. */
};

void member_list_add(struct member_list *list, struct partition_member member);
/* Accepts full, limited or both. */
int membership_parse(const char *text, enum membership *membership, struct error *err);
/*
 * Parses WHO or WHO=MEMBERSHIP, and appends the members that it stands for. A plain WHO gets
 * `membership`. WHO is a GUID; a keyword (all, all_adapters, all_switches, all_routers or self); or
 * a pattern of util/name_pattern.h. A pattern must match at least one name in `names`, which may be
 * NULL. On failure, nothing is appended.
 */
int member_parse(struct member_list *list, const char *word, enum membership membership,
		 const struct name_map *names, struct error *err);
/*
 * Returns the kind for a keyword of member_parse() or for OpenSM's all_cas, and otherwise
 * MEMBER_GUID.
 */
enum member_kind member_kind_of(const char *word);
/* Returns the text that member_parse() reads back as `member`. The caller frees it. */
char *member_format(const struct partition_member *member);

/*
 * Returns a partition's IPoIB broadcast group, which goes first in its `groups`. The default MTU
 * and rate are ipoib_mtu and ipoib_rate in struct config.
 */
struct partition_group partition_broadcast_group(uint16_t pkey, uint16_t mtu, uint32_t rate_mbps,
						 uint8_t sl);
int group_parse_mgid(struct partition_group *group, const char *text, struct error *err);
/* Sets the scope both in its own field and in the MGID. */
void group_set_scope(struct partition_group *group, uint8_t scope);
/*
 * Completes an IPv4 or IPv6 group: puts the partition's P_Key into the MGID, and supplies IPoIB's
 * Q_Key if the group has none. Fails if the MGID holds another P_Key, or if the MTU or rate differs
 * from that of `broadcast`. Other groups are left unchanged.
 */
int group_complete(struct partition_group *group, const struct partition_group *broadcast,
		   struct error *err);
/* Returns NULL if the partition has no group with this MGID. */
struct partition_group *partition_find_group(const struct partition *partition,
					     const uint8_t mgid[16]);
/* Appends to `groups`, which the partition's owner frees. Fails beyond POLICY_MAX_GROUPS. */
int partition_add_group(struct partition *partition, const struct partition_group *group,
			struct error *err);
