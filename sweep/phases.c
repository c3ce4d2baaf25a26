#include "sweep/phases.h"

#include <sys/param.h>

#include "fabric/names.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/discover_finish.h"
#include "sweep/discover/links.h"
#include "sweep/publish.h"
#include "sweep/role.h"
#include "sweep/rounds.h"
#include "util/alloc.h"

#define PROGRESS_INTERVAL_US SECONDS(5)
#define LONG_DISCOVERY_US SECONDS(1)
/* A standby's refresh waits this long, and REFRESH_REST_FACTOR times as long as the last took. */
#define REFRESH_PAUSE_US SECONDS(30)
enum { REFRESH_REST_FACTOR = 20 };

/* After so many readings of the whole fabric we write anyway, even if cables keep moving. */
enum { MAX_REREADS = 3 };

static bool is_requested(const struct sweep *sweep, enum reason reason)
{
	return sweep->survey.requested_us[reason];
}

/*
 * Reads the whole fabric again. Only the master gets traps, so what any other SM knows may be old.
 */
static void begin_discovery(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	rounds_begin_sweep(sweep);
	sweep->is_refreshing = false;
	survey_take_request(survey, REASON_OTHER_MASTER);
	if (survey_take_request(survey, REASON_DISTRUST)) {
		sweep->rereads++;
		survey_unsettle(survey, true);
	}
	admission_restart(&sweep->admission);
	/* A standby does not ping mute nodes, so they are tried now: one may hide a master. */
	for (uint32_t port = 0; !survey->is_master && port < survey->fabric->port_count; port++)
		discover_revive(survey, port);
	sweep->phase = DISCOVERING;
}

static bool must_reread(const struct sweep *sweep)
{
	return is_requested(sweep, REASON_DISTRUST) && sweep->rereads < MAX_REREADS;
}

/* Ends a sweep after which we are not master. Pending rounds are dropped, and full sweeps fail. */
static void end_without_round(struct sweep *sweep)
{
	for (enum reason reason = 0; reason <= REASON_REPAIR; reason++)
		survey_take_request(&sweep->survey, reason);
	sweep->rereads = 0;
	sweep->rounds.replans_begun = sweep->rounds.replans_asked;
	full_sweep_fail(&sweep->full, sweep->status.reason);
	rounds_end_sweep(sweep);
	sweep->is_refreshing = false;
	sweep->next_refresh_us =
		survey_now(&sweep->survey) +
		MAX(REFRESH_PAUSE_US, REFRESH_REST_FACTOR * sweep->status.last_sweep_us);
	sweep->phase = IDLE;
}

void phases_interrupt(struct sweep *sweep)
{
	rounds_break_off(sweep);
	role_take(sweep, EVENT_DOUBT, NULL);
	window_cancel(sweep->survey.window, QUEUE_TABLES);
	window_cancel(sweep->survey.window, QUEUE_PORTS);
	window_cancel(sweep->survey.window, QUEUE_BACKGROUND);
	remote_sms_doubt(&sweep->election.others);
	sweep->phase = ELECTING;
}

void phases_obey(struct election *election, enum sm_event event)
{
	struct sweep *sweep = CONTAINER_OF(election, struct sweep, election);

	if (sweep->survey.is_master) {
		rounds_break_off(sweep);
		role_take(sweep, event, NULL);
		return;
	}
	if (election->role == ROLE_STANDBY &&
	    sm_state_of(sm_next(election->role, event)) == SM_DISCOVERING)
		survey_request(&sweep->survey, REASON_OTHER_MASTER);
	if (sm_next(election->role, event) != election->role)
		role_take(sweep, event, "%s",
			  event == EVENT_HANDOVER ? "the subnet is being handed over to us"
			  : event == EVENT_DISABLE
				  ? "the master has disabled us, so we will not take over"
				  : "the master has told us so");
}

/* An SM that lacks the M_Key could not write, so it stands by until it has the key. */
static void follow_lockout(struct sweep *sweep)
{
	struct election *election = &sweep->election;

	if (sweep->lockout.is_locked_out && sm_next(election->role, EVENT_LOCKED_OUT)) {
		phases_interrupt(sweep);
		window_cancel(sweep->survey.window, QUEUE_DISCOVERY);
		sweep->hosts_are_known = false;
		sweep->status.settings_digest = 0;
		role_take(sweep, EVENT_LOCKED_OUT, "locked out by an M_Key that we lack");
		end_without_round(sweep);
	} else if (!sweep->lockout.is_locked_out && sm_next(election->role, EVENT_LET_IN)) {
		role_take(sweep, EVENT_LET_IN, "no longer locked out");
		remote_sms_doubt(&election->others);
		sm_port_poll_now(&sweep->sm_port);
		election->others.lost_track = true;
	}
}

/* Whether there is a problem that only another discovery can end. */
static bool has_discovery_problem(const struct sweep *sweep)
{
	static const char *const kinds[] = {
		"bad-reply",	       "degraded-link", "duplicate-guid", "lid-space",
		"link-awaits-restart", "mute-node",	"slow-links",	  "too-far",
	};

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (problems_count_of(sweep->survey.problems, kinds[i]))
			return true;
	return false;
}

/* No trap tells a standby that a fault is mended, so it reads the fabric while it lists one. */
static bool begin_refresh(struct sweep *sweep)
{
	if (survey_now(&sweep->survey) < sweep->next_refresh_us) {
		sweep_wake_at(sweep, sweep->next_refresh_us);
		return false;
	}
	if (!has_discovery_problem(sweep))
		return false;
	begin_discovery(sweep);
	sweep->is_refreshing = true;
	return true;
}

/* A takeover needs a discovery that begins after the master's last write, so it ends a refresh. */
static bool is_takeover_due(struct sweep *sweep)
{
	struct election *election = &sweep->election;

	return election->role != ROLE_STANDBY ||
	       (remote_sms_have_all_been_asked(&election->others) &&
		election_judge(election).kind == VERDICT_LEAD);
}

/* Phases. Each returns whether it has moved on. */

static bool leave_standby(struct sweep *sweep)
{
	struct election *election = &sweep->election;

	if (!remote_sms_have_all_been_asked(&election->others))
		return false;
	sweep->verdict = election_judge(election);
	if (sweep->verdict.kind == VERDICT_LEAD) {
		role_take(sweep, EVENT_MASTER_GONE, "there is no master");
	} else if (!election->others.lost_track && sweep->full.asked == sweep->full.done &&
		   !role_has_new_master(sweep)) {
		role_follow(sweep, &sweep->verdict.rival);
		if (sweep->verdict.rival.state == SM_MASTER)
			election_remind_master(election, &sweep->verdict.rival,
					       sweep->sm_port.master_lid);
		return begin_refresh(sweep);
	}
	begin_discovery(sweep);
	return true;
}

/* The SM is in Discovering with no sweep under way: it has no link, or was told to discover. */
static bool leave_waiting(struct sweep *sweep)
{
	if (!is_requested(sweep, REASON_COMPARE) && !is_requested(sweep, REASON_OTHER_MASTER) &&
	    sweep->election.role != ROLE_TAKING_OVER && sweep->full.asked == sweep->full.done &&
	    sweep->rounds.replans_asked == sweep->status.replans)
		return false;
	begin_discovery(sweep);
	return true;
}

/* Between rounds, a master checks the other SMs, and moves new switches towards admission. */
static bool leave_serving(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	struct remote_sms *others = &sweep->election.others;

	if (survey_take_request(survey, REASON_MANAGERS))
		remote_sms_recount(others);
	if (sweep->election.role != ROLE_MASTER ||
	    (others->count && election_judge(&sweep->election).kind != VERDICT_LEAD)) {
		role_take(sweep, EVENT_DOUBT, NULL);
		sweep->phase = ELECTING;
	} else if (is_requested(sweep, REASON_OTHER_MASTER) ||
		   (sweep->planner.adopting && must_reread(sweep))) {
		begin_discovery(sweep);
	} else if (!rounds_may_begin(sweep)) {
		return false;
	} else if (!sweep->rounds.follows_election &&
		   !survey->ports[survey->fabric->own_port].writes.admitted) {
		/* Our link is down; discovery will find the fabric again. */
		sweep->phase = DISCOVERING;
	} else {
		/*
		 * SMPs may have reached the wrong node through a cable that moved. A full sweep
		 * checks that in the background, so that repairs need not wait.
		 */
		if (survey_take_request(survey, REASON_DISTRUST)) {
			survey_unsettle(survey, true);
			sweep->status.settings_digest = 0;
			sweep->full.asked++;
		}
		if (admission_progress(&sweep->admission, SWITCH_FOUND, &sweep->deadline_us) ==
			    STAGE_READ &&
		    remote_sms_have_all_been_asked(others))
			admission_allow_writes(&sweep->admission);
		return rounds_begin(sweep);
	}
	return true;
}

static bool leave_idle(struct sweep *sweep)
{
	if (sweep->election.role == ROLE_LOCKED_OUT) {
		if (sweep->full.asked != sweep->full.done)
			end_without_round(sweep);
		return false;
	}
	if (!sweep->sm_port.identified || sweep->planner.busy)
		return false;
	switch (sm_state_of(sweep->election.role)) {
	case SM_STANDBY:
		return leave_standby(sweep);
	case SM_DISCOVERING:
		return leave_waiting(sweep);
	case SM_MASTER:
		return leave_serving(sweep);
	default:
		return false;
	}
}

/*
 * Looks for adaptive routing and virtual ports. Only a fabric that is in service can have them on.
 */
static void ask_nvidia_devices(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	guid_map_clear(&survey->vendor_silences);
	adaptive_ask_doubted(&sweep->planner.adaptive);
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		if (survey->switches[sw].live)
			vports_request(&sweep->vports);
	if (survey->fabric->ports[survey->fabric->own_port].state == PORT_ACTIVE &&
	    !survey->fabric->switch_count)
		vports_request(&sweep->vports);
}

static bool leave_discovering(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	if (sweep->is_refreshing && is_takeover_due(sweep)) {
		sweep->is_refreshing = false;
		survey_request(survey, REASON_OTHER_MASTER);
		sweep->phase = IDLE;
		return true;
	}
	/* A refresh waits for silent nodes too, or it would take them for mended. */
	if (admission_progress(&sweep->admission, SWITCH_FOUND, &sweep->deadline_us) ==
		    STAGE_WAITING ||
	    (sweep->is_refreshing && !discover_is_quiet(survey)))
		return false;
	discover_finish(survey);
	links_announce(survey);
	if (!sm_port_has_link(&sweep->sm_port)) {
		if (!discover_is_quiet(survey))
			return false;
		survey->quiet = true;
		remote_sms_recount(&sweep->election.others);
		role_take(sweep, EVENT_PORT_LOST, "%s", sm_port_awaited(&sweep->sm_port));
		survey_take_request(survey, REASON_OTHER_MASTER);
		end_without_round(sweep);
		return true;
	}
	if (must_reread(sweep)) {
		begin_discovery(sweep);
		return true;
	}
	if (survey_take_request(survey, REASON_MANAGERS) || !survey->may_write)
		remote_sms_recount(&sweep->election.others);
	ask_nvidia_devices(sweep);
	/* Our port's MasterSMLID shows whether another master has written during our discovery. */
	if (!survey->is_master) {
		sm_port_poll_now(&sweep->sm_port);
		lockout_doubt(&sweep->lockout);
	}
	sweep->phase = ELECTING;
	return true;
}

/*
 * During a long discovery, an SM that was cut off from us may have been master of its part for a
 * while. It would have cleared the PortStateChange bits that tell us what is out of date.
 */
static bool may_have_missed_a_master(struct sweep *sweep)
{
	return sweep->election.others.count > (sweep->election.role == ROLE_TAKING_OVER ? 1 : 0) &&
	       survey_now(&sweep->survey) >= sweep->started_us + LONG_DISCOVERY_US;
}

static void lead(struct sweep *sweep)
{
	enum sm_role role = sweep->election.role;

	if (role == ROLE_STANDBY) {
		sweep->phase = IDLE; /* leave_standby() takes it from there. */
		return;
	}
	if (is_requested(sweep, REASON_OTHER_MASTER)) {
		begin_discovery(sweep);
		return;
	}
	if (role == ROLE_MASTER_CONTESTED) {
		/*
		 * The second master has written to the fabric, whether it has yielded or vanished.
		 */
		role_take(sweep, EVENT_ELECTION_WON, "a second master has given way");
		survey_request(&sweep->survey, REASON_DISTRUST);
		begin_discovery(sweep);
		return;
	}
	if (sweep->survey.is_master) {
		role_take(sweep, EVENT_ELECTION_WON, NULL);
	} else {
		sweep->owes_reread = may_have_missed_a_master(sweep);
		role_become_master(sweep);
	}
	admission_allow_writes(&sweep->admission);
	survey_request(&sweep->survey, REASON_WRITE);
	sweep->phase = RECHECKING;
}

static bool leave_electing(struct sweep *sweep)
{
	struct election *election = &sweep->election;
	const struct manager_info *rival = &sweep->verdict.rival;

	if (sweep->planner.busy || !remote_sms_have_all_been_asked(&election->others) ||
	    (!sweep->survey.is_master &&
	     (sm_port_poll_is_due(&sweep->sm_port) || sweep->lockout.is_in_doubt)))
		return false;
	if (!sweep->sm_port.identified || election->role == ROLE_NOT_ACTIVE) {
		sweep->phase = IDLE;
		return true;
	}
	sweep->verdict = election_judge(election);
	switch (sweep->verdict.kind) {
	case VERDICT_WAIT:
		role_take(sweep, EVENT_SECOND_MASTER,
			  "waiting for a second master, %s, to give way",
			  port_label(sweep->survey.fabric, rival->port).text);
		return false;
	case VERDICT_FOLLOW:
		if (election->role == ROLE_STANDBY) /* Otherwise the change of state publishes. */
			publish_survey(sweep, NULL);
		role_follow(sweep, rival);
		end_without_round(sweep);
		break;
	case VERDICT_LEAD:
		lead(sweep);
		break;
	default:
		role_take(sweep, EVENT_DOUBT, NULL);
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
	role_follow(sweep, &sweep->verdict.rival);
	end_without_round(sweep);
	return true;
}

static bool leave_rechecking(struct sweep *sweep)
{
	if (sweep->survey.may_write && admission_progress(&sweep->admission, SWITCH_WRITABLE,
							  &sweep->deadline_us) == STAGE_WAITING)
		return false;
	sweep->rounds.follows_election = true;
	sweep->phase = IDLE;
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
	case RECHECKING:
		return leave_rechecking(sweep);
	default:
		return rounds_advance(sweep);
	}
}

/* An idle standby runs no discovery. It keeps what it has read, and polls the other SMs. */
static void discover(struct sweep *sweep)
{
	if (sweep->survey.may_write && !sweep->survey.requested_us[REASON_REPAIR] &&
	    sweep->phase != DISCOVERING && sweep->phase != RECHECKING)
		full_sweep_run(&sweep->full);
	if (sweep->sm_port.identified && (sweep->survey.is_master || sweep->phase != IDLE))
		sweep_wake_at(sweep, discover_run(&sweep->survey));
}

void phases_advance(struct sweep *sweep)
{
	follow_lockout(sweep);
	do
		discover(sweep);
	while (advance(sweep) && !survey_slice_is_over(&sweep->survey));
}

static bool is_discovering(const struct sweep *sweep)
{
	return sweep->survey.is_master &&
	       (!discover_is_quiet(&sweep->survey) || sweep->full.asked != sweep->full.done);
}

bool phases_are_idle(const struct sweep *sweep)
{
	return sweep->phase == IDLE && !is_discovering(sweep) &&
	       !(sweep->survey.is_master &&
		 (rounds_are_pending(sweep) || reroute_is_pending(&sweep->reroute)));
}

const char *phases_name(const struct sweep *sweep)
{
	switch (sweep->phase) {
	case IDLE:
		if (phases_are_idle(sweep))
			return "idle";
		return is_discovering(sweep) ? "discovering" : "routing";
	case DISCOVERING:
	case RECHECKING:
		return "discovering";
	case ELECTING:
		return "asking other managers";
	case HANDING_OVER:
		return "handing over";
	case PLANNING:
		return planner_step_name(&sweep->planner);
	default:
		return program_step_name(&sweep->program);
	}
}

void phases_log_progress(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;
	uint64_t now_us = survey_now(survey);

	if (!sweep->started_us || sweep->phase == IDLE || sweep->phase == JOINING)
		return;
	if (now_us >= sweep->progress_us + PROGRESS_INTERVAL_US) {
		struct fabric_census census = fabric_census(survey->fabric);

		sweep->progress_us = now_us;
		log_info("%s: %u switches and %u adapter ports, %lu table blocks written, after "
			 "%.0f s",
			 phases_name(sweep), census.switches, census.hosts,
			 (unsigned long)(sweep->program.lft.blocks_written -
					 sweep->rounds.blocks_before),
			 (double)(now_us - sweep->started_us) / 1e6);
	}
	sweep_wake_at(sweep, sweep->progress_us + PROGRESS_INTERVAL_US);
}
