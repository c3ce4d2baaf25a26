#include "sa/records/service_record.h"

#include <sys/param.h>

#include "sa/pkey_checks.h"
#include "sa/sync/rows.h"
#include "sa/trust.h"

#define IDENTITY_COMPONENTS (COMPONENT(SERVICE_ID) | COMPONENT(SERVICE_GID))

static const uint8_t *gid_of(const uint8_t *record)
{
	return record + sa_field_at(&service_layout, SERVICE_GID);
}

/* The ServiceP_Key without its membership bit; 0 if the service names no partition. */
static uint16_t partition_of(const uint8_t *record)
{
	return sa_field_get(&service_layout, record, SERVICE_PKEY) & ~PKEY_FULL;
}

static struct registration *at(const struct service_table *services, size_t index)
{
	return (struct registration *)services->table.all[index];
}

static struct registration *find(const struct service_table *services, uint64_t port_guid,
				 const uint8_t *record)
{
	struct pattern same = { &service_layout, record,
				.mask = IDENTITY_COMPONENTS | COMPONENT(SERVICE_PKEY) };

	for (struct owned_entry *entry = owned_table_of(&services->table, port_guid); entry;
	     entry = entry->next_of_owner)
		if (pattern_mismatch(&same, ((struct registration *)entry)->record) == NO_FIELD)
			return (struct registration *)entry;
	return NULL;
}

struct registration *service_table_add(struct service_table *services, struct owner owner,
				       const uint8_t *record, uint64_t now_us)
{
	struct registration *registration = find(services, owner.guid, record);
	uint32_t lease_s = sa_field_get(&service_layout, record, SERVICE_LEASE);

	if (!registration) {
		if (services->table.count >= MAX_SERVICES ||
		    owned_table_count_of(&services->table, owner.guid) >= MAX_SERVICES_OF_PORT)
			return NULL;
		registration = owned_table_add(&services->table, owner, sizeof(*registration));
	} else {
		/* Delete the old row: its name holds the P_Key, whose membership bit may differ. */
		row_put_service(services->journal, owner.guid, registration->record, false);
	}
	row_put_service(services->journal, owner.guid, record, true);
	memcpy(registration->record, record, SERVICE_RECORD_SIZE);
	registration->ends_us =
		lease_s == SERVICE_LEASE_FOREVER ? NO_DEADLINE : now_us + SECONDS(lease_s);
	/* Walk the table at most once a second. Queries skip expired services anyway. */
	services->next_expiry_us =
		MIN(services->next_expiry_us, MAX(registration->ends_us, now_us + SECONDS(1)));
	return registration;
}

void service_table_remove(struct service_table *services, struct registration *registration)
{
	row_put_service(services->journal, registration->entry.owner.guid, registration->record,
			false);
	owned_table_remove(&services->table, &registration->entry);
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
 * Finds the endpoint that owns the service in the request. Only the GUID of ServiceGID is used,
 * since osmtest sends the prefix in the wrong byte order. A service at a multicast GID belongs to
 * its sender.
 */
static int find_owner(const struct query *query, uint32_t *endpoint)
{
	const uint8_t *record = query->pattern.record;
	uint16_t pkey = partition_of(record);
	uint8_t gid[GID_SIZE];
	int status = SA_OK;

	*endpoint = query->requester;
	gid_put(gid, LINK_LOCAL_PREFIX, get64(gid_of(record) + 8));
	if (!gid_is_multicast(gid_of(record)))
		status = query_endpoint_by_gid(query, gid, endpoint);
	if (status != SA_OK || !query_may_act_for(query, *endpoint))
		return SA_INVALID_REQUEST;
	if (query_awaits_key(query, *endpoint, pkey))
		return SA_SILENCE;
	if (pkey && !(partition_has_endpoint(query->view, pkey, *endpoint) &&
		      partition_has_endpoint(query->view, pkey, query->requester)))
		return SA_INVALID_REQUEST;
	return SA_OK;
}

int service_table_set(struct service_table *services, struct query *query)
{
	uint64_t now_us = query->io->now_us(query->io);
	uint8_t record[SERVICE_RECORD_SIZE];
	uint32_t endpoint;

	if (IDENTITY_COMPONENTS & ~query->pattern.mask)
		return SA_INSUFFICIENT_COMPONENTS;

	int status = find_owner(query, &endpoint);

	if (status != SA_OK)
		return status;
	memcpy(record, query->pattern.record, sizeof(record));
	sa_field_put(&service_layout, record, SERVICE_LEASE,
		     pattern_get(&query->pattern, SERVICE_LEASE, SERVICE_LEASE_FOREVER));

	const struct registration *registration = service_table_add(
		services, owner_of(query->view->fabric, endpoint), record, now_us);

	return registration ? answer(query, registration, now_us) : SA_NO_RESOURCES;
}

/*
 * Clients delete by sending back the record as they got it: without its ServiceKey, under any mask.
 */
int service_table_delete(struct service_table *services, struct query *query)
{
	uint32_t endpoint;
	int status = find_owner(query, &endpoint);

	if (status != SA_OK)
		return status;

	struct registration *registration = find(
		services, query->view->fabric->endpoints[endpoint].guid, query->pattern.record);

	if (!registration)
		return SA_NO_RECORDS;
	status = answer(query, registration, query->io->now_us(query->io));
	service_table_remove(services, registration);
	return status;
}

static bool is_visible(const struct query *query, const struct registration *registration)
{
	uint32_t endpoint = registration->entry.owner.endpoint;
	uint16_t pkey = partition_of(registration->record);

	if (pkey && endpoint != query->requester)
		return partition_joins(query->view, pkey, query->requester, endpoint);
	return endpoints_share_partition(query->view, query->requester, endpoint);
}

int service_table_find(const struct service_table *services, struct query *query)
{
	uint64_t now_us = query->io->now_us(query->io);
	int status = SA_OK;

	/* Search in one slice, since entries move between slices. The scheduler charges for it. */
	query->steps += services->table.count;
	for (size_t i = 0; i < services->table.count && status == SA_OK; i++) {
		const struct registration *registration = at(services, i);

		if (now_us < registration->ends_us &&
		    pattern_mismatch(&query->pattern, registration->record) == NO_FIELD &&
		    is_visible(query, registration))
			status = answer(query, registration, now_us);
	}
	return status;
}

void service_table_drop_alias(struct service_table *services, uint64_t port_guid, uint64_t alias)
{
	for (struct owned_entry *entry = owned_table_of(&services->table, port_guid), *next; entry;
	     entry = next) {
		struct registration *registration = (struct registration *)entry;

		next = entry->next_of_owner;
		if (get64(gid_of(registration->record) + 8) == alias)
			service_table_remove(services, registration);
	}
}

void service_table_prune(struct service_table *services, const struct view *view)
{
	for (size_t i = services->table.count; i--;) {
		const struct owner *owner = &at(services, i)->entry.owner;
		uint16_t pkey = partition_of(at(services, i)->record);

		if (!owner_lasts(owner, view->fabric) ||
		    (pkey && !partition_has_endpoint(view, pkey, owner->endpoint)))
			service_table_remove(services, at(services, i));
	}
}

uint64_t service_table_expire(struct service_table *services, uint64_t now_us)
{
	uint64_t first_us = NO_DEADLINE;

	if (now_us < services->next_expiry_us)
		return services->next_expiry_us;
	for (size_t i = services->table.count; i--;) {
		if (at(services, i)->ends_us <= now_us)
			service_table_remove(services, at(services, i));
		else
			first_us = MIN(first_us, at(services, i)->ends_us);
	}
	services->next_expiry_us = MAX(first_us, now_us + SECONDS(1));
	return services->next_expiry_us;
}
