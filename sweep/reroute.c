#include "sweep/reroute.h"

#include <stdlib.h>

#include "routing/update/lossless.h"
#include "util/alloc.h"

/* A review waits this long after routes last moved, since the fabric may still be changing. */
#define REVIEW_DELAY_US SECONDS(1)
#define LONGEST_HOLD_US MILLISECONDS(1500)
/* How long a trial's routes are kept for the drain itself to be requested. */
#define TRIAL_PATIENCE_US SECONDS(1)

struct reroute_job {
	struct sm_job job;
	struct route_request request;
	bool is_review; /* Neither a drain nor a rebalance asked for this job. */
	bool is_trial; /* Cleared once the trial has its verdict. */
	struct drains wanted; /* The drains that were wanted as it began. */
	struct plan *before, *held; /* The plan and the tables that it starts from. */
	uint64_t started_us, tried_us;

	bool is_done, was_offered;
	struct planner_offer offer; /* Its plan is NULL if none, or no better one, was found. */
	enum lossless_result order;
	struct route_review review;
	struct error error;
};

static void drop_job(struct reroute *reroute)
{
	struct reroute_job *job = reroute->job;

	if (!job)
		return;
	fabric_destroy((struct fabric *)job->request.fabric);
	planner_release_request(&job->request);
	planner_release_offer(&job->offer);
	plan_put(job->before);
	plan_put(job->held);
	free(job->wanted.list);
	free(job);
	reroute->job = NULL;
}

void reroute_release(struct reroute *reroute)
{
	drop_job(reroute);
}

/* On the worker */

/*
 * Copies `held` without its lanes, for a plan whose number of lanes differs from that of the plan
 * in force.
 */
static struct plan *held_for(const struct plan *held, const struct plan *plan)
{
	struct plan *copy = plan_create(held->switch_count, plan->lid_count);

	for (uint32_t sw = 0; sw < held->switch_count; sw++)
		copy->lft[sw] = lft_get(held->lft[sw]);
	copy->engine = plan->engine;
	copy->lane_count = plan->lane_count;
	plan_copy_trees(copy, held);
	return copy;
}

static void work(struct sm_job *sm_job)
{
	struct reroute_job *job = CONTAINER_OF(sm_job, struct reroute_job, job);
	struct planner_offer *offer = &job->offer;
	struct channels *proof = NULL;

	job->request.proof = &proof;
	offer->plan = job->is_review ? router_review(&job->request, &job->review, &job->error)
				     : router_plan(&job->request, &job->error);
	if (!offer->plan)
		return;

	bool same_lanes = offer->plan->lane_count == job->held->lane_count;
	struct plan *held = same_lanes ? plan_get(job->held) : held_for(job->held, offer->plan);

	offer->transition = transition_plan(proof, held);
	channels_destroy(proof);
	job->order = lossless_improve(&offer->transition, job->request.fabric, held, offer->plan,
				      &sm_job->cancelled);
	plan_put(held);
}

static void done(struct sm_job *sm_job)
{
	CONTAINER_OF(sm_job, struct reroute_job, job)->is_done = true;
}

/* Starting */

/* The plan's fabric, but with the links' present states, since the round has brought links up. */
static struct fabric *fabric_in_force(const struct planner *planner)
{
	struct fabric *fabric = fabric_copy(planner->planned->fabric);
	const struct port *now = planner->survey->fabric->ports;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].peer == now[port].peer)
			fabric->ports[port].state = now[port].state;
	return fabric;
}

static void apply_trial(struct drains *drains, const struct drain_trial *trial)
{
	for (size_t i = 0; i < trial->drains.count; i++) {
		const struct drain *drain = &trial->drains.list[i];
		uint32_t index = drains_index(drains, drain);

		if (!trial->is_undrain)
			drains_add(drains, drain);
		else if (index != NO_INDEX)
			drains->list[index] = drains->list[--drains->count];
	}
}

static bool is_owed(const struct reroute *reroute)
{
	const struct planner *planner = reroute->planner;

	return reroute->rebalances != planner->rebalances ||
	       !drains_equal(&planner->drains, planner->wanted_drains);
}

static void start(struct reroute *reroute)
{
	struct planner *planner = reroute->planner;
	struct reroute_job *job = reroute->job = xcalloc(1, sizeof(*job));
	struct fabric *fabric = fabric_in_force(planner);
	/*
	 * Pending drains and rebalances come first, since a trial must judge its own change alone.
	 */
	const struct drain_trial *trial = is_owed(reroute) ? NULL : reroute->trial;

	job->job = (struct sm_job){ work, done, .background = true };
	job->is_review = !is_owed(reroute) && !trial;
	job->is_trial = trial;
	job->before = plan_get(planner->planned->plan);
	job->held = planner_held_tables(planner, job->before);
	job->started_us = survey_now(planner->survey);
	job->offer.rebalances = reroute->rebalances;
	drains_copy(&job->wanted, planner->wanted_drains);
	drains_copy(&job->offer.drains, planner->wanted_drains);
	if (trial)
		apply_trial(&job->offer.drains, trial);
	drains_mark(&job->offer.drains, fabric);
	job->request = planner_request(planner, fabric);
	job->request.afresh = reroute->rebalances != planner->rebalances;
	job->request.cancelled = &job->job.cancelled;
	planner->survey->io->offload(planner->survey->io, &job->job);
}

/* Ending */

static bool is_still_valid(const struct reroute *reroute)
{
	const struct reroute_job *job = reroute->job;
	const struct planner *planner = reroute->planner;

	if (job->job.cancelled || planner->adopting || planner->failed ||
	    job->before->switch_count != planner->planned->plan->switch_count ||
	    !plan_routes_alike(plan_general(job->before), plan_general(planner->planned->plan)))
		return false;
	/* A review's verdict is on the general solution. Only its writes depend on the jobs. */
	if (!plan_routes_alike(job->before, planner->planned->plan))
		return job->is_review && !(job->is_done && job->offer.plan);
	if (!job->is_done)
		return true;

	struct plan *held = planner_held_tables(planner, job->before);
	bool same = plan_routes_alike(job->held, held);

	plan_put(held);
	return same;
}

static bool is_still_wanted(const struct reroute *reroute)
{
	const struct reroute_job *job = reroute->job;
	const struct planner *planner = reroute->planner;

	if (job->tried_us)
		return drains_equal(&job->offer.drains, planner->wanted_drains) ||
		       survey_now(planner->survey) < job->tried_us + TRIAL_PATIENCE_US;
	if (!drains_equal(&job->wanted, planner->wanted_drains))
		return false;
	if (job->is_review)
		return !is_owed(reroute) && !reroute->trial;
	return true;
}

static void give_verdict(struct reroute *reroute)
{
	struct reroute_job *job = reroute->job;
	struct drain_trial *trial = reroute->trial;

	trial->verdict = !job->offer.plan		? TRIAL_FAILED
			 : job->order == ORDER_LOSSLESS ? TRIAL_LOSSLESS
							: TRIAL_LOSSY;
	trial->failure = job->error;
	reroute->trial = NULL;
	job->is_trial = false;
	job->tried_us = survey_now(reroute->planner->survey);
	if (trial->verdict != TRIAL_LOSSLESS)
		drop_job(reroute);
}

/*
 * The job has found no routes. The next round tries the same change, so that it raises the problem.
 */
static void leave_to_round(struct reroute *reroute)
{
	struct planner *planner = reroute->planner;

	planner->afresh |= reroute->job->request.afresh;
	planner->rebalances = reroute->job->offer.rebalances;
	drains_copy(&planner->drains, planner->wanted_drains);
	survey_request(planner->survey, REASON_ROUTE);
}

static void take_result(struct reroute *reroute)
{
	struct reroute_job *job = reroute->job;

	if (job->is_trial) {
		give_verdict(reroute);
		return;
	}
	if (job->offer.plan && (!job->is_review || job->order == ORDER_LOSSLESS))
		return;
	if (!job->is_review) {
		leave_to_round(reroute);
	} else {
		/*
		 * Nobody asked for a review, so it may lose no packet. It is tried again once
		 * routes move.
		 */
		if (job->offer.plan)
			reroute->declined_us = reroute->planner->moved_us;
		else
			reroute->planner->reviewed = true;
		reroute->bandwidth = job->review.bandwidth;
		reroute->fresh_bandwidth = job->review.fresh_bandwidth;
	}
	drop_job(reroute);
}

static void tend_job(struct reroute *reroute)
{
	struct reroute_job *job = reroute->job;

	if (job->was_offered || !is_still_wanted(reroute)) {
		job->job.cancelled = true;
	} else if (!job->job.cancelled && !is_still_valid(reroute)) {
		job->job.cancelled = true;
		reroute->restarts += !job->is_review;
		reroute->review_holds_jobs |= job->is_review && job->is_done;
	}
	if (job->is_done && job->job.cancelled)
		drop_job(reroute);
	else if (job->is_done)
		take_result(reroute);
}

static bool was_declined(const struct reroute *reroute)
{
	return reroute->declined_us && reroute->declined_us == reroute->planner->moved_us;
}

static bool is_review_due(const struct reroute *reroute)
{
	const struct planner *planner = reroute->planner;

	return planner->planned && planner->planned->plan->review_is_due && !planner->reviewed &&
	       !was_declined(reroute);
}

uint64_t reroute_run(struct reroute *reroute)
{
	struct planner *planner = reroute->planner;
	uint64_t review_us = planner->moved_us + REVIEW_DELAY_US;

	if (reroute->job)
		tend_job(reroute);
	if (reroute->job) {
		if (reroute_has_plan(reroute))
			survey_request(planner->survey, REASON_WRITE);
		return reroute->job->tried_us ? reroute->job->tried_us + TRIAL_PATIENCE_US
					      : NO_DEADLINE;
	}
	if (!planner->planned || planner->adopting || planner->failed) {
		planner->afresh |= reroute->rebalances != planner->rebalances;
		planner->rebalances = reroute->rebalances;
		if (reroute->trial && planner->failed) {
			reroute->trial->verdict = TRIAL_FAILED;
			reroute->trial->failure = planner->error;
			reroute->trial = NULL;
		}
		return NO_DEADLINE;
	}
	if (!planner->planned->plan->adopted && !was_declined(reroute))
		reroute->bandwidth = reroute->fresh_bandwidth = 0;
	if (!is_owed(reroute) && !reroute->trial) {
		reroute->restarts = 0;
		reroute->review_holds_jobs &= is_review_due(reroute);
		if (!is_review_due(reroute))
			return NO_DEADLINE;
		if (survey_now(planner->survey) < review_us)
			return review_us;
	}
	start(reroute);
	return NO_DEADLINE;
}

void reroute_withdraw_trial(struct reroute *reroute)
{
	if (reroute->job && reroute->job->is_trial)
		reroute->job->job.cancelled = true;
	reroute->trial = NULL;
}

void reroute_restart(struct reroute *reroute)
{
	if (reroute->job)
		reroute->job->job.cancelled = true;
}

void reroute_stop(struct reroute *reroute)
{
	reroute_restart(reroute);
	if (reroute->job && reroute->job->is_done)
		drop_job(reroute);
	reroute->rebalances = reroute->planner->rebalances;
	reroute->bandwidth = reroute->fresh_bandwidth = 0;
}

bool reroute_has_plan(const struct reroute *reroute)
{
	const struct reroute_job *job = reroute->job;

	return job && job->is_done && !job->job.cancelled && !job->is_trial && job->offer.plan &&
	       drains_equal(&job->offer.drains, reroute->planner->wanted_drains);
}

struct planner_offer *reroute_offer(struct reroute *reroute)
{
	if (!reroute_has_plan(reroute))
		return NULL;
	reroute->job->was_offered = true;
	return &reroute->job->offer;
}

bool reroute_is_pending(const struct reroute *reroute)
{
	const struct planner *planner = reroute->planner;

	return is_owed(reroute) || reroute->trial ||
	       (is_review_due(reroute) && !planner->planned->plan->adopted && !planner->failed);
}

uint64_t reroute_holds_until(const struct reroute *reroute)
{
	const struct reroute_job *job = reroute->job;

	return job && reroute->restarts && !job->is_review && !job->job.cancelled && !job->is_done
		       ? job->started_us + LONGEST_HOLD_US
		       : 0;
}

bool reroute_holds_jobs(const struct reroute *reroute)
{
	const struct reroute_job *job = reroute->job;

	return job && !job->was_offered && (!job->is_review || reroute->review_holds_jobs);
}
