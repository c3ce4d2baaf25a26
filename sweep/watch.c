#include "sweep/watch.h"

#include "mad/capabilities.h"
#include "sweep/discover.h"
#include "sweep/paths.h"
#include "sweep/status.h"

/* A host's link comes up before its agent does, so the doubtful are asked often. */
#define ROUND_INTERVAL_US SECONDS(1)
enum { MAX_IN_FLIGHT = 8 };

static struct survey *conclude(const struct smp_request *request)
{
	struct watch *watch = request->owner;

	watch->in_flight--;
	return watch->survey;
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = conclude(request);
	const uint8_t *known = survey_switch_of(survey, request->subject)->info;

	if (result->outcome == SMP_UNREACHABLE ||
	    (result->data && !field_get(result->data, IB_SW_STATE_CHANGE_F) &&
	     field_get(result->data, IB_SW_LINEAR_FDB_TOP_F) ==
		     field_get(known, IB_SW_LINEAR_FDB_TOP_F)))
		return;
	if (result->data)
		survey_mark(survey, request->subject, STALE_SWITCH);
	else
		paths_suspect(survey, request->subject);
	survey->wanted = true;
}

static void on_sm_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = conclude(request);

	if (result->data && field_get(result->data, IB_SMINFO_STATE_F) == SM_MASTER)
		survey->wanted = survey->managers_changed = true;
}

static void on_ping(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = conclude(request);

	if (!result->data)
		return;
	discover_revive(survey, request->subject);
	survey->wanted = true;
}

static void look_at(struct watch *watch, uint32_t port)
{
	static const struct smp_handler ping = { .done = on_ping,
						 .background = true,
						 .once = true };
	static const struct smp_handler poll = { .done = on_switch_info, .background = true };
	static const struct smp_handler ask = { .done = on_sm_info, .background = true };
	struct survey *survey = watch->survey;
	const struct fabric *fabric = survey->fabric;
	const struct port_record *record = &survey->ports[port];

	/* What was refused answers well enough, and would only be refused again. */
	if (record->unidentified && (watch->everything || record->problem == PORT_MUTE)) {
		survey_send_through(survey, &ping, watch, port);
		watch->in_flight++;
	}
	if (record->mute) {
		survey_send(survey, &ping, watch, port, UMAD_SM_ATTR_NODE_INFO, 0);
		watch->in_flight++;
	}
	if (record->mute || !watch->everything || !fabric_is_live_end_port(fabric, port))
		return;
	if (fabric_is_switch_port(fabric, port)) {
		survey_send(survey, &poll, watch, port, UMAD_SM_ATTR_SWITCH_INFO, 0);
		watch->in_flight++;
	}
	if (fabric->ports[port].capabilities & CAP_IS_SM && port != fabric->own_port) {
		survey_send(survey, &ask, watch, port, UMAD_SM_ATTR_SM_INFO, 0);
		watch->in_flight++;
	}
}

static void start_round(struct watch *watch, uint64_t now_us)
{
	uint64_t interval_us = SECONDS(watch->survey->config->sweep_interval_s);

	watch->running = true;
	watch->cursor = 0;
	watch->last_round_us = now_us;
	watch->everything =
		watch->everything_next || now_us >= watch->last_full_round_us + interval_us;
	watch->everything_next = false;
	if (watch->everything)
		watch->last_full_round_us = now_us;
}

uint64_t watch_run(struct watch *watch)
{
	uint64_t now_us = survey_now(watch->survey);
	uint32_t port_count = watch->survey->fabric->port_count;

	if (!watch->running && now_us >= watch->last_round_us + ROUND_INTERVAL_US)
		start_round(watch, now_us);
	while (watch->running && watch->cursor < port_count && watch->in_flight < MAX_IN_FLIGHT)
		look_at(watch, watch->cursor++);
	if (watch->cursor == port_count && !watch->in_flight)
		watch->running = false;
	return watch->running ? NO_DEADLINE : watch->last_round_us + ROUND_INTERVAL_US;
}

void watch_hurry(struct watch *watch)
{
	watch->everything_next = true;
}
