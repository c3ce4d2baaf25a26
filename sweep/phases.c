#include "sweep/phases.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/discover.h"
#include "sweep/port_settings.h"
#include "sweep/ports.h"
#include "sweep/role.h"

#define PROGRESS_INTERVAL_US SECONDS(5)
#define LONG_DISCOVERY_US SECONDS(1)
#define RETRY_PAUSE_US MILLISECONDS(50)
#define LONGEST_JOIN_REST_US MILLISECONDS(50)
enum { JOIN_REST_FACTOR = 9 };

/* Tries at what failed, before it is called a problem; and fresh starts within one try. */
enum { MAX_ATTEMPTS = 3, MAX_RESTARTS = 3 };

static void begin_discovery(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	sweep->phase = DISCOVERING;
	sweep->steering_begun = sweep->steering_asked;
	sweep->retry_us = NO_DEADLINE;
	/* No trap comes to a manager that is not master, so nothing that it knew can be trusted. */
	if (sweep->full_requested || !survey->may_write || survey->overtaken)
		survey_mark_all(survey);
	survey->overtaken = false;
	/* Nor does it ping the mute, and there may be a master behind one. */
	for (uint32_t port = 0; !survey->may_write && port < survey->fabric->port_count; port++)
		discover_revive(survey, port);
	sweep->planner.keep_readback |= sweep->full_requested;
	if (sweep->reconfigured) {
		survey_unsettle(survey, false);
		sweep->status.settings_digest = 0;
	}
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
	sweep->status.steered = sweep->steering_begun;
	sweep->status.last_sweep_us = survey_now(&sweep->survey) - sweep->started_us;
	durations_add(&sweep->status.sweep_times, sweep->status.last_sweep_us);
	if (sweep->status.subnet_up && sweep->program.lft.blocks_written != sweep->blocks_before)
		durations_add(&sweep->status.repair_times, sweep->status.last_sweep_us);
}

void phases_interrupt(struct sweep *sweep)
{
	if (sweep->phase == IDLE)
		sweep->started_us = sweep->progress_us = survey_now(&sweep->survey);
	window_cancel(sweep->survey.window);
	peers_doubt(&sweep->election.peers);
	sweep->interrupted = true;
	sweep->phase = ELECTING;
}

/* Phases. Each returns whether it has moved on. */

static bool take_orders(struct sweep *sweep)
{
	struct election *election = &sweep->election;

	if (election->told && election->told_state != election->state)
		role_enter(sweep, election->told_state, "%s",
			   election->told_state == SM_NOT_ACTIVE
				   ? "the master has disabled us, so we will not take over"
				   : "the master has told us so");
	election->told = false;
	return election->state != SM_NOT_ACTIVE;
}

static bool leave_standby(struct sweep *sweep)
{
	struct election *election = &sweep->election;

	if (!take_orders(sweep) || !peers_have_all_been_asked(&election->peers))
		return false;
	sweep->verdict = election_judge(election);
	if (election->handed_over || election->told_to_discover ||
	    sweep->verdict.kind == VERDICT_LEAD) {
		role_enter(sweep, SM_DISCOVERING, "%s",
			   election->handed_over	? "the subnet is being handed over to us"
			   : election->told_to_discover ? "the master has told us so"
							: "there is no master");
		election->told_to_discover = false;
	} else if (!election->peers.lost_track && !sweep->full_requested &&
		   !role_has_new_master(sweep)) {
		role_follow(sweep, &sweep->verdict.rival);
		if (sweep->verdict.rival.state == SM_MASTER)
			election_prod(election, &sweep->verdict.rival, sweep->local.master_lid);
		return false;
	}
	begin(sweep);
	return true;
}

/* A master with nothing to do still has to mind the other managers. */
static bool has_election_business(struct sweep *sweep)
{
	struct election *election = &sweep->election;

	return sweep->survey.may_write &&
	       (election->handed_over ||
		(election->peers.count && election_judge(election).kind != VERDICT_LEAD));
}

static bool leave_idle(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	if (!sweep->local.identified)
		return false;
	if (sweep->election.state == SM_STANDBY || sweep->election.state == SM_NOT_ACTIVE)
		return leave_standby(sweep);
	if (survey->wanted || sweep->full_requested || sweep->reconfigured ||
	    sweep->steering_begun != sweep->steering_asked || has_election_business(sweep) ||
	    (sweep->planner.afresh && survey->may_write) || survey_now(survey) >= sweep->retry_us)
		begin(sweep);
	else if ((sweep->context.groups->any_stale || sweep->context.aliases->any_stale) &&
		 sweep->view->plan && survey_now(survey) >= sweep->joins_due_us &&
		 program_start_multicast(&sweep->program))
		sweep->phase = JOINING;
	return sweep->phase != IDLE;
}

static bool leave_discovering(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	survey->wanted = false;
	if (!discover_advance(survey))
		return false;
	if (!local_has_link(&sweep->local)) {
		survey->quiet = true;
		sweep->election.handed_over = false;
		peers_recount(&sweep->election.peers);
		role_enter(sweep, SM_DISCOVERING, "waiting for a link on our port");
		end(sweep);
		return true;
	}
	if (survey->distrusted && sweep->restarts < MAX_RESTARTS) {
		sweep->restarts++;
		survey->distrusted = false;
		survey_mark_all(survey);
		survey_unsettle(survey, true);
		return true;
	}
	if (!survey->may_write || survey->managers_changed)
		peers_recount(&sweep->election.peers);
	survey->managers_changed = false;
	/* Our own port tells whether another master has written what we have just read. */
	if (!survey->may_write)
		local_poll_now(&sweep->local);
	sweep->phase = ELECTING;
	return true;
}

/*
 * While we were reading, a manager that was cut off from us may have led its part for a while, and
 * cleared the change bits that would tell us what is out of date.
 */
static bool may_have_missed_a_master(struct sweep *sweep)
{
	return sweep->election.peers.count > (sweep->election.handed_over ? 1 : 0) &&
	       survey_now(&sweep->survey) >= sweep->started_us + LONG_DISCOVERY_US;
}

static void lead(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	if (sweep->election.state == SM_STANDBY) {
		sweep->phase = IDLE; /* It takes over from there, in the open. */
		return;
	}
	sweep->interrupted |= survey->overtaken;
	if (!survey->may_write && !sweep->interrupted) {
		sweep->owes_reread = may_have_missed_a_master(sweep);
		role_become_master(sweep);
	}
	/* Another master has been at work, whether it has yielded or has just vanished. */
	if (survey->may_write && (sweep->election.handed_over || sweep->contested)) {
		role_enter(sweep, SM_MASTER, "a second master has given way");
		sweep->election.handed_over = sweep->contested = false;
		survey->distrusted = sweep->interrupted = true;
	}
	if (sweep->interrupted || discover_mark_uncleared(survey)) {
		sweep->interrupted = false;
		begin_discovery(sweep);
		return;
	}
	planner_start(&sweep->planner);
	sweep->phase = PLANNING;
}

static bool leave_electing(struct sweep *sweep)
{
	struct election *election = &sweep->election;
	const struct manager_info *rival = &sweep->verdict.rival;

	if (sweep->planner.busy || !peers_have_all_been_asked(&election->peers) ||
	    (!sweep->survey.may_write && local_poll_is_due(&sweep->local)))
		return false;
	if (!sweep->local.identified || election->state == SM_NOT_ACTIVE) {
		sweep->phase = IDLE;
		return true;
	}
	sweep->verdict = election_judge(election);
	switch (sweep->verdict.kind) {
	case VERDICT_WAIT:
		sweep->contested = true;
		role_enter(sweep, election->state, "waiting for a second master, %s, to give way",
			   port_label(sweep->survey.fabric, rival->port).text);
		return false;
	case VERDICT_FOLLOW:
		if (election->state == SM_STANDBY) /* Otherwise the change of state publishes. */
			role_publish_survey(sweep, NULL);
		role_follow(sweep, rival);
		end(sweep);
		break;
	case VERDICT_LEAD:
		lead(sweep);
		break;
	default:
		election_offer(election, rival);
		sweep->phase = HANDING_OVER;
	}
	return true;
}

static bool leave_handing_over(struct sweep *sweep)
{
	if (sweep->election.offering)
		return false;
	if (!sweep->election.accepted && sweep->verdict.kind == VERDICT_HAND_OVER) {
		sweep->phase = ELECTING;
		return true;
	}
	sweep->verdict.rival.state = SM_MASTER;
	sweep->contested = false;
	role_follow(sweep, &sweep->verdict.rival);
	end(sweep);
	return true;
}

static bool leave_planning(struct sweep *sweep)
{
	if (!planner_advance(&sweep->planner))
		return false;
	if (sweep->planner.failed) {
		sweep->status.subnet_up = false;
		end(sweep);
	} else {
		program_start(&sweep->program, sweep->planner.planned, &sweep->planner.transition,
			      sweep->restarts < MAX_RESTARTS);
		sweep->phase = PROGRAMMING;
	}
	return true;
}

static void tell_repair(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	uint64_t blocks = sweep->program.lft.blocks_written - sweep->blocks_before;
	uint64_t since_us = MIN(survey->first_sign_us ?: NO_DEADLINE, sweep->started_us);

	if (blocks && sweep->status.subnet_up)
		witness_tell(&survey->witness,
			     &(struct news){ NEWS_REPAIR, .blocks = blocks,
					     .took_us = survey_now(survey) - since_us });
	/* A trap that came during a sweep with nothing to repair is the next one's first sign. */
	if (blocks || !survey->wanted)
		survey->first_sign_us = 0;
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
		uint32_t agent = fabric_switch_node(survey->fabric, sw)->first_port;

		survey_mark(survey, agent, STALE_SWITCH);
		/* One that takes no Set waits for the next try, or we would never rest. */
		survey->wanted |= survey->ports[agent].problem != PORT_STUCK;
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

	role_publish_survey(sweep, sweep->program.target->plan);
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
	tell_repair(sweep);
	sweep->status.subnet_up = up;
	sweep->status.settings_digest = unfinished ? 0 : port_settings_digest(survey);
	sweep->hosts_are_known |= !unfinished;
	survey->quiet = false;
	survey->has_served = true;
}

/* When a whole cluster joins at once, the SA must have most of the loop. */
static enum program_news advance_program(struct sweep *sweep)
{
	uint64_t before_us = survey_now(&sweep->survey);
	enum program_news news = program_advance(&sweep->program);
	uint64_t now_us = survey_now(&sweep->survey);

	if (sweep->phase == JOINING)
		sweep->joins_due_us =
			MAX(sweep->joins_due_us, now_us) +
			MIN(JOIN_REST_FACTOR * (now_us - before_us), LONGEST_JOIN_REST_US);
	return news;
}

/* Returns false if the turn ends first. */
static bool prepare_room(struct sweep *sweep)
{
	while (!fabric_room_prepare(&sweep->room, sweep->survey.fabric))
		if (survey_turn_is_over(&sweep->survey))
			return false;
	return true;
}

static bool leave_programming(struct sweep *sweep)
{
	switch (advance_program(sweep)) {
	case PROGRAM_WAITING:
		return false;
	case PROGRAM_ROUTES_WRITTEN:
		/* Hosts ask the moment that their port is Active, so the SA must know them by then.
		 */
		sweep->planner.adopting = false;
		if (!sweep->program.target->keyring)
			role_publish(sweep, view_get(sweep->program.target));
		else if (sweep->program.pkeys.news)
			role_publish_survey(sweep, sweep->program.target->plan);
		break;
	case PROGRAM_OUTDATED:
		program_unfinished(&sweep->program, false);
		sweep->restarts++;
		begin_discovery(sweep);
		break;
	case PROGRAM_DONE:
		if (sweep->phase == PROGRAMMING && !prepare_room(sweep))
			return false;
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
	case HANDING_OVER:
		return leave_handing_over(sweep);
	case PLANNING:
		return leave_planning(sweep);
	default:
		return leave_programming(sweep);
	}
}

void phases_advance(struct sweep *sweep)
{
	/* A sweep that is due begins before any pause, so that "idle" means that nothing is. */
	while (advance(sweep) && (sweep->phase == IDLE || !survey_turn_is_over(&sweep->survey)))
		continue;
}

const char *phases_name(const struct sweep *sweep)
{
	static const char *const names[] = { "idle", "discovering", "asking other managers",
					     "handing over", "routing" };

	return sweep->phase < PROGRAMMING ? names[sweep->phase]
					  : program_step_name(&sweep->program);
}

uint64_t phases_log_progress(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	uint64_t now_us = survey_now(survey);

	if (sweep->phase == IDLE || sweep->phase == JOINING)
		return NO_DEADLINE;
	if (now_us >= sweep->progress_us + PROGRESS_INTERVAL_US) {
		struct fabric_census census = fabric_census(survey->fabric);

		sweep->progress_us = now_us;
		log_info("%s: %u switches and %u hosts, %lu table blocks written, after %.0f s",
			 phases_name(sweep), census.switches, census.hosts,
			 (unsigned long)(sweep->program.lft.blocks_written - sweep->blocks_before),
			 (double)(now_us - sweep->started_us) / 1e6);
	}
	return sweep->progress_us + PROGRESS_INTERVAL_US;
}
