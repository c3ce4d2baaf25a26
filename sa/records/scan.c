#include "sa/records/scan.h"

#include <sys/param.h>

#include "mad/sa_fabric.h"
#include "util/alloc.h"

/* Bounds the work of a search in which most candidates do not match. */
enum { MAX_CANDIDATES = 1 << 20 };

struct scan {
	struct query *query;
	const struct record_kind *kind;
	struct pattern pattern; /* The request, without RECORD_LID once locate() has resolved it. */
	uint8_t wanted[SA_DATA_SIZE];
	bool is_by_lid; /* `range` covers all LIDs, instead of port indices. */
	struct port_range range;
};

static void locate(struct scan *scan)
{
	const struct query *query = scan->query;
	uint32_t lid = pattern_get(&query->pattern, RECORD_LID, 0);

	if (pattern_has(&query->pattern, RECORD_LID)) {
		scan->range = range_of_endpoint(query->view->fabric,
						view_endpoint_by_lid(query->view, lid));
		scan->pattern.mask &= ~COMPONENT(RECORD_LID);
	} else if (!scan->kind->locate || !scan->kind->locate(query, &scan->range)) {
		scan->range = (struct port_range){ 0, query->view->lid_count };
		scan->is_by_lid = true;
	}
}

static void use_base_lid(struct scan *scan, unsigned field)
{
	const struct view *view = scan->query->view;
	uint32_t endpoint = view_endpoint_by_lid(view, pattern_get(&scan->pattern, field, 0));

	if (endpoint != NO_INDEX)
		sa_field_put(scan->kind->layout, scan->wanted, field,
			     view->fabric->endpoints[endpoint].lid);
}

/*
 * The end port at a position in the range. NO_INDEX unless it has records of this kind that the
 * requester may see.
 */
static uint32_t port_at(const struct scan *scan, uint32_t position)
{
	const struct view *view = scan->query->view;
	const struct fabric *fabric = view->fabric;
	uint32_t endpoint = scan->is_by_lid ? view->endpoint_by_lid[position]
					    : fabric->ports[position].endpoint;

	if (!view_has_endpoint(view, endpoint) || !fabric_is_physical_endpoint(fabric, endpoint) ||
	    (scan->is_by_lid && fabric->endpoints[endpoint].lid != position))
		return NO_INDEX;

	uint32_t port = fabric_port_behind(fabric, endpoint);

	if (scan->kind->is_of_switches && !fabric_is_switch_port(fabric, port))
		return NO_INDEX;
	return query_sees(scan->query, endpoint) ? port : NO_INDEX;
}

/* The port's records, narrowed to the port and block numbers that the request names. */
static struct port_records measure(const struct scan *scan, uint32_t port)
{
	struct port_records records = { 0 };

	if (scan->kind->measure)
		records = scan->kind->measure(scan->query, port);
	for (struct axis *axis = records.axes; axis < records.axes + 2; axis++) {
		if (!axis->field) {
			axis->count = 1;
		} else if (!axis->is_reserved && pattern_has(&scan->pattern, axis->field)) {
			uint32_t wanted = pattern_get(&scan->pattern, axis->field, 0);

			axis->count = wanted - axis->first < axis->count;
			axis->first = wanted;
		}
	}
	return records;
}

static uint32_t count_of(const struct port_records *records)
{
	return records->axes[0].count * records->axes[1].count;
}

static bool is_too_large(const struct scan *scan)
{
	struct query *query = scan->query;
	uint64_t candidates = 0;

	for (uint32_t position = scan->range.first; position < scan->range.end; position++) {
		uint32_t port = port_at(scan, position);

		if (port != NO_INDEX) {
			struct port_records records = measure(scan, port);

			candidates += count_of(&records);
		}
	}
	query_spend_on_count(query, scan->range.end - scan->range.first);
	return candidates > MAX_CANDIDATES ||
	       (query_wants_table(query) && !query->pattern.mask &&
		candidates * scan->kind->layout->size > SA_MAX_TABLE_BYTES);
}

static int try_record(const struct scan *scan, uint32_t port, const struct port_records *records,
		      uint32_t item)
{
	const struct sa_layout *layout = scan->kind->layout;
	const uint32_t steps[] = { item / records->axes[1].count, item % records->axes[1].count };
	struct pattern pattern = scan->pattern;
	uint8_t record[SA_DATA_SIZE] = { 0 };

	sa_field_put(layout, record, RECORD_LID, fabric_lid_of(scan->query->view->fabric, port));
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		const struct axis *axis = &records->axes[i];

		if (axis->field) {
			sa_field_put(layout, record, axis->field, axis->first + steps[i]);
			pattern.mask &= ~COMPONENT(axis->field);
		}
	}
	pattern_copy_hints(&pattern, record);
	if (!scan->kind->fill(scan->query, port, record) ||
	    pattern_mismatch(&pattern, record) != NO_FIELD)
		return SA_OK;
	return query_add(scan->query, record);
}

static int scan_port(const struct scan *scan, uint32_t port)
{
	struct cursor *cursor = &scan->query->cursor;
	struct port_records records = measure(scan, port);
	int status = SA_OK;

	while (status == SA_OK && cursor->item < count_of(&records)) {
		if (!query_step(scan->query))
			return SA_UNFINISHED;
		status = try_record(scan, port, &records, cursor->item++);
	}
	return status;
}

int scan_records(struct query *query, const struct record_kind *kind)
{
	struct scan scan = { .query = query, .kind = kind, .pattern = query->pattern };
	struct cursor *cursor = &query->cursor;

	if (kind->needs_trust && !query->trusted)
		return SA_INVALID_REQUEST;
	scan.pattern.record = memcpy(scan.wanted, query->pattern.record, kind->layout->size);
	locate(&scan);
	if (kind->other_lid_field)
		use_base_lid(&scan, kind->other_lid_field);
	if (!query->is_resumed && is_too_large(&scan))
		return SA_NO_RESOURCES;
	for (cursor->outer = MAX(cursor->outer, scan.range.first); cursor->outer < scan.range.end;
	     cursor->outer++, cursor->item = 0) {
		if (!query_step(query))
			return SA_UNFINISHED;

		uint32_t port = port_at(&scan, cursor->outer);
		int status = port == NO_INDEX ? SA_OK : scan_port(&scan, port);

		if (status != SA_OK)
			return status;
	}
	return SA_OK;
}
