/*
 * Checks the tables that any manager has left in the switches, for `weftctl audit` and a standby's
 * `verify`. The verifier checks a plan of ours against all our rules, and stops at the first fault.
 * The audit asks only what happens to packets: it follows them, so an LFT entry that no packet can
 * reach is no fault. It does no I/O.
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
	const struct fabric *fabric; /* Has LIDs, and only the Active links. */
	/* An LFT that is not known is NULL. The lanes are those of SL 0. */
	const struct plan *plan;
	const struct multicast_entry *multicast; /* Sorted by MLID, then by port. */
	size_t multicast_count;
};

/* Each kind of traffic includes the kinds before it. */
enum traffic { TRAFFIC_OF_HOSTS, TRAFFIC_WITH_MULTICAST, TRAFFIC_WITH_SWITCHES, TRAFFIC_KINDS };

/* Counts of routes, each from a switch where packets start to a LID. */
struct route_census {
	uint64_t routes, holes;
	uint64_t unknown; /* Routes that reach an LFT or a node that could not be read. */
	struct error first_hole;
};

struct route_census audit_routes(const struct found_tables *tables, enum traffic traffic);

/* The entries of one MLID at one switch. */
struct branching {
	const struct multicast_entry *first, *end;
};

/* At the switch that has `port`. There must be at least one multicast entry. */
struct branching audit_branching_at(const struct found_tables *tables, uint32_t mlid,
				    uint32_t port);
/* Whether each link of a group is in the MFTs at both its ends, as it is in any manager's tree. */
bool audit_multicast_is_two_way(const struct found_tables *tables);

struct credit_loop {
	enum traffic traffic; /* The first kind of traffic with which the loop exists. */
	uint32_t *ports; /* The port by which the loop leaves each switch. The caller frees them. */
	size_t length; /* 0 if there is no loop. */
	struct error words;
};

struct credit_loop audit_find_loop(const struct found_tables *tables);
