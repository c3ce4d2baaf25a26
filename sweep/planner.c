#include "sweep/planner.h"

#include <stdlib.h>
#include <sys/param.h>

#include "routing/lids.h"
#include "routing/stepping.h"
#include "routing/verify.h"
#include "sweep/links_sideline.h"
#include "util/alloc.h"

static void drop_proof(struct planner *planner)
{
	channels_destroy(planner->proof);
	planner->proof = NULL;
}

void planner_release(struct planner *planner)
{
	drop_proof(planner);
	tally_destroy(planner->tally);
	view_put(planner->planned);
	view_put(planner->readback);
	transition_release(&planner->transition);
}

static void offload(struct planner *planner, struct sm_job job)
{
	planner->busy = true;
	planner->job = job;
	planner->survey->io->offload(planner->survey->io, &planner->job);
}

/* Numbering */

/* A port whose LID, or whose manager's LID, has changed must be written again. */
static void number(struct planner *planner)
{
	struct survey *survey = planner->survey;
	struct fabric *fabric = survey->fabric;
	uint32_t own_lid = fabric->ports[fabric->own_port].lid;
	uint32_t unnumbered = lids_assign(fabric, planner->book, survey->config->lmc);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].lid != fabric->ports[port].found_lid ||
		    own_lid != fabric->ports[fabric->own_port].lid)
			survey->ports[port].checked = false;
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
	uint32_t count = 1;

	for (const struct port *port = fabric->ports; port < fabric->ports + fabric->port_count;
	     port++)
		count = MAX(count, port->lid + (1u << port->lmc));
	return count;
}

/* Transit traffic moves off what is drained, and off a switch whose table we cannot change. */
static void mark_avoided(struct planner *planner)
{
	struct survey *survey = planner->survey;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		struct fabric_switch *model = &survey->fabric->switches[sw];
		bool sick =
			survey->switches[sw].known &&
			(survey->ports[fabric_switch_node(survey->fabric, sw)->first_port].mute ||
			 held_is_failing(planner->held, sw));

		survey->changed |= sick != model->frozen;
		model->frozen = sick;
	}
	survey->changed |= drains_mark(planner->drains, survey->fabric);
}

static bool needs_routing(const struct planner *planner)
{
	return planner->survey->changed || planner->failed || planner->afresh || !planner->planned;
}

/* Routing */

static void route(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct plan *plan = router_plan(&planner->request, &planner->error);

	if (plan && plan->review_is_due && !plan->adopted) {
		struct route_request request = planner->request;
		struct channels *proof = planner->proof;
		struct route_review review;

		request.previous = plan;

		struct plan *fresh = router_review(&request, &review, &planner->error);

		if (fresh) {
			channels_destroy(proof);
			plan_put(plan);
			plan = fresh;
		}
	}
	planner->result = view_create((struct fabric *)planner->request.fabric, plan);
	plan_put(plan);
}

/* Whether what was safe beside one plan is safe beside the other. */
static bool routes_alike(const struct plan *a, const struct plan *b)
{
	if (a->switch_count != b->switch_count || a->tree_count != b->tree_count ||
	    memcmp(a->lft, b->lft, a->switch_count * sizeof(*a->lft)) != 0)
		return false;
	for (uint32_t i = 0; i < a->tree_count; i++)
		if (memcmp(a->trees[i].toward_root, b->trees[i].toward_root, a->switch_count) != 0)
			return false;
	return true;
}

static void take_routes(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);
	struct problems *problems = planner->survey->problems;

	planner->busy = false;
	planner->failed = !planner->result->plan;
	plan_put((struct plan *)planner->request.held);
	free(planner->engine);
	free(planner->routing_file);
	free(planner->chosen);
	if (planner->failed) {
		problems_raise(problems, "routing-failed", 0,
			       "no safe routes were found, so the switches keep what they have: %s",
			       planner->error.text);
		view_put(planner->result);
		planner->next = PLAN_DONE;
		return;
	}
	problems_clear(problems, "routing-failed", 0);
	if (!planner->adopting && planner->planned &&
	    !routes_alike(planner->planned->plan, planner->result->plan))
		heritage_drop_trees(planner->heritage);
	view_put(planner->planned);
	planner->planned = planner->result;
}

/* QoS has the first claim on a link's VLs: the engine sees as many as each class can have. */
static struct fabric *copy_for_engine(const struct survey *survey)
{
	struct fabric *fabric = fabric_copy(survey->fabric);
	unsigned classes = qos_class_count(&survey->config->qos);

	for (uint32_t port = 0; classes > 1 && port < fabric->port_count; port++)
		if (fabric_is_trunk(fabric, port))
			fabric->ports[port].data_vls =
				MAX(fabric->ports[port].data_vls / classes, 1);
	return fabric;
}

static struct plan *tables_to_adopt(const struct planner *planner)
{
	uint32_t lid_count = roundup(lid_count_of(planner->survey->fabric), LFT_BLOCK_SIZE);
	struct plan *held = held_snapshot(planner->held, lid_count, true);

	if (planner->planned && planner->adoption == ADOPTION_WITH_LANES)
		lanes_snapshot(planner->lanes, planner->planned->plan, held);
	heritage_show_trees(planner->heritage, held);
	return held;
}

/* A lost cable of a leaf changes every leaf's table, and each port is described several times. */
static size_t repair_bytes(const struct fabric *fabric)
{
	return (size_t)fabric->switch_count * lid_count_of(fabric) / 2 +
	       3 * sizeof(struct port) * fabric->port_count;
}

/* The job gets copies, since a reload may free the configuration while it runs. */
static void start_routing(struct planner *planner)
{
	struct survey *survey = planner->survey;

	drop_proof(planner);
	if (planner->adoption == ADOPTION_NONE && planner->adopting && !planner->afresh)
		planner->adoption = ADOPTION_OF_TABLES;
	planner->request = (struct route_request){
		.fabric = copy_for_engine(survey),
		.engine = planner->engine = xstrdup(survey->config->routing),
		.routing_file = planner->routing_file = xstrdup(survey->config->routing_file),
		.chosen = planner->chosen = xstrdup(planner->chosen_engine ?: ""),
		.previous = planner->planned ? planner->planned->plan : NULL,
		.held = planner->adopting ? tables_to_adopt(planner) : NULL,
		.afresh = planner->afresh,
		.reviewed = true,
		.proof = &planner->proof,
		.tally = planner->tally = planner->tally ?: tally_create(),
	};
	survey->changed = planner->afresh = false;
	offload(planner,
		(struct sm_job){ route, take_routes, .headroom = repair_bytes(survey->fabric) });
}

/* Ordering */

static struct plan *snapshot(const struct planner *planner, const struct plan *multicast,
			     bool with_frozen)
{
	const struct plan *plan = planner->planned->plan;
	struct plan *held = held_snapshot(planner->held, plan->lid_count, with_frozen);

	held->engine = plan->engine;
	lanes_snapshot(planner->lanes, plan, held);
	if (multicast)
		plan_copy_trees(held, multicast);
	return held;
}

static void keep_readback(struct planner *planner)
{
	struct plan *held = snapshot(planner, planner->planned->plan, true);

	view_put(planner->readback);
	planner->readback = view_create(fabric_copy(planner->planned->fabric), held);
	planner->keep_readback = false;
	plan_put(held);
}

static void order(struct sm_job *job)
{
	struct planner *planner = CONTAINER_OF(job, struct planner, job);

	/* Ordering uses a proof up, so a second try at the same plan needs another. */
	if (!planner->proof)
		planner->proof = verify_prove(planner->planned->fabric, planner->planned->plan,
					      planner->tally, &planner->error);
	if (planner->adopting)
		heritage_examine(planner->heritage, planner->proof);
	planner->transition = transition_plan(planner->proof, planner->before);
	drop_proof(planner);
	/* It knows of no multicast trees but the plans' own. */
	if (!planner->adopting && !planner->transition.repairs &&
	    (planner->before->tree_count || !heritage_keeps_trees(planner->heritage)))
		stepping_improve(&planner->transition, planner->planned->fabric, planner->before,
				 planner->planned->plan, NULL);
	plan_put(planner->before);
}

static void take_order(struct sm_job *job)
{
	CONTAINER_OF(job, struct planner, job)->busy = false;
}

static bool needs_ordering(struct planner *planner)
{
	const struct plan *plan = planner->planned->plan;
	bool needed = !held_share(planner->held, plan) ||
		      (planner->adopting && heritage_keeps_trees(planner->heritage));

	for (uint32_t sw = 0; !needed && plan->lanes && sw < plan->switch_count; sw++)
		needed = held_is_sure(planner->held, sw) &&
			 !lanes_are_current(planner->lanes, plan, sw);
	return needed;
}

static void start_ordering(struct planner *planner)
{
	if (planner->keep_readback)
		keep_readback(planner);
	if (!needs_ordering(planner)) {
		drop_proof(planner);
		return;
	}
	planner->before = snapshot(planner, mft_cover(planner->mft), true);
	offload(planner, (struct sm_job){ order, .done = take_order });
}

/* The run */

void planner_start(struct planner *planner)
{
	transition_release(&planner->transition);
	planner->next = PLAN_NUMBER;
	planner->adoption = ADOPTION_NONE;
	lanes_reconsider(planner->lanes);
}

/* Lanes are read only for a plan that has them, and the engine had to guess them for that one. */
static bool misjudged_lanes(struct planner *planner)
{
	const struct plan *plan = planner->planned->plan;

	if (planner->adoption != ADOPTION_OF_TABLES || !plan->lanes)
		return false;
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (held_is_sure(planner->held, sw) && !lanes_are_current(planner->lanes, plan, sw))
			return true;
	return false;
}

static void adopt_with_lanes(struct planner *planner)
{
	planner->adoption = ADOPTION_WITH_LANES;
	planner->next = PLAN_READ_LANES;
	start_routing(planner);
	lanes_reconsider(planner->lanes);
}

static void take_step(struct planner *planner, enum planner_step step)
{
	switch (step) {
	case PLAN_NUMBER:
		mark_avoided(planner);
		if (needs_routing(planner)) {
			links_keep_connected(planner->survey);
			number(planner);
		}
		held_read(planner->held, lid_count_of(planner->survey->fabric));
		if (planner->adopting)
			mft_read(planner->mft);
		break;
	case PLAN_READ_MULTICAST:
		if (planner->adopting && mft_go_further(planner->mft))
			planner->next--;
		else if (planner->adopting)
			mft_bequeath(planner->mft);
		break;
	case PLAN_ROUTE:
		if (needs_routing(planner))
			start_routing(planner);
		break;
	case PLAN_READ_LANES:
		lanes_read(planner->lanes, planner->planned->plan);
		break;
	default:
		if (misjudged_lanes(planner))
			adopt_with_lanes(planner);
		else
			start_ordering(planner);
	}
}

bool planner_advance(struct planner *planner)
{
	while (!planner->busy && !window_pending(planner->survey->window)) {
		if (planner->next == PLAN_DONE || !planner->survey->may_write)
			return true;
		take_step(planner, planner->next++);
		if (survey_turn_is_over(planner->survey))
			break;
	}
	return false;
}
