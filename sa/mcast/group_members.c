#include "sa/mcast/group_members.h"

#include <assert.h>
#include <stdlib.h>

#include "sa/ownership.h"
#include "sa/pkey_checks.h"
#include "sa/sync/rows.h"
#include "util/alloc.h"

struct joined_endpoint {
	struct owner owner;
	uint64_t keys_digest;
	struct usage usage;
};

void group_members_release(struct group_members *group_members)
{
	free(group_members->joined);
	guid_map_clear(&group_members->by_guid);
}

static struct joined_endpoint *find(const struct group_members *group_members, uint64_t guid)
{
	uint32_t index = guid_map_get(&group_members->by_guid, guid);

	return index == NO_INDEX ? NULL : &group_members->joined[index];
}

static struct joined_endpoint *find_or_add(struct group_members *group_members,
					   const struct view *view, uint32_t endpoint)
{
	struct owner owner = owner_of(view->fabric, endpoint);
	struct joined_endpoint *joined_endpoint = find(group_members, owner.guid);

	if (joined_endpoint)
		return joined_endpoint;
	GROW(group_members->joined, group_members->capacity, group_members->count + 1);
	guid_map_set(&group_members->by_guid, owner.guid, group_members->count);
	joined_endpoint = &group_members->joined[group_members->count++];
	*joined_endpoint =
		(struct joined_endpoint){ owner, .keys_digest = pkeys_digest(view, endpoint) };
	return joined_endpoint;
}

struct usage group_members_usage(const struct group_members *group_members, uint64_t port_guid)
{
	const struct joined_endpoint *joined_endpoint = find(group_members, port_guid);

	return joined_endpoint ? joined_endpoint->usage : (struct usage){ 0 };
}

static uint32_t *groups_like(struct usage *usage, const struct group *group)
{
	return group->shared ? &usage->shared_groups : &usage->groups;
}

/*
 * Changes a membership, and the port's usage if the port is still known. The group stays, even
 * without a full member.
 */
static void edit(struct group_members *group_members, struct group *group,
		 struct group_member member)
{
	struct joined_endpoint *joined_endpoint = find(group_members, member.port_guid);
	struct usage *usage = joined_endpoint ? &joined_endpoint->usage : &(struct usage){ 0 };
	uint8_t old = group_join_state(group, member.guid);
	int joined = !!member.join_state - !!old;

	if (member.join_state != old)
		row_put_member(group_members->journal, group, &member);
	groups_set_member(group_members->groups, group, member);
	usage->memberships += joined;
	if (member.guid != member.port_guid)
		usage->alias_memberships += joined;
	group_members->has_emptied_group |= group->permanent && !group->member_count;
	if (group->creator_guid != member.port_guid)
		return;
	group->creator_holds += !!(member.join_state & JOIN_SUSTAINS) - !!(old & JOIN_SUSTAINS);
	if (!group->creator_holds) {
		group->creator_guid = 0;
		--*groups_like(usage, group);
		row_put_group(group_members->journal, group, true);
	}
}

static void remove_member(struct group_members *group_members, struct group *group,
			  struct group_member member)
{
	member.join_state = 0;
	edit(group_members, group, member);
}

struct group *group_members_add(struct group_members *group_members,
				const struct group_params *params, uint32_t mlid_index, bool shared)
{
	struct group *group = (shared ? groups_add_shared : groups_add)(group_members->groups,
									params, mlid_index);

	notices_add_group(group_members->notices, UMAD_SM_MGID_CREATED_TRAP, params);
	row_put_group(group_members->journal, group, true);
	return group;
}

void group_members_remove(struct group_members *group_members, struct group *group)
{
	while (group->member_count)
		remove_member(group_members, group, group->members[group->member_count - 1]);
	notices_add_group(group_members->notices, UMAD_SM_MGID_DESTROYED_TRAP, &group->params);
	row_put_group(group_members->journal, group, false);
	groups_remove(group_members->groups, group);
}

struct group *group_members_create(struct group_members *group_members, const struct view *view,
				   uint32_t endpoint, const struct group_params *params,
				   uint32_t mlid_index, bool shared)
{
	struct group *group = group_members_add(group_members, params, mlid_index, shared);

	group->creator_guid = view->fabric->endpoints[endpoint].guid;
	++*groups_like(&find_or_add(group_members, view, endpoint)->usage, group);
	row_put_group(group_members->journal, group, true);
	return group;
}

struct group *group_members_move_permanent(struct group_members *group_members, struct group *group,
					   uint32_t mlid_index)
{
	struct group_params params = group->params;

	assert(!group->member_count);
	group_members_remove(group_members, group);
	group = group_members_add(group_members, &params, mlid_index, false);
	group->permanent = true;
	return group;
}

static void remove_if_abandoned(struct group_members *group_members, struct group *group)
{
	if (!group->permanent && !group->full_member_count)
		group_members_remove(group_members, group);
}

void group_members_set(struct group_members *group_members, const struct view *view,
		       uint32_t endpoint, struct group *group, struct group_member member)
{
	find_or_add(group_members, view, endpoint);
	edit(group_members, group, member);
	remove_if_abandoned(group_members, group);
}

typedef void visitor_fn(struct group_members *group_members, struct group *group,
			const void *context);

static void visit_groups(struct group_members *group_members, visitor_fn *visit,
			 const void *context)
{
	for (uint32_t mlid_index = 0; mlid_index < group_members->groups->mlid_index_end;
	     mlid_index++) {
		for (struct group *group = group_members->groups->by_mlid[mlid_index], *next; group;
		     group = next) {
			next = group->next_on_mlid;
			visit(group_members, group, context);
			remove_if_abandoned(group_members, group);
		}
	}
}

static void remove_alias_member(struct group_members *group_members, struct group *group,
				const void *alias)
{
	const struct group_member *member = group_find_member(group, *(const uint64_t *)alias);

	if (member)
		remove_member(group_members, group, *member);
}

void group_members_drop_alias(struct group_members *group_members, uint64_t port_guid,
			      uint64_t alias)
{
	if (group_members_usage(group_members, port_guid).alias_memberships)
		visit_groups(group_members, remove_alias_member, &alias);
}

static void forget_endpoint(struct group_members *group_members, size_t index)
{
	guid_map_remove(&group_members->by_guid, group_members->joined[index].owner.guid);
	if (index == --group_members->count)
		return;
	group_members->joined[index] = group_members->joined[group_members->count];
	guid_map_set(&group_members->by_guid, group_members->joined[index].owner.guid, index);
}

static void remove_ended_members(struct group_members *group_members, struct group *group,
				 const void *view)
{
	/* Go backwards, because removing a member moves the last one into its position. */
	for (uint32_t i = group->member_count; i--;) {
		const struct joined_endpoint *joined_endpoint =
			find(group_members, group->members[i].port_guid);

		if (!joined_endpoint || !partition_has_endpoint(view, group->params.pkey,
								joined_endpoint->owner.endpoint))
			remove_member(group_members, group, group->members[i]);
	}
}

void group_members_prune(struct group_members *group_members, const struct view *view)
{
	bool changed = false;

	for (size_t i = group_members->count; i--;) {
		struct joined_endpoint *joined_endpoint = &group_members->joined[i];

		if (owner_lasts(&joined_endpoint->owner, view->fabric)) {
			uint64_t digest = pkeys_digest(view, joined_endpoint->owner.endpoint);

			changed |= digest != joined_endpoint->keys_digest;
			joined_endpoint->keys_digest = digest;
		} else {
			forget_endpoint(group_members, i);
			changed = true;
		}
	}
	if (changed)
		visit_groups(group_members, remove_ended_members, view);
}
