#include "sa/mcast/group_members.h"

#include <assert.h>
#include <stdlib.h>

#include "sa/ownership.h"
#include "sa/pkey_checks.h"
#include "sa/sync/rows.h"
#include "util/alloc.h"

struct enrolment {
	struct owner owner;
	uint64_t keys_digest;
	struct account account;
};

void group_members_release(struct group_members *group_members)
{
	free(group_members->enrolments);
	guid_map_clear(&group_members->by_guid);
}

static struct enrolment *find(const struct group_members *group_members, uint64_t guid)
{
	uint32_t index = guid_map_get(&group_members->by_guid, guid);

	return index == NO_INDEX ? NULL : &group_members->enrolments[index];
}

static struct enrolment *enrol(struct group_members *group_members, const struct view *view,
			       uint32_t endpoint)
{
	struct owner owner = owner_of(view->fabric, endpoint);
	struct enrolment *enrolment = find(group_members, owner.guid);

	if (enrolment)
		return enrolment;
	GROW(group_members->enrolments, group_members->capacity, group_members->count + 1);
	guid_map_set(&group_members->by_guid, owner.guid, group_members->count);
	enrolment = &group_members->enrolments[group_members->count++];
	*enrolment = (struct enrolment){ owner, .keys_digest = pkeys_digest(view, endpoint) };
	return enrolment;
}

struct account group_members_account(const struct group_members *group_members, uint64_t port_guid)
{
	const struct enrolment *enrolment = find(group_members, port_guid);

	return enrolment ? enrolment->account : (struct account){ 0 };
}

static uint32_t *groups_like(struct account *account, const struct group *group)
{
	return group->shared ? &account->shared_groups : &account->groups;
}

/* Keeps the port's account, if it still has one. The group stays, even if nobody sustains it. */
static void edit(struct group_members *group_members, struct group *group,
		 struct group_member member)
{
	struct enrolment *enrolment = find(group_members, member.port_guid);
	struct account *account = enrolment ? &enrolment->account : &(struct account){ 0 };
	uint8_t old = group_join_state(group, member.guid);
	int joined = !!member.join_state - !!old;

	if (member.join_state != old)
		row_put_member(group_members->journal, group, &member);
	groups_set_member(group_members->groups, group, member);
	account->memberships += joined;
	if (member.guid != member.port_guid)
		account->alias_memberships += joined;
	group_members->vacated |= group->permanent && !group->member_count;
	if (group->creator_guid != member.port_guid)
		return;
	group->creator_holds += !!(member.join_state & JOIN_SUSTAINS) - !!(old & JOIN_SUSTAINS);
	if (!group->creator_holds) {
		group->creator_guid = 0;
		--*groups_like(account, group);
		row_put_group(group_members->journal, group, true);
	}
}

static void expel(struct group_members *group_members, struct group *group,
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
		expel(group_members, group, group->members[group->member_count - 1]);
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
	++*groups_like(&enrol(group_members, view, endpoint)->account, group);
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
	enrol(group_members, view, endpoint);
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

static void expel_alias(struct group_members *group_members, struct group *group, const void *alias)
{
	const struct group_member *member = group_find_member(group, *(const uint64_t *)alias);

	if (member)
		expel(group_members, group, *member);
}

void group_members_drop_alias(struct group_members *group_members, uint64_t port_guid,
			      uint64_t alias)
{
	if (group_members_account(group_members, port_guid).alias_memberships)
		visit_groups(group_members, expel_alias, &alias);
}

static void strike_off(struct group_members *group_members, size_t index)
{
	guid_map_remove(&group_members->by_guid, group_members->enrolments[index].owner.guid);
	if (index == --group_members->count)
		return;
	group_members->enrolments[index] = group_members->enrolments[group_members->count];
	guid_map_set(&group_members->by_guid, group_members->enrolments[index].owner.guid, index);
}

static void expel_outsiders(struct group_members *group_members, struct group *group,
			    const void *view)
{
	/* Backwards, because the last member takes the place of one that is removed. */
	for (uint32_t i = group->member_count; i--;) {
		const struct enrolment *enrolment =
			find(group_members, group->members[i].port_guid);

		if (!enrolment ||
		    !partition_has_endpoint(view, group->params.pkey, enrolment->owner.endpoint))
			expel(group_members, group, group->members[i]);
	}
}

void group_members_prune(struct group_members *group_members, const struct view *view)
{
	bool changed = false;

	for (size_t i = group_members->count; i--;) {
		struct enrolment *enrolment = &group_members->enrolments[i];

		if (owner_lasts(&enrolment->owner, view->fabric)) {
			uint64_t digest = pkeys_digest(view, enrolment->owner.endpoint);

			changed |= digest != enrolment->keys_digest;
			enrolment->keys_digest = digest;
		} else {
			strike_off(group_members, i);
			changed = true;
		}
	}
	if (changed)
		visit_groups(group_members, expel_outsiders, view);
}
