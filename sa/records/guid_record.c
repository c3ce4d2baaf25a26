#include "sa/records/guid_record.h"

#include "mad/sa_fabric.h"
#include "mad/smp.h"
#include "sa/sync/rows.h"
#include "util/rng.h"

enum { RECORD_SIZE = RECORD_TABLE + SMP_DATA_SIZE };

/* No manufacturer assigns an EUI-64 with this bit, so assigned aliases cannot clash with one. */
#define LOCALLY_ADMINISTERED (UINT64_C(2) << 56)

/* NO_INDEX unless the endpoint with that GUID is on the fabric. */
static uint32_t live_endpoint(const struct fabric *fabric, uint64_t port_guid)
{
	uint32_t endpoint = fabric_endpoint_by_guid(fabric, port_guid);

	return fabric_is_live_endpoint(fabric, endpoint) ? endpoint : NO_INDEX;
}

void alias_revoke(const struct alias_editor *editor, const struct view *view, uint64_t alias)
{
	uint64_t port_guid = aliases_owner(editor->aliases, alias);

	if (!port_guid)
		return;

	uint32_t endpoint = live_endpoint(view->fabric, port_guid);
	unsigned index = 1;

	while (aliases_get(editor->aliases, port_guid, index) != alias)
		index++;
	aliases_set(editor->aliases, port_guid, index, 0);
	row_put_alias(editor->group_members->journal, port_guid, index, 0);
	group_members_drop_alias(editor->group_members, port_guid, alias);
	service_table_drop_alias(editor->services, port_guid, alias);
	if (endpoint != NO_INDEX)
		notices_add_endpoint(editor->notices, UMAD_SM_GID_OUT_OF_SERVICE_TRAP, view,
				     endpoint, alias);
}

/* An absent port's alias may be taken by another port, since its virtual machine may have moved. */
static bool is_free(const struct query *query, uint64_t guid)
{
	const struct fabric *fabric = query->view->fabric;
	uint64_t owner = aliases_owner(query->aliases, guid);

	/* Linux's mlx4 driver marks a deleted entry with all ones (MLX4_GUID_FOR_DELETE_VAL). */
	return guid != UINT64_MAX && !fabric_has_guid(fabric, guid) &&
	       (!owner || live_endpoint(fabric, owner) == NO_INDEX);
}

/* Derives an alias from the port and the index, so that every manager assigns the same one. */
static uint64_t assign(const struct query *query, uint64_t port_guid, unsigned index)
{
	struct rng rng = { rng_mix(port_guid) ^ index };
	uint64_t guid;

	do
		guid = rng_next(&rng) >> 8 | LOCALLY_ADMINISTERED;
	while (!is_free(query, guid) || aliases_owner(query->aliases, guid));
	return guid;
}

/* Returns the entry's GUID, or 0 if `wanted` is refused. */
static uint64_t set_entry(const struct alias_editor *editor, const struct query *query,
			  unsigned index, uint64_t wanted)
{
	uint64_t port_guid = query->view->fabric->endpoints[query->requester].guid;
	uint64_t old = aliases_get(editor->aliases, port_guid, index);

	if (old && (!wanted || wanted == old))
		return old;
	if (!wanted)
		wanted = assign(query, port_guid, index);
	if (!is_free(query, wanted))
		return 0;
	alias_revoke(editor, query->view, old);
	alias_revoke(editor, query->view, wanted);
	aliases_set(editor->aliases, port_guid, index, wanted);
	row_put_alias(editor->group_members->journal, port_guid, index, wanted);
	notices_add_endpoint(editor->notices, UMAD_SM_GID_IN_SERVICE_TRAP, query->view,
			     query->requester, wanted);
	return wanted;
}

static int check_request(const struct query *query, unsigned *capacity)
{
	const struct pattern *pattern = &query->pattern;
	unsigned block = pattern_get(pattern, GUID_RECORD_BLOCK, 0);
	const struct fabric *fabric = query->view->fabric;
	uint32_t port = fabric_port_behind(fabric, query->requester);
	struct cached_port info;

	if (!pattern_has(pattern, RECORD_LID) || !pattern_has(pattern, GUID_RECORD_BLOCK))
		return SA_INSUFFICIENT_COMPONENTS;
	if (view_endpoint_by_lid(query->view, pattern_get(pattern, RECORD_LID, 0)) !=
		    query->requester ||
	    !fabric_is_physical_endpoint(fabric, query->requester) ||
	    (!block && pattern_has(pattern, GUID_RECORD_FIRST_GUID)))
		return SA_INVALID_REQUEST;
	if (!query->attr_cache->port_info(query->attr_cache, port, &info))
		return SA_SILENCE;
	*capacity = info.guid_capacity;
	return block * GUID_BLOCK_SIZE < *capacity ? SA_OK : SA_NO_RECORDS;
}

int alias_edit(const struct alias_editor *editor, struct query *query)
{
	const uint8_t *request = query->pattern.record;
	uint64_t port_guid = query->view->fabric->endpoints[query->requester].guid;
	unsigned block = pattern_get(&query->pattern, GUID_RECORD_BLOCK, 0);
	uint8_t record[RECORD_SIZE] = { 0 };
	unsigned capacity;
	int status = check_request(query, &capacity);

	if (status != SA_OK)
		return status;
	sa_field_put(&guid_record_layout, record, RECORD_LID,
		     pattern_get(&query->pattern, RECORD_LID, 0));
	sa_field_put(&guid_record_layout, record, GUID_RECORD_BLOCK, block);
	for (unsigned i = 0; i < GUID_BLOCK_SIZE; i++) {
		unsigned index = block * GUID_BLOCK_SIZE + i, at = RECORD_TABLE + 8 * i;
		uint64_t guid = index ? aliases_get(editor->aliases, port_guid, index) : port_guid;
		bool chosen = index < capacity &&
			      pattern_has(&query->pattern, GUID_RECORD_FIRST_GUID + i);

		if (chosen && guid)
			query_spend_on_count(query, query->groups->count);
		if (chosen && query->packet->bytes[MAD_METHOD] == UMAD_METHOD_SET) {
			guid = set_entry(editor, query, index, get64(request + at));
		} else if (chosen) {
			alias_revoke(editor, query->view, guid);
			guid = 0;
		}
		put64(record + at, guid);
	}
	return query_add(query, record);
}
