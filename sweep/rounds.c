#include "sweep/rounds.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/discover_finish.h"
#include "sweep/discover/link_speeds.h"
#include "sweep/program/port_settings.h"
#include "sweep/publish.h"

#define OVERDUE "repair-overdue"
#define OVERDUE_US SECONDS(2)
/* A dead switch's links are found down one by one, so a repair waits this long for the next. */
#define BREAK_GATHER_US MILLISECONDS(10)
#define RETRY_PAUSE_US MILLISECONDS(50)
/* The longest that one repair after another may postpone new hosts and other changes. */
#define LONGEST_POSTPONEMENT_US SECONDS(2)
#define LONGEST_JOIN_REST_US MILLISECONDS(50)
enum { JOIN_REST_FACTOR = 9 };

/*
 * A sweep ends after MAX_ATTEMPTS more rounds, even with work left. After MAX_RESTARTS broken-off
 * rounds in a row, LONGEST_POSTPONEMENT_US applies.
 */
enum { MAX_ATTEMPTS = 3, MAX_RESTARTS = 3 };

/* How long a round waits for more changes while discovery is still busy. */
static const uint64_t gather_us[] = {
	[REASON_COMPARE] = SECONDS(1),	       [REASON_WRITE] = MILLISECONDS(100),
	[REASON_SETTINGS] = MILLISECONDS(100), [REASON_ROUTE] = MILLISECONDS(100),
	[REASON_REPAIR] = MILLISECONDS(60),
};

static uint64_t now_of(const struct sweep *sweep)
{
	return survey_now(&sweep->survey);
}

static bool needs_repair(const struct sweep *sweep)
{
	return sweep->survey.requested_us[REASON_REPAIR];
}

/* Sweeps */

void rounds_begin_sweep(struct sweep *sweep)
{
	if (sweep->started_us)
		return;
	sweep->started_us = sweep->progress_us = now_of(sweep) ?: 1;
	sweep->rounds.serves_jobs = sweep->rounds.serves_fabric = false;
	sweep->rounds.blocks_before = sweep->program.lft.blocks_written;
	sweep->rounds.sets_before = window_counters(sweep->survey.window).sets;
}

static uint64_t all_blocks_written(const struct sweep *sweep)
{
	return sweep->program.lft.blocks_written - sweep->rounds.blocks_before;
}

/* Jobs start and end all the time, so a sweep that only serves them is not logged as a repair. */
static uint64_t blocks_written(const struct sweep *sweep)
{
	return sweep->rounds.serves_jobs && !sweep->rounds.serves_fabric
		       ? 0
		       : all_blocks_written(sweep);
}

void rounds_end_sweep(struct sweep *sweep)
{
	struct sweep_status *status = &sweep->status;

	rounds_begin_sweep(sweep);
	status->sweeps++;
	status->replans = sweep->rounds.replans_begun;
	status->rebalances = sweep->rounds.rebalances_begun;
	status->last_sweep_us = now_of(sweep) - MIN(sweep->started_us, now_of(sweep));
	histogram_add(&status->sweep_times, status->last_sweep_us);
	if (status->was_brought_up && blocks_written(sweep))
		histogram_add(&status->repair_times, status->last_sweep_us);
	sweep->started_us = 0;
}

/* Beginning */

static uint64_t due_us(const struct sweep *sweep)
{
	const struct survey *survey = &sweep->survey;
	uint64_t when_us = NO_DEADLINE;

	for (enum reason reason = 0; reason <= REASON_REPAIR; reason++)
		if (survey->requested_us[reason])
			when_us = MIN(when_us, survey->requested_us[reason] + gather_us[reason]);
	if (when_us != NO_DEADLINE && (discover_is_quiet(survey) || sweep->rounds.follows_election))
		return 0;
	if (needs_repair(sweep))
		when_us = MIN(survey->requested_us[REASON_REPAIR] + gather_us[REASON_REPAIR],
			      survey->last_break_us + BREAK_GATHER_US);
	return MIN(when_us, MIN(sweep->rounds.retry_us, survey->retry_us));
}

static bool owes_jobs(const struct sweep *sweep)
{
	return planner_owes_jobs(&sweep->planner) && !sweep->planner.failed;
}

/* Jobs wait for a repair. They go on beside routes that stay broken for all that. */
static bool may_place_jobs(struct sweep *sweep)
{
	uint64_t broken_us = sweep->survey.broken_us;

	if (!owes_jobs(sweep) || needs_repair(sweep) || reroute_holds_jobs(&sweep->reroute))
		return false;
	return !broken_us || now_of(sweep) >= broken_us + OVERDUE_US;
}

bool rounds_are_pending(const struct sweep *sweep)
{
	for (enum reason reason = 0; reason <= REASON_REPAIR; reason++)
		if (sweep->survey.requested_us[reason])
			return true;
	/* A sweep ends even if a node keeps failing. Status then lists that node as a problem. */
	return sweep->started_us || owes_jobs(sweep);
}

bool rounds_may_begin(struct sweep *sweep)
{
	slow_agents_run(&sweep->program.slow_agents);
	if (now_of(sweep) >= sweep->rounds.not_before_us)
		return !slow_agents_hold_tables(&sweep->program.slow_agents);
	sweep_wake_at(sweep, sweep->rounds.not_before_us);
	return false;
}

static bool begin_joins(struct sweep *sweep)
{
	if ((!sweep->context.groups->any_stale && !sweep->context.aliases->any_stale) ||
	    !sweep->view->plan || needs_repair(sweep))
		return false;
	if (now_of(sweep) < sweep->rounds.joins_due_us) {
		sweep_wake_at(sweep, sweep->rounds.joins_due_us);
		return false;
	}
	if (!program_start_multicast(&sweep->program))
		return false;
	sweep->phase = JOINING;
	return true;
}

/* Whether a repair was left unfinished, other than by a switch that cannot be written. */
static bool owes_repair(const struct sweep *sweep)
{
	uint32_t sw = sweep->rounds.broken_switch;

	return sweep->survey.broken_us &&
	       (sw == NO_INDEX || !sweep->survey.fabric->switches[sw].frozen);
}

/*
 * Until every other SM has been polled, only repairs run: one of those SMs may be the master of the
 * newly found switches.
 */
static bool is_round_due(struct sweep *sweep)
{
	uint64_t when_us = due_us(sweep);

	if (!needs_repair(sweep) && !remote_sms_have_all_been_asked(&sweep->election.others))
		return false;
	if (!needs_repair(sweep) && !owes_repair(sweep) && when_us != NO_DEADLINE)
		when_us = MAX(when_us, reroute_holds_until(&sweep->reroute));
	if (now_of(sweep) < when_us)
		sweep_wake_at(sweep, when_us);
	return now_of(sweep) >= when_us;
}

/* A repair admits no new switch or link, unless they have already waited too long. */
static bool admit_for_round(struct sweep *sweep, bool has_background_plan)
{
	struct survey *survey = &sweep->survey;
	struct rounds *rounds = &sweep->rounds;

	discover_finish(survey);

	bool grow = !has_background_plan &&
		    remote_sms_have_all_been_asked(&sweep->election.others) &&
		    (!needs_repair(sweep) || rounds->follows_election ||
		     (rounds->admitted_us + LONGEST_POSTPONEMENT_US < now_of(sweep) &&
		      rounds->admitted_nothing));
	bool has_link = admission_begin_round(&sweep->admission, grow);

	survey_take_request(survey, REASON_COMPARE);
	survey_take_request(survey, REASON_WRITE);
	if (grow || !rounds->admitted_nothing)
		rounds->admitted_us = now_of(sweep);
	rounds->admitted_nothing = !grow && survey->has_unadmitted;
	if (rounds->admitted_nothing)
		survey_request(survey, REASON_WRITE);
	rounds->follows_election = false;
	return has_link;
}

static void begin_round(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	struct rounds *rounds = &sweep->rounds;
	bool has_background_plan = !needs_repair(sweep) && !rounds->follows_election &&
				   reroute_has_plan(&sweep->reroute);

	rounds_begin_sweep(sweep);
	rounds->retry_us = NO_DEADLINE;
	if (!admit_for_round(sweep, has_background_plan)) {
		rounds->not_before_us = now_of(sweep) + RETRY_PAUSE_US;
		return;
	}
	if (survey_take_request(survey, REASON_SETTINGS)) {
		survey_unsettle(survey, false);
		sweep->status.settings_digest = 0;
	}
	has_background_plan &= !needs_repair(sweep);
	sweep->planner.may_place_jobs = may_place_jobs(sweep);
	rounds->repairs = survey_take_request(survey, REASON_REPAIR) || survey->broken_us;
	rounds->replans_seen = rounds->replans_asked;

	full_sweep_note_round_begun(&sweep->full);
	planner_start(&sweep->planner, has_background_plan ? reroute_offer(&sweep->reroute) : NULL);
	sweep->phase = PLANNING;
}

bool rounds_begin(struct sweep *sweep)
{
	if (admission_progress(&sweep->admission, SWITCH_WRITABLE, &sweep->deadline_us) ==
	    STAGE_READ)
		survey_request(&sweep->survey, REASON_WRITE);
	if (!needs_repair(sweep))
		sweep_wake_at(sweep, reroute_run(&sweep->reroute));
	if (may_place_jobs(sweep))
		survey_request(&sweep->survey, REASON_WRITE);
	if (!is_round_due(sweep))
		return begin_joins(sweep);
	begin_round(sweep);
	return true;
}

/* Giving way */

void rounds_break_off(struct sweep *sweep)
{
	if (sweep->phase < PLANNING)
		return;
	if (sweep->phase == PLANNING)
		planner_break_off(&sweep->planner);
	else
		program_break_off(&sweep->program);
	survey_request(&sweep->survey, REASON_WRITE);
	sweep->phase = IDLE;
}

static void restart(struct sweep *sweep)
{
	if (!sweep->rounds.restarts++)
		sweep->rounds.first_restart_us = now_of(sweep);
	rounds_break_off(sweep);
}

/* The round cannot go on. If that keeps happening, the next waits for discovery to learn more. */
static void replan(struct sweep *sweep)
{
	struct rounds *rounds = &sweep->rounds;

	if (rounds->restarts >= MAX_RESTARTS)
		rounds->not_before_us = now_of(sweep) + BREAK_GATHER_US;
	if (rounds->repairs && sweep->survey.broken_us)
		survey_request(&sweep->survey, REASON_REPAIR);
	restart(sweep);
}

/*
 * One repair does not give way to the next, or under a stream of faults none would finish. Nor may
 * repairs keep every round from reaching its end, where hosts turn Active.
 */
static bool must_give_way(const struct sweep *sweep)
{
	const struct rounds *rounds = &sweep->rounds;
	bool is_repairing = sweep->phase != JOINING && rounds->repairs &&
			    (sweep->phase == PLANNING || sweep->program.routes == ROUTES_BEGUN);

	return needs_repair(sweep) && !is_repairing &&
	       (rounds->restarts < MAX_RESTARTS ||
		now_of(sweep) < rounds->first_restart_us + LONGEST_POSTPONEMENT_US);
}

/* Planning */

static void end_failed_round(struct sweep *sweep)
{
	sweep->status.was_brought_up = false;
	sweep->rounds.restarts = sweep->rereads = 0;
	sweep->rounds.replans_begun = sweep->rounds.replans_seen;
	sweep->rounds.rebalances_begun = sweep->planner.rebalances;
	full_sweep_note_round_ended(&sweep->full);
	rounds_end_sweep(sweep);
	sweep->phase = IDLE;
}

static void begin_programming(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	const struct transition *transition = &sweep->planner.transition;
	bool has_broken_routes = transition->repair_count > transition->withdrawal_count;

	if (has_broken_routes && !survey->broken_us) {
		survey->broken_us = now_of(sweep);
		survey->broken_port =
			survey_port0(survey, transition->writes[transition->withdrawal_count].sw);
	}
	sweep->status.route_withdrawals += has_broken_routes && transition->withdrawal_count;
	sweep->rounds.repairs |= has_broken_routes;
	if (drains_equal(&sweep->planner.drains, sweep->planner.wanted_drains))
		sweep->rounds.replans_begun = sweep->rounds.replans_seen;
	sweep->rounds.rebalances_begun = sweep->planner.rebalances;
	sweep->rounds.serves_jobs |= sweep->planner.has_placed_jobs ||
				     sweep->rounds.jobs_begun != sweep->planner.jobs.change;
	sweep->rounds.serves_fabric |=
		sweep->rounds.repairs || sweep->planner.moved_us >= sweep->started_us;
	sweep->rounds.jobs_begun = sweep->planner.jobs.change;
	publish_without_old_lids(sweep);
	program_start(&sweep->program, sweep->planner.planned, transition,
		      sweep->rounds.repairs && sweep->status.was_brought_up &&
			      !sweep->planner.adopting);
	sweep->phase = PROGRAMMING;
}

static bool leave_planning(struct sweep *sweep)
{
	switch (planner_advance(&sweep->planner, &sweep->deadline_us)) {
	case PLANNER_WAITING:
		return false;
	case PLANNER_OUTDATED:
		replan(sweep);
		break;
	case PLANNER_DONE:
		if (sweep->planner.failed)
			end_failed_round(sweep);
		else
			begin_programming(sweep);
	}
	return true;
}

/* Ending */

static void judge_repair(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	if (!survey->broken_us)
		return;
	sweep->rounds.broken_switch = program_find_broken(&sweep->program);
	if (sweep->rounds.broken_switch == NO_INDEX)
		survey->broken_us = survey->requested_us[REASON_REPAIR];
}

static void notify_repair(struct sweep *sweep, uint64_t started_us)
{
	struct survey *survey = &sweep->survey;
	uint64_t since_us = MIN(survey->first_sign_us ?: NO_DEADLINE, started_us);

	if (blocks_written(sweep) && sweep->status.was_brought_up)
		observer_notify(&survey->observer,
				&(struct fabric_event){ FABRIC_EVENT_REPAIR,
							.blocks = blocks_written(sweep),
							.took_us = now_of(sweep) - since_us });
	/*
	 * A trap during a sweep that wrote nothing belongs to the next repair, so its time is kept.
	 */
	if (blocks_written(sweep) || !needs_repair(sweep))
		survey->first_sign_us = 0;
}

static void log_outcome(struct sweep *sweep, bool up)
{
	unsigned long sets = window_counters(sweep->survey.window).sets - sweep->rounds.sets_before;
	unsigned long blocks = blocks_written(sweep);
	double seconds = (double)sweep->status.last_sweep_us / 1e6;

	if (up && !sweep->status.was_brought_up) {
		struct fabric_census census = fabric_census(sweep->view->fabric);

		log_info("subnet up: %u switches, %u adapter ports, %u links, routed by %s, in "
			 "%.3f s",
			 census.switches, census.hosts, census.links, sweep->view->plan->engine,
			 seconds);
	} else if (blocks) {
		log_info("rerouted: %lu table blocks written, in %.3f s", blocks, seconds);
	} else {
		log_debug("swept: %lu Sets, in %.3f s", sets, seconds);
	}
}

/*
 * A switch that rebooted while its ports were being armed sent no trap, so SwitchInfo is read
 * again.
 */
static void recheck_touched_switches(struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!survey->switches[sw].touched || !survey_is_admitted(survey, sw))
			continue;
		survey->switches[sw].touched = false;
		survey_mark(survey, survey_port0(survey, sw), STALE_SWITCH);
	}
}

static void note_lagging_switches(struct sweep *sweep)
{
	uint32_t *lagging = sweep->status.lagging_switches;

	lagging[0] = program_find_lagging(&sweep->program, 0);
	lagging[1] = lagging[0] == NO_INDEX ? NO_INDEX
					    : program_find_lagging(&sweep->program, lagging[0] + 1);
}

static void schedule_retry(struct sweep *sweep, bool unfinished)
{
	struct rounds *rounds = &sweep->rounds;
	uint64_t pause_us = MIN(RETRY_PAUSE_US << MIN(rounds->attempt, 16),
				SECONDS(sweep->survey.config->sweep_interval_s));

	rounds->retry_us = unfinished ? now_of(sweep) + pause_us : NO_DEADLINE;
	rounds->attempt = unfinished ? rounds->attempt + 1 : 0;
}

static void end_round(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	bool is_last = sweep->rounds.attempt >= MAX_ATTEMPTS;
	bool unfinished = program_unfinished(&sweep->program) ||
			  survey->requested_us[REASON_DISTRUST] ||
			  (!sweep->status.was_brought_up && survey->requested_us[REASON_ROUTE]);
	const struct port *own = &survey->fabric->ports[survey->fabric->own_port];
	bool up = own->state == PORT_ACTIVE || !own->number;
	uint64_t started_us = sweep->started_us;

	judge_repair(sweep);
	publish_survey(sweep, sweep->program.target->plan);
	recheck_touched_switches(survey);
	link_speeds_see_to_all_fdr10(survey);
	note_lagging_switches(sweep);
	schedule_retry(sweep, unfinished || survey->broken_us);
	sweep->rounds.restarts = sweep->rereads = sweep->unread_port = 0;
	sweep->phase = IDLE;
	if (unfinished && !is_last)
		return;
	if (!needs_repair(sweep))
		full_sweep_note_round_ended(&sweep->full);
	if (sweep->rounds.jobs_written != sweep->rounds.jobs_begun)
		sweep->rounds.job_blocks = all_blocks_written(sweep);
	sweep->rounds.jobs_written = sweep->rounds.jobs_begun;
	rounds_end_sweep(sweep);
	log_outcome(sweep, up);
	notify_repair(sweep, started_us);
	sweep->status.was_brought_up = up;
	sweep->status.settings_digest = unfinished ? 0 : port_settings_digest(survey);
	sweep->hosts_are_known |= !unfinished;
	survey->quiet = false;
	survey->has_served = true;
}

/* Programming */

/*
 * MFT updates for joins pause between runs, so that the SA has most of the loop when a whole
 * cluster joins at once.
 */
static enum program_result advance_program(struct sweep *sweep)
{
	struct rounds *rounds = &sweep->rounds;
	uint64_t before_us = now_of(sweep);
	enum program_result result = program_advance(&sweep->program, &sweep->deadline_us);
	uint64_t now_us = now_of(sweep);

	if (sweep->phase == JOINING)
		rounds->joins_due_us =
			MAX(rounds->joins_due_us, now_us) +
			MIN(JOIN_REST_FACTOR * (now_us - before_us), LONGEST_JOIN_REST_US);
	return result;
}

static bool leave_programming(struct sweep *sweep)
{
	switch (advance_program(sweep)) {
	case PROGRAM_WAITING:
		return false;
	case PROGRAM_REPAIRED:
		judge_repair(sweep);
		break;
	case PROGRAM_PUBLISH:
		sweep->planner.adopting = false;
		publish_target(sweep);
		break;
	case PROGRAM_OUTDATED:
		replan(sweep);
		break;
	case PROGRAM_DONE:
		if (sweep->phase == JOINING)
			sweep->phase = IDLE;
		else
			end_round(sweep);
		return sweep->phase == IDLE;
	}

	return true;
}

bool rounds_advance(struct sweep *sweep)
{
	if (must_give_way(sweep)) {
		restart(sweep);
		return true;
	}
	return sweep->phase == PLANNING ? leave_planning(sweep) : leave_programming(sweep);
}

/* Overdue repairs */

static uint32_t awaited_agent(const struct sweep *sweep)
{
	uint32_t agent = slow_agents_awaited(&sweep->program.slow_agents);

	if (agent == NO_INDEX && sweep->rounds.broken_switch != NO_INDEX)
		return survey_port0(&sweep->survey, sweep->rounds.broken_switch);
	return agent;
}

static void raise_overdue(struct sweep *sweep, const char *activity)
{
	struct survey *survey = &sweep->survey;
	uint32_t agent = awaited_agent(sweep);
	struct label name;
	const char *what = "the sweep, which is ", *why = activity;

	if (agent != NO_INDEX) {
		name = port_label(survey->fabric, agent);
		what = name.text;
		if (survey->ports[agent].health.mute || window_is_silent(survey->window, agent))
			why = ", which does not answer";
		else if (window_is_slow(survey->window, agent))
			why = ", which answers slowly";
		else
			why = ", which has not taken its table or settings";
	} else if (sweep->planner.failed) {
		what = "safe routes to be found";
		why = "";
	}
	problems_raise(survey->problems, OVERDUE, 0,
		       "routes at %s have been broken for %u s; the repair waits for %s%s",
		       port_label(survey->fabric, survey->broken_port).text,
		       (unsigned)((now_of(sweep) - survey->broken_us) / SECONDS(1)), what, why);
}

void rounds_watch_repair(struct sweep *sweep, const char *activity)
{
	struct survey *survey = &sweep->survey;
	struct rounds *rounds = &sweep->rounds;
	uint64_t now_us = now_of(sweep);

	if (!survey->broken_us || now_us < survey->broken_us + OVERDUE_US) {
		if (rounds->overdue_us)
			problems_clear_kind(survey->problems, OVERDUE);
		rounds->overdue_us = 0;
		if (survey->broken_us)
			sweep_wake_at(sweep, survey->broken_us + OVERDUE_US);
		else
			rounds->broken_switch = NO_INDEX;
		return;
	}
	if (now_us >= rounds->overdue_us + SECONDS(1)) {
		rounds->overdue_us = now_us;
		raise_overdue(sweep, activity);
	}
	sweep_wake_at(sweep, rounds->overdue_us + SECONDS(1));
}
