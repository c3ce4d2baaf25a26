#include "sa/image_install.h"

#include <sys/param.h>

#include "mad/encoding.h"
#include "mad/sa_fabric.h"
#include "mad/smp.h"
#include "sa/hidden_groups.h"
#include "sa/ipoib.h"
#include "sa/partitions.h"
#include "util/alloc.h"
#include "util/log.h"

enum { MAX_SL = 15 };

struct installer {
	struct sa *sa;
	const struct image_copy *copy;
	bool knows_keys;
	uint64_t now_us;
};

/* NO_INDEX unless the port with that GUID or alias has been in service all along. */
static uint32_t port_of(const struct sa *sa, uint64_t guid)
{
	const struct fabric *fabric = sa->view->fabric;
	uint32_t port = fabric_port_by_guid(fabric, aliases_owner(sa->aliases, guid) ?: guid);

	return fabric_is_in_service(fabric, port) ? port : NO_INDEX;
}

static bool is_in_partition(const struct installer *installer, uint32_t port, uint16_t pkey)
{
	return !installer->knows_keys || partition_has_port(installer->sa->view, pkey, port);
}

static void clear(struct sa *sa)
{
	struct sa_state *state = &sa->state;

	while (state->subscriptions.table.count)
		subscriptions_remove(&state->subscriptions,
				     subscription_at(&state->subscriptions,
						     state->subscriptions.table.count - 1));
	while (state->registry.table.count)
		registry_remove(&state->registry,
				(struct registration *)state->registry.table.all[0]);
	guid_map_clear(&state->multicast.former_slots);
	for (uint32_t slot = 0; slot < sa->groups->slot_end; slot++)
		while (sa->groups->slots[slot])
			roster_remove(&state->multicast.roster, sa->groups->slots[slot]);
	for (size_t i = 0; i < sa->aliases->count; i++)
		for (uint32_t index = 1; index < sa->aliases->ports[i].count; index++)
			if (sa->aliases->ports[i].guids[index])
				aliases_set(sa->aliases, sa->aliases->ports[i].port_guid, index, 0);
}

/* Aliases */

static void add_alias(struct sa *sa, uint64_t port_guid, unsigned index, uint64_t alias)
{
	const struct fabric *fabric = sa->view->fabric;

	if (index && index < MAX_GUIDS && alias && alias != UINT64_MAX &&
	    fabric_port_by_guid(fabric, port_guid) != NO_INDEX && !fabric_has_guid(fabric, alias) &&
	    !aliases_owner(sa->aliases, alias))
		aliases_set(sa->aliases, port_guid, index, alias);
}

static void take_alias(const struct installer *installer, const uint8_t *record)
{
	add_alias(installer->sa, get64(record + ALIAS_PORT), get16(record + ALIAS_INDEX),
		  get64(record + ALIAS_GUID));
}

static void take_guid_record(const struct installer *installer, const uint8_t *record)
{
	const struct view *view = installer->sa->view;
	uint32_t port =
		view_port_by_lid(view, sa_field_get(&guid_record_layout, record, RECORD_LID));
	unsigned block = sa_field_get(&guid_record_layout, record, GUID_RECORD_BLOCK);

	for (size_t i = 0; port != NO_INDEX && i < GUID_BLOCK_SIZE; i++)
		add_alias(installer->sa, view->fabric->ports[port].guid,
			  block * GUID_BLOCK_SIZE + i,
			  get64(record + RECORD_TABLE + i * sizeof(uint64_t)));
}

/* Groups */

static uint32_t member_field(const uint8_t *record, enum mcmember_field field)
{
	return sa_field_get(&mcmember_layout, record, field);
}

static struct group_params params_of(const uint8_t *record)
{
	struct group_params params = {
		.qkey = member_field(record, MCMEMBER_QKEY),
		.flow_label = member_field(record, MCMEMBER_FLOW_LABEL),
		.rate_mbps = rate_from_code(member_field(record, MCMEMBER_RATE)),
		.pkey = member_field(record, MCMEMBER_PKEY) | PKEY_FULL,
		.mtu = mtu_from_code(member_field(record, MCMEMBER_MTU)),
		.sl = member_field(record, MCMEMBER_SL),
		.traffic_class = member_field(record, MCMEMBER_TRAFFIC_CLASS),
		.hop_limit = member_field(record, MCMEMBER_HOP_LIMIT),
		.scope = member_field(record, MCMEMBER_SCOPE),
		.packet_life = member_field(record, MCMEMBER_LIFETIME),
	};

	memcpy(params.mgid, record + sa_field_at(&mcmember_layout, MCMEMBER_MGID), GID_SIZE);
	return params;
}

/* NULL if there can be no such group. An MLID never serves two partitions. */
static struct group *add_group(struct sa *sa, const struct group_params *params, uint32_t slot)
{
	if (!gid_is_multicast(params->mgid) || !params->mtu || !params->rate_mbps ||
	    params->pkey == PKEY_FULL || sa->groups->count >= MAX_GROUPS ||
	    slot >= MIN(sa->state.multicast.slot_count, GROUP_SLOTS))
		return NULL;

	const struct group *neighbour = sa->groups->slots[slot];
	bool shared = neighbour ? neighbour->shared
				: sa->config->share_solicited_node_mlid &&
					  mgid_is_solicited_node(params->mgid) &&
					  groups_shared_slot(sa->groups, params->pkey) == NO_INDEX;

	if (neighbour && neighbour->params.pkey != params->pkey)
		return NULL;

	struct group *group = roster_add(&sa->state.multicast.roster, params, slot, shared);

	group->permanent = true; /* Until all its members are in, and the policy is consulted. */
	return group;
}

static void take_member(const struct installer *installer, const uint8_t *record)
{
	struct sa *sa = installer->sa;
	struct group_params params = params_of(record);
	uint32_t slot = member_field(record, MCMEMBER_MLID) - FIRST_MLID;
	struct group *group = groups_find(sa->groups, params.mgid) ?: add_group(sa, &params, slot);
	struct group_member member = {
		.guid = get64(record + sa_field_at(&mcmember_layout, MCMEMBER_PORT_GID) + 8),
		.join_state = member_field(record, MCMEMBER_JOIN_STATE),
		.by_proxy = member_field(record, MCMEMBER_PROXY_JOIN),
	};
	uint32_t port = member.join_state ? port_of(sa, member.guid) : NO_INDEX;

	if (!group || port == NO_INDEX || !is_in_partition(installer, port, group->params.pkey))
		return;
	member.port_guid = sa->view->fabric->ports[port].guid;
	roster_set(&sa->state.multicast.roster, sa->view, port, group, member);
}

/* The group lasts only if the policy lists it, and gets its parameters from there. */
static void take_group_path(const struct installer *installer, const uint8_t *record)
{
	struct sa *sa = installer->sa;
	uint32_t slot = sa_field_get(&path_layout, record, PATH_DLID) - FIRST_MLID;
	struct group_params params = {
		.rate_mbps = rate_from_code(sa_field_get(&path_layout, record, PATH_RATE)),
		.pkey = sa_field_get(&path_layout, record, PATH_PKEY) | PKEY_FULL,
		.mtu = mtu_from_code(sa_field_get(&path_layout, record, PATH_MTU)),
	};

	memcpy(params.mgid, record + sa_field_at(&path_layout, PATH_DGID), GID_SIZE);
	if (slot < GROUP_SLOTS && !sa->groups->slots[slot] &&
	    !groups_find(sa->groups, params.mgid) && add_group(sa, &params, slot))
		former_slots_add(&sa->state.multicast.former_slots, params.mgid, slot);
}

/* Services */

static void add_service(const struct installer *installer, const uint8_t *record, uint64_t guid,
			uint64_t ends_us)
{
	struct sa *sa = installer->sa;
	uint16_t pkey = sa_field_get(&service_layout, record, SERVICE_PKEY) & PKEY_DEFAULT;
	uint32_t port = port_of(sa, guid);
	uint8_t renewed[SERVICE_RECORD_SIZE];

	if (port == NO_INDEX || ends_us <= installer->now_us ||
	    (pkey && !is_in_partition(installer, port, pkey)))
		return;
	memcpy(renewed, record, sizeof(renewed));
	sa_field_put(&service_layout, renewed, SERVICE_LEASE,
		     MIN((ends_us - installer->now_us - 1) / SECONDS(1) + 1, UINT32_MAX));
	registry_add(&sa->state.registry, tenure_of(sa->view->fabric, port), renewed,
		     installer->now_us);
}

static void take_service(const struct installer *installer, const uint8_t *record)
{
	uint64_t ends_us = get64(record + LEASE_END);

	if (ends_us != NO_DEADLINE)
		ends_us = MAX((int64_t)(ends_us - installer->copy->clock_lead_us), 0);
	add_service(installer, record, get64(record + LEASE_PORT), ends_us);
}

static void take_service_record(const struct installer *installer, const uint8_t *record)
{
	uint32_t lease_s = sa_field_get(&service_layout, record, SERVICE_LEASE);

	add_service(installer, record,
		    get64(record + sa_field_at(&service_layout, SERVICE_GID) + 8),
		    lease_s == SERVICE_LEASE_FOREVER
			    ? NO_DEADLINE
			    : installer->copy->service_records_us + SECONDS(lease_s));
}

/* Subscriptions */

/* 0 if our port's table does not show that partition. */
static uint16_t own_index_of(const struct sa *sa, uint16_t pkey)
{
	uint8_t keys[SMP_DATA_SIZE];

	for (uint32_t block = 0; sa->recall->get(sa->recall, sa->view->fabric->own_port,
						 UMAD_SM_ATTR_PKEY_TABLE, block, keys);
	     block++)
		for (size_t i = 0; i < PKEY_BLOCK_SIZE; i++)
			if (!((get16(keys + 2 * i) ^ pkey) & PKEY_DEFAULT))
				return block * PKEY_BLOCK_SIZE + i;
	return 0;
}

static void add_subscription(struct sa *sa, const uint8_t *record, struct mad_address *address,
			     uint16_t pkey, bool trusted)
{
	uint32_t port = port_of(sa, get64(record + 8));

	address->qpn = sa_field_get(&inform_record_layout, record, INFORM_QPN);
	if (port == NO_INDEX || !address->qpn)
		return;
	address->lid = address->lid ?: sa->view->fabric->ports[port].lid;
	address->pkey_index = own_index_of(sa, pkey);
	if (view_port_by_lid(sa->view, address->lid) == port)
		subscriptions_add(&sa->state.subscriptions, tenure_of(sa->view->fabric, port),
				  record, address, trusted);
}

static void take_subscription(const struct installer *installer, const uint8_t *record)
{
	struct mad_address address = {
		.lid = get16(record + READER_LID),
		.flow_label = get32(record + READER_FLOW_LABEL),
		.sl = record[READER_SL] & MAX_SL,
		.has_grh = record[READER_HAS_GRH],
		.hop_limit = record[READER_HOP_LIMIT],
		.traffic_class = record[READER_TRAFFIC_CLASS],
	};

	memcpy(address.gid, record + READER_GID, GID_SIZE);
	add_subscription(installer->sa, record, &address, get16(record + READER_PKEY),
			 record[READER_TRUSTED]);
}

static void take_inform_record(const struct installer *installer, const uint8_t *record)
{
	add_subscription(installer->sa, record, &(struct mad_address){ 0 }, PKEY_DEFAULT, false);
}

/* Aliases come first, since the others name them; subscribers last, since nothing is news. */
static const struct {
	enum section section;
	size_t record_size;
	void (*take)(const struct installer *installer, const uint8_t *record);
} steps[] = {
	{ SECTION_ALIASES, ALIAS_SIZE, take_alias },
	{ SECTION_GUID_RECORDS, RECORD_TABLE + SMP_DATA_SIZE, take_guid_record },
	{ SECTION_MEMBERS, MCMEMBER_RECORD_SIZE, take_member },
	{ SECTION_GROUP_PATHS, PATH_RECORD_SIZE, take_group_path },
	{ SECTION_SERVICES, LEASE_SIZE, take_service },
	{ SECTION_SERVICE_RECORDS, SERVICE_RECORD_SIZE, take_service_record },
	{ SECTION_SUBSCRIPTIONS, READER_SIZE, take_subscription },
	{ SECTION_INFORM_RECORDS, INFORM_RECORD_SIZE, take_inform_record },
};

void image_install(struct sa *sa, const struct image_copy *copy, bool knows_keys)
{
	struct installer installer = { sa, copy, knows_keys, sa->io->now_us(sa->io) };
	size_t memberships = 0;

	clear(sa);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const struct blob *records = &copy->sections[steps[i].section];
		size_t size = steps[i].record_size;

		for (size_t at = 0; at + size <= records->length; at += size)
			steps[i].take(&installer, records->bytes + at);
		if (steps[i].section == SECTION_GROUP_PATHS)
			state_configure(&sa->state, sa->policy, sa->config);
	}
	for (uint32_t slot = 0; slot < sa->groups->slot_end; slot++)
		for (const struct group *at = sa->groups->slots[slot]; at; at = at->next_in_slot)
			memberships += at->member_count;
	log_info("inherited %u groups, %zu memberships, %zu services, %zu subscriptions",
		 sa->groups->count, memberships, sa->state.registry.table.count,
		 sa->state.subscriptions.table.count);
}
