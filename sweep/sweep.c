#include "sweep/sweep.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/discover.h"
#include "sweep/election.h"
#include "sweep/links.h"
#include "sweep/local.h"
#include "sweep/paths.h"
#include "sweep/planner.h"
#include "sweep/program.h"
#include "sweep/records.h"
#include "sweep/traps.h"
#include "sweep/watch.h"
#include "util/alloc.h"

#define PROGRESS_INTERVAL_US SECONDS(5)
#define RETRY_PAUSE_US MILLISECONDS(50)

/* Tries at what failed, before it is called a problem; and fresh starts within one try. */
enum { MAX_ATTEMPTS = 3, MAX_RESTARTS = 3 };
enum { IDLE_READS = 8 };

enum phase { IDLE, DISCOVERING, ELECTING, PLANNING, PROGRAMMING, JOINING };

struct sweep {
	struct sweep_context context;
	struct survey survey;
	struct local_port local;
	struct election election;
	struct traps traps;
	struct watch watch;
	struct planner planner;
	struct program program;

	enum phase phase;
	struct view *view;
	struct sweep_status status;
	bool full_requested;
	bool reconfigured; /* Settings that ports hold have changed. */
	unsigned attempt; /* How many sweeps in a row have left work unfinished. */
	unsigned restarts;
	uint32_t unread_port; /* The P_Key tables before it have been looked at. */
	struct recall recall;
	uint64_t retry_us; /* When to try again what the last sweep left unfinished. */
	uint64_t started_us, progress_us;
	uint64_t blocks_before, sets_before;
};

/* State */

/* Takes `view` over, which nobody else may have seen yet. */
static void publish(struct sweep *sweep, struct view *view)
{
	view->keyring = keyring_get(pkeys_keyring(&sweep->program.pkeys));
	view_put(sweep->view);
	sweep->view = view;
	sweep->context.published(sweep->context.listener, view);
}

/* The same fabric and routes, with the keys that are in force now. */
static void publish_keys(struct sweep *sweep)
{
	publish(sweep, view_create(fabric_copy(sweep->view->fabric), sweep->view->plan));
}

static void publish_survey(struct sweep *sweep, struct plan *plan)
{
	publish(sweep, view_create(fabric_copy(sweep->survey.fabric), plan));
}

__attribute__((format(printf, 3, 4))) static void enter(struct sweep *sweep, enum sm_state state,
							const char *format, ...)
{
	struct sweep_status *status = &sweep->status;
	char reason[sizeof(status->reason)];
	va_list args;

	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	if (state != status->state || strcmp(reason, status->reason) != 0)
		log_info("%s: %s", sm_state_name(state), reason);
	memcpy(status->reason, reason, sizeof(reason));
	status->state = sweep->election.state = state;
	sweep->survey.may_write = state == SM_MASTER;
	if (state == SM_MASTER)
		return;
	status->subnet_up = false;
	sweep->retry_us = NO_DEADLINE;
	sweep->attempt = 0;
	problems_clear_kind(sweep->survey.problems, "table-not-written");
	publish_survey(sweep, NULL);
}

static void begin_discovery(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	sweep->phase = DISCOVERING;
	sweep->retry_us = NO_DEADLINE;
	/* No trap comes to a manager that is not master, so nothing that it knew can be trusted. */
	if (sweep->full_requested || !survey->may_write)
		survey_mark_all(survey);
	sweep->planner.keep_readback |= sweep->full_requested;
	if (sweep->reconfigured)
		survey_unsettle(survey, false);
	sweep->full_requested = sweep->reconfigured = false;
}

static void begin(struct sweep *sweep)
{
	if (!sweep->attempt || sweep->attempt > MAX_ATTEMPTS) {
		sweep->started_us = sweep->progress_us = survey_now(&sweep->survey);
		sweep->blocks_before = sweep->program.lft.blocks_written;
		sweep->sets_before = window_counters(sweep->survey.window).sets;
	}
	sweep->restarts = 0;
	begin_discovery(sweep);
}

static void end(struct sweep *sweep)
{
	sweep->phase = IDLE;
	sweep->status.sweeps++;
	sweep->status.last_sweep_us = survey_now(&sweep->survey) - sweep->started_us;
}

static void become_master(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	const struct fabric *fabric = survey->fabric;

	enter(sweep, SM_MASTER, "no other master was found");
	survey->changed = true;
	survey_unsettle(survey, true);
	/* Only now may PortStateChange be cleared, and what it hid be read. */
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		survey_mark(survey, fabric_switch_node(fabric, sw)->first_port, STALE_SWITCH);
	sweep->phase = DISCOVERING;
}

/* Phases. Each returns whether it has moved on. */

static bool leave_idle(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	struct election *election = &sweep->election;

	if (!sweep->local.identified)
		return false;
	if (election->state == SM_STANDBY) {
		if (!election->leader_lost && !election->handed_over && !sweep->full_requested)
			return false;
		if (!sweep->full_requested)
			enter(sweep, SM_DISCOVERING, "%s",
			      election->handed_over ? "the subnet was handed over"
						    : "the master is gone");
		begin(sweep);
	} else if (survey->wanted || sweep->full_requested || sweep->reconfigured ||
		   (sweep->planner.afresh && survey->may_write) ||
		   survey_now(survey) >= sweep->retry_us) {
		begin(sweep);
	} else if ((sweep->context.groups->any_stale || sweep->context.aliases->any_stale) &&
		   sweep->view->plan && program_start_multicast(&sweep->program)) {
		sweep->phase = JOINING;
	}
	return sweep->phase != IDLE;
}

static void begin_planning(struct sweep *sweep)
{
	planner_start(&sweep->planner);
	sweep->phase = PLANNING;
}

static bool leave_discovering(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	survey->wanted = false;
	if (!discover_advance(survey))
		return false;
	if (survey->distrusted && sweep->restarts < MAX_RESTARTS) {
		sweep->restarts++;
		survey->distrusted = false;
		survey_mark_all(survey);
		survey_unsettle(survey, true);
	} else if (!local_has_link(&sweep->local)) {
		survey->quiet = true;
		enter(sweep, SM_DISCOVERING, "waiting for a link on our port");
		end(sweep);
	} else if (!survey->may_write || survey->managers_changed) {
		election_canvass(&sweep->election);
		sweep->phase = ELECTING;
	} else {
		begin_planning(sweep);
	}
	return true;
}

static bool leave_electing(struct sweep *sweep)
{
	const struct manager_info *leader = &sweep->election.leader;

	if (window_pending(sweep->survey.window))
		return false;
	if (!election_won(&sweep->election)) {
		enter(sweep, SM_STANDBY, "%s, with priority %u, %s",
		      port_label(sweep->survey.fabric, leader->port).text, leader->priority,
		      leader->state == SM_MASTER ? "is master" : "outranks us");
		end(sweep);
	} else if (sweep->survey.may_write) {
		begin_planning(sweep);
	} else {
		become_master(sweep);
	}
	return true;
}

static bool leave_planning(struct sweep *sweep)
{
	if (!planner_advance(&sweep->planner, mft_cover(&sweep->program.mft)))
		return false;
	if (!sweep->survey.may_write) {
		sweep->phase = IDLE;
	} else if (sweep->planner.failed) {
		sweep->status.subnet_up = false;
		end(sweep);
	} else {
		program_start(&sweep->program, sweep->planner.planned, &sweep->planner.transition,
			      sweep->restarts < MAX_RESTARTS);
		sweep->phase = PROGRAMMING;
	}
	return true;
}

static void log_outcome(struct sweep *sweep, bool up)
{
	struct fabric_census census = fabric_census(sweep->view->fabric);
	unsigned long sets = window_counters(sweep->survey.window).sets - sweep->sets_before;
	unsigned long blocks = sweep->program.lft.blocks_written - sweep->blocks_before;
	double seconds = (double)sweep->status.last_sweep_us / 1e6;

	if (up && !sweep->status.subnet_up)
		log_info("subnet up: %u switches, %u hosts, %u links, routed by %s, in %.3f s",
			 census.switches, census.hosts, census.links, sweep->view->plan->engine,
			 seconds);
	else if (blocks)
		log_info("rerouted: %lu table blocks written, in %.3f s", blocks, seconds);
	else
		log_debug("swept: %lu Sets, in %.3f s", sets, seconds);
}

/* A switch that rebooted while its ports were being armed has told nobody. */
static void recheck_touched_switches(struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!survey->switches[sw].touched)
			continue;
		survey->switches[sw].touched = false;
		survey_mark(survey, fabric_switch_node(survey->fabric, sw)->first_port,
			    STALE_SWITCH);
		survey->wanted = true;
	}
}

static void schedule_retry(struct sweep *sweep, bool unfinished)
{
	struct survey *survey = &sweep->survey;
	uint64_t pause_us = MIN(RETRY_PAUSE_US << MIN(sweep->attempt, 16),
				SECONDS(survey->config->sweep_interval_s));

	sweep->retry_us = unfinished ? survey_now(survey) + pause_us : NO_DEADLINE;
	sweep->attempt = unfinished ? sweep->attempt + 1 : 0;
}

static void finish_programming(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	bool out_of_attempts = sweep->attempt >= MAX_ATTEMPTS;
	bool unfinished = program_unfinished(&sweep->program, out_of_attempts) || survey->changed ||
			  survey->distrusted;

	publish_survey(sweep, sweep->program.target->plan);
	recheck_touched_switches(survey);
	survey->wanted |= survey->changed;
	sweep->unread_port = 0;
	schedule_retry(sweep, unfinished);
	sweep->phase = IDLE;
	if (unfinished && !out_of_attempts)
		return;

	bool up = survey->fabric->ports[survey->fabric->own_port].state == PORT_ACTIVE;

	end(sweep);
	log_outcome(sweep, up);
	sweep->status.subnet_up = up;
	survey->quiet = false;
}

static bool leave_programming(struct sweep *sweep)
{
	switch (program_advance(&sweep->program)) {
	case PROGRAM_WAITING:
		return false;
	case PROGRAM_ROUTES_WRITTEN:
		/* Hosts ask the moment that their port is Active, so the SA must know them by then.
		 */
		if (!sweep->program.target->keyring)
			publish(sweep, view_get(sweep->program.target));
		else if (sweep->program.pkeys.news)
			publish_survey(sweep, sweep->program.target->plan);
		break;
	case PROGRAM_OUTDATED:
		program_unfinished(&sweep->program, false);
		sweep->restarts++;
		begin_discovery(sweep);
		break;
	case PROGRAM_DONE:
		if (sweep->phase == PROGRAMMING)
			finish_programming(sweep);
		else if (sweep->survey.stale.count && program_unfinished(&sweep->program, false) &&
			 sweep->retry_us == NO_DEADLINE)
			schedule_retry(sweep, true);
		sweep->phase = IDLE;
	}
	return true;
}

static bool advance(struct sweep *sweep)
{
	switch (sweep->phase) {
	case IDLE:
		return leave_idle(sweep);
	case DISCOVERING:
		return leave_discovering(sweep);
	case ELECTING:
		return leave_electing(sweep);
	case PLANNING:
		return leave_planning(sweep);
	default:
		return leave_programming(sweep);
	}
}

static const char *phase_name(const struct sweep *sweep)
{
	static const char *const names[] = { "idle", "discovering", "asking other managers",
					     "routing" };

	return sweep->phase < PROGRAMMING ? names[sweep->phase]
					  : program_step_name(&sweep->program);
}

static uint64_t log_progress(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	uint64_t now_us = survey_now(survey);

	if (sweep->phase == IDLE || sweep->phase == JOINING)
		return NO_DEADLINE;
	if (now_us >= sweep->progress_us + PROGRESS_INTERVAL_US) {
		struct fabric_census census = fabric_census(survey->fabric);

		sweep->progress_us = now_us;
		log_info("%s: %u switches and %u hosts, %lu table blocks written, after %.0f s",
			 phase_name(sweep), census.switches, census.hosts,
			 (unsigned long)(sweep->program.lft.blocks_written - sweep->blocks_before),
			 (double)(now_us - sweep->started_us) / 1e6);
	}
	return sweep->progress_us + PROGRESS_INTERVAL_US;
}

/* The SA shows every P_Key table, but none is worth delaying the subnet for. */
static void read_keys_idly(struct sweep *sweep)
{
	struct pkeys *pkeys = &sweep->program.pkeys;
	const struct fabric *fabric = sweep->survey.fabric;

	while (sweep->unread_port < fabric->port_count && pkeys->reading < IDLE_READS)
		pkeys_read_idly(pkeys, sweep->unread_port++);
	if (pkeys->news && !pkeys->reading)
		publish_keys(sweep);
}

/* The work that goes on beside sweeps. */
static uint64_t run_timers(struct sweep *sweep)
{
	uint64_t poll_us = local_run(&sweep->local), progress_us = log_progress(sweep);
	uint64_t deadline = MIN(poll_us, progress_us);

	sweep->watch.hurried |= sweep->traps.unexplained;
	sweep->traps.unexplained = false;
	if (sweep->phase != IDLE || !sweep->local.identified)
		return deadline;

	if (sweep->view->plan)
		read_keys_idly(sweep);

	uint64_t next = sweep->election.state == SM_STANDBY ? election_poll(&sweep->election)
							    : watch_run(&sweep->watch);

	return MIN(MIN(deadline, next), sweep->retry_us);
}

uint64_t sweep_run(struct sweep *sweep)
{
	struct window *window = sweep->survey.window;
	uint64_t deadline, completions;

	/* A request can end without being sent, and that may be what a phase was waiting for. */
	do {
		while (advance(sweep))
			continue;
		deadline = run_timers(sweep);
		completions = window_counters(window).completions;

		uint64_t window_deadline = window_run(window);

		deadline = MIN(deadline, window_deadline);
	} while (window_counters(window).completions != completions);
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

void sweep_port_opened(struct sweep *sweep)
{
	local_set_open(&sweep->local, true);
	enter(sweep, SM_DISCOVERING, "looking at the fabric");
}

void sweep_port_closed(struct sweep *sweep, const char *reason)
{
	struct survey *survey = &sweep->survey;

	survey->may_write = false;
	local_set_open(&sweep->local, false);
	window_cancel(survey->window);
	links_lose_all(survey);
	if (sweep->phase != PLANNING)
		sweep->phase = IDLE;
	enter(sweep, SM_DISCOVERING, "%s", reason);
}

static uint64_t count_after_next(const struct sweep *sweep)
{
	return sweep->status.sweeps + 1 + (sweep->phase != IDLE && sweep->phase != JOINING);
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
	publish_keys(sweep); /* What was taken away is gone from the SA at once. */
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
	struct sweep *sweep = xcalloc(1, sizeof(*sweep));
	struct survey *survey = &sweep->survey;

	sweep->context = *context;
	survey_init(survey, context->io, context->config, context->problems);
	paths_attach(survey);
	program_init(&sweep->program, survey, context->groups);
	survey->aliases = context->aliases;
	pkeys_set_policy(&sweep->program.pkeys, context->policy);
	sweep->recall.get = recall_attribute;
	sweep->local.survey = sweep->election.survey = sweep->traps.survey = survey;
	sweep->watch.polls.survey = sweep->watch.pings.survey = sweep->planner.survey = survey;
	sweep->planner.book = context->book;
	sweep->planner.chosen_engine = context->chosen_engine;
	sweep->planner.held = &sweep->program.held;
	sweep->planner.lanes = &sweep->program.lanes;
	sweep->status.state = sweep->election.state = SM_DISCOVERING;
	sweep->retry_us = NO_DEADLINE;
	sweep->view = view_create(fabric_create(), NULL);
	return sweep;
}

void sweep_destroy(struct sweep *sweep)
{
	view_put(sweep->view);
	program_release(&sweep->program);
	planner_release(&sweep->planner);
	election_release(&sweep->election);
	survey_release(&sweep->survey);
	free(sweep);
}

const struct sweep_status *sweep_status(struct sweep *sweep)
{
	struct window_counters counters = window_counters(sweep->survey.window);

	sweep->status.phase = phase_name(sweep);
	sweep->status.smp_gets = counters.gets;
	sweep->status.smp_sets = counters.sets;
	sweep->status.smp_timeouts = counters.timeouts;
	return &sweep->status;
}

struct view *sweep_view(const struct sweep *sweep)
{
	return sweep->view;
}
