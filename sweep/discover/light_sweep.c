#include "sweep/discover/light_sweep.h"

#include <string.h>
#include <sys/param.h>

#include "sweep/discover/discover.h"
#include "sweep/discover/dr_paths.h"

/* A host's link can come up before its agent does, so mute nodes are pinged often. */
#define PING_INTERVAL_US SECONDS(1)
enum { MAX_POLLS = 8, MAX_PINGS = 32 };

static struct survey *conclude(const struct smp_request *request)
{
	struct light_sweep_pass *pass = request->owner;

	pass->in_flight--;
	return pass->survey;
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = conclude(request);
	const struct switch_info *known = &survey_switch_of(survey, request->subject)->info;

	if (result->outcome == SMP_UNREACHABLE ||
	    (result->data && !result->data->switch_info.port_state_change &&
	     result->data->switch_info.lft_top == known->lft_top))
		return;
	if (result->data)
		survey_mark(survey, request->subject, STALE_SWITCH);
	else
		dr_paths_suspect(survey, request->subject);
}

static void on_ping(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = conclude(request);

	if (result->data)
		discover_revive(survey, request->subject);
}

static void on_suspect(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = conclude(request);

	if (!result->data && result->outcome != SMP_UNREACHABLE)
		survey_mark(survey, request->subject, STALE_NODE);
}

static void on_description(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = conclude(request);
	const struct node *node = fabric_node_of(survey->fabric, request->subject);

	if (result->data &&
	    memcmp(result->data->description, node->description, NODE_DESCRIPTION_SIZE) != 0)
		survey_mark(survey, request->subject, STALE_DESCRIPTION);
}

/* Linux's mlx5 driver discards our own adapter's trap 144 (mlx5_ib_process_mad()). */
static void poll_own_description(struct light_sweep_pass *pass, uint32_t port)
{
	static const struct smp_handler poll = { .done = on_description,
						 .queue = QUEUE_BACKGROUND };

	survey_send(pass->survey, &poll, pass, port, UMAD_SM_ATTR_NODE_DESC, ZERO_MODIFIER);
	pass->in_flight++;
}

static void poll_port(struct light_sweep_pass *pass, uint32_t port)
{
	static const struct smp_handler poll = { .done = on_switch_info,
						 .queue = QUEUE_BACKGROUND };

	struct survey *survey = pass->survey;
	const struct fabric *fabric = survey->fabric;
	struct survey_port *entry = &survey->ports[port];

	if (entry->health.mute_count && !entry->health.mute && !entry->health.unidentified)
		entry->health.mute_count--;
	if (entry->health.refuses_info ||
	    (entry->health.problem == PORT_BAD_REPLY && !entry->known))
		survey_mark(survey, port, STALE_INFO);
	/* Discovery may never fall idle, so old read failures are forgotten here too. */
	if (!entry->health.doubtful && !survey_is_reading(survey, port))
		entry->reads.failures = entry->reads.contradictions = 0;
	if (entry->health.mute || !fabric_is_live_end_port(fabric, port))
		return;
	if (port == fabric->own_port)
		poll_own_description(pass, port);
	if (!fabric_is_switch_port(fabric, port))
		return;
	if (survey_switch_of(survey, port)->stage != SWITCH_ADMITTED) {
		survey_switch_of(survey, port)->touched = true;
		return;
	}
	if (survey_switch_of(survey, port)->port0_is_stale)
		survey_mark(survey, port, STALE_INFO);
	survey_send(survey, &poll, pass, port, UMAD_SM_ATTR_SWITCH_INFO, ZERO_MODIFIER);
	pass->in_flight++;
}

static void ping_port(struct light_sweep_pass *pass, uint32_t port)
{
	static const struct smp_handler ping = { .done = on_ping,
						 .queue = QUEUE_BACKGROUND,
						 .once = true };
	static const struct smp_handler probe = { .done = on_suspect,
						  .queue = QUEUE_BACKGROUND,
						  .once = true };
	struct survey_port *entry = &pass->survey->ports[port];

	if (entry->health.is_suspect) {
		entry->health.is_suspect = false;
		if (!entry->health.mute && survey_is_there(pass->survey, port)) {
			survey_send(pass->survey, &probe, pass, port, UMAD_SM_ATTR_NODE_INFO,
				    ZERO_MODIFIER);
			pass->in_flight++;
		}
	}
	/*
	 * A node that answers pings and then fails again is pinged less often, or it would cause a
	 * sweep every second.
	 */
	if (pass->number % (1u << entry->health.mute_count))
		return;
	if (entry->health.unidentified) {
		survey_send_through(pass->survey, &ping, pass, port);
		pass->in_flight++;
	}
	if (entry->health.mute) {
		survey_send(pass->survey, &ping, pass, port, UMAD_SM_ATTR_NODE_INFO, ZERO_MODIFIER);
		pass->in_flight++;
	}
}

/* Visits every port once an interval, as fast as `limit` requests in flight allow. */
static uint64_t run_pass(struct light_sweep_pass *pass, uint64_t interval_us, unsigned limit,
			 void (*visit)(struct light_sweep_pass *, uint32_t))
{
	uint64_t now_us = survey_now(pass->survey);
	uint32_t port_count = pass->survey->fabric->port_count;

	if (!pass->running && now_us >= pass->started_us + interval_us) {
		pass->running = true;
		pass->cursor = 0;
		pass->started_us = now_us;
		pass->number++;
	}
	while (pass->running && pass->cursor < port_count && pass->in_flight < limit)
		visit(pass, pass->cursor++);
	pass->running &= pass->cursor < port_count || pass->in_flight;
	return pass->running ? NO_DEADLINE : pass->started_us + interval_us;
}

uint64_t light_sweep_run(struct light_sweep *light_sweep)
{
	struct survey *survey = light_sweep->polls.survey;
	unsigned passes = light_sweep->polls.number;
	uint64_t interval_us = light_sweep->polls_soon ? PING_INTERVAL_US
						       : SECONDS(survey->config->sweep_interval_s);
	uint64_t poll_us = run_pass(&light_sweep->polls, interval_us, MAX_POLLS, poll_port);
	uint64_t ping_us = run_pass(&light_sweep->pings, PING_INTERVAL_US, MAX_PINGS, ping_port);

	light_sweep->polls_soon &= light_sweep->polls.number == passes;
	return MIN(poll_us, ping_us);
}
