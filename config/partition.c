#include "config/partition.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "config/number.h"
#include "config/quote.h"
#include "config/text_file.h"
#include "util/alloc.h"
#include "util/name_pattern.h"

/* Byte offsets in an IPoIB MGID, and its signatures for IPv4 and IPv6 (RFC 4391). */
enum { MGID_SCOPE = 1, MGID_SIGNATURE = 2, MGID_PKEY = 4, IPV4 = 0x401b, IPV6 = 0x601b };

static const char *const kind_words[] = {
	[MEMBER_ALL] = "all",
	[MEMBER_ALL_ADAPTERS] = "all_adapters",
	[MEMBER_ALL_SWITCHES] = "all_switches",
	[MEMBER_ALL_ROUTERS] = "all_routers",
	[MEMBER_SELF] = "self",
};

static const char *const membership_words[] = {
	[MEMBER_NONE] = "none",
	[MEMBER_LIMITED] = "limited",
	[MEMBER_FULL] = "full",
	[MEMBER_BOTH] = "both",
};

int partition_check_name(const char *name, struct error *err)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (name[length] && strchr("_-.", name[length])))
		length++;
	if (!length || name[length] || length > PARTITION_MAX_NAME_BYTES)
		return error_set(err, length > PARTITION_MAX_NAME_BYTES ? -ENAMETOOLONG : -EINVAL,
				 "%s cannot name a partition; expected 1 to %d letters, digits, "
				 "\"_\", \"-\" or \".\"",
				 quote(name).text, PARTITION_MAX_NAME_BYTES);
	return 0;
}

int partition_parse_pkey(const char *text, uint16_t *pkey, struct error *err)
{
	uint64_t number;

	if (!number_read(text, &number) || number > UINT16_MAX || !(number & PKEY_DEFAULT))
		return error_set(
			err, -EINVAL,
			"%s is not a P_Key; expected 0x0001 to 0x7fff, or 0x8001 to 0xffff",
			quote(text).text);
	*pkey = number & PKEY_DEFAULT;
	return 0;
}

void member_list_add(struct member_list *list, struct partition_member member)
{
	GROW(list->members, list->capacity, list->count + 1);
	list->members[list->count++] = member;
}

int membership_parse(const char *text, enum membership *membership, struct error *err)
{
	for (enum membership each = MEMBER_LIMITED; each <= MEMBER_BOTH; each++)
		if (!strcasecmp(text, membership_words[each])) {
			*membership = each;
			return 0;
		}
	return error_set(err, -EINVAL, "%s is not a membership; expected full, limited or both",
			 quote(text).text);
}

enum member_kind member_kind_of(const char *word)
{
	for (enum member_kind kind = MEMBER_ALL; kind <= MEMBER_SELF; kind++)
		if (!strcasecmp(word, kind_words[kind]))
			return kind;
	return strcasecmp(word, "all_cas") ? MEMBER_GUID : MEMBER_ALL_ADAPTERS;
}

static int add_matches(struct member_list *list, const char *pattern, enum membership membership,
		       const struct name_map *names, struct error *err)
{
	size_t before = list->count, first;

	if (!names)
		return error_set(
			err, -EINVAL,
			"%s is not a GUID, all, all_adapters, all_switches, all_routers or "
			"self, and a host name needs node_name_map to be set",
			quote(pattern).text);
	if (strlen(pattern) > NAME_MAP_MAX_NAME_BYTES)
		return error_set(err, -ENAMETOOLONG, "%s is longer than the limit of %d bytes",
				 quote(pattern).text, NAME_MAP_MAX_NAME_BYTES);
	if (name_pattern_check(pattern, err) < 0)
		return error_set(err, -EINVAL, "%s: %s", quote(pattern).text, err->text);

	size_t count =
		name_map_range(names, pattern, strcspn(pattern, NAME_PATTERN_SPECIALS), &first);

	list->names_compared += count;
	for (size_t i = first; i < first + count; i++)
		if (name_pattern_matches(pattern, names->names[i].name))
			member_list_add(list,
					(struct partition_member){ .guid = names->names[i].guid,
								   .membership = membership });
	if (list->count == before)
		return error_set(err, -ENOENT, "%s matches no name in the node_name_map",
				 quote(pattern).text);
	return 0;
}

static int add_who(struct member_list *list, const char *who, enum membership membership,
		   const struct name_map *names, struct error *err)
{
	struct partition_member member = { .kind = member_kind_of(who), .membership = membership };

	if (member.kind != MEMBER_GUID ||
	    (number_read_hex64(who, 1, &member.guid) && member.guid)) {
		member_list_add(list, member);
		return 0;
	}
	if (!strncasecmp(who, "0x", 2))
		return error_set(err, -EINVAL,
				 "%s is not a GUID; expected 0x and up to 16 hexadecimal digits, "
				 "not all zero",
				 quote(who).text);
	if (!*who)
		return error_set(err, -EINVAL, "a member is empty");
	return add_matches(list, who, membership, names, err);
}

int member_parse(struct member_list *list, const char *word, enum membership membership,
		 const struct name_map *names, struct error *err)
{
	char *copy = xstrdup(word), *rest = copy;
	const char *who = text_trim(strsep(&rest, "="));
	int rc = rest ? membership_parse(text_trim(rest), &membership, err) : 0;

	if (rc == 0)
		rc = add_who(list, who, membership, names, err);
	free(copy);
	return rc;
}

char *member_format(const struct partition_member *member)
{
	const char *membership = membership_words[member->membership];

	if (member->kind == MEMBER_GUID)
		return xasprintf("0x%016" PRIx64 "=%s", member->guid, membership);
	return xasprintf("%s=%s", kind_words[member->kind], membership);
}

static unsigned mgid_word(const struct partition_group *group, size_t offset)
{
	return group->mgid[offset] << 8 | group->mgid[offset + 1];
}

struct partition_group partition_broadcast_group(uint16_t pkey, uint16_t mtu, uint32_t rate_mbps,
						 uint8_t sl)
{
	return (struct partition_group){
		.mgid = { 0xff, 0x12, 0x40, 0x1b, (pkey | PKEY_FULL) >> 8, pkey & 0xff, [12] = 0xff,
			  0xff, 0xff, 0xff },
		.qkey = IPOIB_QKEY,
		.rate_mbps = rate_mbps,
		.mtu = mtu,
		.sl = sl,
		.scope = GROUP_SCOPE_LINK_LOCAL,
	};
}

int group_parse_mgid(struct partition_group *group, const char *text, struct error *err)
{
	if (inet_pton(AF_INET6, text, group->mgid) != 1 || group->mgid[0] != 0xff)
		return error_set(err, -EINVAL, "%s is not a multicast GID, such as ff12:401b::1",
				 quote(text).text);
	group->scope = group->mgid[MGID_SCOPE] & GROUP_SCOPE_MAX;
	return 0;
}

void group_set_scope(struct partition_group *group, uint8_t scope)
{
	group->scope = scope;
	group->mgid[MGID_SCOPE] = (group->mgid[MGID_SCOPE] & ~GROUP_SCOPE_MAX) | scope;
}

int group_complete(struct partition_group *group, const struct partition_group *broadcast,
		   struct error *err)
{
	unsigned signature = mgid_word(group, MGID_SIGNATURE), pkey = mgid_word(group, MGID_PKEY);
	unsigned own_pkey = mgid_word(broadcast, MGID_PKEY);
	struct partition_group usual = partition_broadcast_group(PKEY_DEFAULT, 0, 0, 0);

	if (signature != IPV4 && signature != IPV6)
		return 0;
	/*
	 * OpenSM accepts the default partition's broadcast MGID in any partition, as that
	 * partition's own broadcast group (osm_prtn_config.c).
	 */
	if (pkey && pkey != own_pkey && memcmp(group->mgid, usual.mgid, sizeof(usual.mgid)) != 0)
		return error_set(err, -EINVAL,
				 "this IP group's MGID holds P_Key 0x%04x; expected the "
				 "partition's 0x%04x, or 0 to have it filled in",
				 pkey, own_pkey);
	if (group->mtu != broadcast->mtu || group->rate_mbps != broadcast->rate_mbps)
		return error_set(err, -EINVAL, "an IP group must have its partition's %s",
				 group->mtu != broadcast->mtu ? "mtu" : "rate");
	memcpy(group->mgid + MGID_PKEY, broadcast->mgid + MGID_PKEY, sizeof(uint16_t));
	group->qkey = group->qkey ?: IPOIB_QKEY;
	return 0;
}

struct partition_group *partition_find_group(const struct partition *partition,
					     const uint8_t mgid[16])
{
	for (size_t i = 0; i < partition->group_count; i++)
		if (!memcmp(partition->groups[i].mgid, mgid, sizeof(partition->groups[i].mgid)))
			return &partition->groups[i];
	return NULL;
}

int partition_add_group(struct partition *partition, const struct partition_group *group,
			struct error *err)
{
	if (partition->group_count == POLICY_MAX_GROUPS)
		return error_set(err, -EINVAL, "the partition has more than %d groups",
				 POLICY_MAX_GROUPS);
	partition->groups =
		xreallocarray(partition->groups, partition->group_count + 1, sizeof(*group));
	partition->groups[partition->group_count++] = *group;
	return 0;
}
