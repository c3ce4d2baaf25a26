#include "sweep/program/program.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "mad/infiniband/codec.h"
#include "sweep/discover/sidelined_links.h"
#include "sweep/program/guid_info.h"
#include "sweep/program/vlarb.h"
#include "util/alloc.h"

/* How long a step waits for a slow switch: long enough for one retry of a lost packet. */
#define PATIENCE_US(survey) (MILLISECONDS((survey)->config->smp_timeout_ms) * 3 / 2)

void program_init(struct program *program, struct survey *survey, const struct dialect *dialect,
		  struct groups *groups)
{
	*program = (struct program){
		.survey = survey,
		.dialect = dialect,
		.slow_agents = { .survey = survey },
		.shadow = { .survey = survey },
		.sl2vl = { .survey = survey },
		.lft = { .shadow = &program->shadow },
		.mft_inherited = { .survey = survey, .groups = groups },
		.mft = { .survey = survey,
			 .mft_inherited = &program->mft_inherited,
			 .groups = groups },
		.pkeys = { .survey = survey },
		.ports = { .survey = survey },
	};
}

void program_release(struct program *program)
{
	slow_agents_release(&program->slow_agents);
	lft_shadow_release(&program->shadow);
	sl2vl_release(&program->sl2vl);
	lft_release(&program->lft);
	mft_release(&program->mft);
	mft_inherited_release(&program->mft_inherited);
	pkeys_release(&program->pkeys);
	ports_release(&program->ports);
	view_put(program->target);
	free(program->switch_ready);
}

/* What the switches hold */

static struct plan *plan_of(const struct program *program)
{
	return program->target->plan;
}

static bool has_lanes(const struct program *program, uint32_t sw)
{
	return sl2vl_are_safe(&program->sl2vl, plan_of(program), sw);
}

static bool has_routes(const struct program *program, uint32_t sw)
{
	return lft_is_current(&program->lft, sw) && has_lanes(program, sw);
}

/* Whether `test` holds for every switch in service. Frozen switches are not waited for. */
static bool all_switches(const struct program *program,
			 bool (*test)(const struct program *, uint32_t))
{
	for (uint32_t sw = 0; sw < plan_of(program)->switch_count; sw++)
		if (plan_of(program)->lft[sw] && survey_is_in_service(program->survey, sw) &&
		    !lft_shadow_is_frozen(&program->shadow, sw) && !test(program, sw))
			return false;
	return true;
}

/* A link between switches may come up once the switch has a whole LFT and safe SL2VL tables. */
static bool is_ready_for_trunks(const struct program *program, uint32_t sw)
{
	return survey_can_write_tables(program->survey, sw) && lft_is_ready(&program->lft, sw) &&
	       has_lanes(program, sw) &&
	       (program->survey->switches[sw].live ||
		sl2vl_are_current(&program->sl2vl, plan_of(program), sw));
}

/* A host's link needs the plan's own LFT, which has the host's LID. */
static bool is_ready_for_hosts(const struct program *program, uint32_t sw)
{
	return has_routes(program, sw) && sl2vl_are_current(&program->sl2vl, plan_of(program), sw);
}

/* Steps. Each queues its SMPs, and says what comes when they are done. */

enum step_result { STEP_DONE, STEP_AGAIN, STEP_REPAIRED, STEP_PUBLISH, STEP_OUTDATED };

enum patience {
	/* Slow agents can be left to a later round, so a repair hardly waits for them. */
	BRIEF,
	PATIENT,
	/* The step waits for every switch in service that is neither frozen nor lossy. */
	STRICT,
};

struct program_step {
	const char *name;
	enum step_result (*run)(struct program *program);
	bool (*may_run)(struct program *program); /* NULL if it always may. */
	enum patience patience;
	enum port_step port_step; /* For write_ports(). */
};

static enum step_result again_if(bool more)
{
	return more ? STEP_AGAIN : STEP_DONE;
}

static enum step_result write_ports(struct program *program)
{
	enum port_step step = program->step->port_step;
	bool for_trunks = step == PORTS_ARM_TRUNKS || step == PORTS_ACTIVATE_TRUNKS;
	bool for_hosts = step == PORTS_ARM_HOSTS || step == PORTS_ACTIVATE_ACCESS ||
			 step == PORTS_ACTIVATE_HOSTS;

	GROW(program->switch_ready, program->switch_capacity, plan_of(program)->switch_count);
	for (uint32_t sw = 0; (for_trunks || for_hosts) && sw < plan_of(program)->switch_count;
	     sw++)
		program->switch_ready[sw] =
			plan_of(program)->lft[sw] && (for_trunks ? is_ready_for_trunks(program, sw)
								 : is_ready_for_hosts(program, sw));
	/* List the ports again for the hosts: once P_Keys are written, enforcement must be set. */
	if (step == PORTS_OWN || step == PORTS_ARM_HOSTS)
		ports_list(&program->ports);
	ports_begin(&program->ports, step, program->switch_ready);
	return STEP_DONE;
}

/* A new MTU restarts our own link, which everything else crosses. */
static enum step_result check_own_link(struct program *program)
{
	const struct fabric *fabric = program->survey->fabric;
	const struct port *own = &fabric->ports[fabric->own_port];

	return own->number && own->state == PORT_DOWN ? STEP_OUTDATED : STEP_DONE;
}

static enum step_result lead_in(struct program *program)
{
	return again_if(lft_lead_in(&program->lft));
}

static void route_groups(struct program *program)
{
	mft_route(&program->mft, program->target->fabric, plan_of(program),
		  program->trees_outdated);
	program->trees_outdated = false;
}

static enum step_result prune_early(struct program *program)
{
	const struct transition *transition = program->lft.transition;

	/*
	 * A link that comes up may join two parts of the fabric whose old trees then form a loop.
	 */
	program->pruned_early = transition->multicast_first || !mft_cover(&program->mft) ||
				ports_have_inactive_trunk(&program->ports);
	if (!program->pruned_early)
		return STEP_DONE;
	route_groups(program);
	if (transition->multicast_off)
		mft_clear(&program->mft);
	else
		mft_prune(&program->mft);
	return STEP_DONE;
}

/* The old MFTs may have entries above our highest MLID. */
static enum step_result prune_further(struct program *program)
{
	return again_if(mft_go_further(&program->mft));
}

static enum step_result withdraw(struct program *program)
{
	lft_withdraw(&program->lft);
	return STEP_DONE;
}

static enum step_result graft_early(struct program *program)
{
	if (program->lft.transition->grafts_first)
		mft_graft(&program->mft);
	return STEP_DONE;
}

static enum step_result write_first_lanes(struct program *program)
{
	sl2vl_start(&program->sl2vl, plan_of(program), SL2VL_WRITE_FIRST);
	return STEP_DONE;
}

static enum step_result write_unused(struct program *program)
{
	lft_write_unused(&program->lft);
	return STEP_DONE;
}

static enum step_result write_arbitration(struct program *program)
{
	vlarb_write(program->survey, plan_of(program));
	return STEP_DONE;
}

/* Routes must not move to a link that did not come up. */
static enum step_result check_trunks(struct program *program)
{
	return links_sideline_inactive(program->survey, ports_have_inactive_trunk(&program->ports))
		       ? STEP_OUTDATED
		       : STEP_DONE;
}

static enum step_result repair(struct program *program)
{
	lft_repair(&program->lft);
	return STEP_DONE;
}

static enum step_result end_repair(struct program *program)
{
	if (program->routes == ROUTES_BEGUN)
		program->routes = ROUTES_REPAIRED;
	return STEP_REPAIRED;
}

static enum step_result write_routes(struct program *program)
{
	return again_if(lft_write_rest(&program->lft));
}

static enum step_result write_frozen(struct program *program)
{
	lft_shadow_share(&program->shadow, plan_of(program));
	if (!all_switches(program, has_routes))
		return STEP_DONE;
	program->routes = ROUTES_WRITTEN;
	lft_write_frozen(&program->lft);
	return STEP_DONE;
}

static enum step_result write_other_lanes(struct program *program)
{
	sl2vl_start(&program->sl2vl, plan_of(program), SL2VL_WRITE_ALL);
	return STEP_DONE;
}

static enum step_result read_pkeys(struct program *program)
{
	pkeys_read(&program->pkeys);
	return STEP_DONE;
}

static enum step_result write_pkeys(struct program *program)
{
	pkeys_write(&program->pkeys);
	return STEP_DONE;
}

static enum step_result publish(struct program *program)
{
	lft_shadow_share(&program->shadow, plan_of(program));
	return STEP_PUBLISH;
}

/*
 * Swaps the trees block by block, but only if the old trees work and are safe beside the new ones.
 */
static enum step_result swap_trees(struct program *program)
{
	const struct transition *transition = program->lft.transition;

	if (program->routes != ROUTES_WRITTEN || !transition->trees_coexist || transition->repairs)
		return STEP_DONE;
	if (program->trees_outdated)
		route_groups(program);
	return again_if(mft_swap(&program->mft));
}

static enum step_result prune(struct program *program)
{
	route_groups(program);
	mft_prune(&program->mft);
	return STEP_DONE;
}

static enum step_result graft(struct program *program)
{
	if (mft_is_pruned(&program->mft, plan_of(program)) && program->routes == ROUTES_WRITTEN)
		mft_graft(&program->mft);
	return STEP_DONE;
}

static enum step_result write_aliases(struct program *program)
{
	guid_info_write(program->survey);
	return STEP_DONE;
}

static enum step_result take_down_unfiltered_links(struct program *program)
{
	pkeys_contain(&program->pkeys);
	return STEP_DONE;
}

/* Conditions: whether the earlier steps did all that makes a step safe. If not, LFT writes stop. */

static bool routes_go_on(struct program *program)
{
	return program->routes != ROUTES_HELD_UP;
}

static bool go_on_if(struct program *program, bool is_safe)
{
	if (!is_safe)
		program->routes = ROUTES_HELD_UP;
	return routes_go_on(program);
}

static bool all_acknowledged(struct program *program)
{
	return go_on_if(program, lft_all_acknowledged(&program->lft));
}

static bool is_pruned(struct program *program)
{
	return routes_go_on(program) &&
	       go_on_if(program,
			!program->pruned_early || mft_is_pruned(&program->mft, plan_of(program)));
}

static bool lanes_are_in_place(struct program *program)
{
	return routes_go_on(program) && go_on_if(program, all_switches(program, has_lanes));
}

/*
 * A repair skips VLArb unless the number of lanes has changed, since a VL without a weight never
 * sends.
 */
static bool needs_weights(struct program *program)
{
	return routes_go_on(program) &&
	       (!program->repairs || program->survey->lane_count != plan_of(program)->lane_count);
}

static bool repairs_trees(struct program *program)
{
	return program->repairs && program->routes == ROUTES_WRITTEN;
}

#define PORTS "configuring ports"
#define LINKS "activating links"
#define ROUTES "writing forwarding tables"
#define TREES "writing multicast tables"
#define LANES "writing lanes"
#define WEIGHTS "writing VL arbitration"

static const struct program_step infiniband_steps[] = {
	{ PORTS, write_ports, NULL, STRICT, PORTS_OWN },
	{ PORTS, check_own_link, .patience = BRIEF },
	{ PORTS, write_ports, NULL, BRIEF, PORTS_SWITCHES },
	{ ROUTES, lead_in, .patience = STRICT },
	{ TREES, prune_early, all_acknowledged, .patience = PATIENT },
	{ TREES, prune_further, routes_go_on, .patience = PATIENT },
	{ ROUTES, withdraw, is_pruned, .patience = PATIENT },
	{ TREES, graft_early, all_acknowledged, .patience = PATIENT },
	{ LANES, write_first_lanes, routes_go_on, .patience = PATIENT },
	{ ROUTES, write_unused, lanes_are_in_place, .patience = BRIEF },
	{ WEIGHTS, write_arbitration, needs_weights, .patience = BRIEF },
	{ LINKS, write_ports, routes_go_on, BRIEF, PORTS_ARM_TRUNKS },
	{ LINKS, write_ports, routes_go_on, BRIEF, PORTS_ACTIVATE_TRUNKS },
	{ LINKS, check_trunks, routes_go_on, .patience = BRIEF },
	{ ROUTES, repair, routes_go_on, .patience = PATIENT },
	{ ROUTES, end_repair, .patience = BRIEF },
	{ ROUTES, write_routes, routes_go_on, .patience = PATIENT },
	{ ROUTES, write_frozen, routes_go_on, .patience = BRIEF },
	{ TREES, prune, repairs_trees, .patience = PATIENT },
	{ TREES, prune_further, repairs_trees, .patience = PATIENT },
	{ TREES, graft, repairs_trees, .patience = BRIEF },

	{ PORTS, write_ports, NULL, BRIEF, PORTS_HOSTS },
	{ LANES, write_other_lanes, .patience = BRIEF },
	{ WEIGHTS, write_arbitration, .patience = BRIEF },
	{ "reading P_Keys", read_pkeys, .patience = BRIEF },
	{ "writing P_Keys", write_pkeys, .patience = BRIEF },
	{ "writing P_Keys", publish, .patience = BRIEF },
	{ TREES, swap_trees, .patience = PATIENT },
	/* A multicast join runs only this step and the next three. */
	{ TREES, prune, .patience = PATIENT },
	{ TREES, prune_further, .patience = PATIENT },
	{ TREES, graft, .patience = BRIEF },
	{ "writing alias GUIDs", write_aliases, .patience = BRIEF },
	{ LINKS, write_ports, NULL, BRIEF, PORTS_ARM_HOSTS },
	{ LINKS, write_ports, NULL, BRIEF, PORTS_ACTIVATE_ACCESS },
	{ LINKS, write_ports, NULL, BRIEF, PORTS_ACTIVATE_HOSTS },
	{ PORTS, write_ports, NULL, BRIEF, PORTS_IN_SERVICE },
	{ PORTS, take_down_unfiltered_links, .patience = BRIEF },
};

const struct dialect infiniband_dialect = { &infiniband_codec, infiniband_steps,
					    ARRAY_SIZE(infiniband_steps) };

/* The run */

static const struct program_step *last_step_that(const struct dialect *dialect,
						 enum step_result (*run)(struct program *))
{
	const struct program_step *step = dialect->steps + dialect->step_count - 1;

	while (step->run != run)
		step--;
	return step;
}

void program_start(struct program *program, struct view *target,
		   const struct transition *transition, bool repairs)
{
	program->trees_outdated |= target != program->target;
	view_get(target);
	view_put(program->target);
	program->target = target;
	program->repairs = repairs;
	program->routes = ROUTES_BEGUN;
	lft_begin(&program->lft, target->plan, transition);
	program->step = program->next = program->dialect->steps;
	program->end = program->next + program->dialect->step_count;
}

bool program_start_multicast(struct program *program)
{
	if (program->routes != ROUTES_WRITTEN)
		return false;
	program->repairs = false;
	program->step = program->next = last_step_that(program->dialect, prune);
	program->end = last_step_that(program->dialect, write_aliases) + 1;
	return true;
}

void program_break_off(struct program *program)
{
	program->ports.left = program->lft.switches_left = 0;
	program->lft.end = program->lft.next;
	slow_agents_break_off(&program->slow_agents);
}

const char *program_step_name(const struct program *program)
{
	return program->step->name;
}

static uint64_t patience_us(const struct program *program)
{
	/* Breaking a lossless order off would cost another search for it. */
	if (program->step->patience == STRICT ||
	    (program->step->run == write_routes && program->lft.transition->contents))
		return NO_DEADLINE;
	if (program->step->patience == BRIEF && program->repairs && program->routes == ROUTES_BEGUN)
		return SLOW_AGENTS_SHORT_WAIT_US;
	return PATIENCE_US(program->survey);
}

static bool is_step_over(struct program *program, uint64_t *deadline)
{
	bool all_queued = ports_write(&program->ports);

	all_queued &= lft_go_on(&program->lft);
	return all_queued && !survey_slice_is_over(program->survey) &&
	       slow_agents_end_step(&program->slow_agents, patience_us(program), deadline);
}

enum program_result program_advance(struct program *program, uint64_t *deadline)
{
	while (is_step_over(program, deadline)) {
		if (program->next == program->end)
			return PROGRAM_DONE;
		program->step = program->next++;
		if (program->step->may_run && !program->step->may_run(program))
			continue;
		switch (program->step->run(program)) {
		case STEP_AGAIN:
			program->next = program->step;
			break;
		case STEP_REPAIRED:
			return PROGRAM_REPAIRED;
		case STEP_PUBLISH:
			return PROGRAM_PUBLISH;
		case STEP_OUTDATED:
			return PROGRAM_OUTDATED;
		case STEP_DONE:
			break;
		}
	}
	return PROGRAM_WAITING;
}

/* What is left */

/*
 * Whether the link is not Active although the plan uses it, as the only way between two switches in
 * service.
 */
static bool is_dead_trunk(const struct program *program, uint32_t port)
{
	const struct survey *survey = program->survey;
	const struct port *near = &survey->fabric->ports[port];

	return near->state != PORT_ACTIVE && !near->sidelined &&
	       fabric_is_trunk(survey->fabric, port) && survey->ports[port].writes.admitted &&
	       survey_switch_of(survey, port)->live && survey_switch_of(survey, near->peer)->live;
}

uint32_t program_find_broken(const struct program *program)
{
	const struct survey *survey = program->survey;
	const struct transition *transition = program->lft.transition;

	for (size_t i = 0; i < program->ports.unfinished.count; i++)
		if (is_dead_trunk(program, program->ports.unfinished.at[i]))
			return fabric_switch_of(survey->fabric, program->ports.unfinished.at[i]);
	for (uint32_t sw = 0; sw < plan_of(program)->switch_count; sw++)
		if (survey_is_in_service(survey, sw) &&
		    lft_shadow_is_frozen(&program->shadow, sw) &&
		    lft_shadow_has_dead_route(&program->shadow, program->target, sw))
			return sw;
	if (lft_has_repaired(&program->lft))
		return NO_INDEX;
	for (size_t i = 0; i < transition->repair_count; i++)
		if (!survey_can_write_tables(survey, transition->writes[i].sw))
			return transition->writes[i].sw;
	return transition->writes[0].sw;
}

uint32_t program_find_lagging(const struct program *program, uint32_t first)
{
	for (uint32_t sw = first; sw < plan_of(program)->switch_count; sw++)
		if (plan_of(program)->lft[sw] && survey_is_in_service(program->survey, sw) &&
		    !has_routes(program, sw))
			return sw;
	return NO_INDEX;
}

/* Returns whether another try is worth it. */
static bool judge_tables(struct program *program, uint32_t sw)
{
	struct survey *survey = program->survey;
	uint32_t port0 = survey_port0(survey, sw);
	bool is_planned = plan_of(program)->lft[sw] && survey_is_admitted(survey, sw);
	bool is_mute = survey->ports[port0].health.mute;
	bool lacks_routes = is_planned && (!lft_is_current(&program->lft, sw) ||
					   lft_shadow_is_failing(&program->shadow, sw));

	if (!lacks_routes && (!is_planned || mft_is_current(&program->mft, sw))) {
		problems_clear(survey->problems, "table-not-written", sw);
		return is_planned && !is_mute &&
		       !sl2vl_are_current(&program->sl2vl, plan_of(program), sw);
	}
	if (is_mute || lft_shadow_is_failing(&program->shadow, sw) ||
	    survey_keeps_failing(survey, port0, FAILED_LFT | FAILED_MFT))
		problems_raise(survey->problems, "table-not-written", sw,
			       "%s has not acknowledged its %s table",
			       port_label(survey->fabric, port0).text,
			       lacks_routes ? "forwarding" : "multicast");
	return !is_mute;
}

uint32_t program_unfinished(struct program *program)
{
	struct survey *survey = program->survey;
	uint32_t count = pkeys_unfinished(&program->pkeys) + guid_info_unfinished(survey) +
			 vlarb_unfinished(survey) +
			 sl2vl_unfinished(&program->sl2vl, plan_of(program));

	for (uint32_t sw = 0; sw < plan_of(program)->switch_count; sw++)
		count += judge_tables(program, sw);
	return count + ports_unfinished(survey);
}
