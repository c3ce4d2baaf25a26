/* One request while it is being answered: who asks for what, and the records found so far. */
#pragma once

#include "config/config.h"
#include "fabric/aliases.h"
#include "fabric/groups.h"
#include "fabric/recall.h"
#include "fabric/view.h"
#include "mad/io.h"
#include "sa/match.h"

/* A table is built on the loop's thread, and the kernel keeps a copy until it is acknowledged. */
enum { SA_MAX_RECORDS = 1 << 17 };

/* In place of a status: send nothing, so that the host asks again. */
enum { SA_SILENCE = -1 };

enum { STRANGER_SLOTS = 256, STRANGER_GRACE_SECONDS = 2 };

/* GUIDs that hosts have asked for, and that no view has held. Starts zeroed. */
struct strangers {
	struct stranger {
		uint64_t guid, until_us;
	} slots[STRANGER_SLOTS];
};

struct query {
	struct sm_io *io;
	const struct config *config;
	const struct view *view; /* Has a plan. */
	const struct policy *policy;
	const struct groups *groups;
	const struct aliases *aliases;
	const struct recall *recall;
	struct strangers *strangers;

	const struct mad_packet *packet; /* Holds at least the SA header. */
	uint32_t requester; /* A live end port. */
	bool trusted;
	struct pattern pattern;

	uint32_t record_count;
	uint8_t reply[MAD_SIZE];
	uint8_t *table; /* In place of `reply` for a GetTable. */
	size_t table_capacity;
};

static inline bool query_wants_table(const struct query *query)
{
	return query->packet->bytes[MAD_METHOD] == UMAD_SA_METHOD_GET_TABLE;
}

/*
 * The live end port with that GID, be it an alias or with the link-local prefix. Returns SA_OK;
 * SA_INVALID_GID for another subnet; SA_NO_RECORDS; or SA_SILENCE while the port may be one that
 * the sweep has yet to publish.
 */
int query_port_by_gid(const struct query *query, const uint8_t *gid, uint32_t *port);

/* Copies a record into the answer. Returns SA_OK, or the status with which to give up. */
int query_add(struct query *query, const uint8_t *record);
/* Sends the records, or else the status, and frees what the query holds. */
void query_finish(struct query *query, int status);
