/*
 * The search that all of sa/records/fabric_records.c shares. It finds the end ports that a request
 * names and its sender may see, builds each of their records, and matches it.
 */
#pragma once

#include "sa/query.h"

/* A field that tells one port's records apart, such as a port number or a block number. */
struct axis {
	uint8_t field; /* 0 if the records do not have this axis. */
	/* The field is reserved at this port, so any value in a request matches. */
	bool is_reserved;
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
	/*
	 * A second LID field, such as ToLID. A request may give any LID of the port there, and the
	 * record has the base LID.
	 */
	uint8_t other_lid_field;
	/* Optional. Finds the ports that a request names by another field than RECORD_LID. */
	bool (*locate)(const struct query *query, struct port_range *range);
	/* Optional. Says which records the port has; without it, a port has one. */
	struct port_records (*measure)(const struct query *query, uint32_t port);
	/* Completes a record whose LID and axes are filled in. False if there is no such record. */
	bool (*fill)(const struct query *query, uint32_t port, uint8_t *record);
};

/* Answers Get and GetTable. May return SA_UNFINISHED. */
int scan_records(struct query *query, const struct record_kind *kind);

/*
 * The range that holds just the endpoint's port. It is empty for NO_INDEX, and for an endpoint that
 * is not the port's own: these records describe physical ports.
 */
static inline struct port_range range_of_endpoint(const struct fabric *fabric, uint32_t endpoint)
{
	uint32_t port = fabric_port_behind(fabric, endpoint);

	return port != NO_INDEX && fabric_is_physical_endpoint(fabric, endpoint)
		       ? (struct port_range){ port, port + 1 }
		       : (struct port_range){ 0 };
}
