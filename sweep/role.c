#include "sweep/role.h"

#include <stdarg.h>

#include "fabric/names.h"
#include "sweep/program/port_settings.h"
#include "sweep/publish.h"
#include "util/alloc.h"

/* These come of routing, writing or traps, so only a master can see them end. */
static void drop_master_problems(struct sweep *sweep)
{
	static const char *const kinds[] = {
		"aliases-refused",   "keys-not-written",  "lossy-switch",
		"multicast-routing", "qos-refused",	  "routing-failed",
		LOOP_PROBLEM,	     "table-not-written", "trap-storm",
	};
	struct survey *survey = &sweep->survey;

	for (uint32_t port = 0; port < survey->fabric->port_count; port++)
		survey_resolve(survey, port, PORT_STUCK);
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		survey->switches[sw].lossy = false;
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		problems_clear_kind(survey->problems, kinds[i]);
	problems_clear(survey->problems, "lid-space", NO_INDEX);
	sl2vl_forget_failures(&sweep->program.sl2vl);
}

static void stop_serving(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	sweep->status.was_brought_up = false;
	sweep->rounds.retry_us = NO_DEADLINE;
	sweep->rounds.attempt = sweep->rounds.restarts = 0;
	survey->broken_us = 0;
	reroute_stop(&sweep->reroute);
	drop_master_problems(sweep);
	publish_survey(sweep, NULL);
}

void role_take(struct sweep *sweep, enum sm_event event, const char *format, ...)
{
	struct sweep_status *status = &sweep->status;
	enum sm_role role = sm_next(sweep->election.role, event);
	enum sm_state state = sm_state_of(role);
	char reason[sizeof(status->reason)];
	va_list args;

	if (role == ROLE_NONE)
		return;
	sweep->election.role = role;
	sweep->survey.is_master = state == SM_MASTER;
	sweep->survey.may_write = role == ROLE_MASTER;
	if (!format)
		return;
	va_start(args, format);
	vsnprintf(reason, sizeof(reason), format, args);
	va_end(args);
	if (state == status->state && !strcmp(reason, status->reason))
		return;
	log_info("%s: %s", sm_state_name(state), reason);
	memcpy(status->reason, reason, sizeof(reason));
	status->state = state;
	if (state != SM_MASTER)
		stop_serving(sweep);
}

/* The reason is in the past tense, since status shows it for as long as we are master. */
static void enter_as_master(struct sweep *sweep)
{
	const struct remote_sms *others = &sweep->election.others;
	const struct remote_sm *silent = NULL;

	for (const struct remote_sm *other = others->list; other < others->list + others->count;
	     other++)
		if (other->heard && other->info.state == SM_MASTER)
			silent = other;
	if (sweep->election.role == ROLE_TAKING_OVER)
		role_take(sweep, EVENT_ELECTION_WON, "the subnet was handed over to us");
	else if (silent)
		role_take(sweep, EVENT_ELECTION_WON, "the master on %s was silent for %u s",
			  port_label(sweep->survey.fabric, silent->info.port).text,
			  (unsigned)sweep->survey.config->master_timeout_s);
	else if (*others->last_loss.text)
		role_take(sweep, EVENT_ELECTION_WON, "%s", others->last_loss.text);
	else
		role_take(sweep, EVENT_ELECTION_WON, "we found no master when we took the subnet");
}

/* LIDs that another master has assigned since take precedence over ours, which stay in guid2lid. */
static void forget_given_lids(struct fabric *fabric)
{
	for (uint32_t index = 0; index < fabric->endpoint_count; index++) {
		struct endpoint *endpoint = &fabric->endpoints[index];

		if (endpoint->lid != endpoint->found_lid || !fabric_is_live_endpoint(fabric, index))
			endpoint->lid = 0;
	}
}

/* A port that is not Active yet keeps the last master's LID, which is newer than our guid2lid. */
static void honour_found_lids(struct survey *survey)
{
	struct fabric *fabric = survey->fabric;
	uint32_t max_lid = fabric_max_lid(fabric);

	for (uint32_t index = 0; index < fabric->port_count; index++) {
		struct port *port = &fabric->ports[index];

		if (fabric_is_live_end_port(fabric, index) && port->number &&
		    port->state != PORT_ACTIVE &&
		    fabric_endpoint_of(fabric, index)->found_lid <= max_lid)
			fabric_edit_endpoint(fabric, index)->lid =
				fabric_endpoint_of(fabric, index)->found_lid;
	}
}

/*
 * An absent port that we last saw with another master's LID will not use its lease when it returns.
 * The lease would only take that LID from a port that the other master has given it to.
 */
static void drop_outdated_leases(const struct fabric *fabric, struct guid2lid *guid2lid)
{
	for (uint32_t index = 0; index < fabric->endpoint_count; index++) {
		const struct endpoint *endpoint = &fabric->endpoints[index];
		const struct lid_lease *lease = guid2lid_find(guid2lid, endpoint->guid);

		if (lease && endpoint->found_lid && endpoint->found_lid != lease->lid &&
		    !fabric_is_live_endpoint(fabric, index))
			guid2lid_remove(guid2lid, endpoint->guid);
	}
}

/*
 * Compares the ports' MasterSMLID with our LID. After a reboot our port has no LID, so the stored
 * one is used.
 */
static bool most_ports_name_another(const struct sweep *sweep)
{
	const struct survey *survey = &sweep->survey;
	const struct fabric *fabric = survey->fabric;
	const struct endpoint *own = fabric_endpoint_of(fabric, fabric->own_port);
	const struct lid_lease *lease = guid2lid_find(sweep->context.guid2lid, own->guid);
	uint32_t own_lid = own->found_lid || !lease ? own->found_lid : lease->lid;
	long lead = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!fabric_is_live_end_port(fabric, port) || !survey->ports[port].known)
			continue;

		uint32_t named = survey_port_info(survey, port).sm_lid;

		if (named)
			lead += named == own_lid ? -1 : 1;
	}
	return lead > 0;
}

void role_become_master(struct sweep *sweep)
{
	struct survey *survey = &sweep->survey;

	enter_as_master(sweep);
	/* Flap hold-downs that expired while we were a standby must not move routes now. */
	flaps_expire(&survey->flaps, survey_now(survey), &(uint64_t){ NO_DEADLINE });
	for (uint32_t port = 0; survey->has_sidelined && port < survey->fabric->port_count; port++)
		survey->fabric->ports[port].sidelined = false;
	*sweep->election.others.last_loss.text = '\0';

	sweep->status.elected_lid =
		fabric_endpoint_of(survey->fabric, survey->fabric->own_port)->found_lid;
	sweep->status.succeeds_another = most_ports_name_another(sweep);
	sweep->hosts_are_known &= !sweep->status.succeeds_another;
	if (!sweep->hosts_are_known)
		forget_given_lids(survey->fabric);
	if (sweep->status.succeeds_another) {
		honour_found_lids(survey);
		drop_outdated_leases(survey->fabric, sweep->context.guid2lid);
		/*
		 * Writes that failed when we were last master are no reason to avoid a switch now.
		 */
		lft_shadow_forget_failures(&sweep->program.shadow);
		mft_forget_failures(&sweep->program.mft);
		sl2vl_forget_failures(&sweep->program.sl2vl);
	}
	survey_request(survey, REASON_ROUTE);
	survey_unsettle(survey, !sweep->hosts_are_known);
	ports_trust_in_service(survey,
			       sweep->hosts_are_known && sweep->status.settings_digest ==
								 port_settings_digest(survey));
	sweep->planner.adopting = true;
	sweep->planner.succeeds_another = sweep->status.succeeds_another;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		sweep->program.sl2vl.is_inherited |= survey->switches[sw].live;
}

bool role_has_new_master(struct sweep *sweep)
{
	const struct survey *survey = &sweep->survey;
	uint32_t lid = sweep->sm_port.master_lid, seen = sweep->seen_master_lid;
	struct port_info info = survey_port_info(survey, survey->fabric->own_port);

	sweep->seen_master_lid = lid;
	/* When two subnets merge, the new master may have our old LID and give us another. */
	if (lid && lid == info.lid && sweep->sm_port.lid != lid)
		return true;
	return lid && lid != seen && lid != info.sm_lid;
}

void role_follow(struct sweep *sweep, const struct manager_info *leader)
{
	const char *why = leader->state == SM_MASTER ? "is master"
			  : sweep->election.yielding ? "may take the subnet first"
						     : "outranks us";

	if (leader->state == SM_MASTER)
		*sweep->election.others.last_loss.text = '\0';
	sweep->hosts_are_known = false;
	sweep->status.settings_digest = 0;
	role_take(sweep, EVENT_ELECTION_LOST, "%s, with priority %u, %s",
		  port_label(sweep->survey.fabric, leader->port).text, leader->priority, why);
}
