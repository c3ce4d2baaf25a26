/* A row's value is a list of big-endian numbers. One table of columns both packs and unpacks it. */
#include "sa/sync/rows.h"

#include <string.h>

#include "config/policy.h"
#include "fabric/aliases.h"
#include "mad/sa_registrations.h"
#include "mad/wire.h"
#include "util/alloc.h"

#define COLUMN(type, member)                                                      \
	{                                                                         \
		offsetof(struct type, member), sizeof(((struct type *)0)->member) \
	}

enum { MEMBER_NAME_SIZE = GID_SIZE + 8, SERVICE_NAME_SIZE = 8 + GID_SIZE + 2 };

/* A list of columns ends with one of size 0. */
struct column {
	size_t offset, size;
};

static const struct column group_columns[] = {
	COLUMN(group, mlid_index),
	COLUMN(group, creator_guid),
	COLUMN(group, params.qkey),
	COLUMN(group, params.flow_label),
	COLUMN(group, params.rate_mbps),
	COLUMN(group, params.pkey),
	COLUMN(group, params.mtu),
	COLUMN(group, params.sl),
	COLUMN(group, params.traffic_class),
	COLUMN(group, params.hop_limit),
	COLUMN(group, params.scope),
	COLUMN(group, params.packet_life),
	{ 0 },
};

static const struct column address_columns[] = {
	COLUMN(mad_address, lid),
	COLUMN(mad_address, qpn),
	COLUMN(mad_address, flow_label),
	COLUMN(mad_address, pkey_index),
	COLUMN(mad_address, sl),
	COLUMN(mad_address, path_bits),
	COLUMN(mad_address, gid_index),
	COLUMN(mad_address, hop_limit),
	COLUMN(mad_address, traffic_class),
	{ 0 },
};

static size_t size_of(const struct column *columns)
{
	size_t size = 0;

	for (; columns->size; columns++)
		size += columns->size;
	return size;
}

/* Converts between the host's byte order and big-endian, in either direction. */
static void copy_number(uint8_t *to, const uint8_t *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		to[i] = from[__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? i : size - 1 - i];
}

/* These two return the end of what they wrote, or read. */
static uint8_t *pack(uint8_t *at, const struct column *columns, const void *object)
{
	for (; columns->size; at += columns++->size)
		copy_number(at, (const uint8_t *)object + columns->offset, columns->size);
	return at;
}

static const uint8_t *unpack(const uint8_t *at, const struct column *columns, void *object)
{
	for (; columns->size; at += columns++->size)
		copy_number((uint8_t *)object + columns->offset, at, columns->size);
	return at;
}

static void add(struct journal *journal, enum row_kind kind, uint64_t port_guid,
		const uint8_t *name, size_t name_size, const uint8_t *value, size_t value_size)
{
	journal_add(journal, &(struct row){ port_guid, name, value, .kind = kind,
					    .name_size = name_size, .value_size = value_size });
}

void row_put_alias(struct journal *journal, uint64_t port_guid, unsigned index, uint64_t alias)
{
	uint8_t name = index, value[8];

	put64(value, alias);
	add(journal, ROW_ALIAS, port_guid, &name, 1, value, alias ? sizeof(value) : 0);
}

bool row_get_alias(const struct row *row, unsigned *index, uint64_t *alias)
{
	if (row->name_size != 1 || row->value_size != 8)
		return false;
	*index = row->name[0];
	*alias = get64(row->value);
	return row->port_guid && *index && *alias;
}

void row_put_group(struct journal *journal, const struct group *group, bool exists)
{
	uint8_t value[UINT8_MAX], *end = pack(value, group_columns, group);

	*end++ = group->shared;
	add(journal, ROW_GROUP, 0, group->params.mgid, GID_SIZE, value, exists ? end - value : 0);
}

bool row_get_group(const struct row *row, struct group *group)
{
	if (row->name_size != GID_SIZE || row->value_size != size_of(group_columns) + 1)
		return false;
	memcpy(group->params.mgid, row->name, GID_SIZE);
	group->shared = *unpack(row->value, group_columns, group);
	return !row->port_guid && gid_is_multicast(row->name) &&
	       group->mlid_index < FABRIC_MAX_MLIDS && group->params.mtu &&
	       group->params.rate_mbps && group->params.pkey & PKEY_DEFAULT;
}

void row_put_member(struct journal *journal, const struct group *group,
		    const struct group_member *member)
{
	uint8_t name[MEMBER_NAME_SIZE], value[] = { member->join_state, member->by_proxy };

	memcpy(name, group->params.mgid, GID_SIZE);
	put64(name + GID_SIZE, member->guid);
	add(journal, ROW_MEMBER, member->port_guid, name, sizeof(name), value,
	    member->join_state ? sizeof(value) : 0);
}

bool row_get_member(const struct row *row, struct group_member *member)
{
	if (row->name_size != MEMBER_NAME_SIZE || row->value_size != 2)
		return false;
	*member = (struct group_member){ row->port_guid, get64(row->name + GID_SIZE), row->value[0],
					 row->value[1] };
	return member->join_state && member->join_state < 2 * JOIN_SEND_ONLY_FULL;
}

/* A service's row is named by the first bytes of its record: ServiceID, ServiceGID and P_Key. */
void row_put_service(struct journal *journal, uint64_t port_guid, const uint8_t *record,
		     bool exists)
{
	add(journal, ROW_SERVICE, port_guid, record, SERVICE_NAME_SIZE, record,
	    exists ? SERVICE_RECORD_SIZE : 0);
}

bool row_get_service(const struct row *row, uint8_t *record)
{
	if (row->name_size != SERVICE_NAME_SIZE || row->value_size != SERVICE_RECORD_SIZE)
		return false;
	memcpy(record, row->value, SERVICE_RECORD_SIZE);

	uint32_t lease_s = sa_field_get(&service_layout, record, SERVICE_LEASE);

	if (lease_s == SERVICE_LEASE_FOREVER)
		return true;
	sa_field_put(&service_layout, record, SERVICE_LEASE, lease_s - row->age_s);
	return lease_s > row->age_s;
}

void row_put_subscription(struct journal *journal, uint64_t port_guid, const uint8_t *record,
			  const struct subscriber *subscriber)
{
	uint8_t name = sa_field_get(&inform_record_layout, record, INFORM_ENUM);
	uint8_t value[UINT8_MAX], *end = value;

	if (subscriber) {
		end = mempcpy(end, record, INFORM_RECORD_SIZE);
		end = pack(end, address_columns, &subscriber->address);
		*end++ = subscriber->address.has_grh;
		*end++ = subscriber->trusted;
		end = mempcpy(end, subscriber->address.gid, GID_SIZE);
		put16(end, subscriber->pkey);
		end += sizeof(subscriber->pkey);
	}
	add(journal, ROW_SUBSCRIPTION, port_guid, &name, 1, value, end - value);
}

/* A row of release 0.1.0 lacks the P_Key at its end. */
bool row_get_subscription(const struct row *row, struct subscriber *subscriber)
{
	size_t keyless_size = INFORM_RECORD_SIZE + size_of(address_columns) + 2 + GID_SIZE;
	bool has_key = row->value_size == keyless_size + sizeof(subscriber->pkey);

	if (row->name_size != 1 || (row->value_size != keyless_size && !has_key))
		return false;

	const uint8_t *at =
		unpack(row->value + INFORM_RECORD_SIZE, address_columns, &subscriber->address);

	subscriber->address.has_grh = *at++;
	subscriber->trusted = *at++;
	memcpy(subscriber->address.gid, at, GID_SIZE);
	subscriber->pkey = has_key ? get16(at + GID_SIZE) : 0;
	return (uint8_t)sa_field_get(&inform_record_layout, row->value, INFORM_ENUM) ==
	       row->name[0];
}
