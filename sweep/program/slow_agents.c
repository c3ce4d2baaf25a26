#include "sweep/program/slow_agents.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"

#define LOOK_INTERVAL_US MILLISECONDS(10)

void slow_agents_release(struct slow_agents *slow_agents)
{
	free(slow_agents->left_behind.at);
}

static bool misses_smps(const struct survey *survey, uint32_t sw)
{
	return window_misses_often(survey->window, survey_port0(survey, sw));
}

bool slow_agents_may_be_lossy(const struct survey *survey, uint32_t sw)
{
	enum { MOST_LOSSY = 2 };
	unsigned count = 0;

	if (!misses_smps(survey, sw))
		return false;
	for (uint32_t other = 0; other < survey->fabric->switch_count && count <= MOST_LOSSY;
	     other++)
		count += survey_is_in_service(survey, other) &&
			 !survey->ports[survey_port0(survey, other)].health.mute &&
			 misses_smps(survey, other);
	return count <= MOST_LOSSY;
}

/* Tests of a busy agent, for window_find_busy(). The context is the survey. */

static bool keeps_up(void *context, uint32_t agent)
{
	return !((struct survey *)context)->ports[agent].writes.lagging;
}

static bool keeps_up_with_tables(void *context, uint32_t agent)
{
	return !survey_switch_of(context, agent)->skipped;
}

static bool is_slow(void *context, uint32_t agent)
{
	return window_is_slow(((struct survey *)context)->window, agent);
}

static bool is_prompt(void *context, uint32_t agent)
{
	return keeps_up(context, agent) && !is_slow(context, agent);
}

static bool is_prompt_with_tables(void *context, uint32_t agent)
{
	return keeps_up_with_tables(context, agent) && !is_slow(context, agent);
}

/* Nothing depends on a host's settings but that host. */
static bool is_reliable_switch(void *context, uint32_t agent)
{
	const struct survey *survey = context;

	return keeps_up(context, agent) && fabric_is_switch_port(survey->fabric, agent) &&
	       !slow_agents_may_be_lossy(survey, fabric_switch_of(survey->fabric, agent));
}

static bool is_reliable_with_tables(void *context, uint32_t agent)
{
	const struct survey *survey = context;

	return keeps_up_with_tables(context, agent) &&
	       !slow_agents_may_be_lossy(survey, fabric_switch_of(survey->fabric, agent));
}

/*
 * A lossy switch's Set will probably arrive, so the next order of writes must wait for its result.
 */
static bool may_change_table_in_use(void *context, uint32_t agent)
{
	const struct survey *survey = context;
	uint32_t sw = fabric_switch_of(survey->fabric, agent);

	return survey_is_in_service(survey, sw) &&
	       (!survey->fabric->switches[sw].frozen || survey->switches[sw].lossy);
}

static bool is_indispensable(void *context, uint32_t agent)
{
	const struct survey *survey = context;
	uint32_t sw = fabric_switch_of(survey->fabric, agent);

	return is_reliable_with_tables(context, agent) && survey_is_in_service(survey, sw) &&
	       !survey->fabric->switches[sw].frozen;
}

static uint32_t find(const struct slow_agents *slow_agents, enum smp_queue queue,
		     bool (*test)(void *, uint32_t))
{
	return window_find_busy(slow_agents->survey->window, queue, test, slow_agents->survey);
}

static bool any(const struct slow_agents *slow_agents, enum smp_queue queue,
		bool (*test)(void *, uint32_t))
{
	return find(slow_agents, queue, test) != NO_INDEX;
}

static bool leave_ports(void *context, uint32_t agent)
{
	struct slow_agents *slow_agents = context;

	if (keeps_up(slow_agents->survey, agent))
		index_list_add(&slow_agents->left_behind, agent);
	slow_agents->survey->ports[agent].writes.lagging = true;
	return false;
}

static bool leave_tables(void *context, uint32_t agent)
{
	struct slow_agents *slow_agents = context;

	if (keeps_up_with_tables(slow_agents->survey, agent))
		index_list_add(&slow_agents->left_behind, agent);
	survey_switch_of(slow_agents->survey, agent)->skipped = true;
	survey_switch_of(slow_agents->survey, agent)->left_behind = true;
	return false;
}

static void leave_behind(struct slow_agents *slow_agents)
{
	struct window *window = slow_agents->survey->window;

	slow_agents->alone_since_us = 0;
	window_find_busy(window, QUEUE_PORTS, leave_ports, slow_agents);
	window_find_busy(window, QUEUE_TABLES, leave_tables, slow_agents);
	window_detach(window, QUEUE_TABLES);
}

bool slow_agents_end_step(struct slow_agents *slow_agents, uint64_t patience_us, uint64_t *deadline)
{
	uint64_t now_us = survey_now(slow_agents->survey);
	bool is_strict = patience_us == NO_DEADLINE;
	bool waits = any(slow_agents, QUEUE_PORTS, keeps_up) ||
		     any(slow_agents, QUEUE_TABLES, keeps_up_with_tables);

	if (any(slow_agents, QUEUE_PORTS, is_strict ? keeps_up : is_prompt) ||
	    (is_strict && any(slow_agents, QUEUE_TABLES, is_indispensable)) ||
	    any(slow_agents, QUEUE_TABLES, is_prompt_with_tables)) {
		slow_agents->alone_since_us = 0;
	} else if (waits) {
		if (is_strict || !(any(slow_agents, QUEUE_PORTS, is_reliable_switch) ||
				   any(slow_agents, QUEUE_TABLES, is_reliable_with_tables)))
			patience_us = SLOW_AGENTS_SHORT_WAIT_US;
		slow_agents->alone_since_us = slow_agents->alone_since_us ?: now_us;
		waits = now_us < slow_agents->alone_since_us + patience_us;
	}
	if (waits)
		*deadline = MIN(*deadline, now_us + LOOK_INTERVAL_US);
	else
		leave_behind(slow_agents);
	return !waits;
}

void slow_agents_break_off(struct slow_agents *slow_agents)
{
	window_detach(slow_agents->survey->window, QUEUE_PORTS);
	leave_behind(slow_agents);
}

void slow_agents_run(struct slow_agents *slow_agents)
{
	struct survey *survey = slow_agents->survey;
	struct index_list *list = &slow_agents->left_behind;

	for (size_t i = list->count; i--;) {
		uint32_t agent = list->at[i];

		if (window_pending_at(survey->window, QUEUE_PORTS, agent))
			continue;
		survey->ports[agent].writes.lagging = false;
		if (window_pending_at(survey->window, QUEUE_TABLES, agent))
			continue;
		list->at[i] = list->at[--list->count];
		survey_request(survey, REASON_WRITE);
	}
}

bool slow_agents_judge_switch(struct slow_agents *slow_agents, uint32_t sw)
{
	struct survey *survey = slow_agents->survey;
	struct survey_switch *entry = &survey->switches[sw];
	uint32_t port0 = survey_port0(survey, sw);
	bool was_lossy = entry->lossy;

	entry->lossy = (was_lossy || entry->left_behind) && survey_is_in_service(survey, sw) &&
		       !survey->ports[port0].health.mute && slow_agents_may_be_lossy(survey, sw);
	entry->left_behind = false;
	if (entry->lossy)
		survey->retry_us = MIN(survey->retry_us, survey_now(survey) + SECONDS(1));
	if (entry->lossy && !was_lossy)
		problems_raise(
			survey->problems, "lossy-switch", port0,
			"%s misses so many management packets that transit traffic avoids it",
			port_label(survey->fabric, port0).text);
	else if (was_lossy && !entry->lossy)
		problems_clear(survey->problems, "lossy-switch", port0);
	return entry->lossy;
}

uint32_t slow_agents_awaited(const struct slow_agents *slow_agents)
{
	uint32_t agent = find(slow_agents, QUEUE_TABLES, is_slow);

	return agent == NO_INDEX ? find(slow_agents, QUEUE_PORTS, is_slow) : agent;
}

bool slow_agents_hold_tables(const struct slow_agents *slow_agents)
{
	return any(slow_agents, QUEUE_TABLES, may_change_table_in_use);
}
