/*
 * Moves routes that work: for a drain, an undrain, a rebalance or a review. The new routes, and a
 * lossless order of writes, can take seconds to find. So they are worked out in the background,
 * while rounds go on with the plan in force. A round takes them over if that plan has not changed
 * meanwhile. Otherwise the work starts again.
 */
#pragma once

#include "sweep/planner.h"
#include "sweep/status.h"

/* Starts zeroed but for `planner`. */
struct reroute {
	struct planner *planner;
	struct drain_trial *trial; /* Borrowed until it has its verdict; or NULL. */
	uint64_t rebalances; /* The count of requests for a rebalance. */
	struct reroute_job *job; /* Under way, or done and waiting for a round; or NULL. */
	bool review_holds_jobs; /* A change of the jobs has outdated the routes of a review. */
	unsigned restarts; /* Times in a row that a drain or a rebalance had to start again. */
	/*
	 * Set if a review found better routes but no lossless order of writes. It holds
	 * planner.moved_us of the reviewed plan, so that this plan is not reviewed again.
	 */
	uint64_t declined_us;
	/*
	 * The bandwidth of the routes in force and of fresh routes, as a review measured them. Kept
	 * only for a declined review or for adopted tables; otherwise 0.
	 */
	double bandwidth, fresh_bandwidth;
};

/* Its job must not be on the worker. */
void reroute_release(struct reroute *reroute);
/* Call it between rounds, when no table is being written. Returns when to call it again. */
uint64_t reroute_run(struct reroute *reroute);
void reroute_withdraw_trial(struct reroute *reroute);
/* Restarts the work that is under way, because the engine or its input has changed. */
void reroute_restart(struct reroute *reroute);
/* Drops all that is under way or asked for, as we are no longer master. */
void reroute_stop(struct reroute *reroute);
bool reroute_has_plan(const struct reroute *reroute);
/* Routes for the round that begins now to take over, or NULL. Only right after reroute_run(). */
struct planner_offer *reroute_offer(struct reroute *reroute);
/*
 * Whether a drain, a trial, a rebalance or a review is still to come. A review of adopted tables
 * does not count, since it only measures them.
 */
bool reroute_is_pending(const struct reroute *reroute);
/*
 * New hosts change the plan, so a stream of them would restart the work for ever. Returns the time
 * until which rounds should keep them waiting, or 0.
 */
uint64_t reroute_holds_until(const struct reroute *reroute);

/*
 * Whether changes of the jobs must wait for the work that is under way. They come so often that
 * they would otherwise restart it for ever.
 */
bool reroute_holds_jobs(const struct reroute *reroute);
