#include "sa/records/service_record.h"

#include <sys/param.h>

#include "sa/pkey_checks.h"
#include "sa/proxy.h"
#include "sa/sync/rows.h"

#define IDENTITY_COMPONENTS (COMPONENT(SERVICE_ID) | COMPONENT(SERVICE_GID))

static const uint8_t *gid_of(const uint8_t *record)
{
	return record + sa_field_at(&service_layout, SERVICE_GID);
}

/* Without the membership bit; 0 for a service that names no partition. */
static uint16_t partition_of(const uint8_t *record)
{
	return sa_field_get(&service_layout, record, SERVICE_PKEY) & ~PKEY_FULL;
}

static struct registration *at(const struct service_table *registry, size_t index)
{
	return (struct registration *)registry->table.all[index];
}

static struct registration *find(const struct service_table *registry, uint64_t port_guid,
				 const uint8_t *record)
{
	struct pattern same = { &service_layout, record,
				.mask = IDENTITY_COMPONENTS | COMPONENT(SERVICE_PKEY) };

	for (struct port_entry *holding = port_table_of(&registry->table, port_guid); holding;
	     holding = holding->next_of_port)
		if (pattern_mismatch(&same, ((struct registration *)holding)->record) == NO_FIELD)
			return (struct registration *)holding;
	return NULL;
}

struct registration *service_table_add(struct service_table *registry, struct port_epoch owner,
				       const uint8_t *record, uint64_t now_us)
{
	struct registration *registration = find(registry, owner.guid, record);
	uint32_t lease_s = sa_field_get(&service_layout, record, SERVICE_LEASE);

	if (!registration) {
		if (registry->table.count >= MAX_SERVICES ||
		    port_table_count_of(&registry->table, owner.guid) >= MAX_SERVICES_OF_PORT)
			return NULL;
		registration = port_table_add(&registry->table, owner, sizeof(*registration));
	} else {
		/* Its P_Key may differ in the membership bit, and its row's name with it. */
		row_put_service(registry->journal, owner.guid, registration->record, false);
	}
	row_put_service(registry->journal, owner.guid, record, true);
	memcpy(registration->record, record, SERVICE_RECORD_SIZE);
	registration->ends_us =
		lease_s == SERVICE_LEASE_FOREVER ? NO_DEADLINE : now_us + SECONDS(lease_s);
	/* Queries skip what has expired, so the table is walked at most once a second. */
	registry->next_expiry_us =
		MIN(registry->next_expiry_us, MAX(registration->ends_us, now_us + SECONDS(1)));
	return registration;
}

void service_table_remove(struct service_table *registry, struct registration *registration)
{
	row_put_service(registry->journal, registration->holding.owner.guid, registration->record,
			false);
	port_table_remove(&registry->table, &registration->holding);
}

void registration_copy(const struct registration *registration, uint64_t now_us,
		       uint8_t record[SERVICE_RECORD_SIZE])
{
	uint64_t ends_us = registration->ends_us;

	memcpy(record, registration->record, SERVICE_RECORD_SIZE);
	if (ends_us != NO_DEADLINE)
		sa_field_put(&service_layout, record, SERVICE_LEASE,
			     MIN(howmany(ends_us - MIN(ends_us, now_us), SECONDS(1)),
				 SERVICE_LEASE_FOREVER - 1));
}

static int answer(struct query *query, const struct registration *registration, uint64_t now_us)
{
	uint8_t record[SERVICE_RECORD_SIZE];

	registration_copy(registration, now_us, record);
	if (!query->trusted)
		memset(record + sa_field_at(&service_layout, SERVICE_KEY), 0, SERVICE_KEY_SIZE);
	return query_add(query, record);
}

/*
 * The port that the request's service belongs to. Only the GUID says which, since osmtest sends
 * the prefix in the wrong byte order. A service at a multicast GID is its sender's.
 */
static int find_owner(const struct query *query, uint32_t *port)
{
	const uint8_t *record = query->pattern.record;
	uint16_t pkey = partition_of(record);
	uint8_t gid[GID_SIZE];
	int status = SA_OK;

	*port = query->requester;
	gid_put(gid, LINK_LOCAL_PREFIX, get64(gid_of(record) + 8));
	if (!gid_is_multicast(gid_of(record)))
		status = query_port_by_gid(query, gid, port);
	if (status != SA_OK || !query_may_act_for(query, *port))
		return SA_INVALID_REQUEST;
	if (query_awaits_key(query, *port, pkey))
		return SA_SILENCE;
	if (pkey && !(partition_has_port(query->view, pkey, *port) &&
		      partition_has_port(query->view, pkey, query->requester)))
		return SA_INVALID_REQUEST;
	return SA_OK;
}

int service_table_set(struct service_table *registry, struct query *query)
{
	uint64_t now_us = query->io->now_us(query->io);
	uint8_t record[SERVICE_RECORD_SIZE];
	uint32_t port;

	if (IDENTITY_COMPONENTS & ~query->pattern.mask)
		return SA_INSUFFICIENT_COMPONENTS;

	int status = find_owner(query, &port);

	if (status != SA_OK)
		return status;
	memcpy(record, query->pattern.record, sizeof(record));
	sa_field_put(&service_layout, record, SERVICE_LEASE,
		     pattern_get(&query->pattern, SERVICE_LEASE, SERVICE_LEASE_FOREVER));

	const struct registration *registration = service_table_add(
		registry, port_epoch_of(query->view->fabric, port), record, now_us);

	return registration ? answer(query, registration, now_us) : SA_NO_RESOURCES;
}

/* Clients send back the record that they were given, without its key and under any mask. */
int service_table_delete(struct service_table *registry, struct query *query)
{
	uint32_t port;
	int status = find_owner(query, &port);

	if (status != SA_OK)
		return status;

	struct registration *registration =
		find(registry, fabric_guid_of(query->view->fabric, port), query->pattern.record);

	if (!registration)
		return SA_NO_RECORDS;
	status = answer(query, registration, query->io->now_us(query->io));
	service_table_remove(registry, registration);
	return status;
}

static bool is_visible(const struct query *query, const struct registration *registration)
{
	uint32_t port = registration->holding.owner.port;
	uint16_t pkey = partition_of(registration->record);

	if (pkey && port != query->requester)
		return partition_joins(query->view, pkey, query->requester, port);
	return ports_share_partition(query->view, query->requester, port);
}

int service_table_find(const struct service_table *registry, struct query *query)
{
	uint64_t now_us = query->io->now_us(query->io);
	int status = SA_OK;

	/* In one turn, since entries move between turns. The requester pays for it afterwards. */
	query->steps += registry->table.count;
	for (size_t i = 0; i < registry->table.count && status == SA_OK; i++) {
		const struct registration *registration = at(registry, i);

		if (now_us < registration->ends_us &&
		    pattern_mismatch(&query->pattern, registration->record) == NO_FIELD &&
		    is_visible(query, registration))
			status = answer(query, registration, now_us);
	}
	return status;
}

void service_table_drop_alias(struct service_table *registry, uint64_t port_guid, uint64_t alias)
{
	for (struct port_entry *holding = port_table_of(&registry->table, port_guid), *next;
	     holding; holding = next) {
		struct registration *registration = (struct registration *)holding;

		next = holding->next_of_port;
		if (get64(gid_of(registration->record) + 8) == alias)
			service_table_remove(registry, registration);
	}
}

void service_table_prune(struct service_table *registry, const struct view *view)
{
	for (size_t i = registry->table.count; i--;) {
		const struct port_epoch *owner = &at(registry, i)->holding.owner;
		uint16_t pkey = partition_of(at(registry, i)->record);

		if (!port_epoch_lasts(owner, view->fabric) ||
		    (pkey && !partition_has_port(view, pkey, owner->port)))
			service_table_remove(registry, at(registry, i));
	}
}

uint64_t service_table_expire(struct service_table *registry, uint64_t now_us)
{
	uint64_t first_us = NO_DEADLINE;

	if (now_us < registry->next_expiry_us)
		return registry->next_expiry_us;
	for (size_t i = registry->table.count; i--;) {
		if (at(registry, i)->ends_us <= now_us)
			service_table_remove(registry, at(registry, i));
		else
			first_us = MIN(first_us, at(registry, i)->ends_us);
	}
	registry->next_expiry_us = MAX(first_us, now_us + SECONDS(1));
	return registry->next_expiry_us;
}
