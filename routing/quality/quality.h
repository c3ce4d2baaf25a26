/*
 * Measures a plan: link loads, hop counts and bandwidth, for traffic between the base LIDs of live
 * hosts. The result is the same on every run, and the tables need not verify.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"

enum { QUALITY_BUSIEST = 5, QUALITY_HOP_COUNTS = 64 };

/* One direction of a link between switches. */
struct busy_link {
	uint32_t port; /* The port by which the routes leave. */
	uint64_t routes; /* Ordered pairs of hosts. */
	double load; /* `routes`, scaled to the fastest such link: doubled at half its rate. */
};

struct quality {
	uint32_t hosts;
	/* Host pairs whose packets do not arrive. They add to no link's load. */
	uint64_t lost_pairs;
	/* Busiest first, ending at the first with no routes. */
	struct busy_link by_routes[QUALITY_BUSIEST], by_load[QUALITY_BUSIEST];
	/* A hop is a link between switches. The last count includes all longer routes. */
	uint64_t pairs_by_hops[QUALITY_HOP_COUNTS], total_hops;
	uint32_t max_hops;
	double mean_hops;
	/*
	 * The mean bandwidth of a flow when every host sends to one other host: its share of its
	 * narrowest link, divided by what its two ends could carry. The first is averaged over
	 * random permutations, the second over shifts in the natural order of the hosts' names.
	 * Both are 1 with fewer than two hosts.
	 */
	double random_bandwidth, shift_bandwidth;
	unsigned lanes; /* How many VLs the turns between cabled ports use. */
};

void quality_measure(const struct fabric *fabric, const struct plan *plan, struct quality *quality);
/*
 * Returns, by port, the host pairs that leave by it for another switch. The caller frees the array.
 */
uint64_t *quality_count_routes(const struct fabric *fabric, const struct plan *plan);
/* Counts the LFT blocks of the switches in `plan` that differ in `other`. */
uint64_t quality_count_changed_blocks(const struct plan *plan, const struct plan *other);
