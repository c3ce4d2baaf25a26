#include "sweep/program.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "sweep/links.h"
#include "sweep/ports.h"
#include "util/alloc.h"

enum { MAX_SILENCES = 4 };

void program_init(struct program *program, struct survey *survey, struct groups *groups)
{
	*program = (struct program){
		.survey = survey,
		.lft = { .survey = survey },
		.mft = { .survey = survey, .groups = groups },
	};
}

void program_release(struct program *program)
{
	lft_release(&program->lft);
	mft_release(&program->mft);
	view_put(program->target);
	free(program->switch_ready);
}

void program_start(struct program *program, struct view *target, bool may_start_over)
{
	program->may_start_over = may_start_over;
	program->survey->suspicions = program->survey->silences = 0;
	program->trees_outdated |= target != program->target;
	view_get(target);
	view_put(program->target);
	program->target = target;
	program->next = STEP_OWN_PORT;
	program->end = STEP_END;
}

void program_start_multicast(struct program *program)
{
	program->may_start_over = true;
	program->survey->suspicions = program->survey->silences = 0;
	program->next = STEP_PRUNE_MULTICAST;
	program->end = STEP_GRAFT_MULTICAST + 1;
}

static void write_ports(struct program *program, enum port_step step)
{
	uint32_t switch_count = program->survey->fabric->switch_count;

	GROW(program->switch_ready, program->switch_capacity, switch_count);
	for (uint32_t sw = 0; sw < switch_count; sw++)
		program->switch_ready[sw] = lft_is_ready(&program->lft, sw);
	ports_write(program->survey, step, program->switch_ready);
}

static void start_step(struct program *program, enum program_step step)
{
	static const enum port_step port_steps[STEP_END] = {
		[STEP_OWN_PORT] = PORTS_OWN,
		[STEP_SWITCH_PORTS] = PORTS_SWITCHES,
		[STEP_HOST_PORTS] = PORTS_HOSTS,
		[STEP_ARM_TRUNKS] = PORTS_ARM_TRUNKS,
		[STEP_ACTIVATE_TRUNKS] = PORTS_ACTIVATE_TRUNKS,
		[STEP_ARM_HOSTS] = PORTS_ARM_HOSTS,
		[STEP_ACTIVATE_HOSTS] = PORTS_ACTIVATE_HOSTS,
		[STEP_PORTS_IN_SERVICE] = PORTS_IN_SERVICE,
	};
	const struct view *target = program->target;

	switch (step) {
	case STEP_UNKNOWN_TABLES:
		lft_write(&program->lft, target->plan, LFT_UNKNOWN);
		break;
	case STEP_KNOWN_TABLES:
		lft_write(&program->lft, target->plan, LFT_KNOWN);
		break;
	case STEP_PRUNE_MULTICAST:
		mft_route(&program->mft, target->fabric, target->plan, program->trees_outdated);
		program->trees_outdated = false;
		mft_prune(&program->mft);
		break;
	case STEP_GRAFT_MULTICAST:
		mft_graft(&program->mft);
		break;
	default:
		write_ports(program, port_steps[step]);
	}
}

static bool is_outdated(struct program *program, enum program_step step)
{
	const struct fabric *fabric = program->survey->fabric;

	if (step == STEP_SWITCH_PORTS)
		return fabric->ports[fabric->own_port].state == PORT_DOWN;
	/* Routes must not move to a link that did not come up, and may to one that now has. */
	return step == STEP_KNOWN_TABLES && links_sideline_inactive(program->survey);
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
	while (!window_pending(program->survey->window)) {
		enum program_step step = program->next;

		if (step == program->end)
			return PROGRAM_DONE;
		program->next++;
		if (step == STEP_PUBLISH)
			return PROGRAM_ROUTES_WRITTEN;
		if (is_outdated(program, step) && program->may_start_over)
			return PROGRAM_OUTDATED;
		start_step(program, step);
	}
	return PROGRAM_WAITING;
}

const char *program_step_name(const struct program *program)
{
	switch (program->next - 1) {
	case STEP_UNKNOWN_TABLES:
	case STEP_KNOWN_TABLES:
		return "writing forwarding tables";
	case STEP_PRUNE_MULTICAST:
	case STEP_GRAFT_MULTICAST:
		return "writing multicast tables";
	case STEP_ARM_TRUNKS:
	case STEP_ACTIVATE_TRUNKS:
	case STEP_ARM_HOSTS:
	case STEP_ACTIVATE_HOSTS:
		return "activating links";
	default:
		return "configuring ports";
	}
}

uint32_t program_unfinished(struct program *program, bool report)
{
	struct survey *survey = program->survey;
	const struct plan *plan = program->target->plan;
	uint32_t count = ports_unfinished(survey, report);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		const struct node *node = fabric_switch_node(survey->fabric, sw);
		bool has_routes = !node->present || lft_is_current(&program->lft, plan, sw);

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
