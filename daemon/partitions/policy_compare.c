#include "daemon/partitions/policy_compare.h"

#include <string.h>
#include <strings.h>

#include "util/alloc.h"

const struct partition *policy_find_name(const struct policy *policy, const char *name)
{
	for (size_t i = 0; i < policy->count; i++)
		if (!strcasecmp(policy->partitions[i].name, name))
			return &policy->partitions[i];
	return NULL;
}

static bool same_ports(const struct partition_member *a, const struct partition_member *b)
{
	return a->kind == b->kind && (a->kind != MEMBER_GUID || a->guid == b->guid);
}

bool partition_members_equal(const struct partition *a, const struct partition *b)
{
	if (a->member_count != b->member_count)
		return false;
	for (size_t i = 0; i < a->member_count; i++)
		if (!same_ports(&a->members[i], &b->members[i]) ||
		    a->members[i].membership != b->members[i].membership)
			return false;
	return true;
}

static bool groups_equal(const struct partition_group *a, const struct partition_group *b)
{
	return !memcmp(a->mgid, b->mgid, sizeof(a->mgid)) && a->qkey == b->qkey &&
	       a->flow_label == b->flow_label && a->rate_mbps == b->rate_mbps && a->mtu == b->mtu &&
	       a->sl == b->sl && a->traffic_class == b->traffic_class && a->scope == b->scope;
}

bool partition_settings_equal(const struct partition *a, const struct partition *b)
{
	if (strcmp(a->name, b->name) != 0 || a->pkey != b->pkey || a->sl != b->sl ||
	    a->ipoib != b->ipoib || a->index0 != b->index0 || a->group_count != b->group_count)
		return false;
	for (size_t i = 0; i < a->group_count; i++)
		if (!groups_equal(&a->groups[i], &b->groups[i]))
			return false;
	return true;
}

bool policies_equal(const struct policy *a, const struct policy *b)
{
	for (size_t i = 0; a->count == b->count && i < a->count; i++)
		if (a->partitions[i].origin != b->partitions[i].origin ||
		    !partition_settings_equal(&a->partitions[i], &b->partitions[i]) ||
		    !partition_members_equal(&a->partitions[i], &b->partitions[i]))
			return false;
	return a->count == b->count;
}

char *policy_difference(const struct policy *ours, const struct policy *masters)
{
	for (size_t i = 0; i < masters->count; i++) {
		const struct partition *theirs = &masters->partitions[i];
		const struct partition *same = policy_find(ours, theirs->pkey);
		const char *how =
			!same					  ? "is not in our configuration"
			: !partition_members_equal(same, theirs)  ? "has other members here"
			: !partition_settings_equal(same, theirs) ? "has other settings here"
								  : NULL;

		if (how)
			return xasprintf("partition %s (P_Key 0x%04x) %s", theirs->name,
					 theirs->pkey, how);
	}
	for (size_t i = 0; i < ours->count; i++)
		if (!policy_find(masters, ours->partitions[i].pkey))
			return xasprintf("partition %s (P_Key 0x%04x) exists only here",
					 ours->partitions[i].name, ours->partitions[i].pkey);
	return NULL;
}
