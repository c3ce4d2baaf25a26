#include "config/policy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"
#include "util/guid_map.h"
#include "util/rng.h"

enum { NODE_TYPE_ADAPTER = 1, NODE_TYPE_SWITCH, NODE_TYPE_ROUTER, MEMBER_KINDS = MEMBER_SELF + 1 };

/*
 * One member of one partition. Grants with the same GUID, or the same keyword, form a linked list
 * in the order of the policy, so that a port's memberships are found without a search.
 */
struct grant {
	uint32_t partition, member, next;
};

struct policy_index {
	struct guid_map by_pkey, by_guid, name_digests;
	uint32_t by_kind[MEMBER_KINDS];
	struct grant *grants;
	size_t grant_count, grant_capacity;
};

static void index_members(struct policy_index *index, const struct partition *partition,
			  uint32_t at)
{
	for (uint32_t i = partition->member_count; i--;) {
		const struct partition_member *member = &partition->members[i];
		uint32_t id = index->grant_count++, next = index->by_kind[member->kind];

		if (member->kind == MEMBER_GUID) {
			next = guid_map_get(&index->by_guid, member->guid);
			guid_map_set(&index->by_guid, member->guid, id);
		} else {
			index->by_kind[member->kind] = id;
		}
		GROW(index->grants, index->grant_capacity, index->grant_count);
		index->grants[id] = (struct grant){ at, i, next };
	}
}

static int add(struct policy *policy, const struct partition *from, struct error *err)
{
	uint32_t same_pkey = guid_map_get(&policy->index->by_pkey, from->pkey & PKEY_DEFAULT);
	struct partition *copy = &policy->partitions[policy->count];
	bool name_may_be_taken = guid_map_count(&policy->index->name_digests,
						rng_digest(from->name, strlen(from->name)), 1) > 1;

	if (same_pkey != NO_INDEX)
		return error_set(err, -EINVAL, "partitions %s and %s both have P_Key 0x%04x",
				 policy->partitions[same_pkey].name, from->name, from->pkey);
	for (size_t i = 0; name_may_be_taken && i < policy->count; i++)
		if (!strcmp(policy->partitions[i].name, from->name))
			return error_set(err, -EINVAL, "two partitions are named %s", from->name);
	*copy = *from;
	copy->name = xstrdup(from->name);
	copy->members = xmemdup(from->members, from->member_count, sizeof(*from->members));
	copy->groups = xmemdup(from->groups, from->group_count, sizeof(*from->groups));
	guid_map_set(&policy->index->by_pkey, from->pkey, policy->count++);
	return 0;
}

struct policy *policy_create(const struct partition *partitions, size_t count, struct error *err)
{
	struct partition_member all = { .kind = MEMBER_ALL,
					.membership = count ? MEMBER_LIMITED : MEMBER_FULL };
	char name[] = POLICY_DEFAULT_NAME;
	struct partition first = { name, PKEY_DEFAULT, .members = &all, .member_count = 1 };
	struct policy *policy = xcalloc(1, sizeof(*policy));
	size_t first_at = count;
	int rc = 0;

	policy->references = 1;
	policy->partitions = xcalloc(count + 1, sizeof(*policy->partitions));
	policy->index = xcalloc(1, sizeof(*policy->index));
	memset(policy->index->by_kind, 0xff, sizeof(policy->index->by_kind));
	for (size_t i = count; i--;) {
		policy->is_defined |= partitions[i].origin != ORIGIN_IMPLIED;
		if (partitions[i].pkey == PKEY_DEFAULT)
			first = partitions[first_at = i];
	}
	rc = count > POLICY_MAX_PARTITIONS
		     ? error_set(err, -EINVAL, "there are more than %d partitions",
				 POLICY_MAX_PARTITIONS)
		     : add(policy, &first, err);
	for (size_t i = 0; !rc && i < count; i++)
		if (i != first_at)
			rc = add(policy, &partitions[i], err);
	if (rc) {
		policy_put(policy);
		return NULL;
	}
	for (size_t i = policy->count; i--;)
		index_members(policy->index, &policy->partitions[i], i);
	return policy;
}

struct policy *policy_get(struct policy *policy)
{
	if (policy)
		policy->references++;
	return policy;
}

void policy_put(struct policy *policy)
{
	if (!policy || --policy->references)
		return;
	for (size_t i = 0; i < policy->count; i++) {
		free(policy->partitions[i].name);
		free(policy->partitions[i].members);
		free(policy->partitions[i].groups);
	}
	guid_map_clear(&policy->index->by_pkey);
	guid_map_clear(&policy->index->by_guid);
	guid_map_clear(&policy->index->name_digests);
	free(policy->index->grants);
	free(policy->index);
	free(policy->partitions);
	free(policy);
}

const struct partition *policy_find(const struct policy *policy, uint16_t pkey)
{
	uint32_t at = guid_map_get(&policy->index->by_pkey, pkey & PKEY_DEFAULT);

	return at == NO_INDEX ? NULL : &policy->partitions[at];
}

bool policy_names(const struct policy *policy, uint64_t guid)
{
	return guid_map_get(&policy->index->by_guid, guid) != NO_INDEX;
}

/*
 * An iterator over a port's partitions. It merges the five lists of grants that can match the port:
 * by port GUID, by node GUID, `all`, the port's node type, and `self`.
 */
struct walk {
	const struct policy *policy;
	uint32_t chains[5];
};

static struct walk walk_for(const struct policy *policy, const struct policy_subject *subject)
{
	const struct policy_index *index = policy->index;
	enum member_kind kind = subject->node_type == NODE_TYPE_SWITCH	 ? MEMBER_ALL_SWITCHES
				: subject->node_type == NODE_TYPE_ROUTER ? MEMBER_ALL_ROUTERS
									 : MEMBER_ALL_ADAPTERS;

	return (struct walk){ policy,
			      { guid_map_get(&index->by_guid, subject->port_guid),
				guid_map_get(&index->by_guid, subject->node_guid),
				index->by_kind[MEMBER_ALL], index->by_kind[kind],
				subject->is_self ? index->by_kind[MEMBER_SELF] : NO_INDEX } };
}

/* Returns the next partition that lists the port, and sets its membership. NULL at the end. */
static const struct partition *walk_on(struct walk *walk, enum membership *membership)
{
	const struct grant *grants = walk->policy->index->grants;
	uint32_t at = NO_INDEX, last = 0;

	for (size_t i = 0; i < ARRAY_SIZE(walk->chains); i++)
		if (walk->chains[i] != NO_INDEX && grants[walk->chains[i]].partition < at)
			at = grants[walk->chains[i]].partition;
	if (at == NO_INDEX)
		return NULL;
	for (uint32_t *chain = walk->chains; chain < walk->chains + ARRAY_SIZE(walk->chains);
	     chain++)
		for (; *chain != NO_INDEX && grants[*chain].partition == at;
		     *chain = grants[*chain].next)
			if (grants[*chain].member > last)
				last = grants[*chain].member;
	*membership = walk->policy->partitions[at].members[last].membership;
	return &walk->policy->partitions[at];
}

bool policy_grants(const struct policy *policy, const struct policy_subject *subject, uint16_t pkey)
{
	struct walk walk = walk_for(policy, subject);
	const struct partition *partition;
	enum membership membership;

	pkey &= PKEY_DEFAULT;
	while ((partition = walk_on(&walk, &membership)))
		if (partition->pkey == pkey && membership)
			return true;
	return pkey == PKEY_DEFAULT;
}

static size_t put_keys(uint16_t *keys, size_t room, size_t count, const struct partition *partition,
		       enum membership membership)
{
	uint16_t both[] = { partition->pkey | PKEY_FULL, partition->pkey };

	for (int limited = 0; limited < 2; limited++) {
		if (membership != MEMBER_BOTH &&
		    membership != (limited ? MEMBER_LIMITED : MEMBER_FULL))
			continue;
		if (count < room)
			keys[count] = both[limited];
		count++;
	}
	return count;
}

size_t policy_keys(const struct policy *policy, const struct policy_subject *subject,
		   uint16_t *keys, size_t room)
{
	enum membership membership, in_default = MEMBER_NONE;
	const struct partition *partition, *front = NULL;
	struct walk walk = walk_for(policy, subject);
	size_t count = 0;

	while ((partition = walk_on(&walk, &membership))) {
		if (partition == policy->partitions)
			in_default = membership;
		else if (partition->index0 && !front && membership && !policy->partitions->index0)
			count = put_keys(keys, room, count, front = partition, membership);
	}
	if (in_default == MEMBER_NONE || (subject->is_self && in_default == MEMBER_LIMITED))
		in_default = subject->is_self ? MEMBER_FULL : MEMBER_LIMITED;
	count = put_keys(keys, room, count, policy->partitions, in_default);
	for (walk = walk_for(policy, subject); (partition = walk_on(&walk, &membership));)
		if (partition != policy->partitions && partition != front)
			count = put_keys(keys, room, count, partition, membership);
	return count;
}
