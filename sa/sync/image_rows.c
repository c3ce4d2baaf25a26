#include "sa/sync/image_rows.h"

#include <sys/param.h>

#include "mad/encoding.h"
#include "mad/sa_fabric.h"
#include "mad/smp.h"
#include "sa/mcast/ipoib.h"
#include "sa/sync/hidden_groups.h"
#include "sa/sync/rows.h"
#include "util/alloc.h"

enum { MAX_SL = 15 };

/* Byte offsets in the records of an image of version 1. */
enum { ALIAS_PORT = 0, ALIAS_GUID = 8, ALIAS_INDEX = 16, ALIAS_SIZE = 24 };
enum { LEASE_PORT = SERVICE_RECORD_SIZE, LEASE_END = LEASE_PORT + 8, LEASE_SIZE = LEASE_END + 8 };
enum {
	READER_LID = INFORM_RECORD_SIZE,
	READER_PKEY = READER_LID + 2,
	READER_FLOW_LABEL = READER_PKEY + 2,
	READER_SL = READER_FLOW_LABEL + 4,
	READER_HAS_GRH,
	READER_HOP_LIMIT,
	READER_TRAFFIC_CLASS,
	READER_TRUSTED,
	READER_GID = READER_LID + 16,
	READER_SIZE = READER_GID + GID_SIZE,
};

struct conversion {
	const struct master_tables *copy;
	const struct view *view;
	const struct config *config;
	struct guid_map *former_mlids;
	uint64_t now_us;

	struct journal rows;
	struct aliases aliases; /* Maps an alias in a record to the port GUID that a row needs. */
	struct guid_map shared_mlids; /* The shared MLID index, by P_Key. */
	struct group group; /* The group that was added last. */
};

static uint64_t port_guid_of(const struct conversion *conversion, uint64_t guid)
{
	return aliases_owner(&conversion->aliases, guid) ?: guid;
}

/* Aliases */

static void note_alias(struct conversion *conversion, uint64_t port_guid, unsigned index,
		       uint64_t alias)
{
	if (!index || index >= MAX_GUIDS || !alias || alias == UINT64_MAX ||
	    aliases_owner(&conversion->aliases, alias))
		return;
	aliases_set(&conversion->aliases, port_guid, index, alias);
	row_put_alias(&conversion->rows, port_guid, index, alias);
}

static void take_old_alias(struct conversion *conversion, const uint8_t *record)
{
	note_alias(conversion, get64(record + ALIAS_PORT), get16(record + ALIAS_INDEX),
		   get64(record + ALIAS_GUID));
}

static void take_guid_record(struct conversion *conversion, const uint8_t *record)
{
	const struct view *view = conversion->view;
	uint32_t endpoint =
		view_endpoint_by_lid(view, sa_field_get(&guid_record_layout, record, RECORD_LID));
	unsigned block = sa_field_get(&guid_record_layout, record, GUID_RECORD_BLOCK);

	for (size_t i = 0; endpoint != NO_INDEX && i < GUID_BLOCK_SIZE; i++)
		note_alias(conversion, view->fabric->endpoints[endpoint].guid,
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

/* The MLID of a partition's first solicited-node group becomes the partition's shared MLID. */
static void add_group(struct conversion *conversion, const struct group_params *params,
		      uint32_t mlid_index)
{
	struct guid_map *shared_mlids = &conversion->shared_mlids;

	if (conversion->config->share_solicited_node_mlid && mgid_is_solicited_node(params->mgid) &&
	    guid_map_get(shared_mlids, params->pkey) == NO_INDEX)
		guid_map_set(shared_mlids, params->pkey, mlid_index);
	conversion->group =
		(struct group){ .params = *params,
				.mlid_index = MIN(mlid_index, FABRIC_MAX_MLIDS),
				.shared = guid_map_get(shared_mlids, params->pkey) == mlid_index };
	row_put_group(&conversion->rows, &conversion->group, true);
}

static void take_member(struct conversion *conversion, const uint8_t *record)
{
	struct group_params params = params_of(record);
	uint64_t guid = get64(record + sa_field_at(&mcmember_layout, MCMEMBER_PORT_GID) + 8);
	struct group_member member = { port_guid_of(conversion, guid), guid,
				       member_field(record, MCMEMBER_JOIN_STATE),
				       member_field(record, MCMEMBER_PROXY_JOIN) };

	if (memcmp(params.mgid, conversion->group.params.mgid, GID_SIZE) != 0)
		add_group(conversion, &params, member_field(record, MCMEMBER_MLID) - FIRST_MLID);
	if (member.join_state)
		row_put_member(&conversion->rows, &conversion->group, &member);
}

/*
 * Adds a group that is known only from a PathRecord. It survives only if the policy lists it, and
 * then takes its parameters from the policy.
 */
static void take_group_path(struct conversion *conversion, const uint8_t *record)
{
	uint32_t mlid_index = sa_field_get(&path_layout, record, PATH_DLID) - FIRST_MLID;
	struct group_params params = {
		.rate_mbps = rate_from_code(sa_field_get(&path_layout, record, PATH_RATE)),
		.pkey = sa_field_get(&path_layout, record, PATH_PKEY) | PKEY_FULL,
		.mtu = mtu_from_code(sa_field_get(&path_layout, record, PATH_MTU)),
	};

	memcpy(params.mgid, record + sa_field_at(&path_layout, PATH_DGID), GID_SIZE);
	add_group(conversion, &params, mlid_index);
	if (mlid_index < MIN(fabric_mlid_capacity(conversion->view->fabric), FABRIC_MAX_MLIDS))
		former_mlids_add(conversion->former_mlids, params.mgid, mlid_index);
}

/* Services */

static void add_service(struct conversion *conversion, const uint8_t *record, uint64_t guid,
			uint64_t ends_us)
{
	uint8_t renewed[SERVICE_RECORD_SIZE];

	if (ends_us <= conversion->now_us)
		return;
	memcpy(renewed, record, sizeof(renewed));
	sa_field_put(&service_layout, renewed, SERVICE_LEASE,
		     MIN((ends_us - conversion->now_us - 1) / SECONDS(1) + 1, UINT32_MAX));
	row_put_service(&conversion->rows, port_guid_of(conversion, guid), renewed, true);
}

static uint64_t on_our_clock(const struct conversion *conversion, uint64_t masters_us)
{
	return masters_us == NO_DEADLINE
		       ? NO_DEADLINE
		       : (uint64_t)MAX((int64_t)(masters_us - conversion->copy->clock_lead_us), 0);
}

static uint64_t lease_end(const uint8_t *record, uint64_t start_us)
{
	uint32_t lease_s = sa_field_get(&service_layout, record, SERVICE_LEASE);

	return lease_s == SERVICE_LEASE_FOREVER ? NO_DEADLINE : start_us + SECONDS(lease_s);
}

static void take_old_service(struct conversion *conversion, const uint8_t *record)
{
	add_service(conversion, record, get64(record + LEASE_PORT),
		    on_our_clock(conversion, get64(record + LEASE_END)));
}

static void take_service_record(struct conversion *conversion, const uint8_t *record)
{
	add_service(conversion, record,
		    get64(record + sa_field_at(&service_layout, SERVICE_GID) + 8),
		    lease_end(record, conversion->copy->service_records_us));
}

/* Subscriptions */

static void add_subscription(struct conversion *conversion, const uint8_t *record,
			     struct subscriber *subscriber)
{
	const struct fabric *fabric = conversion->view->fabric;
	uint32_t endpoint =
		fabric_endpoint_by_guid(fabric, port_guid_of(conversion, get64(record + 8)));
	struct mad_address *address = &subscriber->address;

	address->qpn = sa_field_get(&inform_record_layout, record, INFORM_QPN);
	if (endpoint == NO_INDEX || !address->qpn)
		return;
	address->lid = address->lid ?: fabric->endpoints[endpoint].lid;
	row_put_subscription(&conversion->rows, fabric->endpoints[endpoint].guid, record,
			     subscriber);
}

static void take_old_subscription(struct conversion *conversion, const uint8_t *record)
{
	struct subscriber subscriber = {
		.address = { .lid = get16(record + READER_LID),
			     .flow_label = get32(record + READER_FLOW_LABEL),
			     .sl = record[READER_SL] & MAX_SL,
			     .has_grh = record[READER_HAS_GRH],
			     .hop_limit = record[READER_HOP_LIMIT],
			     .traffic_class = record[READER_TRAFFIC_CLASS] },
		.pkey = get16(record + READER_PKEY),
		.trusted = record[READER_TRUSTED],
	};

	memcpy(subscriber.address.gid, record + READER_GID, GID_SIZE);
	add_subscription(conversion, record, &subscriber);
}

static void take_inform_record(struct conversion *conversion, const uint8_t *record)
{
	add_subscription(conversion, record, &(struct subscriber){ .pkey = PKEY_DEFAULT });
}

/* All sections */

static void take_rows(struct conversion *conversion)
{
	const struct blob *image = &conversion->copy->sections[SECTION_ROWS];
	const struct journal rows = { image->bytes, .size = image->length };
	struct row row;

	for (size_t at = 0; journal_next(&rows, &at, &row);) {
		unsigned index;
		uint64_t alias;

		/* Leases count from time 0 of the master's clock. */
		row.age_s = (conversion->now_us + conversion->copy->clock_lead_us) / SECONDS(1);
		if (row.kind == ROW_ALIAS && row_get_alias(&row, &index, &alias))
			note_alias(conversion, row.port_guid, index, alias);
		else
			journal_add(&conversion->rows, &row);
	}
}

/*
 * Aliases come first, since the other records may name them. Standard ServiceRecords come after
 * those of an image, because only they hold the ServiceKey.
 */
static const struct {
	enum section section;
	size_t record_size;
	void (*take)(struct conversion *conversion, const uint8_t *record);
} steps[] = {
	{ SECTION_OLD_ALIASES, ALIAS_SIZE, take_old_alias },
	{ SECTION_GUID_RECORDS, RECORD_TABLE + SMP_DATA_SIZE, take_guid_record },
	{ SECTION_MEMBERS, MCMEMBER_RECORD_SIZE, take_member },
	{ SECTION_GROUP_PATHS, PATH_RECORD_SIZE, take_group_path },
	{ SECTION_OLD_SERVICES, LEASE_SIZE, take_old_service },
	{ SECTION_SERVICE_RECORDS, SERVICE_RECORD_SIZE, take_service_record },
	{ SECTION_OLD_SUBSCRIPTIONS, READER_SIZE, take_old_subscription },
	{ SECTION_INFORM_RECORDS, INFORM_RECORD_SIZE, take_inform_record },
};

struct journal image_rows(const struct master_tables *copy, const struct view *view,
			  const struct config *config, struct guid_map *former_mlids,
			  uint64_t now_us)
{
	struct conversion conversion = { copy, view, config, former_mlids, .now_us = now_us };

	take_rows(&conversion);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const struct blob *records = &copy->sections[steps[i].section];
		size_t size = steps[i].record_size;

		for (size_t at = 0; at + size <= records->length; at += size)
			steps[i].take(&conversion, records->bytes + at);
	}
	aliases_release(&conversion.aliases);
	guid_map_clear(&conversion.shared_mlids);
	return conversion.rows;
}

static void add_row(const struct row *row, const struct groups *own, struct groups *groups,
		    struct aliases *aliases)
{
	struct group stored = { 0 }, *group;
	struct group_member member;
	unsigned index;
	uint64_t alias;

	if (row->kind == ROW_ALIAS && row_get_alias(row, &index, &alias)) {
		aliases_set(aliases, row->port_guid, index, alias);
	} else if (row->kind == ROW_GROUP && row_get_group(row, &stored) &&
		   !groups_find(groups, row->name)) {
		const struct group *ours = groups_find(own, row->name);

		groups_add(groups, &stored.params, stored.mlid_index)->permanent =
			ours && ours->permanent;
	} else if (row->kind == ROW_MEMBER && row_get_member(row, &member) &&
		   (group = groups_find(groups, row->name)) &&
		   !group_find_member(group, member.guid)) {
		groups_set_member(groups, group, member);
	}
}

struct groups *image_groups(const struct master_tables *copy, const struct view *view,
			    const struct config *config, const struct groups *own,
			    struct aliases *aliases)
{
	struct master_tables shown = *copy;
	struct groups *groups = groups_create();
	struct row row;

	shown.sections[SECTION_GROUP_PATHS].length = 0;

	struct journal rows = image_rows(&shown, view, config, NULL, 0);

	for (size_t at = 0; journal_next(&rows, &at, &row);)
		add_row(&row, own, groups, aliases);
	journal_release(&rows);
	return groups;
}
