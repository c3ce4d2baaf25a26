#include "fabric/groups.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <uthash.h>

#include "util/alloc.h"

struct group_entry {
	struct group group;
	UT_hash_handle hh;
};

static void mark_stale(struct groups *groups, uint32_t slot)
{
	bitset_add(groups->stale, slot);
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
	for (uint32_t slot = 0; slot < groups->slot_end; slot++) {
		for (struct group *group = groups->slots[slot], *next; group; group = next) {
			next = group->next_in_slot;
			free_group(group);
		}
	}
	free(groups);
}

struct group *groups_find(const struct groups *groups, const uint8_t mgid[16])
{
	struct group_entry *entry;

	HASH_FIND(hh, groups->by_mgid, mgid, sizeof(entry->group.params.mgid), entry);
	return entry ? &entry->group : NULL;
}

uint32_t groups_free_slot(const struct groups *groups, uint32_t limit)
{
	for (uint32_t slot = 0; slot < limit && slot < GROUP_SLOTS; slot++)
		if (!groups->slots[slot])
			return slot;
	return NO_INDEX;
}

struct group *groups_add(struct groups *groups, const struct group_params *params, uint32_t slot)
{
	assert(slot < GROUP_SLOTS && !groups_find(groups, params->mgid));

	struct group_entry *entry = xcalloc(1, sizeof(*entry));

	entry->group.params = *params;
	entry->group.slot = slot;
	entry->group.next_in_slot = groups->slots[slot];
	groups->slots[slot] = &entry->group;
	HASH_ADD(hh, groups->by_mgid, group.params.mgid, sizeof(params->mgid), entry);
	groups->count++;
	if (slot >= groups->slot_end)
		groups->slot_end = slot + 1;
	mark_stale(groups, slot);
	return &entry->group;
}

void groups_remove(struct groups *groups, struct group *group)
{
	struct group_entry *entry = CONTAINER_OF(group, struct group_entry, group);
	struct group **link = &groups->slots[group->slot];

	while (*link != group)
		link = &(*link)->next_in_slot;
	*link = group->next_in_slot;
	while (groups->slot_end && !groups->slots[groups->slot_end - 1])
		groups->slot_end--;
	groups->count--;
	mark_stale(groups, group->slot);
	HASH_DELETE(hh, groups->by_mgid, entry);
	free_group(group);
}

uint8_t group_join_state(const struct group *group, uint64_t port_guid)
{
	uint32_t index = guid_map_get(&group->member_by_guid, port_guid);

	return index == NO_INDEX ? 0 : group->members[index].join_state;
}

static void add_member(struct group *group, uint64_t port_guid, uint8_t join_state)
{
	GROW(group->members, group->member_capacity, group->member_count + 1);
	guid_map_set(&group->member_by_guid, port_guid, group->member_count);
	group->members[group->member_count++] = (struct group_member){ port_guid, join_state };
}

static void remove_member(struct group *group, uint32_t index)
{
	guid_map_remove(&group->member_by_guid, group->members[index].port_guid);
	if (index == --group->member_count)
		return;
	group->members[index] = group->members[group->member_count];
	guid_map_set(&group->member_by_guid, group->members[index].port_guid, index);
}

void groups_set_join_state(struct groups *groups, struct group *group, uint64_t port_guid,
			   uint8_t join_state)
{
	uint32_t index = guid_map_get(&group->member_by_guid, port_guid);
	uint8_t old = index == NO_INDEX ? 0 : group->members[index].join_state;

	if (join_state == old)
		return;
	group->full_member_count += !!(join_state & JOIN_SUSTAINS) - !!(old & JOIN_SUSTAINS);
	if (index == NO_INDEX)
		add_member(group, port_guid, join_state);
	else if (!join_state)
		remove_member(group, index);
	else
		group->members[index].join_state = join_state;
	mark_stale(groups, group->slot);
}
