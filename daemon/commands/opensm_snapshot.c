#include "daemon/commands/opensm_snapshot.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/wire.h"
#include "util/alloc.h"

struct taker {
	struct opensm_snapshot *snapshot;
	const struct evidence *evidence;
	size_t branch_room, alias_room, member_room;
	uint32_t group_count;
};

static void take_mft_entry(struct taker *taker, uint32_t sw, uint32_t mlid_index)
{
	struct opensm_snapshot *snapshot = taker->snapshot;
	const struct attr_cache *attr_cache = taker->evidence->attr_cache;
	uint64_t ports[CACHED_PORT_WORDS];

	if (!attr_cache->mft_ports(attr_cache, sw, mlid_index, ports))
		return;
	BITSET_FOREACH (number, ports,
			fabric_switch_node(snapshot->view->fabric, sw)->port_count + 1u) {
		GROW(snapshot->branches, taker->branch_room, snapshot->branch_count + 1);
		snapshot->branches[snapshot->branch_count++] =
			(struct branch){ sw, mlid_index, number };
	}
}

/* A reserved slot has no group, but still the last manager's tree. */
static void take_branches(struct taker *taker, const struct groups *groups)
{
	const struct fabric *fabric = taker->snapshot->view->fabric;
	uint32_t mlid_index_end = groups->mlid_index_end;

	BITSET_FOREACH (mlid_index, groups->reserved, FABRIC_MAX_MLIDS)
		mlid_index_end = MAX(mlid_index_end, mlid_index + 1);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present)
			for (uint32_t mlid_index = 0; mlid_index < mlid_index_end; mlid_index++)
				take_mft_entry(taker, sw, mlid_index);
}

static void take_aliases(struct taker *taker, const struct port_aliases *aliases)
{
	struct opensm_snapshot *snapshot = taker->snapshot;
	uint32_t port = fabric_port_by_guid(snapshot->view->fabric, aliases->port_guid);

	for (uint32_t first = 0; port != NO_INDEX && first < aliases->count;
	     first += ALIAS_BLOCK_SIZE) {
		struct alias_block block = { .port = port, .number = first / ALIAS_BLOCK_SIZE };
		uint64_t any = 0;

		for (uint32_t i = 0; i < ALIAS_BLOCK_SIZE && first + i < aliases->count; i++)
			any |= block.guids[i] = aliases->guids[first + i];
		if (!any)
			continue;
		if (!first)
			block.guids[0] = aliases->port_guid;
		GROW(snapshot->aliases, taker->alias_room, snapshot->alias_count + 1);
		snapshot->aliases[snapshot->alias_count++] = block;
	}
}

static void take_group(struct taker *taker, const struct group *group)
{
	struct opensm_snapshot *snapshot = taker->snapshot;

	GROW(snapshot->members, taker->member_room, snapshot->member_count + group->member_count);
	for (uint32_t i = 0; i < group->member_count; i++) {
		const struct group_member *member = &group->members[i];

		snapshot->members[snapshot->member_count++] =
			(struct snapshot_member){ member->guid, taker->group_count,
						  member->join_state, member->by_proxy };
	}
	snapshot->groups[taker->group_count++] =
		(struct snapshot_group){ group->params, group->mlid_index };
}

/* OpenSM gives a group whose MLID is taken the lowest free one, which must be no later group's. */
static void take_groups(struct taker *taker, const struct groups *groups)
{
	taker->snapshot->groups = xcalloc(groups->count, sizeof(*taker->snapshot->groups));
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		if (groups->by_mlid[mlid_index])
			take_group(taker, groups->by_mlid[mlid_index]);
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		for (const struct group *group = groups->by_mlid[mlid_index]; group;
		     group = group->next_on_mlid)
			if (group->previous_on_mlid)
				take_group(taker, group);
}

void opensm_snapshot_take(struct opensm_snapshot *snapshot, const struct evidence *evidence,
			  const struct groups *groups)
{
	struct taker taker = { snapshot, .evidence = evidence };
	const struct guid2lid *guid2lid = evidence->guid2lid;

	snapshot->view = evidence->view;
	snapshot->leases = xmemdup(guid2lid->leases, guid2lid->count, sizeof(*guid2lid->leases));
	snapshot->lease_count = guid2lid->count;
	take_branches(&taker, groups);
	for (size_t i = 0; i < evidence->aliases->count; i++)
		take_aliases(&taker, &evidence->aliases->ports[i]);
	take_groups(&taker, groups);
}

void opensm_snapshot_release(struct opensm_snapshot *snapshot)
{
	free(snapshot->leases);
	free(snapshot->branches);
	free(snapshot->aliases);
	free(snapshot->groups);
	free(snapshot->members);
}
