#include "routing/engine_run.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "routing/avoidance.h"
#include "routing/lids/absent_hosts.h"
#include "routing/missing_routes.h"
#include "routing/spanning_tree_search.h"
#include "routing/verify/verify.h"
#include "util/alloc.h"

static uint32_t count_lids(const struct fabric *fabric)
{
	uint32_t max_lid = fabric_max_lid(fabric), top = 0;

	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {
		const struct endpoint *endpoint = &fabric->endpoints[i];
		uint32_t last = endpoint->lid + (1U << endpoint->lmc) - 1;

		if (endpoint->lid &&
		    last <= (fabric_is_live_endpoint(fabric, i) ? MAX_UNICAST_LID : max_lid))
			top = MAX(top, last);
	}
	return roundup(MAX(top + 1, absent_hosts_lid_end(fabric)), LFT_BLOCK_SIZE);
}

void engine_run_discard(struct outcome outcome)
{
	channels_destroy(outcome.proof);
	plan_put(outcome.plan);
}

/* Returns how many switches are present. */
static uint32_t inherit_rows(const struct routing_job *job)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < job->plan->switch_count; sw++) {
		if (!fabric_switch_node(job->fabric, sw)->present)
			continue;
		job->plan->lft[sw] =
			engine_inherit_row(job->held ?: job->previous, sw, job->plan->lid_count);
		count++;
	}
	return count;
}

static int complete(const struct routing_job *job, struct error *err)
{
	int64_t added = missing_routes_add(job->fabric, job->plan, err);

	if (added > 0)
		job->plan->reason = xasprintf("with %" PRId64 " missing %s added", added,
					      added == 1 ? "entry" : "entries");
	return added < 0 ? (int)added : 0;
}

static int call_engine(const struct routing_job *job, struct error *err)
{
	int rc = job->held ? job->engine->adopt(job, err) : job->engine->route(job, err);

	if (!rc && job->engine->is_partial)
		return complete(job, err);
	if (!rc && job->engine->is_external && !job->plan->tree_count)
		rc = spanning_tree_search(job->fabric, job->plan, err);
	return rc;
}

/* Returns the engine's plan for `fabric`, not yet verified, or NULL if the engine fails. */
static struct plan *propose(const struct engine_run_request *request, const struct fabric *fabric,
			    struct error *err)
{
	const struct routing_engine *engine = request->job.engine;
	/* An engine carries on from its own routes, and never sees the router's amendments. */
	const struct plan *previous = plan_of_engine(request->job.previous);
	struct routing_job job = request->job;
	bool continues = !request->afresh && previous && previous->engine_state &&
			 previous->engine == engine->name;

	job.fabric = fabric;
	job.previous = continues ? previous : NULL;
	job.plan = plan_create(fabric->switch_count, count_lids(fabric));
	job.plan->engine = engine->name;

	int rc = 0;

	if (!engine_is_cancelled(job.cancelled) && inherit_rows(&job))
		rc = call_engine(&job, err);
	if (engine_is_cancelled(job.cancelled))
		rc = error_set(err, -ECANCELED, "routing was cancelled");
	if (!rc)
		return job.plan;
	plan_put(job.plan);
	return NULL;
}

/* Verifies the plan, which may be NULL. The caller's reference moves to the outcome. */
static struct outcome prove(const struct engine_run_request *request, struct plan *plan,
			    struct error *err)
{
	if (!plan)
		return (struct outcome){ 0 };
	engine_share_equal_rows(plan, request->job.previous);

	struct channels *proof = verify_prove(request->job.fabric, plan, request->turn_counts, err);

	if (proof)
		return (struct outcome){ plan, proof };
	plan_put(plan);
	return (struct outcome){ 0 };
}

/*
 * Routes again until no avoided switch carries transit traffic. A switch is shut only if it would
 * carry some, so a leaf usually keeps its routes.
 */
static struct plan *propose_around(const struct engine_run_request *request, bool *shut,
				   struct error *err)
{
	struct plan *plan = NULL;

	do {
		struct fabric *masked = avoidance_mask(request->job.fabric, shut);

		plan_put(plan);
		plan = propose(request, masked, err);
		fabric_destroy(masked);
	} while (plan && avoidance_shut_transit(request->job.fabric, plan, shut));
	return plan;
}

/*
 * Verifies copies of `plan` with fewer and fewer of the old entries put back, and returns the first
 * copy that is safe. The outcome has no plan if none is.
 */
static struct outcome prove_restored(const struct engine_run_request *request, const bool *shut,
				     const struct plan *old, struct plan *plan, struct error *err)
{
	const struct fabric *fabric = request->job.fabric;
	struct outcome outcome = { 0 };
	bool with_branches = true;

	for (enum restoration what = 0; !outcome.plan && what < RESTORATION_COUNT;) {
		struct plan *amended = plan_copy(plan, fabric);

		amended->base = plan_get(plan);
		avoidance_restore(fabric, shut, old, what, amended);
		with_branches = with_branches && avoidance_restore_branches(fabric, old, amended);
		avoidance_put_stray_multicast_on_vl0(fabric, amended);
		outcome = prove(request, amended, err);
		/* Each restoration is tried with the old multicast branches, and then without. */
		what += !with_branches;
		with_branches = !with_branches;
	}
	return outcome;
}

static struct outcome run_around(const struct engine_run_request *request, struct error *err)
{
	const struct fabric *fabric = request->job.fabric;
	const struct plan *old = request->job.held ?: request->job.previous;
	bool *shut = xcalloc(fabric->switch_count, sizeof(*shut));
	struct plan *plan = propose_around(request, shut, err);
	struct outcome outcome = { 0 };

	if (plan && old)
		outcome = prove_restored(request, shut, old, plan, err);
	free(shut);
	if (!outcome.plan)
		return prove(request, plan, err);
	plan_put(plan);
	return outcome;
}

struct outcome engine_run(const struct engine_run_request *request, struct error *err)
{
	if (!request->job.engine->is_external && avoidance_is_needed(request->job.fabric))
		return run_around(request, err);
	return prove(request, propose(request, request->job.fabric, err), err);
}
