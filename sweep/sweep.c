#include "sweep/sweep.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sweep/discover.h"
#include "sweep/links.h"
#include "sweep/paths.h"
#include "sweep/phases.h"
#include "sweep/records.h"
#include "sweep/role.h"
#include "util/alloc.h"

/* No standby gives a silent master less than twice this. */
#define STALL_US MILLISECONDS(1500)
#define TURN_US MILLISECONDS(5)
#define REREAD_INTERVAL_US SECONDS(60)
enum { IDLE_READS = 8 };

/* The SA shows every P_Key table, but none is worth delaying the subnet for. */
static void read_keys_idly(struct sweep *sweep)
{
	struct pkeys *pkeys = &sweep->program.pkeys;
	const struct fabric *fabric = sweep->survey.fabric;

	while (sweep->unread_port < fabric->port_count && pkeys->reading < IDLE_READS)
		pkeys_read_idly(pkeys, sweep->unread_port++);
	if (pkeys->news && !pkeys->reading)
		role_publish_keys(sweep);
}

/* Spaced out, since on a slow machine every reading may bring the next stall. */
static uint64_t reread_if_owed(struct sweep *sweep)
{
	uint64_t now_us = survey_now(&sweep->survey);

	if (sweep->owes_reread && now_us >= sweep->next_reread_us) {
		sweep->owes_reread = false;
		sweep->next_reread_us = now_us + REREAD_INTERVAL_US;
		sweep->survey.overtaken = sweep->survey.wanted = true;
	}
	return sweep->owes_reread ? sweep->next_reread_us : NO_DEADLINE;
}

/* The work that goes on beside sweeps. */
static uint64_t run_timers(struct sweep *sweep, uint64_t began_us)
{
	struct survey *survey = &sweep->survey;
	uint64_t poll_us = local_run(&sweep->local), progress_us = phases_log_progress(sweep);
	uint64_t peers_us =
		peers_run(&sweep->election.peers, sweep->phase == ELECTING || !survey->may_write);
	uint64_t deadline = MIN(MIN(poll_us, progress_us), peers_us);

	sweep->watch.hurried |= sweep->traps.unexplained;
	sweep->traps.unexplained = false;
	if (sweep->phase != IDLE || !sweep->local.identified ||
	    sweep->election.state == SM_STANDBY || sweep->election.state == SM_NOT_ACTIVE)
		return deadline;
	if (sweep->view->plan)
		read_keys_idly(sweep);
	if (flaps_expire(&survey->flaps, survey_now(survey), survey->problems, &deadline))
		survey->wanted = survey->changed = true;
	traps_expire(&sweep->traps);
	heritage_expire(&sweep->program.heritage);

	if (sweep->joins_due_us > began_us)
		deadline = MIN(deadline, sweep->joins_due_us);

	sweep->watch.retry_follows = sweep->retry_us != NO_DEADLINE;

	uint64_t reread_us = reread_if_owed(sweep);
	uint64_t watch_us = watch_run(&sweep->watch);

	return MIN(MIN(deadline, watch_us), MIN(reread_us, sweep->retry_us));
}

/* While we stood still, a standby may have taken the subnet. */
static void mind_stall(struct sweep *sweep)
{
	uint64_t now_us = survey_now(&sweep->survey);

	if (sweep->due_us == NO_DEADLINE || now_us < sweep->due_us + STALL_US)
		return;
	log_warning("weftd stood still for %.1f s", (double)(now_us - sweep->due_us) / 1e6);
	sweep->survey.overtaken |= !sweep->survey.may_write || sweep->election.peers.count;
	if (!sweep->survey.may_write) {
		peers_doubt(&sweep->election.peers);
		return;
	}
	survey_mark_link(&sweep->survey, sweep->survey.fabric->own_port);
	if (sweep->election.peers.count) {
		/* A peer may have to be found again, and not even a change bit is cleared till
		 * then. */
		discover_unvet(&sweep->survey);
		phases_interrupt(sweep);
		return;
	}
	/* A master that we never knew of may have come and gone. */
	sweep->owes_reread = true;
	reread_if_owed(sweep);
}

uint64_t sweep_run(struct sweep *sweep)
{
	struct window *window = sweep->survey.window;
	uint64_t began_us = survey_now(&sweep->survey), deadline, completions;

	sweep->survey.turn_ends_us = began_us + TURN_US;
	mind_stall(sweep);
	/* A request can end without being sent, and that may be what a phase was waiting for. */
	do {
		phases_advance(sweep);
		deadline = run_timers(sweep, began_us);
		completions = window_counters(window).completions;

		uint64_t window_deadline = window_run(window);

		deadline = MIN(deadline, window_deadline);
	} while (window_counters(window).completions != completions);
	if (survey_turn_is_over(&sweep->survey))
		deadline = began_us;
	sweep->due_us = MAX(deadline, survey_now(&sweep->survey));
	return deadline;
}

/* Events */

static void refuse(struct sm_io *io, const struct mad_packet *packet)
{
	uint8_t mad[MAD_SIZE];

	memcpy(mad, packet->bytes, MAD_SIZE);
	smp_turn_around(mad, UMAD_STATUS_ATTR_NOT_SUPPORTED);
	io->send(io, &(struct mad_packet){ packet->address, mad, .length = MAD_SIZE });
}

static void serve(struct sweep *sweep, const struct mad_packet *packet)
{
	uint16_t attribute = get16(packet->bytes + MAD_ATTRIBUTE);
	uint8_t method = packet->bytes[MAD_METHOD];

	if (method == UMAD_METHOD_TRAP && attribute == UMAD_ATTR_NOTICE) {
		uint32_t sender = traps_receive(&sweep->traps, sweep->view, packet);

		if (sender != NO_INDEX)
			sweep->context.trapped(sweep->context.listener, sender,
					       packet->bytes + SMP_DATA);
	}
	if (method != UMAD_METHOD_GET && method != UMAD_METHOD_SET)
		return;
	if (attribute != UMAD_SM_ATTR_SM_INFO)
		refuse(sweep->survey.io, packet);
	else if (sweep->local.identified)
		election_answer(&sweep->election, packet);
}

void sweep_receive(struct sweep *sweep, const struct mad_packet *packet)
{
	bool is_response = mad_is_response(packet->bytes);

	if (packet->timed_out != is_response) {
		if (packet->bytes[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE)
			window_receive(sweep->survey.window, packet);
	} else if (!is_response && packet->length >= MAD_SIZE) {
		serve(sweep, packet);
	}
}

void sweep_note_turn(struct sweep *sweep, uint64_t took_us)
{
	sweep->status.longest_stall_us = MAX(sweep->status.longest_stall_us, took_us);
}

void sweep_set_witness(struct sweep *sweep, struct witness witness)
{
	sweep->survey.witness = witness;
}

void sweep_port_opened(struct sweep *sweep)
{
	local_set_open(&sweep->local, true);
	role_enter(sweep, SM_DISCOVERING, "looking at the fabric");
}

void sweep_port_closed(struct sweep *sweep, const char *reason)
{
	struct survey *survey = &sweep->survey;

	survey->may_write = false;
	local_set_open(&sweep->local, false);
	window_cancel(survey->window);
	links_lose_all(survey);
	peers_recount(&sweep->election.peers);
	sweep->election.handed_over = sweep->interrupted = sweep->contested = false;
	sweep->phase = ELECTING; /* Which waits for a job that is still running, and no more. */
	role_enter(sweep, SM_DISCOVERING, "%s", reason);
}

static uint64_t count_after_next(const struct sweep *sweep)
{
	return sweep->status.sweeps + 1 + (sweep->phase != IDLE && sweep->phase != JOINING);
}

void sweep_set_yielding(struct sweep *sweep, bool yielding)
{
	sweep->election.yielding = yielding;
	for (size_t i = 0; i < sweep->election.peers.count; i++)
		sweep->election.peers.list[i].refused_until_us = 0;
	if (yielding && sweep->survey.may_write && sweep->phase != HANDING_OVER &&
	    election_judge(&sweep->election).kind == VERDICT_HAND_OVER)
		phases_interrupt(sweep);
}

void sweep_request_reregistration(struct sweep *sweep)
{
	survey_unsettle(&sweep->survey, true);
	sweep->status.settings_digest = 0;
	sweep->reconfigured = true;
}

uint64_t sweep_request_full(struct sweep *sweep)
{
	sweep->full_requested = true;
	return count_after_next(sweep);
}

uint64_t sweep_request_rebalance(struct sweep *sweep)
{
	sweep->planner.afresh = true;
	return count_after_next(sweep);
}

uint64_t sweep_request_steering(struct sweep *sweep)
{
	return ++sweep->steering_asked;
}

bool sweep_is_steering(const struct sweep *sweep)
{
	return sweep->status.steered != sweep->steering_asked;
}

void sweep_poll_own_port(struct sweep *sweep)
{
	local_poll_now(&sweep->local);
}

struct errand_runner *sweep_errands(struct sweep *sweep)
{
	return &sweep->errands;
}

struct view *sweep_take_readback(struct sweep *sweep)
{
	struct view *readback = sweep->planner.readback;

	sweep->planner.readback = NULL;
	return readback;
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
	lanes_reconsider(&sweep->program.lanes);
	if (config->standby_only != old->standby_only)
		sweep_set_yielding(sweep, config->standby_only);
	survey_configure(survey, config);
	if (!replan && same_qos && config->subnet_timeout == old->subnet_timeout &&
	    config->switch_lifetime == old->switch_lifetime &&
	    config->m_key_lease_s == old->m_key_lease_s &&
	    config->m_key_protection == old->m_key_protection &&
	    config->head_of_queue_lifetime == old->head_of_queue_lifetime &&
	    config->leaf_head_of_queue_lifetime == old->leaf_head_of_queue_lifetime)
		return;
	survey->changed |= replan;
	sweep->reconfigured = true;
}

void sweep_set_policy(struct sweep *sweep, struct policy *policy)
{
	pkeys_set_policy(&sweep->program.pkeys, policy);
	role_publish_keys(sweep); /* What was taken away is gone from the SA at once. */
	sweep->survey.wanted |= sweep->survey.may_write;
}

void sweep_set_m_keys(struct sweep *sweep, uint64_t current, const uint64_t *earlier, size_t count)
{
	sweep->reconfigured |= current != sweep->survey.m_keys.current;
	m_keys_set(&sweep->survey.m_keys, current, earlier, count);
	survey_configure(&sweep->survey, sweep->survey.config);
}

static bool recall_attribute(const struct recall *recall, uint32_t end_port, uint16_t attribute,
			     uint32_t modifier, uint8_t data[SMP_DATA_SIZE])
{
	struct sweep *sweep = CONTAINER_OF(recall, struct sweep, recall);

	if (attribute == UMAD_SM_ATTR_SM_INFO)
		return election_recall(&sweep->election, end_port, data);
	return records_recall(&sweep->program, end_port, attribute, modifier, data);
}

const struct recall *sweep_recall(const struct sweep *sweep)
{
	return &sweep->recall;
}

struct sweep *sweep_create(const struct sweep_context *context)
{
	static const struct drains no_drains;
	struct sweep *sweep = xcalloc(1, sizeof(*sweep));
	struct survey *survey = &sweep->survey;

	sweep->context = *context;
	survey_init(survey, context->io, context->config, context->problems);
	paths_attach(survey);
	program_init(&sweep->program, survey, context->groups);
	survey->aliases = context->aliases;
	pkeys_set_policy(&sweep->program.pkeys, context->policy);
	sweep->program.pkeys.context = &sweep->context;
	sweep->recall.get = recall_attribute;
	sweep->local.survey = sweep->election.survey = sweep->traps.survey = survey;
	sweep->watch.polls.survey = sweep->watch.pings.survey = sweep->planner.survey = survey;
	sweep->planner.book = context->book;
	sweep->planner.drains = context->drains ?: &no_drains;
	sweep->errands.survey = survey;
	sweep->planner.chosen_engine = context->chosen_engine;
	sweep->planner.held = &sweep->program.held;
	sweep->planner.lanes = &sweep->program.lanes;
	sweep->status.state = sweep->election.state = SM_DISCOVERING;
	sweep->election.peers.survey = survey;
	sweep->election.yielding = context->config->standby_only;
	sweep->planner.mft = &sweep->program.mft;
	sweep->planner.heritage = &sweep->program.heritage;
	sweep->hosts_are_known = context->hosts_are_known;
	sweep->status.settings_digest = context->settings_digest;
	sweep->retry_us = sweep->due_us = NO_DEADLINE;
	sweep->view = view_create(fabric_create(), NULL);
	return sweep;
}

void sweep_destroy(struct sweep *sweep)
{
	view_put(sweep->view);
	fabric_room_release(&sweep->room);
	program_release(&sweep->program);
	planner_release(&sweep->planner);
	traps_release(&sweep->traps);
	survey_release(&sweep->survey);
	free(sweep);
}

const struct sweep_status *sweep_status(struct sweep *sweep)
{
	struct window_counters counters = window_counters(sweep->survey.window);

	sweep->status.phase = phases_name(sweep);
	sweep->status.yielding = sweep->election.yielding;
	sweep->status.priority = election_priority(&sweep->election);
	sweep->status.handing_over = sweep->survey.may_write &&
				     (sweep->phase == ELECTING || sweep->phase == HANDING_OVER);
	sweep->status.manager_count = election_rivals(&sweep->election, sweep->status.managers);
	sweep->status.master_lid = sweep->local.master_lid;
	sweep->status.master_sl = sweep->local.master_sl;
	sweep->status.default_key_index = sweep->local.default_key_index;
	if (sweep->local.identified)
		sweep->status.own_guid =
			sweep->survey.fabric->ports[sweep->survey.fabric->own_port].guid;
	sweep->status.smp_gets = counters.gets;
	sweep->status.smp_sets = counters.sets;
	sweep->status.smp_timeouts = counters.timeouts;
	return &sweep->status;
}

struct view *sweep_view(const struct sweep *sweep)
{
	return sweep->view;
}
