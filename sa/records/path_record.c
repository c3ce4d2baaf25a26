#include "sa/records/path_record.h"

#include <sys/param.h>

#include "mad/encoding.h"
#include "sa/pkey_checks.h"
#include "sa/records/route_walk.h"

enum { MAX_PATHS = SA_MAX_TABLE_BYTES / PATH_RECORD_SIZE / 2 };
/* Bounds the work of a GetTable in which most candidates do not match. */
enum { MAX_CANDIDATES = 2 * MAX_PATHS };
enum { NO_SL = -1 };

/* Values of Preference, where lower is better. The preferred paths share no LID. */
enum { PREFER_DISJOINT = 0, PREFER_OVERLAPPING = 2 };

/* One end of the requested paths: an endpoint, and those of its LIDs that the request allows. */
struct end {
	uint32_t endpoint; /* NO_INDEX if the request leaves this end open. */
	uint32_t lid, lid_count;
	const uint8_t *gid; /* The GID in the request, or NULL. */
};

static void put(uint8_t *record, enum path_field field, uint32_t value)
{
	sa_field_put(&path_layout, record, field, value);
}

static struct end whole_endpoint(const struct view *view, uint32_t endpoint)
{
	const struct endpoint *self = &view->fabric->endpoints[endpoint];

	return (struct end){ .endpoint = endpoint, .lid = self->lid, .lid_count = 1u << self->lmc };
}

/* An endpoint that the requester may not see gets the same answer as an absent one. */
static int check_visible(const struct query *query, uint32_t endpoint)
{
	uint16_t pkey = pattern_get(&query->pattern, PATH_PKEY, NO_PKEY);
	bool may_retry = !query_wants_table(query);
	const uint16_t *keys;

	if (endpoint == NO_INDEX)
		return SA_NO_RECORDS;
	/* Stay silent while a granted key is not yet published. An error would end the retries. */
	if (may_retry && pkey &&
	    (query_awaits_key(query, query->requester, pkey) ||
	     (partition_has_endpoint(query->view, pkey, query->requester) &&
	      query_awaits_key(query, endpoint, pkey))))
		return SA_SILENCE;
	if (query_sees(query, endpoint))
		return SA_OK;
	return may_retry && !pkey_tables_keys(query->view->pkey_tables, endpoint, &keys)
		       ? SA_SILENCE
		       : SA_NO_RECORDS;
}

static int find_end_by_gid(const struct query *query, const uint8_t *gid, struct end *end)
{
	uint32_t endpoint;
	int status = query_endpoint_by_gid(query, gid, &endpoint);

	if (status != SA_OK)
		return status;
	*end = whole_endpoint(query->view, endpoint);
	end->gid = gid;
	return check_visible(query, endpoint);
}

static int find_end(const struct query *query, enum path_field gid_field, enum path_field lid_field,
		    struct end *end)
{
	const uint8_t *gid = pattern_bytes(&query->pattern, gid_field);
	int status = SA_OK;

	if (gid)
		status = find_end_by_gid(query, gid, end);
	else if (query_wants_table(query))
		*end = (struct end){ .endpoint = NO_INDEX };
	else /* A Get may return any path, and the sender's own paths need no search. */
		*end = whole_endpoint(query->view, query->requester);
	if (status != SA_OK || !pattern_has(&query->pattern, lid_field))
		return status;

	uint32_t lid = pattern_get(&query->pattern, lid_field, 0);
	uint32_t endpoint = view_endpoint_by_lid(query->view, lid);

	status = check_visible(query, endpoint);
	if (status == SA_OK && gid && end->endpoint != endpoint)
		return SA_INVALID_REQUEST;
	*end = (struct end){ endpoint, lid, 1, gid };
	return status;
}

static void put_gid(const struct query *query, uint8_t *record, enum path_field field,
		    const struct end *end)
{
	uint8_t *gid = record + sa_field_at(&path_layout, field);

	if (end->gid)
		memcpy(gid, end->gid, GID_SIZE);
	else
		gid_put(gid, query->config->subnet_prefix,
			query->view->fabric->endpoints[end->endpoint].guid);
}

static int service_sl(const struct query *query)
{
	if (!pattern_has(&query->pattern, PATH_SERVICE_ID_HIGH) ||
	    !pattern_has(&query->pattern, PATH_SERVICE_ID_LOW))
		return NO_SL;

	uint64_t id = get64(pattern_bytes(&query->pattern, PATH_SERVICE_ID_HIGH));
	const struct qos_range *service = qos_service(&query->config->qos, id);

	return service ? service->sl : NO_SL;
}

/* A service's SL from the QoS settings wins, so a request for another SL then finds no path. */
static unsigned choose_sl(const struct query *query, uint16_t pkey)
{
	int sl = service_sl(query);

	if (sl != NO_SL)
		return sl;

	const struct partition *partition = policy_find(query->policy, pkey);

	return pattern_get(&query->pattern, PATH_SL, partition ? partition->sl : 0);
}

static bool try_partition(const struct query *query, uint8_t *record, uint16_t pkey, uint32_t from,
			  uint32_t to)
{
	const struct fabric *fabric = query->view->fabric;
	unsigned sl = choose_sl(query, pkey);

	put(record, PATH_PKEY, pkey);
	put(record, PATH_SL, sl);
	return !route_drops_sl(fabric, &query->config->qos, fabric_port_behind(fabric, from),
			       fabric_port_behind(fabric, to), sl);
}

/* Fills in the fields that all paths between the two ends share. False if there is no path. */
static bool start_record(const struct query *query, uint8_t *record, const struct end *source,
			 const struct end *destination)
{
	uint32_t from = source->endpoint, to = destination->endpoint;
	uint16_t pkey = pattern_get(&query->pattern, PATH_PKEY, 0);
	size_t at = 0;

	pattern_copy_hints(&query->pattern, record);
	put_gid(query, record, PATH_SGID, source);
	put_gid(query, record, PATH_DGID, destination);
	/* Echo the P_Key unchanged: IPoIB sets the membership bit even for a limited member. */
	if (pattern_has(&query->pattern, PATH_PKEY))
		return partition_joins(query->view, pkey, from, to) &&
		       try_partition(query, record, pkey, from, to);
	while ((pkey = partition_next_shared(query->view, from, to, &at)) != NO_PKEY)
		if (try_partition(query, record, pkey, from, to))
			return true;
	return false;
}

/* Fills in the fields that depend on the pair of LIDs. False if the routes do not connect them. */
static bool trace(const struct query *query, uint8_t *record, uint32_t slid, uint32_t dlid)
{
	const struct view *view = query->view;
	const struct pattern *pattern = &query->pattern;
	uint32_t from = view_port_by_lid(view, slid), to = view_port_by_lid(view, dlid);
	struct round_trip trip = route_map_walk(query->routes, slid, dlid);

	if (!trip.there.arrives)
		return false;

	/* Acknowledgements and replies take the route back with the same MTU and rate. */
	bool reversible = trip.back.arrives;
	struct capacity best = capacity_or_least(
		reversible ? capacity_least_of(trip.there.capacity, trip.back.capacity)
			   : trip.there.capacity);
	uint32_t codes = port_rate_codes(&view->fabric->ports[from]) &
			 port_rate_codes(&view->fabric->ports[to]) &
			 rate_codes_up_to(query->config->max_rate_code);
	uint32_t lifetime = from == to ? 0 : query->config->subnet_timeout;

	put(record, PATH_SLID, slid);
	put(record, PATH_DLID, dlid);
	put(record, PATH_REVERSIBLE, reversible);
	sa_field_put_exactly(&path_layout, record, PATH_MTU,
			     mtu_to_code(pattern_limit(pattern, PATH_MTU, best.mtu)));
	sa_field_put_exactly(
		&path_layout, record, PATH_RATE,
		rate_code_among(codes, pattern_limit(pattern, PATH_RATE, best.rate_mbps)));
	sa_field_put_exactly(&path_layout, record, PATH_LIFETIME,
			     pattern_limit(pattern, PATH_LIFETIME, lifetime));
	return true;
}

/* Tries the pairs of LIDs from the cursor on, until `limit` paths have been found. */
static int search_lids(struct query *query, uint8_t *record, const struct end *source,
		       const struct end *destination, uint32_t limit)
{
	struct cursor *cursor = &query->cursor;
	struct pattern pattern = query->pattern;
	uint32_t count = source->lid_count * destination->lid_count;

	/* A loopback path has a packet lifetime of 0, which satisfies any request. */
	if (source->endpoint == destination->endpoint)
		pattern.mask &= ~COMPONENT(PATH_LIFETIME);
	for (; cursor->item < count && cursor->found < limit; cursor->item++) {
		uint32_t from = cursor->item % source->lid_count;
		uint32_t to = (from + cursor->item / source->lid_count) % destination->lid_count;

		if (!query_step(query))
			return SA_UNFINISHED;
		if (++cursor->candidates > MAX_CANDIDATES)
			return SA_NO_RESOURCES;

		bool arrives = trace(query, record, source->lid + from, destination->lid + to);

		cursor->met_broken_route |=
			!arrives || !sa_field_get(&path_layout, record, PATH_REVERSIBLE);
		put(record, PATH_PREFERENCE, from == to ? PREFER_DISJOINT : PREFER_OVERLAPPING);
		if (!arrives || pattern_mismatch(&pattern, record) != NO_FIELD)
			continue;

		int status = query_add(query, record);

		if (status != SA_OK)
			return status;
		cursor->found++;
	}
	return SA_OK;
}

/* The caller has checked that the requester may see both ends. */
static int search_pair(struct query *query, const struct end *source, const struct end *destination,
		       uint32_t limit)
{
	uint8_t record[PATH_RECORD_SIZE] = { 0 };
	int status;

	route_map_expect(query->routes, source->endpoint, destination->lid);
	route_map_expect(query->routes, destination->endpoint, source->lid);
	if (start_record(query, record, source, destination))
		status = search_lids(query, record, source, destination, limit);
	else
		status = query_step(query) ? SA_OK : SA_UNFINISHED;
	if (status != SA_UNFINISHED)
		query->cursor.item = query->cursor.found = 0;
	return status;
}

int path_record_between(struct query *query, const uint8_t *sgid, const uint8_t *dgid,
			uint32_t limit)
{
	struct end source, destination;

	if (find_end_by_gid(query, sgid, &source) == SA_OK &&
	    find_end_by_gid(query, dgid, &destination) == SA_OK)
		return search_pair(query, &source, &destination, limit);
	query->cursor.item = query->cursor.found = 0;
	return SA_OK;
}

/* The search has one position for each LID if the end is open, and otherwise just one. */
static uint32_t position_count(const struct query *query, const struct end *end)
{
	return end->endpoint == NO_INDEX ? query->view->lid_count : 1;
}

/* Fills in `*at` for that position. False if no endpoint that the requester sees is there. */
static bool end_at(const struct query *query, const struct end *end, uint32_t position,
		   struct end *at)
{
	const struct view *view = query->view;

	if (end->endpoint != NO_INDEX) {
		*at = *end;
		return true;
	}

	uint32_t endpoint = view->endpoint_by_lid[position];

	if (endpoint == NO_INDEX || view->fabric->endpoints[endpoint].lid != position ||
	    !query_sees(query, endpoint))
		return false;
	*at = whole_endpoint(view, endpoint);
	return true;
}

struct extent {
	uint64_t ports, lids;
};

static struct extent extent_of(struct query *query, const struct end *end)
{
	struct extent extent = { 0 };
	struct end at;

	query_spend_on_count(query, position_count(query, end));
	for (uint32_t position = 0; position < position_count(query, end); position++) {
		if (end_at(query, end, position, &at)) {
			extent.ports++;
			extent.lids += at.lid_count;
		}
	}
	return extent;
}

static bool is_too_large(struct query *query, const struct end *source,
			 const struct end *destination, uint32_t limit)
{
	struct extent from = extent_of(query, source), to = extent_of(query, destination);

	return MIN(from.lids * to.lids, from.ports * to.ports * limit) > MAX_PATHS;
}

static int search_from(struct query *query, const struct end *source, const struct end *destination,
		       uint32_t limit)
{
	struct cursor *cursor = &query->cursor;
	struct end at;

	for (; cursor->inner < position_count(query, destination); cursor->inner++) {
		int status = SA_OK;

		if (end_at(query, destination, cursor->inner, &at))
			status = search_pair(query, source, &at, limit);
		else if (cursor->inner % POSITIONS_PER_STEP == 0 && !query_step(query))
			status = SA_UNFINISHED;
		if (status != SA_OK)
			return status;
		cursor->item = cursor->found = 0;
	}
	return SA_OK;
}

static int search_all(struct query *query, const struct end *source, const struct end *destination)
{
	uint32_t limit = pattern_get(&query->pattern, PATH_NUMB_PATH, MAX_PATHS);
	struct cursor *cursor = &query->cursor;
	struct end at;

	if (!limit)
		return SA_OK;
	if (!query->is_resumed && is_too_large(query, source, destination, limit))
		return SA_NO_RESOURCES;
	for (; cursor->outer < position_count(query, source); cursor->outer++) {
		int status = SA_OK;

		if (end_at(query, source, cursor->outer, &at))
			status = search_from(query, &at, destination, limit);
		else if (cursor->outer % POSITIONS_PER_STEP == 0 && !query_step(query))
			status = SA_UNFINISHED;
		if (status != SA_OK)
			return status;
		cursor->inner = cursor->item = cursor->found = 0;
	}
	return SA_OK;
}

/* A path to a multicast group has the group's own parameters. */
static int find_group_path(struct query *query, const struct end *source, const uint8_t *mgid)
{
	const struct group *group = groups_find(query->groups, mgid);
	uint8_t record[PATH_RECORD_SIZE] = { 0 };

	if (!group || !partition_has_endpoint(query->view, group->params.pkey, query->requester))
		return SA_NO_RECORDS;
	pattern_copy_hints(&query->pattern, record);
	if (source->gid || pattern_has(&query->pattern, PATH_SLID)) {
		if (!group_join_state(group, query->view->fabric->endpoints[source->endpoint].guid))
			return SA_NO_RECORDS;
		put_gid(query, record, PATH_SGID, source);
		put(record, PATH_SLID, source->lid);
	}

	const struct group_params *params = &group->params;

	memcpy(record + sa_field_at(&path_layout, PATH_DGID), mgid, GID_SIZE);
	put(record, PATH_DLID, FIRST_MLID + group->mlid_index);
	put(record, PATH_FLOW_LABEL, params->flow_label);
	put(record, PATH_HOP_LIMIT, params->hop_limit);
	put(record, PATH_TRAFFIC_CLASS, params->traffic_class);
	put(record, PATH_REVERSIBLE, pattern_get(&query->pattern, PATH_REVERSIBLE, 0));
	put(record, PATH_PKEY, params->pkey);
	put(record, PATH_SL, params->sl);
	sa_field_put_exactly(&path_layout, record, PATH_MTU, mtu_to_code(params->mtu));
	sa_field_put_exactly(&path_layout, record, PATH_RATE, rate_to_code(params->rate_mbps));
	sa_field_put_exactly(&path_layout, record, PATH_LIFETIME, params->packet_life);
	return pattern_mismatch(&query->pattern, record) == NO_FIELD ? query_add(query, record)
								     : SA_NO_RECORDS;
}

int path_record_find(struct query *query)
{
	const uint8_t *dgid = pattern_bytes(&query->pattern, PATH_DGID);
	struct end source, destination;

	if (pattern_invalid_field(&query->pattern) != NO_FIELD)
		return SA_INVALID_REQUEST;

	int status = find_end(query, PATH_SGID, PATH_SLID, &source);

	if (status != SA_OK)
		return status;
	if (dgid && gid_is_multicast(dgid))
		return find_group_path(query, &source, dgid);
	status = find_end(query, PATH_DGID, PATH_DLID, &destination);
	if (status != SA_OK)
		return status;
	if (query_wants_table(query))
		return search_all(query, &source, &destination);
	status = search_pair(query, &source, &destination, 1);
	/* Both ends exist but a repair is under way. Stay silent, so that the host retries. */
	return status == SA_OK && !query->record_count && query->cursor.met_broken_route
		       ? SA_SILENCE
		       : status;
}
