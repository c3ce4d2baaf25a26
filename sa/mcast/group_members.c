#include "sa/mcast/group_members.h"

#include <assert.h>
#include <stdlib.h>

#include "sa/pkey_checks.h"
#include "sa/sync/rows.h"
#include "sa/port_epoch.h"
#include "util/alloc.h"

struct enrolment {
	struct tenure tenure;
	uint64_t keys_digest;
	struct account account;
};

void roster_release(struct roster *roster)
{
	free(roster->enrolments);
	guid_map_clear(&roster->by_guid);
}

static struct enrolment *find(const struct roster *roster, uint64_t guid)
{
	uint32_t index = guid_map_get(&roster->by_guid, guid);

	return index == NO_INDEX ? NULL : &roster->enrolments[index];
}

static struct enrolment *enrol(struct roster *roster, const struct view *view, uint32_t port)
{
	struct tenure tenure = tenure_of(view->fabric, port);
	struct enrolment *enrolment = find(roster, tenure.guid);

	if (enrolment)
		return enrolment;
	GROW(roster->enrolments, roster->capacity, roster->count + 1);
	guid_map_set(&roster->by_guid, tenure.guid, roster->count);
	enrolment = &roster->enrolments[roster->count++];
	*enrolment = (struct enrolment){ tenure, .keys_digest = port_keys_digest(view, port) };
	return enrolment;
}

struct account roster_account(const struct roster *roster, uint64_t port_guid)
{
	const struct enrolment *enrolment = find(roster, port_guid);

	return enrolment ? enrolment->account : (struct account){ 0 };
}

static uint32_t *groups_like(struct account *account, const struct group *group)
{
	return group->shared ? &account->shared_groups : &account->groups;
}

/* Keeps the port's account, if it still has one. The group stays, even if nobody sustains it. */
static void edit(struct roster *roster, struct group *group, struct group_member member)
{
	struct enrolment *enrolment = find(roster, member.port_guid);
	struct account *account = enrolment ? &enrolment->account : &(struct account){ 0 };
	uint8_t old = group_join_state(group, member.guid);
	int joined = !!member.join_state - !!old;

	if (member.join_state != old)
		row_put_member(roster->journal, group, &member);
	groups_set_member(roster->groups, group, member);
	account->memberships += joined;
	if (member.guid != member.port_guid)
		account->alias_memberships += joined;
	roster->vacated |= group->permanent && !group->member_count;
	if (group->creator_guid != member.port_guid)
		return;
	group->creator_holds += !!(member.join_state & JOIN_SUSTAINS) - !!(old & JOIN_SUSTAINS);
	if (!group->creator_holds) {
		group->creator_guid = 0;
		--*groups_like(account, group);
		row_put_group(roster->journal, group, true);
	}
}

static void expel(struct roster *roster, struct group *group, struct group_member member)
{
	member.join_state = 0;
	edit(roster, group, member);
}

struct group *roster_add(struct roster *roster, const struct group_params *params, uint32_t slot,
			 bool shared)
{
	struct group *group =
		(shared ? groups_add_shared : groups_add)(roster->groups, params, slot);

	notices_add_group(roster->notices, UMAD_SM_MGID_CREATED_TRAP, params);
	row_put_group(roster->journal, group, true);
	return group;
}

void roster_remove(struct roster *roster, struct group *group)
{
	while (group->member_count)
		expel(roster, group, group->members[group->member_count - 1]);
	notices_add_group(roster->notices, UMAD_SM_MGID_DESTROYED_TRAP, &group->params);
	row_put_group(roster->journal, group, false);
	groups_remove(roster->groups, group);
}

struct group *roster_create(struct roster *roster, const struct view *view, uint32_t port,
			    const struct group_params *params, uint32_t slot, bool shared)
{
	struct group *group = roster_add(roster, params, slot, shared);

	group->creator_guid = view->fabric->ports[port].guid;
	++*groups_like(&enrol(roster, view, port)->account, group);
	row_put_group(roster->journal, group, true);
	return group;
}

struct group *roster_move_permanent(struct roster *roster, struct group *group, uint32_t slot)
{
	struct group_params params = group->params;

	assert(!group->member_count);
	roster_remove(roster, group);
	group = roster_add(roster, &params, slot, false);
	group->permanent = true;
	return group;
}

static void remove_if_abandoned(struct roster *roster, struct group *group)
{
	if (!group->permanent && !group->full_member_count)
		roster_remove(roster, group);
}

void roster_set(struct roster *roster, const struct view *view, uint32_t port, struct group *group,
		struct group_member member)
{
	enrol(roster, view, port);
	edit(roster, group, member);
	remove_if_abandoned(roster, group);
}

typedef void visitor_fn(struct roster *roster, struct group *group, const void *context);

static void visit_groups(struct roster *roster, visitor_fn *visit, const void *context)
{
	for (uint32_t slot = 0; slot < roster->groups->slot_end; slot++) {
		for (struct group *group = roster->groups->slots[slot], *next; group;
		     group = next) {
			next = group->next_in_slot;
			visit(roster, group, context);
			remove_if_abandoned(roster, group);
		}
	}
}

static void expel_alias(struct roster *roster, struct group *group, const void *alias)
{
	const struct group_member *member = group_find_member(group, *(const uint64_t *)alias);

	if (member)
		expel(roster, group, *member);
}

void roster_drop_alias(struct roster *roster, uint64_t port_guid, uint64_t alias)
{
	if (roster_account(roster, port_guid).alias_memberships)
		visit_groups(roster, expel_alias, &alias);
}

static void strike_off(struct roster *roster, size_t index)
{
	guid_map_remove(&roster->by_guid, roster->enrolments[index].tenure.guid);
	if (index == --roster->count)
		return;
	roster->enrolments[index] = roster->enrolments[roster->count];
	guid_map_set(&roster->by_guid, roster->enrolments[index].tenure.guid, index);
}

static void expel_outsiders(struct roster *roster, struct group *group, const void *view)
{
	/* Backwards, because the last member takes the place of one that is removed. */
	for (uint32_t i = group->member_count; i--;) {
		const struct enrolment *enrolment = find(roster, group->members[i].port_guid);

		if (!enrolment ||
		    !partition_has_port(view, group->params.pkey, enrolment->tenure.port))
			expel(roster, group, group->members[i]);
	}
}

void roster_prune(struct roster *roster, const struct view *view)
{
	bool changed = false;

	for (size_t i = roster->count; i--;) {
		struct enrolment *enrolment = &roster->enrolments[i];

		if (tenure_lasts(&enrolment->tenure, view->fabric)) {
			uint64_t digest = port_keys_digest(view, enrolment->tenure.port);

			changed |= digest != enrolment->keys_digest;
			enrolment->keys_digest = digest;
		} else {
			strike_off(roster, i);
			changed = true;
		}
	}
	if (changed)
		visit_groups(roster, expel_outsiders, view);
}
