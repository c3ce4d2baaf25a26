#include "sa/paths.h"

#include <sys/param.h>

#include "mad/encoding.h"
#include "sa/partitions.h"
#include "sa/route.h"

/* Bounds the work of a table most of whose candidates do not match. */
enum { MAX_CANDIDATES = 2 * SA_MAX_RECORDS };

/* Lower is better: the first paths between two ports have no LID in common. */
enum { PREFER_DISJOINT = 0, PREFER_OVERLAPPING = 2 };

/* A port and those of its LIDs that the request allows. */
struct end {
	uint32_t port; /* NO_INDEX for every port in turn. */
	uint32_t lid, lid_count;
	const uint8_t *gid; /* As the request has it, or NULL. */
};

struct search {
	struct query *query;
	uint32_t paths_per_pair;
	uint32_t candidates;
	bool met_broken_route;
};

static void put(uint8_t *record, enum path_field field, uint32_t value)
{
	sa_field_put(&path_layout, record, field, value);
}

static struct end whole_port(const struct view *view, uint32_t port)
{
	const struct port *self = &view->fabric->ports[port];

	return (struct end){ .port = port, .lid = self->lid, .lid_count = 1u << self->lmc };
}

static int find_end(const struct query *query, enum path_field gid_field, enum path_field lid_field,
		    struct end *end)
{
	const uint8_t *gid = pattern_bytes(&query->pattern, gid_field);
	/* A Get may pick any path, and those of its sender need no search. */
	uint32_t port = query_wants_table(query) ? NO_INDEX : query->requester;
	int status = gid ? query_port_by_gid(query, gid, &port) : SA_OK;

	if (status != SA_OK)
		return status;
	if (pattern_has(&query->pattern, lid_field)) {
		uint32_t lid = pattern_get(&query->pattern, lid_field, 0);

		*end = (struct end){ view_port_by_lid(query->view, lid), lid, 1, gid };
		if (end->port == NO_INDEX)
			return SA_NO_RECORDS;
		return gid && end->port != port ? SA_INVALID_REQUEST : SA_OK;
	}
	*end = port == NO_INDEX ? (struct end){ .port = NO_INDEX } : whole_port(query->view, port);
	end->gid = gid;
	return SA_OK;
}

static void put_gid(const struct query *query, uint8_t *record, enum path_field field,
		    const struct end *end)
{
	uint8_t *gid = record + sa_field_at(&path_layout, field);

	if (end->gid)
		memcpy(gid, end->gid, GID_SIZE);
	else
		gid_put(gid, query->config->subnet_prefix,
			query->view->fabric->ports[end->port].guid);
}

/* Fills in what all paths between the two have in common. False if there can be none. */
static bool start_record(const struct query *query, uint8_t *record, const struct end *source,
			 const struct end *destination)
{
	const struct pattern *pattern = &query->pattern;
	uint16_t wanted = pattern_get(pattern, PATH_PKEY, 0);
	size_t at = 0;
	uint16_t pkey = partition_next_shared(query->view, source->port, destination->port, &at);

	if (pattern_has(pattern, PATH_PKEY))
		pkey = partition_joins(query->view, wanted, source->port, destination->port)
			       ? wanted
			       : NO_PKEY;
	if (!ports_share_partition(query->view, query->requester, source->port) ||
	    !ports_share_partition(query->view, query->requester, destination->port))
		return false;

	pattern_copy_hints(pattern, record);
	put_gid(query, record, PATH_SGID, source);
	put_gid(query, record, PATH_DGID, destination);
	put(record, PATH_PKEY, pkey);
	/* Routes are free of credit loops on one VL, so any SL will do. */
	put(record, PATH_SL, pattern_get(pattern, PATH_SL, 0));
	return pkey != NO_PKEY;
}

/* Fills in the rest, for one pair of LIDs. False if the plan does not lead there. */
static bool trace(const struct query *query, uint8_t *record, uint32_t slid, uint32_t dlid)
{
	const struct view *view = query->view;
	const struct pattern *pattern = &query->pattern;
	uint32_t from = view_port_by_lid(view, slid), to = view_port_by_lid(view, dlid);
	struct capacity out = CAPACITY_UNLIMITED;

	if (!route_walk(view, from, dlid, &out))
		return false;

	/* Acknowledgements, and the far end's own data, take the way back at the same settings. */
	struct capacity both = out;
	bool reversible = route_walk(view, to, slid, &both);
	struct capacity best = capacity_or_least(reversible ? both : out);
	uint32_t codes = port_rate_codes(&view->fabric->ports[from]) &
			 port_rate_codes(&view->fabric->ports[to]);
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

static int search_pair(struct search *search, const struct end *source,
		       const struct end *destination)
{
	struct query *query = search->query;
	struct pattern pattern = query->pattern;
	uint8_t record[PATH_RECORD_SIZE] = { 0 };
	uint32_t count = source->lid_count * destination->lid_count, found = 0;

	if (!start_record(query, record, source, destination))
		return SA_OK;
	/* A loopback's lifetime is 0, which is good enough whatever was asked. */
	if (source->port == destination->port)
		pattern.mask &= ~COMPONENT(PATH_LIFETIME);
	for (uint32_t n = 0; n < count && found < search->paths_per_pair; n++) {
		uint32_t from = n % source->lid_count;
		uint32_t to = (from + n / source->lid_count) % destination->lid_count;

		if (++search->candidates > MAX_CANDIDATES)
			return SA_NO_RESOURCES;

		bool arrives = trace(query, record, source->lid + from, destination->lid + to);

		search->met_broken_route |=
			!arrives || !sa_field_get(&path_layout, record, PATH_REVERSIBLE);
		put(record, PATH_PREFERENCE, from == to ? PREFER_DISJOINT : PREFER_OVERLAPPING);
		if (!arrives || pattern_mismatch(&pattern, record) != NO_FIELD)
			continue;

		int status = query_add(query, record);

		if (status != SA_OK)
			return status;
		found++;
	}
	return SA_OK;
}

/* Steps `at`, which starts zeroed, through the ports that `end` stands for, in order of LID. */
static bool next_port(const struct view *view, const struct end *end, struct end *at)
{
	if (end->port != NO_INDEX) {
		bool is_first = !at->lid_count;

		*at = *end;
		return is_first;
	}
	for (uint32_t lid = at->lid + at->lid_count; lid < view->lid_count; lid++) {
		uint32_t port = view->port_by_lid[lid];

		if (port != NO_INDEX && view->fabric->ports[port].lid == lid) {
			*at = whole_port(view, port);
			return true;
		}
	}
	return false;
}

struct extent {
	uint64_t ports, lids;
};

static struct extent extent_of(const struct view *view, const struct end *end)
{
	struct extent extent = { 0 };

	for (struct end at = { 0 }; next_port(view, end, &at);) {
		extent.ports++;
		extent.lids += at.lid_count;
	}
	return extent;
}

static int search_all(struct search *search, const struct end *source,
		      const struct end *destination)
{
	const struct view *view = search->query->view;
	struct extent from = extent_of(view, source), to = extent_of(view, destination);
	int status = SA_OK;

	if (!search->paths_per_pair)
		return SA_OK;
	if (MIN(from.lids * to.lids, from.ports * to.ports * search->paths_per_pair) >
	    SA_MAX_RECORDS)
		return SA_NO_RESOURCES;
	for (struct end a = { 0 }; status == SA_OK && next_port(view, source, &a);)
		for (struct end b = { 0 }; status == SA_OK && next_port(view, destination, &b);)
			status = search_pair(search, &a, &b);
	return status;
}

/* The path from a member to its multicast group is the group's own parameters. */
static int find_group_path(struct query *query, const struct end *source, const uint8_t *mgid)
{
	const struct group *group = groups_find(query->groups, mgid);
	uint8_t record[PATH_RECORD_SIZE] = { 0 };

	if (!group || !partition_has_port(query->view, group->params.pkey, query->requester))
		return SA_NO_RECORDS;
	pattern_copy_hints(&query->pattern, record);
	if (source->gid || pattern_has(&query->pattern, PATH_SLID)) {
		if (!group_join_state(group, query->view->fabric->ports[source->port].guid))
			return SA_NO_RECORDS;
		put_gid(query, record, PATH_SGID, source);
		put(record, PATH_SLID, source->lid);
	}

	const struct group_params *params = &group->params;

	memcpy(record + sa_field_at(&path_layout, PATH_DGID), mgid, GID_SIZE);
	put(record, PATH_DLID, FIRST_MLID + group->slot);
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

int paths_find(struct query *query)
{
	const uint8_t *dgid = pattern_bytes(&query->pattern, PATH_DGID);
	struct search search = { .query = query, .paths_per_pair = 1 };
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
	if (query_wants_table(query)) {
		search.paths_per_pair =
			pattern_get(&query->pattern, PATH_NUMB_PATH, SA_MAX_RECORDS);
		return search_all(&search, &source, &destination);
	}
	status = search_pair(&search, &source, &destination);
	/* Both ends are there, so the next plan will join them. An error would end the retries. */
	return !query->record_count && search.met_broken_route ? SA_SILENCE : status;
}
