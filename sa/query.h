/*
 * One SA request while it is being answered: who asks for what, and the records found so far. A
 * long search takes several time slices (sa/scheduler.h), so that it cannot stall the loop.
 */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/attr_cache.h"
#include "fabric/groups.h"
#include "fabric/view.h"
#include "mad/io.h"
#include "sa/match.h"

/* The limit on one answer. The kernel holds a copy of it until the client has acknowledged it. */
enum { SA_MAX_TABLE_BYTES = 16 << 20 };
/* The unit of work is a step: making and matching one record, or skipping eight empty positions. */
enum { QUERY_STEPS_PER_SLICE = 256, POSITIONS_PER_STEP = 8 };

/* What a handler may return in place of an SA status. */
enum {
	SA_SILENCE = -1, /* Send nothing, so that the host asks again. */
	SA_UNFINISHED = -2, /* The slice is over. The next call resumes at the cursor. */
};

enum { UNKNOWN_GUID_SLOTS = 256, UNKNOWN_GUID_GRACE_SECONDS = 2 };

/*
 * GUIDs that requests have named but the view lacks, each with the time until which the SA stays
 * silent about it; see may_yet_appear() in query.c. Starts zeroed.
 */
struct unknown_guids {
	struct unknown_guid {
		uint64_t guid, until_us;
	} slots[UNKNOWN_GUID_SLOTS];
};

/* How far a search has come. It holds only LIDs and indices, which outlast a change of view. */
struct cursor {
	uint32_t outer, inner, item;
	uint32_t found; /* Paths found for the current pair of endpoints. */
	uint32_t candidates;
	bool met_broken_route;
};

struct query {
	struct sm_io *io;
	const struct config *config;
	const struct view *view; /* Always has a plan. */
	struct route_map *routes; /* Belongs to `view`. */
	const struct policy *policy;
	const struct groups *groups;
	const struct aliases *aliases;
	const struct attr_cache *attr_cache;
	struct unknown_guids *unknown_guids;

	const struct mad_packet *packet; /* Holds at least the SA header. */
	uint32_t requester; /* The live endpoint that has the request's source LID. */
	bool trusted;
	struct pattern pattern;

	struct cursor cursor;
	bool is_resumed; /* This is not the request's first slice. */
	uint32_t steps; /* Steps taken in this slice. */

	uint32_t record_count;
	uint8_t reply[MAD_SIZE];
	uint8_t *table; /* Holds the answer to a GetTable, in place of `reply`. */
	size_t table_capacity;
};

static inline bool query_wants_table(const struct query *query)
{
	uint8_t method = query->packet->bytes[MAD_METHOD];

	return method == UMAD_SA_METHOD_GET_TABLE || method == UMAD_SA_METHOD_GET_MULTI;
}

/* Counts a step, or returns false if the slice is over. */
static inline bool query_step(struct query *query)
{
	return query->steps++ < QUERY_STEPS_PER_SLICE;
}

/* Charges the steps for a quick loop over `ports` items that cannot be split into slices. */
static inline void query_spend_on_count(struct query *query, uint32_t ports)
{
	query->steps += ports / POSITIONS_PER_STEP;
}

/* The size of the records in the query's table so far. */
static inline size_t query_table_bytes(const struct query *query)
{
	return query->table ? (size_t)query->record_count * query->pattern.layout->size : 0;
}

/* Whether the requester may see that endpoint's records. */
bool query_sees(const struct query *query, uint32_t endpoint);
bool query_policy_grants(const struct query *query, uint32_t endpoint, uint16_t pkey);
/*
 * Whether the policy grants the endpoint a key that is not yet in the view. The endpoint may
 * already hold that key: a host uses a new key as soon as it is written, while the view is
 * published only after all ports have been written.
 */
bool query_awaits_key(const struct query *query, uint32_t endpoint, uint16_t pkey);
/* The endpoint, live or not, that has this GUID or alias GUID; or NO_INDEX. */
uint32_t query_endpoint_by_guid(const struct query *query, uint64_t guid);

/*
 * Finds the live endpoint with that GID, which may hold an alias GUID or the link-local prefix.
 * Returns SA_OK; SA_INVALID_GID for another subnet's prefix; SA_NO_RECORDS; or SA_SILENCE while the
 * GUID may belong to a port that the sweep has yet to publish.
 */
int query_endpoint_by_gid(const struct query *query, const uint8_t *gid, uint32_t *endpoint);

/*
 * Copies a record into the answer. Returns SA_OK, or the status with which the query must end. A
 * Get that finds a second record is an error (IBA C15-0.1.30).
 */
int query_add(struct query *query, const uint8_t *record);
/* Sends the records, or else the status, and frees what the query holds. */
void query_finish(struct query *query, int status);
