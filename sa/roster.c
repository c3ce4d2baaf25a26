#include "sa/roster.h"

#include <stdlib.h>

#include "util/alloc.h"

/* A port as it was when it first joined. */
struct enrolment {
	uint64_t guid;
	uint32_t port;
	uint32_t groups_created;
	uint16_t restarts;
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

static struct enrolment *enrol(struct roster *roster, const struct fabric *fabric, uint32_t port)
{
	const struct port *self = &fabric->ports[port];
	struct enrolment *enrolment = find(roster, self->guid);

	if (enrolment)
		return enrolment;
	GROW(roster->enrolments, roster->capacity, roster->count + 1);
	guid_map_set(&roster->by_guid, self->guid, roster->count);
	enrolment = &roster->enrolments[roster->count++];
	*enrolment = (struct enrolment){ self->guid, port, 0, self->restarts };
	return enrolment;
}

uint32_t roster_groups_created(const struct roster *roster, uint64_t port_guid)
{
	const struct enrolment *enrolment = find(roster, port_guid);

	return enrolment ? enrolment->groups_created : 0;
}

struct group *roster_create(struct roster *roster, const struct fabric *fabric, uint32_t port,
			    const struct group_params *params, uint32_t slot)
{
	struct group *group = groups_add(roster->groups, params, slot);

	group->creator_guid = fabric->ports[port].guid;
	enrol(roster, fabric, port)->groups_created++;
	return group;
}

static void remove_if_abandoned(struct roster *roster, struct group *group)
{
	if (!group->permanent && !group->full_member_count)
		groups_remove(roster->groups, group);
}

void roster_set(struct roster *roster, const struct fabric *fabric, uint32_t port,
		struct group *group, uint8_t join_state)
{
	struct enrolment *enrolment = enrol(roster, fabric, port);

	groups_set_join_state(roster->groups, group, enrolment->guid, join_state);
	if (group->creator_guid && group->creator_guid == enrolment->guid &&
	    !(join_state & JOIN_SUSTAINS)) {
		group->creator_guid = 0;
		enrolment->groups_created--;
	}
	remove_if_abandoned(roster, group);
}

static bool is_current(const struct enrolment *enrolment, const struct fabric *fabric)
{
	uint32_t port = enrolment->port;

	return port < fabric->port_count && fabric->ports[port].guid == enrolment->guid &&
	       fabric->ports[port].restarts == enrolment->restarts &&
	       fabric_is_live_end_port(fabric, port);
}

static void strike_off(struct roster *roster, size_t index)
{
	guid_map_remove(&roster->by_guid, roster->enrolments[index].guid);
	if (index == --roster->count)
		return;
	roster->enrolments[index] = roster->enrolments[roster->count];
	guid_map_set(&roster->by_guid, roster->enrolments[index].guid, index);
}

static void prune_group(struct roster *roster, struct group *group)
{
	/* Backwards, because the last member takes the place of one that is removed. */
	for (uint32_t i = group->member_count; i--;) {
		uint64_t guid = group->members[i].port_guid;

		if (find(roster, guid))
			continue;
		groups_set_join_state(roster->groups, group, guid, 0);
		if (group->creator_guid == guid)
			group->creator_guid = 0;
	}
	remove_if_abandoned(roster, group);
}

void roster_prune(struct roster *roster, const struct fabric *fabric)
{
	size_t before = roster->count;

	for (size_t i = before; i--;)
		if (!is_current(&roster->enrolments[i], fabric))
			strike_off(roster, i);
	if (roster->count == before)
		return;
	for (uint32_t slot = 0; slot < roster->groups->slot_end; slot++) {
		for (struct group *group = roster->groups->slots[slot], *next; group;
		     group = next) {
			next = group->next_in_slot;
			prune_group(roster, group);
		}
	}
}
