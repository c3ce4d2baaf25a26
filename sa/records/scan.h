/*
 * The search behind every record that belongs to an end port. It finds the ports that a request
 * names and its sender may see, and matches the records that each of them has.
 */
#pragma once

#include "sa/query.h"

/* A number, such as a port's or a block's, that tells a port's records apart. */
struct axis {
	uint8_t field; /* 0 if the records do not have this axis. */
	bool is_reserved; /* At this port the field means nothing, and any request for it matches.
			   */
	uint32_t first, count;
};

struct port_records {
	struct axis axes[2];
};

/* Port indices from `first` up to but not including `end`. */
struct port_range {
	uint32_t first, end;
};

struct record_kind {
	const struct sa_layout *layout;
	bool is_of_switches, needs_trust;
	/* A second field that holds any of a port's LIDs in a request, and its first in a record.
	 */
	uint8_t other_lid_field;
	/* Optional. If the request names its ports by other means than RECORD_LID, says which. */
	bool (*locate)(const struct query *query, struct port_range *range);
	/* Optional; otherwise a port has one record. */
	struct port_records (*measure)(const struct query *query, uint32_t port);
	/* Completes a record whose LID and axes are filled in. False if there is no such record. */
	bool (*fill)(const struct query *query, uint32_t port, uint8_t *record);
};

/* Get and GetTable. May return SA_UNFINISHED. */
int scan_records(struct query *query, const struct record_kind *kind);

/* The range that holds the endpoint's port. Empty for NO_INDEX, and unless it is a physical one. */
static inline struct port_range range_of_endpoint(const struct fabric *fabric, uint32_t endpoint)
{
	uint32_t port = fabric_port_behind(fabric, endpoint);

	return port != NO_INDEX && fabric_is_physical_endpoint(fabric, endpoint)
		       ? (struct port_range){ port, port + 1 }
		       : (struct port_range){ 0 };
}
