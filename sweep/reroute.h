/*
 * Changes of routes that work: a drain, an undrain, a rebalance, and the fresh solution that a
 * grown fabric may call for. The new routes, and an order that loses no packet, can take seconds to
 * find. So they are worked out in the background while rounds go on with the plan in force, and a
 * round takes them over if that plan has stayed as it was. Otherwise the work starts again.
 */
#pragma once

#include "sweep/planner.h"
#include "sweep/status.h"

/* Starts zeroed but for `planner`. */
struct reroute {
	struct planner *planner;
	struct drain_trial *trial; /* Borrowed until it has its verdict; or NULL. */
	uint64_t rebalances; /* How many have been asked for. */
	struct reroute_job *job; /* Under way, or done and waiting for a round; or NULL. */
	unsigned restarts; /* Of work that somebody waits for, in a row. */
	uint64_t declined_us; /* planner.moved_us of routes that no review betters without loss. */
	/* Of those or of adopted tables, and of a fresh solution; 0 unless they have been measured.
	 */
	double bandwidth, fresh_bandwidth;
};

/* Its job must not be on the worker. */
void reroute_release(struct reroute *reroute);
/* Call it between rounds, when no table is being written. Returns when to call it again. */
uint64_t reroute_run(struct reroute *reroute);
void reroute_withdraw_trial(struct reroute *reroute);
/* Has the work that is under way begun again, since the engine or its input has changed. */
void reroute_restart(struct reroute *reroute);
/* Drops all that is under way or asked for, as we are no longer master. */
void reroute_stop(struct reroute *reroute);
bool reroute_has_offer(const struct reroute *reroute);
/* Routes for the round that begins now to take over, or NULL. Only right after reroute_run(). */
struct planner_offer *reroute_offer(struct reroute *reroute);
/* Whether routes are still to move. A measurement of adopted tables does not count. */
bool reroute_is_pending(const struct reroute *reroute);
/*
 * New hosts change the plan, so a stream of them would have the work start again for ever. Returns
 * until when they should wait for it; 0 for not at all.
 */
uint64_t reroute_holds_until(const struct reroute *reroute);
