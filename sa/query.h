/* One request while it is being answered: who asks for what, and the records found so far. */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/attr_cache.h"
#include "fabric/groups.h"
#include "fabric/view.h"
#include "mad/io.h"
#include "sa/match.h"

/* The kernel keeps a copy of a table until it is acknowledged. */
enum { SA_MAX_TABLE_BYTES = 16 << 20 };
/* A step is the making and matching of one record, or as much work. */
enum { QUERY_STEPS_PER_TURN = 256, POSITIONS_PER_STEP = 8 };

/* In place of a status. */
enum {
	SA_SILENCE = -1, /* Send nothing, so that the host asks again. */
	SA_UNFINISHED =
		-2, /* The turn is over; call again, and the search goes on from its cursor. */
};

enum { UNKNOWN_GUID_SLOTS = 256, UNKNOWN_GUID_GRACE_SECONDS = 2 };

/* GUIDs that hosts have asked for, and that no view has held. Starts zeroed. */
struct unknown_guids {
	struct unknown_guid {
		uint64_t guid, until_us;
	} slots[UNKNOWN_GUID_SLOTS];
};

/* How far a search has come. The view may change between turns; LIDs and indices stay good. */
struct cursor {
	uint32_t outer, inner, item;
	uint32_t found; /* For the present pair of ports. */
	uint32_t candidates;
	bool met_broken_route;
};

struct query {
	struct sm_io *io;
	const struct config *config;
	const struct view *view; /* Has a plan. */
	struct route_map *routes; /* The view's. */
	const struct policy *policy;
	const struct groups *groups;
	const struct aliases *aliases;
	const struct attr_cache *attr_cache;
	struct unknown_guids *unknown_guids;

	const struct mad_packet *packet; /* Holds at least the SA header. */
	uint32_t requester; /* A live end port. */
	bool trusted;
	struct pattern pattern;

	struct cursor cursor;
	bool is_resumed; /* It has had a turn before this one. */
	uint32_t steps; /* In this turn. */

	uint32_t record_count;
	uint8_t reply[MAD_SIZE];
	uint8_t *table; /* In place of `reply` for a GetTable. */
	size_t table_capacity;
};

static inline bool query_wants_table(const struct query *query)
{
	uint8_t method = query->packet->bytes[MAD_METHOD];

	return method == UMAD_SA_METHOD_GET_TABLE || method == UMAD_SA_METHOD_GET_MULTI;
}

/* Counts a step, or returns false if the turn is over. */
static inline bool query_step(struct query *query)
{
	return query->steps++ < QUERY_STEPS_PER_TURN;
}

/* For a quick look at each of so many ports, which cannot be put off. */
static inline void query_spend_on_count(struct query *query, uint32_t ports)
{
	query->steps += ports / POSITIONS_PER_STEP;
}

/* Of the records in its table so far. */
static inline size_t query_table_bytes(const struct query *query)
{
	return query->table ? (size_t)query->record_count * query->pattern.layout->size : 0;
}

/* Whether the requester may know of that end port. */
bool query_sees(const struct query *query, uint32_t endpoint);
bool query_policy_grants(const struct query *query, uint32_t endpoint, uint16_t pkey);
/*
 * Whether the policy gives that end port a key which the view lacks. The port may have it already,
 * since a host acts on a new key before the sweep has written the others and published them.
 */
bool query_awaits_key(const struct query *query, uint32_t endpoint, uint16_t pkey);
/* The end port, live or not, with that GUID or alias; or NO_INDEX. */
uint32_t query_endpoint_by_guid(const struct query *query, uint64_t guid);

/*
 * The live end port with that GID, be it an alias or with the link-local prefix. Returns SA_OK;
 * SA_INVALID_GID for another subnet; SA_NO_RECORDS; or SA_SILENCE while the port may be one that
 * the sweep has yet to publish.
 */
int query_endpoint_by_gid(const struct query *query, const uint8_t *gid, uint32_t *endpoint);

/* Copies a record into the answer. Returns SA_OK, or the status with which to give up. */
int query_add(struct query *query, const uint8_t *record);
/* Sends the records, or else the status, and frees what the query holds. */
void query_finish(struct query *query, int status);
