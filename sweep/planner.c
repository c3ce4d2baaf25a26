#include "sweep/planner.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "fabric/cabling/lasting_kinds.h"
#include "fabric/names.h"
#include "routing/jobs/job_routes.h"
#include "routing/lids/absent_hosts.h"
#include "routing/lids/lid_assignment.h"
#include "routing/update/lossless.h"
#include "routing/verify/verify.h"
#include "sweep/discover/admission.h"
#include "sweep/discover/sidelined_links.h"
#include "sweep/perfmgr/link_errors.h"
#include "sweep/status.h"
#include "util/alloc.h"

enum step_result { STEP_DONE, STEP_AGAIN, STEP_OUTDATED };

struct planner_step {
	const char *name;
	enum step_result (*run)(struct planner *planner);
};

static void drop_proof(struct planner *planner)
{
	channels_destroy(planner->proof);
	planner->proof = NULL;
}

void planner_release_offer(struct planner_offer *offer)
{
	plan_put(offer->plan);
	transition_release(&offer->transition);
	free(offer->drains.list);
	*offer = (struct planner_offer){ 0 };
}

void planner_jobs_assign(struct planner_jobs *to, struct planner_jobs from)
{
	job_list_get(from.list);
	job_list_put(to->list);
	*to = from;
}

void planner_release(struct planner *planner)
{
	job_list_put(planner->jobs.list);
	job_list_put(planner->wanted_jobs.list);
	drop_proof(planner);
	turn_counts_destroy(planner->turn_counts);
	view_put(planner->planned);
	transition_release(&planner->transition);
	planner_release_offer(&planner->offer);
	fabric_destroy(planner->fabric);
	free(planner->drains.list);
	adaptive_release(&planner->adaptive);
	lid_changes_release(&planner->lid_changes);
}

static void offload(struct planner *planner, void (*work)(struct sm_job *),
		    void (*done)(struct sm_job *))
{
	planner->busy = true;
	planner->job = (struct sm_job){ .work = work, .done = done };
	planner->survey->io->offload(planner->survey->io, &planner->job);
}

/* Numbering */

/* A port whose LID, or whose manager's LID, has changed must be written again. */
static void take_lids(struct survey *survey, const struct fabric *numbered)
{
	struct fabric *fabric = survey->fabric;
	bool own_changed = fabric_lid_of(fabric, fabric->own_port) !=
			   fabric_lid_of(numbered, fabric->own_port);

	for (uint32_t index = 0; index < fabric->endpoint_count; index++) {
		struct endpoint *endpoint = &fabric->endpoints[index];

		endpoint->lid = numbered->endpoints[index].lid;
		endpoint->lmc = numbered->endpoints[index].lmc;
		if (endpoint->lid != endpoint->found_lid && endpoint->port != NO_INDEX)
			survey->ports[endpoint->port].writes.checked = false;
	}
	for (uint32_t port = 0; own_changed && port < fabric->port_count; port++)
		survey->ports[port].writes.checked = false;
}

static void number(struct planner *planner, struct fabric *fabric)
{
	struct survey *survey = planner->survey;
	uint32_t unnumbered = lids_assign(fabric, planner->guid2lid, survey->config->lmc);

	lid_changes_report(&planner->lid_changes, survey, fabric);
	take_lids(survey, fabric);
	if (unnumbered)
		problems_raise(
			survey->problems, "lid-space", NO_INDEX,
			"%u ports stay out of service: the switches hold LIDs only up to %u, "
			"and LMC is %u",
			unnumbered, fabric_max_lid(fabric), survey->config->lmc);
	else
		problems_clear(survey->problems, "lid-space", NO_INDEX);
}

static uint32_t lid_count_of(const struct fabric *fabric)
{
	uint32_t count = MAX(absent_hosts_lid_end(fabric), 1);

	for (const struct endpoint *end = fabric->endpoints;
	     end < fabric->endpoints + fabric->endpoint_count; end++)
		count = MAX(count, end->lid + (1u << end->lmc));
	return count;
}

/* Marks what routes should avoid: drains, and frozen switches. Returns whether that has changed. */
static bool mark_avoided(struct planner *planner)
{
	struct survey *survey = planner->survey;
	bool changed = false;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		struct fabric_switch *model = &survey->fabric->switches[sw];
		bool lossy = slow_agents_judge_switch(&planner->program->slow_agents, sw);
		bool unwritable = survey->ports[survey_port0(survey, sw)].health.mute ||
				  lft_shadow_is_failing(&planner->program->shadow, sw);
		bool sick = survey_is_admitted(survey, sw) && (unwritable || lossy);

		lossy = sick && !unwritable;
		changed |= sick != model->frozen || lossy != model->lossy;
		model->frozen = sick;
		model->lossy = lossy;
	}
	/* With no routes of ours to move, drains apply at once and need no background work. */
	if (planner->adopting || !planner->planned || planner->failed)
		drains_copy(&planner->drains, planner->wanted_drains);
	return drains_mark(&planner->drains, survey->fabric) || changed;
}

/* QoS has the first claim on a link's VLs: the engine sees as many as each class can have. */
static void share_vls(struct planner *planner, struct fabric *fabric)
{
	unsigned classes = qos_class_count(&planner->survey->config->qos);

	for (uint32_t port = 0; classes > 1 && port < fabric->port_count; port++)
		if (fabric_is_trunk(fabric, port))
			fabric->ports[port].data_vls =
				MAX(fabric->ports[port].data_vls / classes, 1);
	sl2vl_limit_links(&planner->program->sl2vl, fabric);
}

/* The round keeps to this copy of the fabric, whatever discovery finds from now on. */
static void take_fabric(struct planner *planner)
{
	struct survey *survey = planner->survey;
	bool changed = mark_avoided(planner);

	changed |= survey_take_request(survey, REASON_ROUTE);
	if (!changed && !planner->failed && !planner->afresh && planner->planned &&
	    !planner->offer.plan)
		return;
	/*
	 * Adopted tables do not use the links that are not Active. Sidelining those links lets the
	 * engine see them come back, and only then does it route over them.
	 */
	if (planner->adopting)
		links_sideline_idle(survey);
	links_keep_connected(survey);
	planner->fabric = admission_snapshot(survey);
	number(planner, planner->fabric);
	share_vls(planner, planner->fabric);
}

/* Reading */

static const struct fabric *fabric_of(const struct planner *planner)
{
	return planner->fabric ?: planner->planned->fabric;
}

static enum step_result read_tables(struct planner *planner)
{
	adaptive_ask_doubted(&planner->adaptive);
	lft_shadow_read(&planner->program->shadow, lid_count_of(fabric_of(planner)));
	if (planner->adopting)
		mft_read(&planner->program->mft);
	return STEP_DONE;
}

static enum step_result read_more_multicast(struct planner *planner)
{
	if (planner->adopting && mft_go_further(&planner->program->mft))
		return STEP_AGAIN;
	if (planner->adopting)
		mft_hand_over_trees(&planner->program->mft);
	return STEP_DONE;
}

static enum step_result void_adaptive_tables(struct planner *planner)
{
	struct survey *survey = planner->survey;

	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++) {
		struct survey_switch *entry = &survey->switches[sw];
		bool is_read = lft_shadow_is_sure(&planner->program->shadow, sw);

		if (entry->adaptive.lft_is_unreliable && is_read)
			lft_shadow_void(&planner->program->shadow, sw);
		entry->adaptive.lft_is_unreliable &= entry->live && !is_read;
	}
	return STEP_DONE;
}

static enum step_result read_lanes(struct planner *planner)
{
	sl2vl_start(&planner->program->sl2vl, planner->planned->plan, SL2VL_READ);
	return STEP_DONE;
}

/* Routing */

static void list_erroring(const struct problems *problems, struct route_request *request)
{
	const struct fabric *fabric = request->fabric;
	uint32_t *ports = xcalloc(problems_count_of(problems, LINK_ERRORS) +
					  problems_count_of(problems, FLAPPING_LINK),
				  sizeof(*ports));

	for (size_t i = 0; i < problems->count; i++) {
		const struct problem *problem = &problems->list[i];

		if (!strcmp(problem->kind, LINK_ERRORS))
			ports[request->erroring_count++] = problem->subject;
		if (strcmp(problem->kind, FLAPPING_LINK) != 0 || !problem->places.count)
			continue;

		/* A link between switches is the only place of its problem. */
		struct problem_end end = problem->places.list->at;
		uint32_t node = fabric_node_by_guid(fabric, end.guid);

		if (node != NO_INDEX && end.port <= fabric->nodes[node].port_count)
			ports[request->erroring_count++] = fabric_port_at(fabric, node, end.port);
	}
	request->erroring = ports;
}

struct route_request planner_request(const struct planner *planner, struct fabric *fabric)
{
	const struct config *config = planner->survey->config;

	/* A reload may free the configuration while the job runs. */
	struct route_request request = {
		.fabric = fabric,
		.engine = xstrdup(config->routing),
		.external = external_engine_get(config->external_engine),
		.chosen = xstrdup(planner->chosen_engine ?: ""),
		.previous = planner->planned ? planner->planned->plan : NULL,
		.reviewed = planner->reviewed,
		.jobs = job_list_get(planner->jobs.list),
	};

	list_erroring(planner->survey->problems, &request);
	return request;
}

void planner_release_request(struct route_request *request)
{
	free((char *)request->engine);
	external_engine_put(request->external);
	free((char *)request->chosen);
	job_list_put(request->jobs);
	free((uint32_t *)request->erroring);
}

static void route(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct plan *plan = router_plan(&planner->request, &planner->error);

	planner->result = view_create((struct fabric *)planner->request.fabric, plan);
	plan_put(plan);
}

static void take_result(struct planner *planner)
{
	const struct plan *then = planner->planned ? planner->planned->plan : NULL;
	const struct plan *now = planner->result->plan;

	if (!then || !plan_routes_alike(plan_general(then), plan_general(now)))
		planner->moved_us = survey_now(planner->survey);
	if (!planner->adopting && (!then || !plan_routes_alike(then, now)))
		mft_inherited_drop_trees(&planner->program->mft_inherited);
	view_put(planner->planned);
	planner->planned = planner->result;
}

static void take_routes(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct problems *problems = planner->survey->problems;

	planner->busy = false;
	planner->failed = !planner->result->plan;
	plan_put((struct plan *)planner->request.held);
	planner_release_request(&planner->request);
	if (planner->failed) {
		problems_raise(problems, "routing-failed", 0,
			       "no safe routes were found, so the switches keep what they have: %s",
			       planner->error.text);
		view_put(planner->result);
		planner->next = NULL;
		return;
	}
	problems_clear(problems, "routing-failed", 0);
	take_result(planner);
	planner->reviewed = false;
}

static struct plan *tables_to_adopt(const struct planner *planner)
{
	const struct program *program = planner->program;
	struct plan *held =
		lft_shadow_snapshot(&program->shadow, planner->fabric->switch_count,
				    roundup(lid_count_of(planner->fabric), LFT_BLOCK_SIZE));

	if (planner->adoption == ADOPTION_WITH_LANES)
		sl2vl_snapshot(&program->sl2vl, planner->planned->plan, held);
	mft_inherited_show_trees(&program->mft_inherited, planner->fabric, held);
	return held;
}

static void start_routing(struct planner *planner)
{
	drop_proof(planner);
	if (planner->adoption == ADOPTION_NONE && planner->adopting && !planner->afresh)
		planner->adoption = ADOPTION_OF_TABLES;
	/* The tables that we find may hold the routes of any job that we know of. */
	if (planner->adopting)
		planner_jobs_assign(&planner->jobs, planner->wanted_jobs);
	planner->request = planner_request(planner, planner->fabric);
	planner->request.held = planner->adopting ? tables_to_adopt(planner) : NULL;
	planner->request.succeeds_another = planner->adopting && planner->succeeds_another;
	absent_hosts_forget_unrouted(planner->fabric, planner->guid2lid, planner->request.held);
	planner->request.afresh = planner->afresh;
	planner->request.proof = &planner->proof;
	planner->request.turn_counts = planner->turn_counts;
	planner->afresh = false;
	planner->fabric = NULL;
	offload(planner, route, take_routes);
}

/* Hosts may have come and gone since the offer was worked out, so it is verified once more. */
static void prove_offer(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);

	planner->proof = verify_prove(planner->result->fabric, planner->result->plan,
				      planner->turn_counts, &planner->error);
}

static void take_offer(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct survey *survey = planner->survey;
	bool fits = planner->proof && planner->next && !survey->requested_us[REASON_REPAIR];

	planner->busy = false;
	drop_proof(planner);
	/* The engine has not yet seen the hosts that came or went meanwhile. */
	survey_request(survey, REASON_ROUTE);
	if (!fits) {
		view_put(planner->result);
		planner_release_offer(&planner->offer);
		planner->next = NULL;
		planner->is_outdated = true;
		return;
	}
	take_result(planner);
	planner->reviewed = false;
	drains_copy(&planner->drains, &planner->offer.drains);
	drains_mark(&planner->drains, survey->fabric);
	planner->rebalances = planner->offer.rebalances;
}

static enum step_result find_routes(struct planner *planner)
{
	planner->turn_counts = planner->turn_counts ?: turn_counts_create();
	if (planner->offer.plan) {
		drop_proof(planner);
		drains_mark(&planner->offer.drains, planner->fabric);
		planner->result = view_create(planner->fabric, planner->offer.plan);
		planner->fabric = NULL;
		offload(planner, prove_offer, take_offer);
	} else if (planner->fabric) {
		start_routing(planner);
	}
	return STEP_DONE;
}

/*
 * SL2VL tables are read only once a plan has lanes, so the engine had to guess them for the first
 * plan. If the tables differ from its guess, it routes again with what was read.
 */
static enum step_result adopt_lanes(struct planner *planner)
{
	const struct plan *plan = planner->planned->plan;
	struct program *program = planner->program;
	bool misjudged = false;

	for (uint32_t sw = 0;
	     planner->adoption == ADOPTION_OF_TABLES && plan->turn_vl && sw < plan->switch_count;
	     sw++)
		misjudged |= lft_shadow_is_sure(&program->shadow, sw) &&
			     !sl2vl_are_current(&program->sl2vl, plan, sw);
	if (!misjudged)
		return STEP_DONE;
	planner->adoption = ADOPTION_WITH_LANES;
	planner->fabric = fabric_copy(planner->planned->fabric);
	start_routing(planner);
	sl2vl_reconsider(&program->sl2vl);
	return STEP_DONE;
}

/* Jobs */

bool planner_owes_jobs(const struct planner *planner)
{
	return planner->wanted_jobs.change != planner->jobs.change ||
	       (planner->planned && job_routes_are_provisional(planner->planned->plan));
}

static void route_jobs(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct plan *plan = router_place_jobs(&planner->request, &planner->error);

	planner->result = plan ? view_create(fabric_copy(planner->request.fabric), plan) : NULL;
	/* The proof must refer to the fabric that outlasts this job. */
	if (planner->result && planner->proof)
		planner->proof->fabric = planner->result->fabric;
	plan_put(plan);
}

static void take_job_routes(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);

	planner->busy = false;
	if (planner->result) {
		/* If the old view has been published, its fabric is too old to be published again.
		 */
		planner->result->pkey_tables = pkey_tables_get(planner->planned->pkey_tables);
		take_result(planner);
		planner->has_placed_jobs = true;
		planner_jobs_assign(
			&planner->jobs,
			(struct planner_jobs){ planner->request.jobs, planner->request_change });
	}
	planner_release_request(&planner->request);
}

/* This is a step of its own, so that a repair can cancel it and keep the rest of the plan. */
static enum step_result place_jobs(struct planner *planner)
{
	if (!planner->may_place_jobs || !planner_owes_jobs(planner) || planner->offer.plan)
		return STEP_DONE;
	drop_proof(planner);
	planner->request = planner_request(planner, planner->planned->fabric);
	job_list_put(planner->request.jobs);
	planner->request.jobs = job_list_get(planner->wanted_jobs.list);
	planner->request_change = planner->wanted_jobs.change;
	planner->request.proof = &planner->proof;
	planner->request.turn_counts = planner->turn_counts;
	planner->request.cancelled = &planner->job.cancelled;
	offload(planner, route_jobs, take_job_routes);
	return STEP_DONE;
}

/* Ordering */

struct plan *planner_held_tables(const struct planner *planner, const struct plan *plan)
{
	const struct program *program = planner->program;
	const struct plan *multicast = mft_cover(&program->mft);
	struct plan *held =
		lft_shadow_snapshot(&program->shadow, plan->switch_count, plan->lid_count);

	held->engine = plan->engine;
	sl2vl_snapshot(&program->sl2vl, plan, held);
	if (multicast)
		plan_copy_trees(held, multicast);
	return held;
}

static void order(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	const struct view *planned = planner->planned;

	/*
	 * transition_plan() consumes the proof, so a second ordering of the same plan needs a new
	 * one.
	 */
	if (!planner->proof)
		planner->proof = verify_prove(planned->fabric, planned->plan, planner->turn_counts,
					      &planner->error);
	if (planner->found_trees)
		mft_inherited_examine(planner->found_trees, planner->found_tree_count,
				      planner->proof);
	planner->transition = transition_plan(planner->proof, planner->before);
	drop_proof(planner);
	if (planner->may_search && !planner->transition.repairs)
		lossless_improve(&planner->transition, planned->fabric, planner->before,
				 planned->plan, &job->cancelled);
	plan_put(planner->before);
}

static void take_order(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);

	planner->busy = false;
	if (planner->found_trees)
		mft_inherited_keep_only(&planner->program->mft_inherited, planner->found_trees);
	planner->found_trees = NULL;
}

static bool needs_ordering(struct planner *planner)
{
	const struct plan *plan = planner->planned->plan;
	struct program *program = planner->program;
	bool needed = !lft_shadow_share(&program->shadow, plan) ||
		      (planner->adopting && mft_inherited_keeps_trees(&program->mft_inherited));

	for (uint32_t sw = 0; !needed && plan->turn_vl && sw < plan->switch_count; sw++)
		needed = lft_shadow_is_sure(&program->shadow, sw) &&
			 !sl2vl_are_safe(&program->sl2vl, plan, sw);
	return needed;
}

/* The order of writes is safe only if it accounts for the LFT of every switch in service. */
static enum step_result check_tables(struct planner *planner)
{
	const struct survey *survey = planner->survey;

	for (uint32_t sw = 0; sw < survey->round_switch_count; sw++)
		if (survey_is_in_service(survey, sw) &&
		    (!survey->ports[survey_port0(survey, sw)].writes.ready ||
		     (survey->switches[sw].skipped && !survey->fabric->switches[sw].frozen &&
		      slow_agents_may_be_lossy(survey, sw))))
			return STEP_OUTDATED;
	if (!sl2vl_need_new_limits(&planner->program->sl2vl, planner->planned->plan))
		return STEP_DONE;
	survey_request(planner->survey, REASON_ROUTE);
	return STEP_OUTDATED;
}

static enum step_result find_order(struct planner *planner)
{
	struct mft_inherited *mft_inherited = &planner->program->mft_inherited;

	if (planner->offer.plan) {
		planner->transition = planner->offer.transition;
		planner->offer.transition = (struct transition){ 0 };
		planner_release_offer(&planner->offer);
		return STEP_DONE;
	}
	if (!needs_ordering(planner)) {
		drop_proof(planner);
		return STEP_DONE;
	}
	planner->before = planner_held_tables(planner, planner->planned->plan);
	planner->found_trees = planner->adopting ? mft_inherited_copy_trees(mft_inherited) : NULL;
	planner->found_tree_count = mft_inherited->count;
	/* The search for a lossless order cannot account for inherited multicast trees. */
	planner->may_search = !planner->adopting && (planner->before->tree_count ||
						     !mft_inherited_keeps_trees(mft_inherited));
	offload(planner, order, take_order);
	return STEP_DONE;
}

/* A switch that thaws is planned for again, which ends the problem. */
static enum step_result report_loop(struct planner *planner)
{
	struct survey *survey = planner->survey;
	uint32_t sw = planner->transition.looping_switch;

	if (!planner->transition.leaves_loop || !problems_find(survey->problems, LOOP_PROBLEM, sw))
		problems_clear_kind(survey->problems, LOOP_PROBLEM);
	if (planner->transition.leaves_loop)
		problems_raise(
			survey->problems, LOOP_PROBLEM, sw,
			"%s cannot be written, and its old routes may make a loop with the new "
			"ones of the other switches",
			port_label(survey->fabric, survey_port0(survey, sw)).text);
	return STEP_DONE;
}

/* The run */

#define READING "reading tables"
#define ROUTING "routing"

static const struct planner_step steps[] = {
	{ READING, read_tables },	   { READING, read_more_multicast },
	{ READING, void_adaptive_tables }, { ROUTING, find_routes },
	{ READING, read_lanes },	   { ROUTING, adopt_lanes },
	{ READING, read_lanes },	   { ROUTING, place_jobs },
	{ ROUTING, check_tables },	   { ROUTING, find_order },
	{ ROUTING, report_loop },
};

void planner_start(struct planner *planner, struct planner_offer *offer)
{
	transition_release(&planner->transition);
	planner_release_offer(&planner->offer);
	/* An offer's order of writes is valid only if no LFT has been distrusted since. */
	if (!lft_shadow_begin_round(&planner->program->shadow) && offer) {
		planner->offer = *offer;
		*offer = (struct planner_offer){ 0 };
	}
	planner->next = steps;
	planner->is_outdated = planner->has_placed_jobs = false;
	planner->adoption = ADOPTION_NONE;
	sl2vl_reconsider(&planner->program->sl2vl);
	take_fabric(planner);
}

/*
 * A repair does not wait to learn whether switches have adaptive routing on. If a late answer says
 * so, the next round rewrites that switch's LFT.
 */
static bool awaits_adaptive_search(const struct planner *planner, uint64_t *deadline)
{
	return planner->next->run == void_adaptive_tables && !planner->survey->broken_us &&
	       adaptive_is_awaited(&planner->adaptive, deadline);
}

enum planner_result planner_advance(struct planner *planner, uint64_t *deadline)
{
	while (!planner->busy && !survey_slice_is_over(planner->survey) &&
	       slow_agents_end_step(&planner->program->slow_agents, NO_DEADLINE, deadline)) {
		if (!planner->next || planner->next == steps + ARRAY_SIZE(steps))
			return planner->is_outdated ? PLANNER_OUTDATED : PLANNER_DONE;

		if (awaits_adaptive_search(planner, deadline))
			break;

		enum step_result result = planner->next->run(planner);

		planner->next += result != STEP_AGAIN;
		if (result == STEP_OUTDATED)
			return PLANNER_OUTDATED;
	}
	return PLANNER_WAITING;
}

void planner_break_off(struct planner *planner)
{
	if (planner->fabric)
		survey_request(planner->survey, REASON_ROUTE);
	fabric_destroy(planner->fabric);
	planner->fabric = NULL;
	planner->next = NULL;
	planner->job.cancelled = true;
	slow_agents_break_off(&planner->program->slow_agents);
}

const char *planner_step_name(const struct planner *planner)
{
	return planner->next && planner->next > steps ? planner->next[-1].name : ROUTING;
}
