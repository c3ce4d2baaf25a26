#include "daemon/isolation/isolation.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/cabling/faults.h"
#include "daemon/impact.h"
#include "daemon/isolation/isolation_limits.h"
#include "daemon/isolation/suspects.h"
#include "fabric/cabling/known_cabling.h"
#include "util/alloc.h"
#include "util/log.h"

#define PASS_US SECONDS(1)
/* The pause after a trial has found no lossless order of writes. */
#define RETRY_US SECONDS(30)
/* A link that retrains is back within seconds, while a person needs a minute to change a cable. */
#define UNPLUGGED_US SECONDS(60)

enum {
	/* Each of these takes milliseconds on a large fabric, and a repair may be about to begin.
	 */
	SEARCHES_PER_PASS = 4,
	MAX_PLACES = 256,
};

/*
 * How long a replaced cable must be sound before it returns. A cable that flaps four times an hour
 * is quiet for most of that hour.
 */
static const unsigned probation_minutes[DRAIN_CAUSES] = {
	[DRAIN_ERRORS] = 10, [DRAIN_FLAPS] = 60, [DRAIN_SLOW] = 10
};

struct isolated {
	struct drain drain;
	struct drain_note note;
	/* Since when the link has been down, or up; 0 while it is not. */
	uint64_t down_us, up_us;
	bool carries_hosts;
	uint64_t judged, retry_us; /* As for a suspect. */
};

struct isolation {
	struct record_drains *record_drains;
	struct cabling_watch *cabling;
	struct problems *problems;
	struct sm_io *io;
	struct observer observer;
	struct uplinks uplinks;

	struct suspects suspects;
	struct isolated *isolated;
	size_t isolated_count;

	/* What the last pass saw. `changes` grows whenever the view or the record differs from it.
	 */
	struct view *view;
	struct drains avoided;
	uint64_t record_serial, problems_serial, changes, checked_capacity;
	uint64_t next_pass_us;
	bool has_work;

	/* The isolation or the return that is being worked out, if `trial.drains.count` is 1. */
	struct drain_trial trial;
	struct drain tried;
};

/* One look at all suspects and isolated cables. */
struct pass {
	struct isolation *isolation;
	const struct config *config;
	const struct fabric *fabric;
	uint64_t now_us;
	unsigned searches_left;
	struct guid_map raised; /* From a subject to whether its problem is ISOLATED_LINK. */
	struct problem_places beyond_fabric_limit;
	unsigned fabric_limit, beyond_count;
	int64_t beyond_since_us;
};

static struct sweep *sweep_of(const struct isolation *isolation)
{
	return isolation->record_drains->sweep;
}

static struct label drain_label(const struct drain *drain)
{
	return name_label(drain->name.text, drain->number, drain->guid);
}

void isolation_hear_errors(void *listener, const struct link_verdict *verdict)
{
	struct isolation *isolation = listener;

	if (!cable_joins_switches(verdict->fabric, verdict->port))
		return;
	suspects_hear_errors(&isolation->suspects, verdict, isolation->io->now_us(isolation->io));
	isolation->has_work = true;
	/* What a former master has found is a problem again at once. */
	if (verdict->finding == LINK_MANY_LOSSES && !verdict->began_us)
		isolation->next_pass_us = 0;
}

static void gather_evidence(struct pass *pass)
{
	struct isolation *isolation = pass->isolation;

	suspects_gather(&isolation->suspects,
			&(struct evidence_sources){ pass->fabric, isolation->cabling,
						    isolation->problems, pass->now_us,
						    isolation->io->time_of_day_us(isolation->io) });
}

/* Following the record */

/* Whoever undrains or enables a cable knows its past, so only new evidence counts against it. */
static void forgive(struct pass *pass, const struct drain *drain)
{
	uint32_t port = drain_port(drain, pass->fabric);

	if (!cable_joins_switches(pass->fabric, port))
		return;

	struct suspect *suspect =
		suspects_find_or_add(&pass->isolation->suspects, pass->fabric, port);

	suspect_acquit(suspect);
	suspect->undrained_us = pass->now_us;
	suspect->may_be_slow = true;
	cabling_watch_forget_flaps(pass->isolation->cabling, pass->fabric, port);
}

static struct isolated *find_isolated(const struct isolation *isolation, const struct drain *drain)
{
	for (size_t i = 0; i < isolation->isolated_count; i++)
		if (isolation->isolated[i].drain.guid == drain->guid &&
		    isolation->isolated[i].drain.number == drain->number)
			return &isolation->isolated[i];
	return NULL;
}

static void list_isolated(struct isolation *isolation)
{
	const struct record *record = &isolation->record_drains->keeper->record;
	struct isolated *list = NULL;
	size_t count = 0, capacity = 0;

	RECORD_FOREACH (at, record, ITEM_DRAIN, ANY_SCOPE) {
		struct drain_note note;

		if (!record->items[at].level)
			continue;

		struct drain drain = drain_note_read(&record->items[at], &note);
		const struct isolated *old = find_isolated(isolation, &drain);

		if (note.cause == DRAIN_ASKED || !drain.number)
			continue;
		GROW(list, capacity, count + 1);
		list[count] = old ? *old : (struct isolated){ .drain = drain };
		list[count++].note = note;
	}
	free(isolation->isolated);
	isolation->isolated = list;
	isolation->isolated_count = count;
}

static void follow_record(struct pass *pass)
{
	struct isolation *isolation = pass->isolation;
	const struct record_drains *record_drains = isolation->record_drains;
	const struct record *record = &record_drains->keeper->record;

	if (isolation->record_serial == record_drains->serial)
		return;
	isolation->record_serial = record_drains->serial;
	isolation->changes++;
	for (size_t i = 0; i < isolation->avoided.count; i++) {
		const struct drain *drain = &isolation->avoided.list[i];
		struct record_item key = { ITEM_DRAIN, .scope = drain->number,
					   .guid = drain->guid };
		bool is_drained = record_get(record, &key);

		key.kind = ITEM_DISABLED_PORT;
		if (!is_drained && !record_get(record, &key))
			forgive(pass, drain);
	}
	drains_copy(&isolation->avoided, &record_drains->avoided);
	list_isolated(isolation);
}

/* Problems and events */

static struct problem_end end_of(const struct drain *drain)
{
	return (struct problem_end){ drain->guid, drain->name.text, drain->number };
}

/* `words` follow "the link from A to B". */
static void raise_for_cable(struct pass *pass, const char *kind, const struct drain *near,
			    const struct drain *far, int64_t since_us, char *words)
{
	struct problem_details details = { .since_us = since_us };
	uint64_t subject = near->guid * (NODE_MAX_PORTS + 1) + near->number;

	problem_places_add(&details.places, end_of(near), end_of(far));
	problems_raise_at(pass->isolation->problems, kind, subject, details,
			  "the link from %s to %s %s", drain_label(near).text,
			  drain_label(far).text, words);
	guid_map_set(&pass->raised, subject, !strcmp(kind, ISOLATED_LINK));
	free(words);
}

static bool is_of_a_cable(const struct problem *problem)
{
	return !strcmp(problem->kind, ISOLATED_LINK) || !strcmp(problem->kind, BAD_LINK_IN_USE);
}

static void clear_unraised(struct pass *pass)
{
	struct problems *problems = pass->isolation->problems;

	for (size_t i = problems->count; i--;) {
		struct problem *problem = &problems->list[i];

		if (!is_of_a_cable(problem))
			continue;

		uint32_t is_isolated = guid_map_get(&pass->raised, problem->subject);

		if (is_isolated == NO_INDEX)
			problem_end_with(problems, problem, NULL);
		else if (is_isolated != !strcmp(problem->kind, ISOLATED_LINK))
			problem_end_with(problems, problem,
					 is_isolated ? "it is isolated now" : "it is in use again");
	}
}

static void announce(struct pass *pass, enum fabric_event_kind kind, const struct drain *near,
		     const struct drain_note *note, const char *why)
{
	char *message =
		xasprintf("%s the link from %s to %s: %s",
			  kind == FABRIC_EVENT_ISOLATED ? "isolating" : "returning to service",
			  drain_label(near).text, drain_label(&note->peer).text, why);
	uint32_t port = drain_port(near, pass->fabric);

	log_info("%s", message);
	if (port == NO_INDEX)
		port = drain_port(&note->peer, pass->fabric);
	observer_notify(&pass->isolation->observer,
			&(struct fabric_event){ kind, pass->fabric, port, .why = message });
	free(message);
}

/* Trials. The sweep works out one at a time, in the background. */

static void begin_trial(struct isolation *isolation, struct drain drain, bool is_undrain)
{
	if (isolation->trial.drains.count)
		return;
	isolation->tried = drain;
	isolation->trial =
		(struct drain_trial){ { &isolation->tried, 1, 1 }, .is_undrain = is_undrain };
	if (!sweep_try_drain(sweep_of(isolation), &isolation->trial))
		isolation->trial.drains.count = 0;
}

/* Cables in service */

static bool are_both_present(const struct fabric *fabric, uint32_t port)
{
	return cable_joins_switches(fabric, port) && fabric_node_of(fabric, port)->present &&
	       fabric_node_of(fabric, fabric->ports[port].last_peer)->present;
}

static bool is_accused(const struct pass *pass, const struct suspect *suspect)
{
	return pass->config->isolate_bad_links && suspect_cause(suspect) != DRAIN_ASKED &&
	       cable_joins_switches(pass->fabric, suspect->port) &&
	       !uplinks_is_drained(&pass->isolation->uplinks, suspect->port);
}

static bool is_fabric_full(const struct pass *pass)
{
	return pass->isolation->isolated_count >= pass->fabric_limit ||
	       pass->isolation->record_drains->drains.count >= MAX_DRAINS;
}

/* Brings the suspect's hindrance up to date. Returns whether it may be isolated now. */
static bool judge(struct pass *pass, struct suspect *suspect)
{
	struct isolation *isolation = pass->isolation;
	struct error why;

	/* A switch is gone whenever its only link flaps. The last judgement then stands. */
	if (!are_both_present(pass->fabric, suspect->port) || pass->now_us < suspect->retry_us)
		return false;
	if (pass->config->external_engine) {
		suspect_set_hindrance(
			suspect,
			xstrdup("a table file or plug-in makes the routes, and drains do not "
				"move those"));
		suspect->judged = 0;
		return false;
	}
	if (suspect->judged == isolation->changes)
		return !suspect->hindrance;
	if (!pass->searches_left)
		return false;

	enum isolation_limit limit =
		isolation_check_cable(&isolation->uplinks, suspect->port, &why);

	pass->searches_left -= limit != LIMIT_SWITCH;
	suspect->judged = isolation->changes;
	suspect_set_hindrance(suspect, limit ? xstrdup(why.text) : NULL);
	return !limit;
}

/* Returns when the cable's errors or flaps began, which every master knows. */
static int64_t bad_since_us(const struct pass *pass, const struct suspect *suspect)
{
	const struct problem *errors =
		problems_find(pass->isolation->problems, LINK_ERRORS, suspect->port);

	return errors && suspect->evidence[DRAIN_ERRORS] ? errors->since_us
							 : suspect->first_flap_us;
}

static void hold_beyond_fabric_limit(struct pass *pass, const struct suspect *suspect)
{
	struct drain near = drain_at(pass->fabric, suspect->port),
		     far = drain_at(pass->fabric, suspect->far);
	int64_t since_us = bad_since_us(pass, suspect);

	if (!pass->beyond_count || since_us < pass->beyond_since_us)
		pass->beyond_since_us = since_us;
	if (pass->beyond_count++ < MAX_PLACES)
		problem_places_add(&pass->beyond_fabric_limit, end_of(&near), end_of(&far));
}

/* A slow link loses nothing, so one that stays in service keeps its own warning. */
static void tend_suspect(struct pass *pass, struct suspect *suspect)
{
	enum drain_cause cause = suspect_cause(suspect);

	if (is_fabric_full(pass)) {
		if (cause != DRAIN_SLOW)
			hold_beyond_fabric_limit(pass, suspect);
		return;
	}

	struct drain near = drain_at(pass->fabric, suspect->port),
		     far = drain_at(pass->fabric, suspect->far);

	if (judge(pass, suspect))
		begin_trial(pass->isolation, near, false);
	else if (suspect->hindrance && cause != DRAIN_SLOW)
		raise_for_cable(pass, BAD_LINK_IN_USE, &near, &far, bad_since_us(pass, suspect),
				xasprintf("is not isolated, because %s, although %s",
					  suspect->hindrance, suspect->evidence[cause]));
}

/* These cables are one problem, since so many at once are likely to have one cause. */
static void raise_beyond_fabric_limit(struct pass *pass)
{
	if (!pass->beyond_count)
		return;

	const struct problem_place *first = pass->beyond_fabric_limit.list;
	struct label near = name_label(first->at.name, first->at.port, first->at.guid),
		     far = name_label(first->peer.name, first->peer.port, first->peer.guid);
	char others[48] = " is bad, and is";

	if (pass->beyond_count > 1)
		snprintf(others, sizeof(others), " and %u more are bad, and are",
			 pass->beyond_count - 1);
	problems_raise_at(
		pass->isolation->problems, BAD_LINK_IN_USE, 0,
		(struct problem_details){
			.places = pass->beyond_fabric_limit,
			.since_us = pass->beyond_since_us,
			.advice =
				"Look for a common cause, such as heat, power or firmware. Replace "
				"the isolated cables, or make room by taking them over with "
				"`weftctl drain`." },
		"the link from %s to %s%s not isolated, because %zu cables are isolated "
		"already, and the limit for this fabric is %u",
		near.text, far.text, others, pass->isolation->isolated_count, pass->fabric_limit);
	guid_map_set(&pass->raised, 0, false);
}

/* The limits are checked again, since the fabric may have changed during the trial. */
static void isolate_if_lossless(struct pass *pass)
{
	struct isolation *isolation = pass->isolation;
	uint32_t port = drain_port(&isolation->tried, pass->fabric);
	struct suspect *suspect = suspects_find(&isolation->suspects, pass->fabric, port);

	if (!suspect || !is_accused(pass, suspect) || is_fabric_full(pass) || !judge(pass, suspect))
		return;
	if (isolation->trial.verdict != TRIAL_LOSSLESS) {
		suspect_set_hindrance(suspect,
				      xstrdup("no way was found to move its routes without loss"));
		suspect->retry_us = pass->now_us + RETRY_US;
		suspect->judged = 0;
		return;
	}

	struct drain_note note = { suspect_cause(suspect),
				   isolation->io->time_of_day_us(isolation->io), .owner = "weftd" };

	snprintf(note.reason, sizeof(note.reason), "%s", suspect->evidence[note.cause]);
	drain_note_set_peer(&note, pass->fabric, port);
	announce(pass, FABRIC_EVENT_ISOLATED, &isolation->tried, &note, note.reason);
	record_drains_add(isolation->record_drains, &isolation->tried, &note, 1);
}

/* Isolated cables */

static uint32_t peer_of(const struct fabric *fabric, uint32_t port)
{
	return port == NO_INDEX ? NO_INDEX : fabric->ports[port].peer;
}

static bool is_idle_port(const struct fabric *fabric, uint32_t port)
{
	return port != NO_INDEX && fabric_node_of(fabric, port)->present &&
	       fabric->ports[port].peer == NO_INDEX && !fabric->ports[port].disabled;
}

/*
 * Standard attributes do not identify a cable. It seems replaced if its link was down for long
 * while both switches were up, if its port now leads elsewhere, or if it was too slow and no longer
 * is.
 */
static bool seems_replaced(const struct pass *pass, struct isolated *cable, uint32_t near,
			   uint32_t far)
{
	const struct fabric *fabric = pass->fabric;
	bool is_unplugged = is_idle_port(fabric, near) && is_idle_port(fabric, far);

	cable->down_us = is_unplugged ? cable->down_us ?: pass->now_us : 0;
	if (peer_of(fabric, near) == NO_INDEX)
		return is_unplugged && pass->now_us >= cable->down_us + UNPLUGGED_US;
	return peer_of(fabric, near) != far ||
	       (cable->note.cause == DRAIN_SLOW && cable_fastest_twin(fabric, near) != NO_INDEX &&
		!cable_is_slow(fabric, near));
}

/* Each error or flap begins the probation anew. */
static bool has_passed_probation(const struct pass *pass, struct isolated *cable, uint32_t near)
{
	const struct fabric *fabric = pass->fabric;
	bool is_sound = peer_of(fabric, near) != NO_INDEX &&
			fabric->ports[near].state == PORT_ACTIVE && !cable_is_slow(fabric, near);
	const struct suspect *suspect =
		is_sound ? suspects_find(&pass->isolation->suspects, fabric, near) : NULL;

	cable->up_us = is_sound && cable->note.was_unplugged ? cable->up_us ?: pass->now_us : 0;
	return cable->up_us &&
	       pass->now_us >= MAX(cable->up_us, suspect ? suspect->faulted_us : 0) +
				       SECONDS(60) * probation_minutes[cable->note.cause];
}

/* While new routes are on their way, the cable still has the old ones. */
static void check_traffic(struct pass *pass, struct isolated *cable, uint32_t near)
{
	struct isolation *isolation = pass->isolation;

	if (cable->judged == isolation->changes || !pass->searches_left ||
	    sweep_is_replanning(sweep_of(isolation)))
		return;
	pass->searches_left--;
	cable->judged = isolation->changes;
	cable->carries_hosts = fabric_is_switch_port(pass->fabric, peer_of(pass->fabric, near)) &&
			       impact_carries_hosts(isolation->view, near);
}

static void raise_isolated(struct pass *pass, const struct isolated *cable)
{
	const struct drain_note *note = &cable->note;
	char hope[96] = "";

	if (note->was_unplugged)
		snprintf(hope, sizeof(hope),
			 "; it seems to be replaced, and returns once it has been sound for %u min",
			 probation_minutes[note->cause]);
	if (cable->carries_hosts && note->cause != DRAIN_SLOW)
		raise_for_cable(pass, BAD_LINK_IN_USE, &cable->drain, &note->peer, note->since_us,
				xasprintf("carries routes that have no other way or cannot be "
					  "moved, although it was isolated because %s%s",
					  note->reason, hope));
	else
		raise_for_cable(pass, ISOLATED_LINK, &cable->drain, &note->peer, note->since_us,
				xasprintf("is isolated, because %s%s", note->reason, hope));
}

static void end_isolation(struct pass *pass, const struct isolated *cable, const char *why)
{
	announce(pass, FABRIC_EVENT_RETURNED, &cable->drain, &cable->note, why);
	record_drains_remove(pass->isolation->record_drains, &cable->drain, 1);
}

static void tend_isolated(struct pass *pass, struct isolated *cable)
{
	const struct fabric *fabric = pass->fabric;
	uint32_t near = drain_port(&cable->drain, fabric),
		 far = drain_port(&cable->note.peer, fabric);
	uint32_t beyond_near = peer_of(fabric, near);

	/* No route depends on the drain in these two cases, so it ends without a trial. */
	if (beyond_near == NO_INDEX && peer_of(fabric, far) != NO_INDEX) {
		end_isolation(pass, cable, "its other end is cabled to another port now");
		return;
	}
	if (beyond_near != NO_INDEX && !fabric_is_switch_port(fabric, beyond_near)) {
		end_isolation(pass, cable, "its port leads to a host now");
		return;
	}
	if (!cable->note.was_unplugged && seems_replaced(pass, cable, near, far)) {
		cable->note.was_unplugged = true;
		record_drains_add(pass->isolation->record_drains, &cable->drain, &cable->note, 1);
	}
	if (has_passed_probation(pass, cable, near) && pass->now_us >= cable->retry_us)
		begin_trial(pass->isolation, cable->drain, true);
	check_traffic(pass, cable, near);
	raise_isolated(pass, cable);
}

static void return_if_lossless(struct pass *pass)
{
	struct isolated *cable = find_isolated(pass->isolation, &pass->isolation->tried);

	if (!cable || !has_passed_probation(pass, cable, drain_port(&cable->drain, pass->fabric)))
		return;
	if (pass->isolation->trial.verdict == TRIAL_LOSSLESS)
		end_isolation(pass, cable, "it has been replaced, and has been sound since");
	else
		cable->retry_us = pass->now_us + RETRY_US;
}

/* A pass */

static bool has_verdict(const struct isolation *isolation)
{
	return isolation->trial.drains.count && isolation->trial.verdict != TRIAL_PENDING;
}

static bool has_evidence(const struct isolation *isolation)
{
	for (size_t i = 0; i < isolation->suspects.count; i++)
		if (suspect_cause(&isolation->suspects.list[i]) != DRAIN_ASKED)
			return true;
	return false;
}

static void look(struct pass *pass)
{
	struct isolation *isolation = pass->isolation;

	uplinks_look(&isolation->uplinks, pass->fabric, cabling_watch_known(isolation->cabling),
		     &isolation->record_drains->avoided, pass->now_us);
}

static void take_verdict(struct pass *pass)
{
	pass->isolation->trial.drains.count = 0;
	if (pass->isolation->trial.is_undrain)
		return_if_lossless(pass);
	else
		isolate_if_lossless(pass);
	follow_record(pass);
	gather_evidence(pass);
	look(pass);
}

static void tend_suspects(struct pass *pass)
{
	struct isolation *isolation = pass->isolation;

	/* Cables that lose packets get the first chance. */
	for (enum drain_cause cause = DRAIN_ERRORS; cause < DRAIN_CAUSES; cause++)
		for (size_t i = 0; i < isolation->suspects.count; i++)
			if (suspect_cause(&isolation->suspects.list[i]) == cause &&
			    is_accused(pass, &isolation->suspects.list[i]))
				tend_suspect(pass, &isolation->suspects.list[i]);
	raise_beyond_fabric_limit(pass);
}

static void run_pass(struct isolation *isolation, const struct config *config, uint64_t now_us)
{
	struct view *view = sweep_view(sweep_of(isolation));
	struct pass pass = { isolation, config, view->fabric, now_us,
			     .searches_left = SEARCHES_PER_PASS };

	isolation->changes += view != isolation->view;
	view_put(isolation->view);
	isolation->view = view_get(view);
	follow_record(&pass);
	gather_evidence(&pass);
	if (has_evidence(isolation) || has_verdict(isolation) ||
	    (isolation->avoided.count && isolation->checked_capacity != isolation->changes)) {
		look(&pass);
		pass.fabric_limit = isolation_fabric_limit(pass.fabric);
		if (has_verdict(isolation))
			take_verdict(&pass);
		if (isolation->checked_capacity != isolation->changes)
			uplinks_check_drained(&isolation->uplinks, isolation->problems);
		isolation->checked_capacity = isolation->changes;
		tend_suspects(&pass);
	} else if (!isolation->avoided.count) {
		problems_clear(isolation->problems, MUCH_DRAINED, 0);
	}
	for (size_t i = 0; i < isolation->isolated_count; i++)
		tend_isolated(&pass, &isolation->isolated[i]);
	clear_unraised(&pass);
	guid_map_clear(&pass.raised);
	isolation->problems_serial = isolation->problems->serial;
	isolation->has_work = isolation->isolated_count || isolation->trial.drains.count ||
			      has_evidence(isolation) ||
			      problems_count_of(isolation->problems, FLAPPING_LINK);
	isolation->next_pass_us = now_us + PASS_US;
}

/* The next master has its own evidence, and raises the problems. */
static void stand_down(struct isolation *isolation)
{
	sweep_withdraw_trial(sweep_of(isolation), &isolation->trial);
	isolation->trial.drains.count = 0;
	for (size_t i = 0; i < isolation->suspects.count; i++)
		suspect_acquit(&isolation->suspects.list[i]);
	isolation->isolated_count = isolation->avoided.count = 0;
	isolation->record_serial = 0;
	view_put(isolation->view);
	isolation->view = NULL;
	for (size_t i = isolation->problems->count; i--;) {
		struct problem *problem = &isolation->problems->list[i];

		if (is_of_a_cable(problem) || !strcmp(problem->kind, MUCH_DRAINED))
			problem_end_with(isolation->problems, problem,
					 "this manager is no longer master");
	}
}

uint64_t isolation_run(struct isolation *isolation, const struct config *config)
{
	const struct sweep_status *status = sweep_status(sweep_of(isolation));
	const struct view *view = sweep_view(sweep_of(isolation));
	uint64_t now_us = isolation->io->now_us(isolation->io);

	if (status->state != SM_MASTER && isolation->view)
		stand_down(isolation);
	if (status->state != SM_MASTER || !status->was_brought_up || !view->plan ||
	    status->is_repairing)
		return NO_DEADLINE;

	/* A trial's routes are kept only for a second, and a command waits for its warnings. */
	bool is_urgent = has_verdict(isolation) ||
			 isolation->record_serial != isolation->record_drains->serial;
	bool is_wanted = isolation->has_work || view != isolation->view ||
			 isolation->problems_serial != isolation->problems->serial;

	if (!is_urgent && !is_wanted)
		return NO_DEADLINE;
	if (!is_urgent && now_us < isolation->next_pass_us)
		return isolation->next_pass_us;

	uint64_t serial = isolation->record_drains->serial;
	size_t trials = isolation->trial.drains.count;

	run_pass(isolation, config, now_us);
	/* The sweep must run again to begin a trial, or to write a change. */
	if (serial != isolation->record_drains->serial || isolation->trial.drains.count > trials)
		return now_us;
	return isolation->has_work ? isolation->next_pass_us : NO_DEADLINE;
}

struct isolation *isolation_create(struct record_drains *record_drains,
				   struct cabling_watch *cabling, struct problems *problems)
{
	struct isolation *isolation = xcalloc(1, sizeof(*isolation));

	isolation->record_drains = record_drains;
	isolation->cabling = cabling;
	isolation->problems = problems;
	isolation->io = record_drains->keeper->autosave.io;
	return isolation;
}

void isolation_set_observer(struct isolation *isolation, struct observer observer)
{
	isolation->observer = observer;
}

void isolation_destroy(struct isolation *isolation)
{
	sweep_withdraw_trial(sweep_of(isolation), &isolation->trial);
	suspects_release(&isolation->suspects);
	uplinks_release(&isolation->uplinks);
	view_put(isolation->view);
	free(isolation->isolated);
	free(isolation->avoided.list);
	free(isolation);
}
