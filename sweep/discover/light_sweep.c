#include "sweep/discover/light_sweep.h"

#include <sys/param.h>

#include "sweep/discover/discover.h"
#include "sweep/discover/dr_paths.h"

/* A host's link can come up before its agent does, so the silent are asked often. */
#define PING_INTERVAL_US SECONDS(1)
enum { MAX_POLLS = 8, MAX_PINGS = 32 };

static struct survey *conclude(const struct smp_request *request)
{
	struct light_sweep_round *round = request->owner;

	round->in_flight--;
	return round->survey;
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

static void poll_port(struct light_sweep_round *round, uint32_t port)
{
	static const struct smp_handler poll = { .done = on_switch_info,
						 .queue = QUEUE_BACKGROUND };

	struct survey *survey = round->survey;
	const struct fabric *fabric = survey->fabric;
	struct survey_port *record = &survey->ports[port];

	if (record->health.relapses && !record->health.mute && !record->health.unidentified)
		record->health.relapses--;
	if (record->health.refuses_info ||
	    (record->health.problem == PORT_BAD_REPLY && !record->known))
		survey_mark(survey, port, STALE_INFO);
	/* Discovery may never rest, and old strikes must not add up meanwhile. */
	if (!record->health.doubtful && !survey_is_reading(survey, port))
		record->reads.failures = record->reads.contradictions = 0;
	if (record->health.mute || !fabric_is_live_end_port(fabric, port) ||
	    !fabric_is_switch_port(fabric, port))
		return;
	if (survey_switch_of(survey, port)->stage != SWITCH_ADMITTED) {
		survey_switch_of(survey, port)->touched = true;
		return;
	}
	if (survey_switch_of(survey, port)->port0_is_stale)
		survey_mark(survey, port, STALE_INFO);
	survey_send(survey, &poll, round, port, UMAD_SM_ATTR_SWITCH_INFO, ZERO_MODIFIER);
	round->in_flight++;
}

static void ping_port(struct light_sweep_round *round, uint32_t port)
{
	static const struct smp_handler ping = { .done = on_ping,
						 .queue = QUEUE_BACKGROUND,
						 .once = true };
	const struct survey_port *record = &round->survey->ports[port];

	/* What answers a ping and then fails again must not cause a sweep every second. */
	if (round->number % (1u << record->health.relapses))
		return;
	if (record->health.unidentified) {
		survey_send_through(round->survey, &ping, round, port);
		round->in_flight++;
	}
	if (record->health.mute) {
		survey_send(round->survey, &ping, round, port, UMAD_SM_ATTR_NODE_INFO,
			    ZERO_MODIFIER);
		round->in_flight++;
	}
}

/* Visits every port once an interval, as fast as `limit` requests in flight allow. */
static uint64_t run_round(struct light_sweep_round *round, uint64_t interval_us, unsigned limit,
			  void (*visit)(struct light_sweep_round *, uint32_t))
{
	uint64_t now_us = survey_now(round->survey);
	uint32_t port_count = round->survey->fabric->port_count;

	if (!round->running && now_us >= round->started_us + interval_us) {
		round->running = true;
		round->cursor = 0;
		round->started_us = now_us;
		round->number++;
	}
	while (round->running && round->cursor < port_count && round->in_flight < limit)
		visit(round, round->cursor++);
	round->running &= round->cursor < port_count || round->in_flight;
	return round->running ? NO_DEADLINE : round->started_us + interval_us;
}

uint64_t light_sweep_run(struct light_sweep *watch)
{
	struct survey *survey = watch->polls.survey;
	unsigned rounds = watch->polls.number;
	uint64_t interval_us =
		watch->hurried ? PING_INTERVAL_US : SECONDS(survey->config->sweep_interval_s);
	uint64_t poll_us = run_round(&watch->polls, interval_us, MAX_POLLS, poll_port);
	uint64_t ping_us = run_round(&watch->pings, PING_INTERVAL_US, MAX_PINGS, ping_port);

	watch->hurried &= watch->polls.number == rounds;
	return MIN(poll_us, ping_us);
}
