#include "sa/records/multipath_record.h"

#include <sys/param.h>

#include "mad/sa_fabric.h"
#include "sa/records/path_record.h"
#include "util/alloc.h"

enum { MAX_NUMB_PATH = 127 };

#define GID_COUNTS (COMPONENT(MULTIPATH_SGID_COUNT) | COMPONENT(MULTIPATH_DGID_COUNT))
#define SERVICE_ID (COMPONENT(MULTIPATH_SERVICE_ID_HIGH) | COMPONENT(MULTIPATH_SERVICE_ID_LOW))

static const struct {
	uint8_t multipath, path;
} common_fields[] = {
	{ MULTIPATH_FLOW_LABEL, PATH_FLOW_LABEL },
	{ MULTIPATH_TRAFFIC_CLASS, PATH_TRAFFIC_CLASS },
	{ MULTIPATH_REVERSIBLE, PATH_REVERSIBLE },
	{ MULTIPATH_PKEY, PATH_PKEY },
	{ MULTIPATH_QOS_CLASS, PATH_QOS_CLASS },
	{ MULTIPATH_SL, PATH_SL },
	{ MULTIPATH_MTU_SELECTOR, PATH_MTU_SELECTOR },
	{ MULTIPATH_MTU, PATH_MTU },
	{ MULTIPATH_RATE_SELECTOR, PATH_RATE_SELECTOR },
	{ MULTIPATH_RATE, PATH_RATE },
	{ MULTIPATH_LIFETIME_SELECTOR, PATH_LIFETIME_SELECTOR },
	{ MULTIPATH_LIFETIME, PATH_LIFETIME },
};

/*
 * Rewrites the request as a PathRecord request. That is stored in the query's `reply`, which a
 * table does not use.
 */
static void translate(struct query *query)
{
	const struct pattern from = query->pattern;
	uint8_t *record = memset(query->reply, 0, PATH_RECORD_SIZE);
	uint64_t mask = 0;

	for (size_t i = 0; i < ARRAY_SIZE(common_fields); i++) {
		if (!pattern_has(&from, common_fields[i].multipath))
			continue;
		mask |= COMPONENT(common_fields[i].path);
		sa_field_put(&path_layout, record, common_fields[i].path,
			     pattern_get(&from, common_fields[i].multipath, 0));
	}
	if (from.mask & SERVICE_ID) {
		mask |= COMPONENT(PATH_SERVICE_ID_HIGH) | COMPONENT(PATH_SERVICE_ID_LOW);
		record[0] = *pattern_bytes(&from, MULTIPATH_SERVICE_ID_HIGH);
		memcpy(record + 1, pattern_bytes(&from, MULTIPATH_SERVICE_ID_LOW), 7);
	}
	query->pattern = (struct pattern){ .layout = &path_layout, .record = record, .mask = mask };
}

/* A port that the requester may not see gets the same answer as one that does not exist. */
static bool knows_all(struct query *query, const uint8_t *gids, uint32_t count)
{
	query_spend_on_count(query, count);
	for (uint32_t i = 0, endpoint; i < count; i++)
		if (query_endpoint_by_gid(query, gids + i * GID_SIZE, &endpoint) != SA_OK ||
		    !query_sees(query, endpoint))
			return false;
	return true;
}

int multipath_record_find(struct query *query)
{
	const struct pattern *pattern = &query->pattern;
	const uint8_t *gids = pattern->record + MULTIPATH_RECORD_SIZE;
	uint32_t sources = pattern_get(pattern, MULTIPATH_SGID_COUNT, 0);
	uint32_t destinations = pattern_get(pattern, MULTIPATH_DGID_COUNT, 0);
	uint32_t wanted = pattern_get(pattern, MULTIPATH_NUMB_PATH, MAX_NUMB_PATH);
	uint32_t pairs = sources * destinations;

	if (GID_COUNTS & ~pattern->mask ||
	    (pattern->mask & SERVICE_ID && SERVICE_ID & ~pattern->mask))
		return SA_INSUFFICIENT_COMPONENTS;
	if (!pairs || query->packet->length <
			      SA_DATA + MULTIPATH_RECORD_SIZE + (sources + destinations) * GID_SIZE)
		return SA_INVALID_REQUEST;
	translate(query);
	if (pattern_invalid_field(pattern) != NO_FIELD)
		return SA_INVALID_REQUEST;
	if (!query->is_resumed && !knows_all(query, gids, sources + destinations))
		return SA_INVALID_GID;
	/* Start with pairs that share no port, and give each pair an equal share of NumbPath. */
	for (uint32_t *n = &query->cursor.outer; *n < pairs && query->record_count < wanted; ++*n) {
		uint32_t from = *n % sources, to = (from + *n / sources) % destinations;
		uint32_t room = wanted - query->record_count + query->cursor.found;
		int status = path_record_between(query, gids + from * GID_SIZE,
						 gids + (sources + to) * GID_SIZE,
						 howmany(room, pairs - *n));

		if (status != SA_OK)
			return status;
	}
	return SA_OK;
}
