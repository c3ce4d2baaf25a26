#include "fabric/groups.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <uthash.h>

#include "util/alloc.h"

struct group_entry {
	struct group group;
	UT_hash_handle hh;
};

static void mark_stale(struct groups *groups, uint32_t mlid_index)
{
	bitset_add(groups->stale, mlid_index);
	groups->any_stale = true;
}

static void free_group(struct group *group)
{
	guid_map_clear(&group->member_by_guid);
	free(group->members);
	free(CONTAINER_OF(group, struct group_entry, group));
}

struct groups *groups_create(void)
{
	return xcalloc(1, sizeof(struct groups));
}

void groups_destroy(struct groups *groups)
{
	if (!groups)
		return;
	HASH_CLEAR(hh, groups->by_mgid);
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++) {
		for (struct group *group = groups->by_mlid[mlid_index], *next; group;
		     group = next) {
			next = group->next_on_mlid;
			free_group(group);
		}
		guid_map_clear(&groups->present[mlid_index]);
		guid_map_clear(&groups->receiving[mlid_index]);
	}
	guid_map_clear(&groups->shared_mlid_index_by_pkey);
	free(groups);
}

struct group *groups_find(const struct groups *groups, const uint8_t mgid[16])
{
	struct group_entry *entry;

	HASH_FIND(hh, groups->by_mgid, mgid, sizeof(entry->group.params.mgid), entry);
	return entry ? &entry->group : NULL;
}

uint32_t groups_free_mlid_index(const struct groups *groups, uint32_t limit)
{
	for (uint32_t mlid_index = 0; mlid_index < limit && mlid_index < FABRIC_MAX_MLIDS;
	     mlid_index++)
		if (!groups->by_mlid[mlid_index] && !bitset_has(groups->reserved, mlid_index))
			return mlid_index;
	/*
	 * Every free MLID is reserved, which can happen if an MFT that was never written holds
	 * garbage. Take the highest, which is the least likely to be in use, because managers
	 * assign MLIDs from the lowest.
	 */
	for (uint32_t mlid_index = MIN(limit, FABRIC_MAX_MLIDS); mlid_index--;)
		if (!groups->by_mlid[mlid_index])
			return mlid_index;
	return NO_INDEX;
}

struct group *groups_add(struct groups *groups, const struct group_params *params,
			 uint32_t mlid_index)
{
	assert(mlid_index < FABRIC_MAX_MLIDS && !groups_find(groups, params->mgid));

	struct group_entry *entry = xcalloc(1, sizeof(*entry));

	entry->group.params = *params;
	entry->group.mlid_index = mlid_index;
	entry->group.next_on_mlid = groups->by_mlid[mlid_index];
	if (groups->by_mlid[mlid_index])
		groups->by_mlid[mlid_index]->previous_on_mlid = &entry->group;
	else
		mark_stale(groups, mlid_index);
	groups->by_mlid[mlid_index] = &entry->group;
	HASH_ADD(hh, groups->by_mgid, group.params.mgid, sizeof(params->mgid), entry);
	groups->count++;
	if (mlid_index >= groups->mlid_index_end)
		groups->mlid_index_end = mlid_index + 1;
	return &entry->group;
}

uint32_t groups_shared_mlid_index(const struct groups *groups, uint16_t pkey)
{
	return guid_map_get(&groups->shared_mlid_index_by_pkey, pkey);
}

struct group *groups_add_shared(struct groups *groups, const struct group_params *params,
				uint32_t mlid_index)
{
	struct group *group = groups_add(groups, params, mlid_index);

	group->shared = true;
	guid_map_set(&groups->shared_mlid_index_by_pkey, params->pkey, mlid_index);
	return group;
}

/* Returns whether the port's count rose from 0 or fell to 0. */
static bool recount(struct guid_map *counts, uint64_t port_guid, bool before, bool after)
{
	return before != after &&
	       guid_map_count(counts, port_guid, after - before) == (after ? 1 : 0);
}

/*
 * Marks the MLID stale if its tree changes. A host joins a shared group for each IPv6 neighbour
 * that it looks up, but only its first and last such membership change the tree.
 */
static void note_change(struct groups *groups, const struct group *group, uint64_t port_guid,
			uint8_t before, uint8_t after)
{
	bool changes_tree = !group->shared;

	if (group->shared) {
		changes_tree |=
			recount(&groups->present[group->mlid_index], port_guid, before, after);
		changes_tree |= recount(&groups->receiving[group->mlid_index], port_guid,
					before & JOIN_RECEIVES, after & JOIN_RECEIVES);
	}
	if (changes_tree)
		mark_stale(groups, group->mlid_index);
}

void groups_remove(struct groups *groups, struct group *group)
{
	struct group_entry *entry = CONTAINER_OF(group, struct group_entry, group);
	uint32_t mlid_index = group->mlid_index;

	for (uint32_t i = 0; i < group->member_count; i++)
		note_change(groups, group, group->members[i].port_guid,
			    group->members[i].join_state, 0);
	if (group->next_on_mlid)
		group->next_on_mlid->previous_on_mlid = group->previous_on_mlid;
	if (group->previous_on_mlid)
		group->previous_on_mlid->next_on_mlid = group->next_on_mlid;
	else
		groups->by_mlid[mlid_index] = group->next_on_mlid;
	if (!groups->by_mlid[mlid_index] &&
	    groups_shared_mlid_index(groups, group->params.pkey) == mlid_index)
		guid_map_remove(&groups->shared_mlid_index_by_pkey, group->params.pkey);
	if (!groups->by_mlid[mlid_index] || !group->shared)
		mark_stale(groups, mlid_index);
	while (groups->mlid_index_end && !groups->by_mlid[groups->mlid_index_end - 1])
		groups->mlid_index_end--;
	groups->count--;
	HASH_DELETE(hh, groups->by_mgid, entry);
	free_group(group);
}

const struct group_member *group_find_member(const struct group *group, uint64_t guid)
{
	uint32_t index = guid_map_get(&group->member_by_guid, guid);

	return index == NO_INDEX ? NULL : &group->members[index];
}

uint8_t group_join_state(const struct group *group, uint64_t guid)
{
	const struct group_member *member = group_find_member(group, guid);

	return member ? member->join_state : 0;
}

static void add_member(struct group *group, struct group_member member)
{
	GROW(group->members, group->member_capacity, group->member_count + 1);
	guid_map_set(&group->member_by_guid, member.guid, group->member_count);
	group->members[group->member_count++] = member;
}

static void remove_member(struct group *group, uint32_t index)
{
	guid_map_remove(&group->member_by_guid, group->members[index].guid);
	if (index == --group->member_count)
		return;
	group->members[index] = group->members[group->member_count];
	guid_map_set(&group->member_by_guid, group->members[index].guid, index);
}

void groups_set_member(struct groups *groups, struct group *group, struct group_member member)
{
	uint32_t index = guid_map_get(&group->member_by_guid, member.guid);
	uint8_t old = index == NO_INDEX ? 0 : group->members[index].join_state;

	assert(index == NO_INDEX || group->members[index].port_guid == member.port_guid);
	if (member.join_state == old)
		return;
	group->full_member_count += !!(member.join_state & JOIN_SUSTAINS) - !!(old & JOIN_SUSTAINS);
	if (index == NO_INDEX)
		add_member(group, member);
	else if (!member.join_state)
		remove_member(group, index);
	else
		group->members[index] = member;
	note_change(groups, group, member.port_guid, old, member.join_state);
}
