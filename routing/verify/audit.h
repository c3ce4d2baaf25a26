/*
 * Judges the tables that any manager has left in the switches. The verifier asks whether a plan of
 * ours keeps all our rules, and stops at the first that is broken. This asks only what happens to
 * packets: it follows them, so an entry that none can reach is no fault. Pure.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/error.h"

/* One MLID at one switch port. */
struct multicast_entry {
	uint32_t mlid, port;
};

struct found_tables {
	const struct fabric *fabric; /* Numbered, and with only its Active links. */
	const struct plan *plan; /* A table that is not known is NULL. Lanes are those of SL 0. */
	const struct multicast_entry *multicast; /* Sorted by MLID, then by port. */
	size_t multicast_count;
};

/* Each takes in those before it. */
enum traffic { TRAFFIC_OF_HOSTS, TRAFFIC_WITH_MULTICAST, TRAFFIC_WITH_SWITCHES, TRAFFIC_KINDS };

/* Counts of routes, each from a switch where packets start to a LID. */
struct route_census {
	uint64_t routes, holes;
	uint64_t unknown; /* They lead to a table that is not known, or to an unknown node. */
	struct error first_hole;
};

struct route_census audit_routes(const struct found_tables *tables, enum traffic traffic);
/* Whether each link of a group is in the tables at both its ends, as in any manager's trees. */
bool audit_multicast_is_two_way(const struct found_tables *tables);

struct credit_loop {
	enum traffic traffic; /* The least that closes it. */
	uint32_t *ports; /* By which it leaves each switch. The caller frees them. */
	size_t length; /* 0 if there is none. */
	struct error words;
};

struct credit_loop audit_find_loop(const struct found_tables *tables);
