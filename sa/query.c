#include "sa/query.h"

#include <stdlib.h>

#include "sa/pkey_checks.h"
#include "sa/records/route_walk.h"
#include "util/alloc.h"
#include "util/log.h"
#include "util/rng.h"

/* Without retries, the kernel ends an RMPP transfer when a single segment is lost. */
enum { RMPP_RETRIES = 3 };

/*
 * Whether an unknown GUID may belong to a port that the sweep has yet to publish. That is assumed
 * for two seconds from the first request for it. If another GUID takes its hash slot, the two
 * seconds start again.
 */
static bool may_yet_appear(const struct query *query, uint64_t guid)
{
	struct unknown_guid *slot =
		&query->unknown_guids->slots[rng_mix(guid) % UNKNOWN_GUID_SLOTS];
	uint64_t now_us = query->io->now_us(query->io);

	if (slot->guid != guid)
		*slot = (struct unknown_guid){ guid, now_us + SECONDS(UNKNOWN_GUID_GRACE_SECONDS) };
	return now_us < slot->until_us;
}

bool query_sees(const struct query *query, uint32_t endpoint)
{
	return endpoints_share_partition(query->view, query->requester, endpoint);
}

bool query_policy_grants(const struct query *query, uint32_t endpoint, uint16_t pkey)
{
	struct policy_subject subject = endpoint_subject(query->view->fabric, endpoint);

	return policy_grants(query->policy, &subject, pkey);
}

bool query_awaits_key(const struct query *query, uint32_t endpoint, uint16_t pkey)
{
	return !partition_has_endpoint(query->view, pkey, endpoint) &&
	       query_policy_grants(query, endpoint, pkey);
}

uint32_t query_endpoint_by_guid(const struct query *query, uint64_t guid)
{
	const struct fabric *fabric = query->view->fabric;

	/* Nearly every query names its sender, and this spares the hash table's cache miss. */
	if (guid == fabric->endpoints[query->requester].guid)
		return query->requester;

	uint32_t endpoint = route_map_endpoint_by_guid(query->routes, guid);
	uint64_t owner = endpoint == NO_INDEX ? aliases_owner(query->aliases, guid) : 0;

	return owner ? fabric_endpoint_by_guid(fabric, owner) : endpoint;
}

int query_endpoint_by_gid(const struct query *query, const uint8_t *gid, uint32_t *endpoint)
{
	const struct fabric *fabric = query->view->fabric;
	uint64_t prefix = get64(gid), guid = get64(gid + 8);

	if (prefix != query->config->subnet_prefix && prefix != LINK_LOCAL_PREFIX)
		return SA_INVALID_GID;
	*endpoint = query_endpoint_by_guid(query, guid);
	if (view_has_endpoint(query->view, *endpoint))
		return SA_OK;
	if (*endpoint != NO_INDEX && !fabric_is_live_endpoint(fabric, *endpoint))
		return SA_NO_RECORDS;
	/*
	 * Stay silent so that a host retries. A GetTable is from a tool, which wants an answer now.
	 */
	return !query_wants_table(query) && may_yet_appear(query, guid) ? SA_SILENCE
									: SA_NO_RECORDS;
}

static size_t table_length(const struct query *query)
{
	return SA_DATA + query_table_bytes(query);
}

int query_add(struct query *query, const uint8_t *record)
{
	size_t size = query->pattern.layout->size;

	if (query_wants_table(query)) {
		if (query_table_bytes(query) + size > SA_MAX_TABLE_BYTES)
			return SA_NO_RESOURCES;
		GROW(query->table, query->table_capacity, table_length(query) + size);
		memcpy(query->table + table_length(query), record, size);
	} else {
		if (query->record_count)
			return SA_TOO_MANY_RECORDS;
		memcpy(query->reply + SA_DATA, record, size);
	}
	query->record_count++;
	return SA_OK;
}

static uint8_t reply_method(uint8_t method)
{
	if (method == UMAD_METHOD_SET)
		return UMAD_METHOD_GET_RESP;
	if (method == UMAD_SA_METHOD_GET_TRACE_TABLE)
		return UMAD_SA_METHOD_GET_TABLE_RESP;
	return method | UMAD_METHOD_RESP_MASK;
}

/* The response's SM_Key is always 0 (IBA C15-0.1.5). */
static void put_header(const struct query *query, uint8_t *reply, uint16_t status)
{
	const uint8_t *request = query->packet->bytes;

	memset(reply, 0, SA_DATA);
	memcpy(reply, request, MAD_HEADER_SIZE);
	reply[MAD_METHOD] = reply_method(request[MAD_METHOD]);
	put16(reply + MAD_STATUS, status);
	put64(reply + SA_COMPONENT_MASK, get64(request + SA_COMPONENT_MASK));
	if (status == SA_OK && query->record_count)
		put16(reply + SA_ATTRIBUTE_OFFSET, query->pattern.layout->size / 8);
}

static void send_reply(const struct query *query, const uint8_t *bytes, size_t length,
		       uint32_t retries)
{
	struct mad_packet reply = {
		.address = query->packet->address,
		.bytes = bytes,
		.length = length,
		.retries = retries,
	};
	int rc = query->io->send(query->io, &reply);

	/*
	 * The kernel refuses a second table for a client that repeats its request during a long
	 * transfer. That is routine, and any other client asks again.
	 */
	if (rc < 0)
		log_debug("SA: cannot answer LID %u: %s", reply.address.lid, strerror(-rc));
}

/* A table is never padded, because clients work out the number of records from its length. */
static void send_table(struct query *query)
{
	GROW(query->table, query->table_capacity, SA_DATA);
	put_header(query, query->table, SA_OK);
	/* The response to a MultiPathRecord has the attribute ID of PathRecord (IBA o15-0.2.7). */
	put16(query->table + MAD_ATTRIBUTE, query->pattern.layout->attribute);
	query->table[RMPP_VERSION] = UMAD_RMPP_VERSION;
	query->table[RMPP_TYPE] = RMPP_TYPE_DATA;
	query->table[RMPP_FLAGS] = UMAD_RMPP_FLAG_ACTIVE;
	send_reply(query, query->table, table_length(query), RMPP_RETRIES);
}

static void send_single(struct query *query, uint16_t status)
{
	put_header(query, query->reply, status);
	if (status != SA_OK)
		memset(query->reply + SA_DATA, 0, SA_DATA_SIZE);
	send_reply(query, query->reply, MAD_SIZE, 0);
}

void query_finish(struct query *query, int status)
{
	if (query_wants_table(query) && (status == SA_OK || status == SA_NO_RECORDS))
		send_table(query);
	else if (status == SA_OK && !query->record_count)
		send_single(query, SA_NO_RECORDS);
	else if (status != SA_SILENCE)
		send_single(query, status);
	free(query->table);
}
