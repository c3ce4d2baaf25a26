#include "sweep/sweep.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "sweep/attr_cache.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/dr_paths.h"
#include "sweep/discover/link_health.h"
#include "sweep/discover/links.h"
#include "sweep/phases.h"
#include "sweep/program/port_settings.h"
#include "sweep/publish.h"
#include "sweep/role.h"
#include "sweep/rounds.h"
#include "util/alloc.h"

/*
 * If sweep_run() is this late, a standby may have taken over. A standby waits at least twice this
 * long for a silent master.
 */
#define STALL_US MILLISECONDS(1500)
#define SLICE_US MILLISECONDS(5)
#define REREAD_INTERVAL_US SECONDS(60)
/*
 * Status suggests a rebalance only if the routes have at most this share of fresh routes'
 * bandwidth.
 */
#define WORTH_REBALANCING 0.95
enum { IDLE_READS = 8 };

/*
 * The SA serves every P_Key table, but none is worth delaying the subnet for, so they are read when
 * idle.
 */
static void read_keys_idly(struct sweep *sweep)
{
	struct pkeys *pkeys = &sweep->program.pkeys;
	const struct fabric *fabric = sweep->survey.fabric;

	while (sweep->unread_port < fabric->port_count && pkeys->reading < IDLE_READS)
		pkeys_read_idly(pkeys, sweep->unread_port++);
	if (pkeys->has_changed && !pkeys->reading)
		publish_keys(sweep);
}

/*
 * Reads the whole fabric again if another master may have written to it. This happens at most once
 * in REREAD_INTERVAL_US, since on a slow machine each reading may cause the next stall.
 */
static uint64_t reread_if_owed(struct sweep *sweep)
{
	uint64_t now_us = survey_now(&sweep->survey);

	if (sweep->owes_reread && now_us >= sweep->next_reread_us) {
		sweep->owes_reread = false;
		sweep->next_reread_us = now_us + REREAD_INTERVAL_US;
		survey_request(&sweep->survey, REASON_OTHER_MASTER);
	}
	return sweep->owes_reread ? sweep->next_reread_us : NO_DEADLINE;
}

/* The work that goes on beside the rounds. */
static void run_timers(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	sweep_wake_at(sweep, sm_port_run(&sweep->sm_port));
	if (sweep->sm_port.open)
		sweep_wake_at(sweep, lockout_run(&sweep->lockout));
	if (sweep->election.role == ROLE_LOCKED_OUT)
		return;
	sweep_wake_at(sweep, remote_sms_run(&sweep->election.others,
					    sweep->phase == ELECTING || !survey->is_master));

	if (sweep->sm_port.identified && sweep->phase == IDLE &&
	    sweep->election.role != ROLE_DISCOVERING) {
		sweep_wake_at(sweep, adaptive_run(&sweep->planner.adaptive));
		sweep_wake_at(sweep, vports_run(&sweep->vports));
		link_health_resume(survey);
	}
	sweep->light_sweep.polls_soon |= sweep->traps.unexplained;
	sweep->traps.unexplained = false;
	/* An SM that waits for a link pings too, since its only neighbour may merely be mute. */
	if (!sweep->sm_port.identified ||
	    (survey->may_write ? sweep->phase != IDLE && sweep->phase < PLANNING
			       : sweep->phase != IDLE || sweep->election.role != ROLE_DISCOVERING))
		return;
	if (flaps_expire(&survey->flaps, survey_now(survey), &sweep->deadline_us))
		survey_request(survey, REASON_ROUTE);
	traps_expire(&sweep->traps);
	mft_inherited_expire(&sweep->program.mft_inherited);
	sweep_wake_at(sweep, light_sweep_run(&sweep->light_sweep));
	if (sweep->phase != IDLE)
		return;
	if (sweep->view->plan)
		read_keys_idly(sweep);
	sweep_wake_at(sweep, reread_if_owed(sweep));
}

/* If this process was stopped for long, a standby may have taken over meanwhile. */
static void check_for_stall(struct sweep *sweep)
{
	uint64_t now_us = survey_now(&sweep->survey);

	if (sweep->due_us == NO_DEADLINE || now_us < sweep->due_us + STALL_US)
		return;
	log_warning("weftd stood still for %.1f s", (double)(now_us - sweep->due_us) / 1e6);
	if (!sweep->survey.is_master || sweep->election.others.count)
		survey_request(&sweep->survey, REASON_OTHER_MASTER);
	if (!sweep->survey.is_master) {
		remote_sms_doubt(&sweep->election.others);
		return;
	}
	survey_mark_link(&sweep->survey, sweep->survey.fabric->own_port);
	if (sweep->election.others.count) {
		phases_interrupt(sweep);
		return;
	}
	/* A master that we never knew of may have come and gone. */
	sweep->owes_reread = true;
	reread_if_owed(sweep);
}

/* Each Get of an SM that is locked out would count as an M_Key violation. */
static uint64_t read_for_commands(struct sweep *sweep)
{
	enum sm_state state = sm_state_of(sweep->election.role);

	if ((state != SM_STANDBY && state != SM_NOT_ACTIVE) ||
	    sweep->election.role == ROLE_LOCKED_OUT)
		standby_reader_fail(&sweep->standby_reader, sweep->status.reason);
	return standby_reader_run(&sweep->standby_reader);
}

uint64_t sweep_run(struct sweep *sweep)
{
	struct window *window = sweep->survey.window;
	uint64_t began_us = survey_now(&sweep->survey), completions;

	sweep->survey.slice_ends_us = began_us + SLICE_US;
	check_for_stall(sweep);
	/* A request can end without being sent, and that may be what a phase was waiting for. */
	do {
		sweep->deadline_us = NO_DEADLINE;
		run_timers(sweep);
		phases_advance(sweep);
		run_timers(sweep);
		completions = window_counters(window).completions;
		sweep_wake_at(sweep, window_run(window));
	} while (window_counters(window).completions != completions &&
		 !survey_slice_is_over(&sweep->survey));
	sweep_wake_at(sweep, read_for_commands(sweep));
	phases_log_progress(sweep);
	rounds_watch_repair(sweep, phases_name(sweep));
	if (survey_slice_is_over(&sweep->survey))
		sweep->deadline_us = began_us;
	sweep->due_us = MAX(sweep->deadline_us, survey_now(&sweep->survey));
	return sweep->deadline_us;
}

/* Events */

/*
 * A switch sends traps as soon as it has its LID, which is before the view with that LID is
 * published.
 */
static const struct view *view_for_trap(const struct sweep *sweep, const struct mad_packet *trap)
{
	bool is_known = view_port_by_lid(sweep->view, trap->address.lid) != NO_INDEX;

	return is_known || !sweep->planner.planned ? sweep->view : sweep->planner.planned;
}

static void take_trap(struct sweep *sweep, const struct mad_packet *packet,
		      const struct trap_notice *notice)
{
	uint32_t sender =
		traps_receive(&sweep->traps, view_for_trap(sweep, packet), packet, notice);

	if (sender != NO_INDEX)
		sweep->context.trapped(sweep->context.listener, sender, notice);
}

static void serve(struct sweep *sweep, const struct mad_packet *packet)
{
	const struct codec *codec = sweep->survey.codec;
	union smp_data data;
	struct smp smp;

	if (!codec->parse_smp(packet->bytes, packet->length, &smp))
		return;
	if (smp.method == UMAD_METHOD_TRAP && smp.attribute == UMAD_ATTR_NOTICE &&
	    codec->decode(smp.attribute, smp.data, &data))
		take_trap(sweep, packet, &data.notice);
	if (smp.method != UMAD_METHOD_GET && smp.method != UMAD_METHOD_SET)
		return;
	if (smp.attribute != UMAD_SM_ATTR_SM_INFO)
		survey_respond(&sweep->survey, packet, UMAD_STATUS_ATTR_NOT_SUPPORTED,
			       (struct encoded){ 0 });
	else if (sweep->sm_port.identified)
		election_answer(&sweep->election, packet, &smp);
}

void sweep_receive(struct sweep *sweep, const struct mad_packet *packet)
{
	enum mad_kind kind = sweep->survey.codec->classify(packet);

	if (kind == MAD_SMP_REPLY) {
		window_receive(sweep->survey.window, packet);
		standby_reader_receive(&sweep->standby_reader, packet);
	} else if (kind == MAD_SMP_REQUEST) {
		serve(sweep, packet);
	}
}

void sweep_note_turn(struct sweep *sweep, uint64_t took_us)
{
	sweep->status.longest_stall_us = MAX(sweep->status.longest_stall_us, took_us);
}

void sweep_forget_flaps(struct sweep *sweep, uint32_t port)
{
	flaps_forget(&sweep->survey.flaps, sweep->survey.fabric, port);
}

void sweep_accept_rates(struct sweep *sweep, struct accepted_rates *rates)
{
	link_health_accept(&sweep->survey, rates);
}

void sweep_set_observer(struct sweep *sweep, struct observer observer)
{
	sweep->survey.observer = observer;
}

void sweep_port_opened(struct sweep *sweep)
{
	sm_port_set_open(&sweep->sm_port, true);
	role_take(sweep, EVENT_PORT_LOST, "looking at the fabric");
}

void sweep_port_closed(struct sweep *sweep, const char *reason)
{
	struct survey *survey = &sweep->survey;

	rounds_break_off(sweep);
	role_take(sweep, EVENT_PORT_LOST, NULL);
	sm_port_set_open(&sweep->sm_port, false);
	links_lose_all(survey);
	window_cancel_all(survey->window);
	lockout_reset(&sweep->lockout);
	remote_sms_recount(&sweep->election.others);
	sweep->phase = IDLE;
	role_take(sweep, EVENT_PORT_LOST, "%s", reason);
}

void sweep_set_yielding(struct sweep *sweep, bool yielding)
{
	sweep->election.yielding = yielding;
	for (size_t i = 0; i < sweep->election.others.count; i++)
		sweep->election.others.list[i].refused_until_us = 0;
	if (yielding && sweep->survey.is_master && sweep->phase != HANDING_OVER &&
	    election_judge(&sweep->election).kind == VERDICT_HAND_OVER)
		phases_interrupt(sweep);
}

void sweep_request_reregistration(struct sweep *sweep)
{
	survey_unsettle(&sweep->survey, true);
	sweep->status.settings_digest = 0;
	survey_request(&sweep->survey, REASON_SETTINGS);
}

uint64_t sweep_request_full(struct sweep *sweep)
{
	return ++sweep->full.asked;
}

uint64_t sweep_request_rebalance(struct sweep *sweep)
{
	survey_request(&sweep->survey, REASON_WRITE);
	return ++sweep->reroute.rebalances;
}

uint64_t sweep_request_replan(struct sweep *sweep)
{
	survey_request(&sweep->survey, REASON_WRITE);
	return ++sweep->rounds.replans_asked;
}

bool sweep_is_replanning(const struct sweep *sweep)
{
	return sweep->status.replans != sweep->rounds.replans_asked;
}

bool sweep_try_drain(struct sweep *sweep, struct drain_trial *trial)
{
	if (sweep->reroute.trial)
		return false;
	trial->verdict = TRIAL_PENDING;
	sweep->reroute.trial = trial;
	return true;
}

void sweep_withdraw_trial(struct sweep *sweep, const struct drain_trial *trial)
{
	if (sweep->reroute.trial == trial)
		reroute_withdraw_trial(&sweep->reroute);
}

void sweep_suspect_agent(struct sweep *sweep, uint32_t end_port)
{
	sweep->survey.ports[end_port].health.is_suspect = true;
}

void sweep_poll_own_port(struct sweep *sweep)
{
	sm_port_poll_now(&sweep->sm_port);
}

const char *sweep_missing_partitions(const struct sweep *sweep)
{
	return sweep->sm_port.has_read_keys ? sweep->sm_port.missing_partitions.text : NULL;
}

struct admin_set_runner *sweep_admin_sets(struct sweep *sweep)
{
	return &sweep->admin_sets;
}

struct standby_reader *sweep_standby_reader(struct sweep *sweep)
{
	return &sweep->standby_reader;
}

struct view *sweep_readback(const struct sweep *sweep, struct error *err)
{
	uint32_t sw = adaptive_find(&sweep->survey);

	if (sw != NO_INDEX)
		return error_set(
			err, NULL,
			"%s has adaptive routing on, and does not forward by the table that it "
			"shows",
			port_label(sweep->survey.fabric, survey_port0(&sweep->survey, sw)).text);
	*err = sweep->full.failure;
	return view_get(sweep->full.readback);
}

void sweep_configure(struct sweep *sweep, const struct config *config)
{
	struct survey *survey = &sweep->survey;
	const struct config *old = survey->config;
	/* A file or a plug-in may have changed under the same name. */
	bool replan = config->lmc != old->lmc || strcmp(config->routing, old->routing) != 0 ||
		      *config->routing_file || strchr(config->routing, '/');

	bool same_qos = config->qos.enabled == old->qos.enabled &&
			!memcmp(config->qos.ports, old->qos.ports, sizeof(old->qos.ports));

	/* Lanes that were solved for more VLs do not fit into fewer. */
	if (qos_class_count(&config->qos) != qos_class_count(&old->qos) && sweep->planner.planned)
		sweep->planner.afresh |= sweep->planner.planned->plan->lane_count > 1;
	sl2vl_reconsider(&sweep->program.sl2vl);
	standby_reader_interrupt(&sweep->standby_reader);
	if (config->standby_only != old->standby_only)
		sweep_set_yielding(sweep, config->standby_only);
	survey_configure(survey, config);
	if (!replan && same_qos && port_settings_equal(config, old))
		return;
	if (replan) {
		reroute_restart(&sweep->reroute);
		survey_request(survey, REASON_ROUTE);
	}
	survey_request(survey, REASON_SETTINGS);
}

void sweep_set_policy(struct sweep *sweep, struct policy *policy)
{
	pkeys_set_policy(&sweep->program.pkeys, policy);
	publish_keys(sweep); /* The SA must stop serving a withdrawn P_Key at once. */
	survey_request(&sweep->survey, REASON_WRITE);
}

void sweep_set_m_keys(struct sweep *sweep, uint64_t current, const uint64_t *earlier, size_t count)
{
	if (current != sweep->survey.m_keys.current) {
		survey_request(&sweep->survey, REASON_SETTINGS);
		remote_sms_doubt(&sweep->election.others);
		lockout_doubt(&sweep->lockout);
	}
	m_keys_set(&sweep->survey.m_keys, current, earlier, count);
	survey_configure(&sweep->survey, sweep->survey.config);
}

const struct duplicates *sweep_duplicates(const struct sweep *sweep)
{
	return &sweep->survey.duplicates;
}

/* Has the far end of each port that is in `these` but not in `those` identified again. */
static void recheck_difference(struct survey *survey, const struct duplicates *these,
			       const struct duplicates *those)
{
	for (size_t i = 0; i < these->count; i++) {
		uint32_t near = duplicate_port(&these->list[i], survey->fabric);

		if (near == NO_INDEX || duplicates_have(those, &these->list[i]))
			continue;
		discover_revive(survey, near);
		survey_mark(survey, near, STALE_INFO | STALE_PEER);
	}
}

void sweep_set_duplicates(struct sweep *sweep, const struct duplicates *duplicates)
{
	struct survey *survey = &sweep->survey;

	recheck_difference(survey, &survey->duplicates, duplicates);
	recheck_difference(survey, duplicates, &survey->duplicates);
	survey->duplicates.count = 0;
	for (size_t i = 0; i < duplicates->count; i++)
		duplicates_put(&survey->duplicates, &duplicates->list[i]);
}

enum sm_sign sweep_sm_sign(const struct sweep *sweep, uint64_t port_guid)
{
	const struct fabric *fabric = sweep->survey.fabric;
	uint32_t port = fabric_port_by_guid(fabric, port_guid);

	if (port == NO_INDEX || !fabric_is_live_end_port(fabric, port))
		return SM_SIGN_UNREACHABLE;
	return fabric->ports[port].capabilities & CAP_IS_SM ? SM_SIGN_IS_SM : SM_SIGN_NONE;
}

const struct attr_cache *sweep_attr_cache(const struct sweep *sweep)
{
	return &sweep->attr_cache;
}

struct sweep *sweep_create(const struct sweep_context *context)
{
	static const struct drains no_drains;
	struct sweep *sweep = xcalloc(1, sizeof(*sweep));
	struct survey *survey = &sweep->survey;

	sweep->context = *context;
	survey_init(survey, context->io, context->dialect->codec, context->config,
		    context->problems);
	dr_paths_attach(survey);
	program_init(&sweep->program, survey, context->dialect, context->groups);
	survey->aliases = context->aliases;
	pkeys_set_policy(&sweep->program.pkeys, context->policy);
	sweep->program.pkeys.context = &sweep->context;
	attr_cache_attach(sweep);
	sweep->sm_port.survey = sweep->election.survey = sweep->traps.survey = survey;
	sweep->light_sweep.polls.survey = sweep->light_sweep.pings.survey = sweep->planner.survey =
		survey;
	sweep->planner.guid2lid = context->guid2lid;
	sweep->planner.wanted_drains = context->drains ?: &no_drains;
	sweep->admin_sets.survey = sweep->vports.survey = sweep->planner.adaptive.survey = survey;
	sweep->planner.chosen_engine = context->chosen_engine;
	sweep->planner.program = &sweep->program;
	sweep->reroute.planner = sweep->full.planner = &sweep->planner;
	sweep->admission.survey = sweep->lockout.survey = survey;
	sweep->standby_reader.survey = survey;
	sweep->status.state = SM_DISCOVERING;
	sweep->election.role = ROLE_DISCOVERING;
	sweep->election.obey = phases_obey;
	sweep->election.others.survey = survey;
	sweep->election.yielding = context->config->standby_only;

	sweep->hosts_are_known = context->hosts_are_known;
	sweep->status.settings_digest = context->settings_digest;
	sweep->rounds.retry_us = sweep->due_us = NO_DEADLINE;
	sweep->rounds.broken_switch = NO_INDEX;
	sweep->view = view_create(fabric_create(), NULL);
	return sweep;
}

void sweep_destroy(struct sweep *sweep)
{
	standby_reader_interrupt(&sweep->standby_reader);
	view_put(sweep->view);
	program_release(&sweep->program);
	reroute_release(&sweep->reroute);
	full_sweep_release(&sweep->full);
	planner_release(&sweep->planner);
	traps_release(&sweep->traps);
	survey_release(&sweep->survey);
	free(sweep);
}

const struct sweep_status *sweep_status(struct sweep *sweep)
{
	struct window_counters counters = window_counters(sweep->survey.window);
	bool is_unbalanced =
		sweep->reroute.bandwidth <= WORTH_REBALANCING * sweep->reroute.fresh_bandwidth;

	sweep->status.phase = phases_name(sweep);
	sweep->status.is_idle = phases_are_idle(sweep);
	sweep->status.routing_failed = sweep->planner.failed;
	sweep->status.routes_broken = sweep->survey.broken_us;
	sweep->status.subnet_up = sweep->status.was_brought_up && !sweep->survey.broken_us;
	sweep->status.is_repairing = sweep->survey.broken_us && !sweep->status.is_idle;
	sweep->status.full_sweeps = sweep->full.done;
	sweep->status.bandwidth = is_unbalanced ? sweep->reroute.bandwidth : 0;
	sweep->status.fresh_bandwidth = is_unbalanced ? sweep->reroute.fresh_bandwidth : 0;
	sweep->status.has_adaptive_switch = sweep->planner.adaptive.reported;
	sweep->status.fabric_suits_us = !sweep->status.has_adaptive_switch &&
					!sweep->planner.adaptive.asking &&
					!vports_are_unknown(&sweep->vports) && !sweep->vports.found;
	sweep->status.yielding = sweep->election.yielding;
	sweep->status.priority = election_priority(&sweep->election);
	sweep->status.handing_over = sweep->survey.is_master &&
				     (sweep->phase == ELECTING || sweep->phase == HANDING_OVER);
	sweep->status.manager_count = election_rivals(&sweep->election, sweep->status.managers);
	sweep->status.master_lid = sweep->sm_port.master_lid;
	sweep->status.master_sl = sweep->sm_port.master_sl;
	sweep->status.default_key_index = sweep->sm_port.default_key_index;
	if (sweep->sm_port.identified)
		sweep->status.own_guid =
			fabric_guid_of(sweep->survey.fabric, sweep->survey.fabric->own_port);
	sweep->status.smp_gets = counters.gets;
	sweep->status.smp_sets = counters.sets;
	sweep->status.smp_timeouts = counters.timeouts;
	return &sweep->status;
}

struct view *sweep_view(const struct sweep *sweep)
{
	return sweep->view;
}
