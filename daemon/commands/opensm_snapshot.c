#include "daemon/commands/opensm_snapshot.h"

#include <stdlib.h>
#include <sys/param.h>

#include "mad/wire.h"
#include "util/alloc.h"

struct builder {
	struct opensm_snapshot *snapshot;
	const struct evidence *evidence;
	size_t branch_capacity, alias_capacity, member_capacity;
	uint32_t group_count;
};

static void take_mft_entry(struct builder *builder, uint32_t sw, uint32_t mlid_index)
{
	struct opensm_snapshot *snapshot = builder->snapshot;
	const struct attr_cache *attr_cache = builder->evidence->attr_cache;
	uint64_t ports[CACHED_PORT_WORDS];

	if (!attr_cache->mft_ports(attr_cache, sw, mlid_index, ports))
		return;
	BITSET_FOREACH (number, ports,
			fabric_switch_node(snapshot->view->fabric, sw)->port_count + 1u) {
		GROW(snapshot->branches, builder->branch_capacity, snapshot->branch_count + 1);
		snapshot->branches[snapshot->branch_count++] =
			(struct branch){ sw, mlid_index, number };
	}
}

/*
 * Reserved MLIDs are included. They have no group yet, but the MFTs still hold the previous
 * master's tree for them.
 */
static void take_branches(struct builder *builder, const struct groups *groups)
{
	const struct fabric *fabric = builder->snapshot->view->fabric;
	uint32_t mlid_index_end = groups->mlid_index_end;

	BITSET_FOREACH (mlid_index, groups->reserved, FABRIC_MAX_MLIDS)
		mlid_index_end = MAX(mlid_index_end, mlid_index + 1);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present)
			for (uint32_t mlid_index = 0; mlid_index < mlid_index_end; mlid_index++)
				take_mft_entry(builder, sw, mlid_index);
}

static void take_aliases(struct builder *builder, const struct port_aliases *aliases)
{
	struct opensm_snapshot *snapshot = builder->snapshot;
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
		GROW(snapshot->aliases, builder->alias_capacity, snapshot->alias_count + 1);
		snapshot->aliases[snapshot->alias_count++] = block;
	}
}

static void take_group(struct builder *builder, const struct group *group)
{
	struct opensm_snapshot *snapshot = builder->snapshot;

	GROW(snapshot->members, builder->member_capacity,
	     snapshot->member_count + group->member_count);
	for (uint32_t i = 0; i < group->member_count; i++) {
		const struct group_member *member = &group->members[i];

		snapshot->members[snapshot->member_count++] =
			(struct snapshot_member){ member->guid, builder->group_count,
						  member->join_state, member->by_proxy };
	}
	snapshot->groups[builder->group_count++] =
		(struct snapshot_group){ group->params, group->mlid_index };
}

/*
 * If a restored group's MLID is taken, OpenSM gives it the lowest free MLID, which could be that of
 * a group later in the file. So the first group of every MLID is written before any group that
 * shares an MLID.
 */
static void take_groups(struct builder *builder, const struct groups *groups)
{
	builder->snapshot->groups = xcalloc(groups->count, sizeof(*builder->snapshot->groups));
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		if (groups->by_mlid[mlid_index])
			take_group(builder, groups->by_mlid[mlid_index]);
	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		for (const struct group *group = groups->by_mlid[mlid_index]; group;
		     group = group->next_on_mlid)
			if (group->previous_on_mlid)
				take_group(builder, group);
}

void opensm_snapshot_take(struct opensm_snapshot *snapshot, const struct evidence *evidence,
			  const struct groups *groups)
{
	struct builder builder = { snapshot, .evidence = evidence };
	const struct guid2lid *guid2lid = evidence->guid2lid;

	snapshot->view = evidence->view;
	snapshot->leases = xmemdup(guid2lid->leases, guid2lid->count, sizeof(*guid2lid->leases));
	snapshot->lease_count = guid2lid->count;
	take_branches(&builder, groups);
	for (size_t i = 0; i < evidence->aliases->count; i++)
		take_aliases(&builder, &evidence->aliases->ports[i]);
	take_groups(&builder, groups);
}

/* No port can be taken out of the default partition, where MEMBER_NONE means limited. */
static bool has_exceptions(const struct partition *partition)
{
	for (size_t i = 0; partition->pkey != PKEY_DEFAULT && i < partition->member_count; i++)
		if (partition->members[i].membership == MEMBER_NONE)
			return true;
	return false;
}

void opensm_snapshot_take_policy(struct opensm_snapshot *snapshot, struct policy *policy)
{
	size_t capacity = 0;

	snapshot->policy = policy_get(policy);
	for (size_t i = policy->count; i--;) {
		const struct partition *partition = &policy->partitions[i];
		bool exceptions = has_exceptions(partition);

		for (size_t first = 0; first < partition->member_count;
		     first += MEMBER_RUN_LENGTH) {
			GROW(snapshot->runs, capacity, snapshot->run_count + 1);
			snapshot->runs[snapshot->run_count++] =
				(struct member_run){ partition, first, exceptions };
		}
	}
}

void opensm_snapshot_release(struct opensm_snapshot *snapshot)
{
	policy_put(snapshot->policy);
	free(snapshot->runs);
	free(snapshot->leases);
	free(snapshot->branches);
	free(snapshot->aliases);
	free(snapshot->groups);
	free(snapshot->members);
}
