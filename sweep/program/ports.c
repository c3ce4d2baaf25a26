#include "sweep/program/ports.h"

#include <stdlib.h>

#include "fabric/names.h"
#include "mad/capabilities.h"
#include "sweep/discover/attributes.h"
#include "sweep/program/port_settings.h"

/* Enough Sets to span many switches, each of which takes two at a time. */
enum { MAX_QUEUED = 8192, PORTS_PER_LOOK_AT_CLOCK = 256 };

static void fill_unchanged_state(const struct smp_request *request, union smp_data *data)
{
	port_settings_fill(request, 0, &data->port_info);
}

static void fill_down(const struct smp_request *request, union smp_data *data)
{
	port_settings_fill(request, PORT_DOWN, &data->port_info);
}

static void fill_armed(const struct smp_request *request, union smp_data *data)
{
	port_settings_fill(request, PORT_ARMED, &data->port_info);
}

static void fill_active(const struct smp_request *request, union smp_data *data)
{
	port_settings_fill(request, PORT_ACTIVE, &data->port_info);
}

/* Replies */

/* Returns false if the reply shows that the link has changed. Discovery then reads it. */
static bool take_reply(struct survey *survey, uint32_t port, const struct port_info *info)
{
	enum port_state before = survey->fabric->ports[port].state;

	if (!fabric_is_live_end_port(survey->fabric, fabric_end_port_of(survey->fabric, port)))
		return false;
	if (port_info_take(survey, port, info) && survey->fabric->ports[port].state >= before)
		return true;
	survey_mark_link(survey, port);

	return false;
}

static void on_check(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;
	enum port_state before = survey->fabric->ports[port].state;

	if (result->data && take_reply(survey, port, &result->data->port_info) &&
	    survey->fabric->ports[port].state > before) {
		survey->ports[port].writes.settled = true;
		return;
	}
	survey_write_failed(survey, port, FAILED_INFO, result);
}

/* A cable may have moved since the port was read; see confirm_writes() in reads.c. */
static void note_unconfirmed(struct survey *survey, uint32_t port, enum port_state state)
{
	bool is_port0 = !survey->fabric->ports[port].number;

	if (fabric_is_switch_port(survey->fabric, port) && (state == PORT_ARMED || is_port0))
		survey->ports[port].reads.write_unconfirmed =
			survey_switch_of(survey, port)->touched = true;
	/* Our own cable may have moved too, and no switch need know of that. */
	else if (port == survey->fabric->own_port && state == PORT_ARMED)
		survey_mark(survey, port, STALE_PEER);
}

/*
 * A lost LID is the only sign that a host in Init has rebooted and lost its P_Keys, and our Set has
 * just restored the LID. The host's switch would have seen the link go down, so its PortStateChange
 * is checked instead.
 */
static void doubt_keys(struct survey *survey, uint32_t host)
{
	uint32_t near = survey->fabric->ports[host].peer;

	if (!survey->enforcing || !survey->ports[host].writes.keys_known ||
	    fabric_is_switch_port(survey->fabric, host) ||
	    survey->fabric->ports[host].state != PORT_INIT ||
	    !fabric_is_switch_port(survey->fabric, near))
		return;
	if (survey_is_reading(survey, host) || survey_is_reading(survey, near))
		survey->ports[host].writes.keys_known = false;
	note_unconfirmed(survey, near, PORT_ARMED);
}

static void on_set(const struct smp_request *request, const struct smp_result *result)
{
	static const struct smp_handler check = { .done = on_check, .queue = QUEUE_PORTS };
	struct survey *survey = request->owner;
	uint32_t port = request->subject;
	struct survey_port *entry = &survey->ports[port];

	if (result->was_sent) {
		note_unconfirmed(survey, port, result->sent->port_info.state);
		doubt_keys(survey, port);
	}
	/*
	 * An agent refuses a Set to the state that it is already in. So a refused retry may follow
	 * a first try that worked, and only a Get can tell (OpenSM, osm_port_info_rcv.c).
	 */
	if (result->outcome == SMP_REJECTED && result->sent->port_info.state) {
		survey_send(survey, &check, survey, port, UMAD_SM_ATTR_PORT_INFO,
			    request->modifier);
	} else if (!result->data) {
		survey_write_failed(survey, port, FAILED_INFO, result);
	} else if (take_reply(survey, port, &result->data->port_info)) {
		/* The reply may be the first to show that the port supports ClientReregister. */
		entry->writes.needs_reregister &=
			!result->sent->port_info.client_reregister &&
			survey->fabric->ports[port].capabilities & CAP_CLIENT_REREGISTER;
		entry->writes.settled = true;
		entry->writes.checked = !entry->writes.needs_reregister;
	}
}

/* The Set takes down the link that its reply needs, so a timeout proves nothing. */
static void on_restart(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, peer = survey->fabric->ports[port].peer;

	if (peer == NO_INDEX || !result->was_sent)
		return;
	survey->ports[port].writes.restarted_link = true;
	survey_unready(survey, port);
	survey->fabric->ports[port].state = survey->fabric->ports[peer].state = PORT_DOWN;
	survey_mark_link(survey, port == survey->fabric->own_port ||
						 fabric_is_switch_port(survey->fabric, port)
					 ? port
					 : peer);
}

/* Steps */

static void send_set(struct survey *survey, uint32_t port, const struct smp_handler *handler)
{
	survey_send(survey, handler, survey, port, UMAD_SM_ATTR_PORT_INFO,
		    port_info_modifier(survey, port));
}

void ports_restart_link(struct survey *survey, uint32_t port)
{
	static const struct smp_handler restart = { fill_down, on_restart, QUEUE_PORTS,
						    .once = true };

	struct smp_request request =
		survey_smp(survey, &restart, survey, port, UMAD_SM_ATTR_PORT_INFO,
			   port_info_modifier(survey, port));

	request.wait = WAIT_BRIEF;
	window_submit(survey->window, &request);
}

/*
 * An adapter uses a new MTU or number of VLs only after its link restarts (OpenSM, osm_lid_mgr.c).
 */
static bool needs_restart(const struct survey *survey, uint32_t port)
{
	return !fabric_is_switch_port(survey->fabric, port) &&
	       !survey->ports[port].writes.restarted_link &&
	       port_settings_change_link(survey, port);
}

static void configure(struct survey *survey, uint32_t port)
{
	static const struct smp_handler plain = { fill_unchanged_state, on_set,
						  .queue = QUEUE_PORTS };

	if (!port_settings_need_set(survey, port)) {
		survey->ports[port].writes.checked = true;
	} else if (needs_restart(survey, port)) {
		ports_restart_link(survey, port);
	} else {
		send_set(survey, port, &plain);
	}
}

static bool is_addressed(const struct survey *survey, uint32_t port)
{
	const struct endpoint *end =
		fabric_endpoint_of(survey->fabric, fabric_end_port_of(survey->fabric, port));

	return end->lid && end->found_lid == end->lid;
}

static bool is_ready(const struct survey *survey, uint32_t port, const bool *switch_ready)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	if (survey->fabric->ports[port].state < PORT_INIT)
		return false;
	if (sw != NO_INDEX)
		return switch_ready[sw];
	return is_addressed(survey, port) && (survey->fabric->ports[port].state > PORT_INIT ||
					      !port_settings_need_set(survey, port));
}

static void climb(struct survey *survey, uint32_t index, enum port_state to,
		  const bool *switch_ready)
{
	static const struct smp_handler arm = { fill_armed, on_set, .queue = QUEUE_PORTS };
	static const struct smp_handler activate = { fill_active, on_set, .queue = QUEUE_PORTS };
	const struct port *port = &survey->fabric->ports[index];
	uint32_t peer = port->number ? port->peer : index;
	bool has_end_port = fabric_is_end_port(survey->fabric, index) ||
			    fabric_is_end_port(survey->fabric, peer);

	if (port->state != to - 1 || !is_ready(survey, index, switch_ready) ||
	    !is_ready(survey, peer, switch_ready))
		return;
	if (survey->enforcing && has_end_port &&
	    !(survey->ports[index].writes.keyed && survey->ports[peer].writes.keyed))
		return;
	if (to == PORT_ARMED)
		send_set(survey, index, &arm);
	else if (survey->fabric->ports[peer].state >= PORT_ARMED)
		send_set(survey, index, &activate);
}

static bool is_held_down(const struct survey *survey, uint32_t port)
{
	return survey->fabric->ports[port].sidelined &&
	       flaps_hold(&survey->flaps, survey->fabric, port);
}

/* A port that has a link or is a port 0, and that can be given every value that a Set needs. */
static bool is_programmable(const struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];

	/* A switch needs its LID even while the processor behind an enhanced port 0 is Down. */
	if ((port->state == PORT_DOWN && port->number) || is_held_down(survey, index))
		return false;
	return (fabric_lid_of(fabric, index) || !fabric_is_end_port(fabric, index)) &&
	       survey_can_write(survey, index, FAILED_INFO);
}

/* The step in which a port gets a Set that leaves its state alone. */
static enum port_step configuring_step(const struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];

	/* A port in service gets a new LID only once there are routes to it. */
	if (fabric_is_end_port(fabric, index) && fabric_endpoint_of(fabric, index)->found_lid &&
	    !is_addressed(survey, index) &&
	    (port->number ? port->state == PORT_ACTIVE : survey_switch_of(survey, index)->live))
		return PORTS_IN_SERVICE;
	if (index == fabric->own_port)
		return PORTS_OWN;
	if (!port->number)
		return PORTS_SWITCHES;
	if (port->state == PORT_ACTIVE)
		return PORTS_IN_SERVICE;
	if (!fabric_is_switch_port(fabric, index))
		return PORTS_HOSTS;
	/* Otherwise a switch port's settings go with the Set that arms it. */
	return port_settings_change_link(survey, index) ? PORTS_SWITCHES : PORTS_IN_SERVICE;
}

static enum port_step activating_step(const struct fabric *fabric, uint32_t port)
{
	if (fabric_is_trunk(fabric, port))
		return PORTS_ACTIVATE_TRUNKS;
	return fabric_is_switch_port(fabric, port) || port == fabric->own_port
		       ? PORTS_ACTIVATE_ACCESS
		       : PORTS_ACTIVATE_HOSTS;
}

static void take_step(struct survey *survey, uint32_t port, enum port_step step,
		      const bool *switch_ready)
{
	const struct fabric *fabric = survey->fabric;
	bool is_trunk = fabric_is_trunk(fabric, port);

	if (step == (is_trunk ? PORTS_ARM_TRUNKS : PORTS_ARM_HOSTS))
		climb(survey, port, PORT_ARMED, switch_ready);
	else if (step == activating_step(fabric, port))
		climb(survey, port, PORT_ACTIVE, switch_ready);
	else if (!survey->ports[port].writes.checked && step == configuring_step(survey, port))
		configure(survey, port);
}

static bool is_finished(const struct survey *survey, uint32_t port)
{
	const struct port *model = &survey->fabric->ports[port];

	return (model->state == PORT_ACTIVE || (model->state == PORT_DOWN && !model->number)) &&
	       survey->ports[port].writes.checked;
}

void ports_release(struct port_writer *writer)
{
	free(writer->unfinished.at);
}

void ports_list(struct port_writer *writer)
{
	const struct survey *survey = writer->survey;

	writer->unfinished.count = writer->left = 0;
	for (uint32_t index = 0; index < survey->fabric->port_count; index++)
		if (survey->ports[index].writes.admitted && !is_finished(survey, index))
			index_list_add(&writer->unfinished, index);
}

bool ports_have_inactive_trunk(const struct port_writer *writer)
{
	const struct fabric *fabric = writer->survey->fabric;

	for (size_t i = 0; i < writer->unfinished.count; i++) {
		uint32_t port = writer->unfinished.at[i];

		if (fabric->ports[port].state != PORT_ACTIVE && fabric_is_trunk(fabric, port))
			return true;
	}
	return false;
}

void ports_begin(struct port_writer *writer, enum port_step step, const bool *switch_ready)
{
	writer->step = step;
	writer->switch_ready = switch_ready;
	writer->left = writer->unfinished.count;
}

bool ports_write(struct port_writer *writer)
{
	struct survey *survey = writer->survey;

	while (writer->left && window_pending(survey->window, QUEUE_PORTS) < MAX_QUEUED) {
		uint32_t port = writer->unfinished.at[writer->unfinished.count - writer->left--];

		if (!is_finished(survey, port) && is_programmable(survey, port))
			take_step(survey, port, writer->step, writer->switch_ready);
		if (writer->left % PORTS_PER_LOOK_AT_CLOCK == 0 && survey_slice_is_over(survey))
			break;
	}
	return !writer->left;
}

static bool is_owed_a_set(const struct survey *survey, uint32_t index)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];
	uint32_t peer = port->number ? port->peer : index;

	if (!survey->ports[index].writes.admitted || is_finished(survey, index) ||
	    is_held_down(survey, index))
		return false;

	/* A silent agent or a lack of LIDs is a problem of its own, and trying again is no use. */
	uint32_t near = fabric_end_port_of(fabric, index), far = fabric_end_port_of(fabric, peer);

	if (survey->ports[near].health.mute || !fabric_lid_of(fabric, near))
		return false;
	return port->state == PORT_ACTIVE ||
	       (!survey->ports[far].health.mute && fabric_lid_of(fabric, far));
}

/*
 * A switch port whose MTU or VLs disagree with its peer's is not trusted, since a stray Set has hit
 * it.
 */
void ports_trust_in_service(struct survey *survey, bool trust)
{
	for (uint32_t port = 0; trust && port < survey->fabric->port_count; port++)
		if (survey->fabric->ports[port].state == PORT_ACTIVE &&
		    (fabric_is_end_port(survey->fabric, port) ||
		     !port_settings_change_link(survey, port)))
			survey->ports[port].writes.settled = survey->ports[port].writes.trusted =
				true;
}

static bool hides_its_key(const struct survey *survey, uint32_t port)
{
	struct port_info info = survey_port_info(survey, fabric_end_port_of(survey->fabric, port));

	return info.m_key_protection && !info.m_key;
}

static void report_stuck(struct survey *survey, uint32_t port)
{
	survey_raise(survey, port, PORT_STUCK, "%s does not take its settings%s%s",
		     port_label(survey->fabric, port).text,
		     survey->fabric->ports[port].state == PORT_ACTIVE
			     ? ""
			     : ", and stays out of service",
		     hides_its_key(survey, port) ? "; it has an M_Key that we do not know" : "");
}

uint32_t ports_unfinished(struct survey *survey)
{
	uint32_t count = 0;

	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		struct port_writes *writes = &survey->ports[port].writes;

		if (!is_owed_a_set(survey, port)) {
			survey_resolve(survey, port, PORT_STUCK);
		} else {
			count++;
			if (survey_keeps_failing(survey, port, FAILED_INFO))
				report_stuck(survey, port);
		}
		if (writes->failed_before && !writes->failed && !writes->lagging &&
		    !(fabric_is_switch_port(survey->fabric, port) &&
		      survey_switch_of(survey, port)->skipped))
			writes->failed_before = writes->failures = 0;
	}
	return count;
}
