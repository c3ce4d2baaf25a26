/*
 * How good a plan is, for traffic between the base LIDs of live hosts. Pure, the same on every
 * run, and safe on tables that do not verify.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"

enum { QUALITY_BUSIEST = 5, QUALITY_HOP_COUNTS = 64 };

/* One direction of a link between switches. */
struct busy_link {
	uint32_t port; /* By which the routes leave. */
	uint64_t routes; /* Ordered pairs of hosts. */
	double load; /* `routes`, scaled to the fastest such link: doubled at half its rate. */
};

struct quality {
	uint32_t hosts;
	uint64_t lost_pairs; /* Whose packets do not arrive. They count for no link. */
	/* Busiest first, ending at the first with no routes. */
	struct busy_link by_routes[QUALITY_BUSIEST], by_load[QUALITY_BUSIEST];
	/* Hops are links between switches. The last count takes in all longer routes. */
	uint64_t pairs_by_hops[QUALITY_HOP_COUNTS], total_hops;
	uint32_t max_hops;
	double mean_hops;
	/*
	 * When every host sends to one other: a flow's share of its narrowest link, over what its
	 * two ends could carry. Averaged over random permutations, and over shifts in the natural
	 * order of the hosts' names. 1 with fewer than two hosts.
	 */
	double random_bandwidth, shift_bandwidth;
	unsigned lanes; /* The VLs that turns between cabled ports are given. */
};

void quality_measure(const struct fabric *fabric, const struct plan *plan, struct quality *quality);
/* By port: the pairs of hosts that leave by it for another switch. The caller frees it. */
uint64_t *quality_count_routes(const struct fabric *fabric, const struct plan *plan);
/* How many forwarding blocks of the switches in `plan` are not as in `other`. */
uint64_t quality_count_changed_blocks(const struct plan *plan, const struct plan *other);
