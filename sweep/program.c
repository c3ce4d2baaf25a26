#include "sweep/program.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "sweep/arbitration.h"
#include "sweep/guids.h"
#include "sweep/links_sideline.h"
#include "util/alloc.h"

enum { MAX_SILENCES = 4 };

void program_init(struct program *program, struct survey *survey, struct groups *groups)
{
	*program = (struct program){
		.survey = survey,
		.held = { .survey = survey },
		.lanes = { .survey = survey },
		.lft = { .held = &program->held },
		.heritage = { .survey = survey, .groups = groups },
		.mft = { .survey = survey, .heritage = &program->heritage, .groups = groups },
		.pkeys = { .survey = survey },
		.ports = { .survey = survey },
	};
}

void program_release(struct program *program)
{
	held_release(&program->held);
	lanes_release(&program->lanes);
	mft_release(&program->mft);
	heritage_release(&program->heritage);
	pkeys_release(&program->pkeys);
	ports_release(&program->ports);
	view_put(program->target);
	free(program->switch_ready);
}

static void run_steps(struct program *program, enum program_step first, enum program_step end,
		      bool may_start_over)
{
	program->next = first;
	program->end = end;
	program->ports.left = 0;
	program->may_start_over = may_start_over;
	program->survey->suspicions = program->survey->silences = 0;
}

void program_start(struct program *program, struct view *target,
		   const struct transition *transition, bool may_start_over)
{
	program->trees_outdated |= target != program->target;
	view_get(target);
	view_put(program->target);
	program->target = target;
	program->routes_written = false;
	lft_begin(&program->lft, target->plan, transition);
	run_steps(program, STEP_OWN_PORT, STEP_END, may_start_over);
}

bool program_start_multicast(struct program *program)
{
	if (program->routes_written)
		run_steps(program, STEP_PRUNE, STEP_ALIASES + 1, true);
	return program->routes_written;
}

/* Steps */

static bool is_current(const struct program *program, uint32_t sw)
{
	return lft_is_current(&program->lft, sw) &&
	       lanes_are_current(&program->lanes, program->target->plan, sw);
}

/* A link between switches needs a table that is safe; a host's, one that has the host's LID. */
static void write_ports(struct program *program, enum port_step step)
{
	const struct plan *plan = program->target->plan;

	GROW(program->switch_ready, program->switch_capacity, plan->switch_count);
	for (uint32_t sw = 0; step >= PORTS_ARM_TRUNKS && sw < plan->switch_count; sw++)
		program->switch_ready[sw] =
			step >= PORTS_ARM_HOSTS
				? is_current(program, sw)
				: lft_is_ready(&program->lft, sw) &&
					  lanes_are_current(&program->lanes, plan, sw);
	/* P_Keys, which come between these two, give ports more to do. */
	if (step == PORTS_OWN || step == PORTS_ARM_HOSTS)
		ports_list(&program->ports);
	ports_begin(&program->ports, step, program->switch_ready);
	ports_write(&program->ports);
}

static void route_groups(struct program *program)
{
	mft_route(&program->mft, program->target->fabric, program->target->plan,
		  program->trees_outdated);
	program->trees_outdated = false;
}

static void prune(struct program *program, bool wholly)
{
	route_groups(program);
	if (wholly)
		mft_clear(&program->mft);
	else
		mft_prune(&program->mft);
}

static bool swap_trees(struct program *program)
{
	const struct transition *transition = program->lft.transition;

	if (!program->routes_written || !transition->trees_coexist || transition->repairs)
		return false;
	if (program->trees_outdated)
		route_groups(program);
	return mft_swap(&program->mft);
}

static bool must_prune_early(const struct program *program)
{
	/* A link that comes up may join two parts whose trees both reach for it. */
	return program->lft.transition->multicast_first || !mft_cover(&program->mft) ||
	       ports_have_inactive_trunk(&program->ports);
}

/* Switches that are frozen aside, which nothing waits for. */
static bool all_switches(const struct program *program,
			 bool (*test)(const struct program *, uint32_t))
{
	for (uint32_t sw = 0; sw < program->target->plan->switch_count; sw++)
		if (program->survey->switches[sw].live && !held_is_frozen(&program->held, sw) &&
		    !test(program, sw))
			return false;
	return true;
}

static bool has_lanes(const struct program *program, uint32_t sw)
{
	return lanes_are_current(&program->lanes, program->target->plan, sw);
}

/* Whether the step before this one did all that makes this one safe. */
static bool may_take(struct program *program, enum program_step step)
{
	switch (step) {
	case STEP_WITHDRAW:
		return !program->pruned_early ||
		       mft_is_pruned(&program->mft, program->target->plan);
	case STEP_GRAFT_EARLY:
		return lft_is_on_course(&program->lft);
	case STEP_UNUSED_TABLES:
		return all_switches(program, has_lanes);
	case STEP_FROZEN_TABLES:
		held_share(&program->held, program->target->plan);
		return program->routes_written = all_switches(program, is_current);
	default:
		return true;
	}
}

static void write_tables(struct program *program, enum program_step step)
{
	switch (step) {
	case STEP_LEAD_IN:
		program->next -= lft_lead_in(&program->lft);
		break;
	case STEP_PRUNE_EARLY:
		program->pruned_early = must_prune_early(program);
		if (program->pruned_early)
			prune(program, program->lft.transition->multicast_off);
		break;
	case STEP_WITHDRAW:
		lft_withdraw(&program->lft);
		break;
	case STEP_GRAFT_EARLY:
		if (program->lft.transition->grafts_first)
			mft_graft(&program->mft);
		break;
	case STEP_LANES:
		lanes_write(&program->lanes, program->target->plan);
		break;
	case STEP_UNUSED_TABLES:
		lft_write_unused(&program->lft);
		break;
	case STEP_WAVES:
		program->next -= lft_write_wave(&program->lft);
		break;
	case STEP_FROZEN_TABLES:
		lft_write_frozen(&program->lft);
		break;
	case STEP_SWAP:
		program->next -= swap_trees(program);
		break;
	case STEP_PRUNE:
		prune(program, false);
		break;
	case STEP_GRAFT:
		if (mft_is_pruned(&program->mft, program->target->plan) && program->routes_written)
			mft_graft(&program->mft);
		break;
	case STEP_ARBITRATION:
		arbitration_write(program->survey, program->target->plan);
		break;
	case STEP_PKEYS:
		pkeys_write(&program->pkeys);
		break;
	case STEP_ALIASES:
		guids_write(program->survey);
		break;
	case STEP_CONTAIN:
		pkeys_contain(&program->pkeys);
		break;
	default:
		break;
	}
}

static const struct {
	const char *name;
	bool for_ports;
	enum port_step port_step;
} steps[STEP_END] = {
	[STEP_OWN_PORT] = { "configuring ports", true, PORTS_OWN },
	[STEP_SWITCH_PORTS] = { "configuring ports", true, PORTS_SWITCHES },
	[STEP_HOST_PORTS] = { "configuring ports", true, PORTS_HOSTS },
	[STEP_PRUNE_EARLY] = { .name = "writing multicast tables" },
	[STEP_GRAFT_EARLY] = { .name = "writing multicast tables" },
	[STEP_LANES] = { .name = "writing lanes" },
	[STEP_ARM_TRUNKS] = { "activating links", true, PORTS_ARM_TRUNKS },
	[STEP_ACTIVATE_TRUNKS] = { "activating links", true, PORTS_ACTIVATE_TRUNKS },
	[STEP_ARBITRATION] = { .name = "writing VL arbitration" },
	[STEP_PKEYS] = { .name = "writing P_Keys" },
	[STEP_ALIASES] = { .name = "writing alias GUIDs" },
	[STEP_CONTAIN] = { .name = "configuring ports" },
	[STEP_SWAP] = { .name = "writing multicast tables" },
	[STEP_PRUNE] = { .name = "writing multicast tables" },
	[STEP_GRAFT] = { .name = "writing multicast tables" },
	[STEP_ARM_HOSTS] = { "activating links", true, PORTS_ARM_HOSTS },
	[STEP_ACTIVATE_HOSTS] = { "activating links", true, PORTS_ACTIVATE_HOSTS },
	[STEP_PORTS_IN_SERVICE] = { "configuring ports", true, PORTS_IN_SERVICE },
};

const char *program_step_name(const struct program *program)
{
	return steps[program->next ? program->next - 1 : 0].name ?: "writing forwarding tables";
}

static bool is_outdated(struct program *program, enum program_step step)
{
	const struct fabric *fabric = program->survey->fabric;

	if (step == STEP_SWITCH_PORTS)
		return fabric->ports[fabric->own_port].state == PORT_DOWN;
	/* Routes must not move to a link that did not come up, and may to one that now has. */
	return step == STEP_CHECK_TRUNKS &&
	       links_sideline_inactive(program->survey, ports_have_inactive_trunk(&program->ports));
}

/* Everything behind a dead link would otherwise time out, one agent after another. */
static bool has_lost_its_way(const struct survey *survey)
{
	return (survey->wanted && survey->suspicions) || survey->silences >= MAX_SILENCES;
}

enum program_news program_advance(struct program *program)
{
	if (program->may_start_over && has_lost_its_way(program->survey)) {
		window_cancel(program->survey->window);
		return PROGRAM_OUTDATED;
	}
	ports_write(&program->ports);
	lft_go_on(&program->lft);
	while (!window_pending(program->survey->window) && !survey_turn_is_over(program->survey)) {
		if (program->next == program->end)
			return PROGRAM_DONE;
		if (mft_go_further(&program->mft))
			continue;
		if (!may_take(program, program->next))
			program->next = STEP_PKEYS;

		enum program_step step = program->next++;

		if (step == STEP_PUBLISH) {
			held_share(&program->held, program->target->plan);
			return PROGRAM_ROUTES_WRITTEN;
		}
		if (is_outdated(program, step) && program->may_start_over)
			return PROGRAM_OUTDATED;
		if (steps[step].for_ports)
			write_ports(program, steps[step].port_step);
		else
			write_tables(program, step);
	}
	return PROGRAM_WAITING;
}

uint32_t program_unfinished(struct program *program, bool report)
{
	struct survey *survey = program->survey;
	const struct plan *plan = program->target->plan;
	uint32_t count = pkeys_unfinished(&program->pkeys, report) + guids_unfinished(survey) +
			 arbitration_unfinished(survey) + ports_unfinished(survey, report);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		const struct node *node = fabric_switch_node(survey->fabric, sw);
		bool has_routes = !node->present ||
				  (is_current(program, sw) && !held_is_failing(&program->held, sw));

		if (has_routes && (!node->present || mft_is_current(&program->mft, sw))) {
			problems_clear(survey->problems, "table-not-written", sw);
			continue;
		}
		count += !survey->ports[node->first_port].mute;
		if (report || survey->ports[node->first_port].mute)
			problems_raise(survey->problems, "table-not-written", sw,
				       "%s has not acknowledged its %s table",
				       port_label(survey->fabric, node->first_port).text,
				       has_routes ? "multicast" : "forwarding");
	}
	return count;
}
