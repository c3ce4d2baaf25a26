#include "sweep/discover/reads.h"

#include "fabric/names.h"
#include "sweep/discover/attributes.h"
#include "sweep/discover/dr_paths.h"
#include "sweep/discover/identify.h"
#include "sweep/discover/links.h"
#include "sweep/discover/read_failures.h"

/*
 * A switch whose ports keep changing must still be admitted, so its ports are scanned at most this
 * often. Its PortStateChange then stays set, and is handled after admission.
 */
enum { MAX_SCANS_BEFORE_ADMISSION = 2 };

/* Replies */

/*
 * The switch has seen a change since this port got a Set, so the Set may have hit a changed link.
 * Links that were swapped while in Init go Active as well as the old ones would have. A host that
 * has just rebooted gets its LID back from our Set, and then looks unchanged although it has lost
 * its P_Keys.
 */
static void doubt_writes(struct survey *survey, uint32_t port)
{
	uint32_t peer = survey->fabric->ports[port].peer;

	survey->ports[port].reads.stale |= STALE_PEER;
	if (peer != NO_INDEX && survey->enforcing)
		survey->ports[peer].writes.keys_known = false;
}

/*
 * If SwitchInfo shows no change, the Sets to the switch's ports reached the links that we knew. A
 * port that is still to be read for an earlier change stays unconfirmed until it has been.
 */
static void confirm_writes(struct survey *survey, uint32_t port0, bool changed)
{
	struct port_reads *agent = &survey->ports[port0].reads;

	/*
	 * If the switch rebooted just before our Set, that Set gave it its LID back, and so hid the
	 * reboot.
	 */
	if (changed && agent->write_unconfirmed) {
		survey_distrust_tables(survey, fabric_switch_of(survey->fabric, port0));
		survey_mark(survey, port0, STALE_INFO);
	}
	agent->write_unconfirmed = false;
	if (changed || agent->stale & STALE_PORTS)
		return;
	for (unsigned n = 1; n <= fabric_node_of(survey->fabric, port0)->port_count; n++)
		survey->ports[port0 + n].reads.write_unconfirmed &=
			survey_is_reading(survey, port0 + n);
}

/* Clears the bit first and reads the ports afterwards, or a change in between would be lost. */
static void follow_change(struct survey *survey, uint32_t port0)
{
	struct survey_switch *entry = survey_switch_of(survey, port0);

	if (entry->stage == SWITCH_FOUND)
		return;
	if (survey->may_write && entry->stage == SWITCH_ADMITTED) {
		/* Port 0 can take a second to answer, which a repair must not wait for. */
		entry->port0_is_stale = true;
		survey_mark(survey, port0,
			    STALE_NODE | STALE_CHANGE_BIT | STALE_PORTS |
				    (survey->fabric->ports[port0].state == PORT_ACTIVE
					     ? 0
					     : STALE_INFO));
	} else if (survey->may_write && entry->scans < MAX_SCANS_BEFORE_ADMISSION) {
		survey_mark(survey, port0,
			    STALE_NODE | STALE_CHANGE_BIT | STALE_INFO |
				    (entry->scans ? STALE_PORTS : STALE_SINCE_READ));
	} else {
		entry->touched = true;
	}
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	if (!read_failures_conclude(request, result, STALE_SWITCH))
		return;

	struct survey_switch *entry = survey_switch_of(survey, port);
	bool changed = result->data->switch_info.port_state_change;

	if (result->data->switch_info.lft_top != entry->info.lft_top) {
		survey_distrust_tables(survey, fabric_switch_of(survey->fabric, port));
		survey_mark(survey, port,
			    STALE_INFO | STALE_PORTS | (entry->known ? STALE_NODE : 0));
	}
	switch_info_take(survey, port, &result->data->switch_info);
	confirm_writes(survey, port, changed);
	if (changed)
		follow_change(survey, port);
	if (entry->stage == SWITCH_WRITABLE && entry->scans < MAX_SCANS_BEFORE_ADMISSION)
		entry->scans += changed || !entry->scans;
}

static void on_node_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	if (!read_failures_conclude(request, result, STALE_NODE) ||
	    identify_confirm(survey, port, &result->data->node_info))
		return;

	/* The route ends at another node, so a cable on it has moved. */
	survey_request(survey, REASON_DISTRUST);
	survey->ports[port].reads.stale |=
		STALE_NODE | (fabric_is_switch_port(survey->fabric, port) ? STALE_SWITCH : 0);

	read_failures_count(survey, port);
	dr_paths_doubt(survey, port);
}

static void fill_change_bit(const struct smp_request *request, union smp_data *data)
{
	switch_info_copy(request->owner, request->subject, &data->switch_info);
	data->switch_info.port_state_change = true;
}

static void on_change_bit(const struct smp_request *request, const struct smp_result *result)
{
	if (read_failures_conclude(request, result, STALE_CHANGE_BIT))
		switch_info_take(request->owner, request->subject, &result->data->switch_info);
}

/* Counts a flap once, at the end of the link that sees it first. */
static void note_flap(struct survey *survey, uint32_t index, enum port_state before)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];

	if (port->peer == NO_INDEX || before == PORT_DOWN || !survey->is_master ||
	    (port->state != PORT_DOWN && (before != PORT_ACTIVE || port->state != PORT_INIT ||
					  fabric->ports[port->peer].state != PORT_ACTIVE)))
		return;
	if (survey->ports[index].health.is_admin_down ||
	    survey->ports[port->peer].health.is_admin_down) {
		survey->ports[index].health.is_admin_down =
			survey->ports[port->peer].health.is_admin_down = false;
		return;
	}
	observer_notify(&survey->observer,
			&(struct fabric_event){ FABRIC_EVENT_FLAP, fabric, .port = index });
	flaps_note(&survey->flaps, fabric, index, survey_now(survey));
	if (flaps_hold(&survey->flaps, fabric, index))
		survey_request(survey, REASON_ROUTE);
}

static void follow_link(struct survey *survey, uint32_t index)
{
	const struct port *port = &survey->fabric->ports[index];
	struct survey_port *entry = &survey->ports[index];

	if (entry->reads.write_unconfirmed && fabric_is_switch_port(survey->fabric, index))
		doubt_writes(survey, index);
	entry->reads.write_unconfirmed = false;
	if (port->state == PORT_DOWN) {
		entry->reads.stale &= ~STALE_PEER;
		entry->health.unidentified = false;
		entry->health.mute_count = entry->reads.contradictions = entry->reads.failures = 0;
		survey_resolve(survey, index, entry->health.problem);
		links_disconnect(survey, index, "down");
	} else if (survey_can_look_through(survey, index) &&
		   (port->peer == NO_INDEX || port->state < PORT_ACTIVE)) {
		survey_mark(survey, index, STALE_PEER);
	}
}

static bool is_in_service(const struct survey *survey, uint32_t index)
{
	const struct port *port = &survey->fabric->ports[index];

	if (!survey->ports[index].known)
		return false;
	if (!port->number)
		return survey_switch_of(survey, index)->live;
	return port->state == PORT_ACTIVE && port->peer != NO_INDEX &&
	       survey->fabric->ports[port->peer].state == PORT_ACTIVE;
}

/* A switch that refuses PortInfo for all its ports gets one problem, at port 0. */
static void report_bad_info(struct survey *survey, uint32_t port, const struct smp_result *result)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);

	if (!result->data && agent != port && survey->ports[agent].health.refuses_info)
		survey_resolve(survey, port, PORT_BAD_REPLY);
	else if (survey->ports[port].health.refuses_info)
		survey_raise(survey, port, PORT_BAD_REPLY,
			     "%s refuses to give its PortInfo: %s; its routes are kept",
			     port_label(survey->fabric, port).text, smp_failure_text(result));
	else
		survey_raise(survey, port, PORT_BAD_REPLY, "the PortInfo of %s cannot be used: %s",
			     port_label(survey->fabric, port).text,
			     result->data ? "it has no valid state" : smp_failure_text(result));
}

static void on_port_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;
	enum port_state before = survey->fabric->ports[port].state;
	struct port_health *health = &survey->ports[port].health;

	/*
	 * A port in service that refuses PortInfo still forwards. The far end will show if its link
	 * goes down.
	 */
	if (result->outcome == SMP_REJECTED)
		health->refuses_info = is_in_service(survey, port);

	bool has_data = read_failures_conclude(request, result, STALE_INFO);

	if (!has_data && (result->outcome != SMP_REJECTED || !survey_is_there(survey, port)))
		return;
	survey->ports[port].reads.unchecked = false;
	if (!result->data && health->refuses_info) {
		report_bad_info(survey, port, result);
		return;
	}
	if (!survey->ports[port].known || health->refuses_info)
		survey_resolve(survey, port, result->data ? PORT_BAD_REPLY : PORT_FINE);
	if (health->refuses_info && !survey->fabric->ports[port].number)
		survey_mark(survey, port, STALE_PORTS);
	health->refuses_info = false;
	if (!result->data || !port_info_take(survey, port, &result->data->port_info)) {
		report_bad_info(survey, port, result);
		survey->ports[port].known = false;
		survey->has_unread = true;
		survey_unready(survey, port);
		survey->ports[port].reads.stale &= ~STALE_PEER;
		return;
	}
	note_flap(survey, port, before);
	if (!survey_can_look_through(survey, port) && survey->fabric->ports[port].peer != NO_INDEX)
		survey->ports[port].reads.confirmed =
			survey->ports[survey->fabric->ports[port].peer].reads.confirmed;
	if (!survey->fabric->ports[port].number)
		survey_switch_of(survey, port)->port0_is_stale = false;
	else if (fabric_is_switch_port(survey->fabric, port))
		survey_switch_of(survey, port)->may_have_restarted &=
			survey->fabric->ports[port].state != PORT_ACTIVE;
	/* A Get(NodeInfo) through the port cannot be answered any more, so it is ended. */
	if (survey->fabric->ports[port].state == PORT_DOWN && before != PORT_DOWN)
		window_reroute(survey->window);
	/*
	 * Extended speeds show only with modifier bit 31, and qib refuses that bit without the
	 * capability (Linux, qib_mad.c). So a port that turns out to have them is read again.
	 */
	if (port_info_modifier(survey, port).extended_speeds && !request->modifier.extended_speeds)
		survey_mark(survey, port, STALE_INFO);
	else if (survey->fabric->ports[port].number)
		follow_link(survey, port);
}

static void on_state(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;

	if (result->data &&
	    result->data->port_info.state != survey->fabric->ports[request->subject].state)
		on_port_info(request, result);
	else
		read_failures_conclude(request, result, STALE_STATE);
}

static void on_description(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	struct fabric *fabric = survey->fabric;

	if (read_failures_conclude(request, result, STALE_DESCRIPTION))
		memcpy(fabric->nodes[fabric->ports[request->subject].node].description,
		       result->data->description, NODE_DESCRIPTION_SIZE);
}

static void on_peer(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	survey->ports[port].reads.probing = false;
	if (!survey_is_there(survey, port) || survey->fabric->ports[port].state == PORT_DOWN) {
		survey_resume(survey, port);
		return;
	}
	if (result->outcome == SMP_UNREACHABLE && result->was_sent) {
		survey->ports[port].reads.stale |= STALE_PEER;
		survey_defer(survey, port, NO_INDEX);
		return;
	}
	if (result->outcome != SMP_ANSWERED) {
		read_failures_count_peer(survey, port);
		survey_resume(survey, port);
		return;
	}
	switch (identify_peer(survey, port, &result->data->node_info)) {
	case IDENTITY_TAKEN:
		survey->ports[port].reads.confirmed = true;
		if (survey->ports[port].health.problem != PORT_STUCK &&
		    survey->ports[port].health.problem != PORT_MUTE &&
		    !survey->ports[port].health.refuses_info)
			survey_resolve(survey, port, survey->ports[port].health.problem);
		break;
	case IDENTITY_DISPUTED:
		survey->ports[port].reads.stale |= STALE_PEER;
		break;
	case IDENTITY_REFUSED:
		survey->ports[port].health.unidentified = true;
		links_disconnect(survey, port, "refused");
		break;
	}
	survey_resume(survey, port);
}

/* If the far end is not the known one, both ends are read in full to find out what has happened. */
static void on_same_peer(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, peer = survey->fabric->ports[port].peer;
	bool is_same = result->data && identify_is_peer(survey, port, &result->data->node_info);

	survey->ports[port].reads.probing = false;
	survey_resume(survey, port);
	if (!is_same)
		survey_mark(survey, port, STALE_INFO);
	if (peer == NO_INDEX)
		return;
	survey->ports[peer].reads.checked_by_peer &= is_same;
	/* A host is read again even if it is the same, since an SM may have started on it. */
	if (is_same != fabric_is_switch_port(survey->fabric, peer))
		survey_mark(survey, peer, STALE_INFO);
}

/* Requests */

static void mark_external_ports(struct survey *survey, uint32_t port0, unsigned what)
{
	for (unsigned n = 1; n <= fabric_node_of(survey->fabric, port0)->port_count; n++)
		survey_mark(survey, port0 + n, what);
}

/*
 * Resumes the external ports that waited for port 0, unless STALE_PORTS will mark them all anyway.
 */
static void mark_waiting_ports(struct survey *survey, uint32_t port0)
{
	if (!(survey->ports[port0].reads.stale & STALE_PORTS))
		mark_external_ports(survey, port0, 0);
}

static void mark_waiting_hosts(struct survey *survey, uint32_t port0)
{
	for (unsigned n = 1; n <= fabric_node_of(survey->fabric, port0)->port_count; n++) {
		uint32_t peer = survey->fabric->ports[port0 + n].peer;

		if (peer != NO_INDEX && !fabric_is_switch_port(survey->fabric, peer))
			survey_mark(survey, peer, 0);
	}
}

static bool may_look_through(struct survey *survey, uint32_t port)
{
	if (survey->ports[port].health.unidentified ||
	    survey->fabric->ports[port].state == PORT_DOWN)
		return false;
	if (dr_paths_can_pass(survey, port))
		return true;
	if (survey->fabric->ports[port].peer == NO_INDEX) {
		survey_raise(survey, port, PORT_TOO_FAR,
			     "what is behind %s is more than %d hops away, and is left out",
			     port_label(survey->fabric, port).text, DR_MAX_HOPS);
		survey->ports[port].health.unidentified = true;
	}
	return false;
}

/*
 * In a cold start every switch has PortStateChange set, although nearly always nothing has changed
 * since its ports were read. For a link in Init, one Get(NodeInfo) across it shows that it is up
 * and has the same ends. The replies to the Sets that arm it bring the rest of PortInfo.
 */
static void confirm_link(struct survey *survey, uint32_t port)
{
	static const struct smp_handler same_peer = { .done = on_same_peer };
	const struct port *near = &survey->fabric->ports[port];

	if (near->state != PORT_INIT || near->peer == NO_INDEX || near->sidelined ||
	    survey->fabric->ports[near->peer].state != PORT_INIT || !survey->ports[port].known ||
	    !may_look_through(survey, port)) {
		survey->ports[port].reads.stale |= STALE_INFO;
		return;
	}
	if (survey->ports[port].reads.checked_by_peer)
		return;
	survey->ports[near->peer].reads.checked_by_peer = survey->ports[port].reads.probing = true;
	survey_send_through(survey, &same_peer, survey, port);
}

/* Returns whether it sent a request to the port's own agent. */
static bool start_read(struct survey *survey, uint32_t port, enum stale what)
{
	static const struct smp_handler switch_info = { .done = on_switch_info },
					node_info = { .done = on_node_info },
					change_bit = { fill_change_bit, .done = on_change_bit },
					port_info = { .done = on_port_info },
					state = { .done = on_state },
					description = { .done = on_description },
					peer = { .done = on_peer };

	switch (what) {
	case STALE_SWITCH:
		survey_send(survey, &switch_info, survey, port, UMAD_SM_ATTR_SWITCH_INFO,
			    ZERO_MODIFIER);
		return true;
	case STALE_NODE:
		survey_send(survey, &node_info, survey, port, UMAD_SM_ATTR_NODE_INFO,
			    ZERO_MODIFIER);
		return true;
	case STALE_CHANGE_BIT:
		if (survey->may_write)
			survey_send(survey, &change_bit, survey, port, UMAD_SM_ATTR_SWITCH_INFO,
				    ZERO_MODIFIER);
		return survey->may_write;
	case STALE_INFO:
		survey_send(survey, &port_info, survey, port, UMAD_SM_ATTR_PORT_INFO,
			    port_info_modifier(survey, port));
		return true;
	case STALE_PORTS:
		mark_external_ports(survey, port, STALE_INFO);
		return false;
	case STALE_DESCRIPTION:
		survey_send(survey, &description, survey, port, UMAD_SM_ATTR_NODE_DESC,
			    ZERO_MODIFIER);
		return true;
	case STALE_PEER:
		survey->ports[port].reads.probing = may_look_through(survey, port);
		if (survey->ports[port].reads.probing)
			survey_send_through(survey, &peer, survey, port);
		return false;
	case STALE_STATE:
		survey_send(survey, &state, survey, port, UMAD_SM_ATTR_PORT_INFO,
			    port_info_modifier(survey, port));
		return true;
	case STALE_SINCE_READ:
		if (survey->fabric->ports[port].number)
			confirm_link(survey, port);
		else
			mark_external_ports(survey, port, STALE_SINCE_READ);
	}
	return false;
}

/*
 * An external port waits for its switch's NodeInfo and, on a new switch, for all reads of port 0.
 */
static bool waits_for_agent(const struct survey *survey, uint32_t agent)
{
	const struct port_reads *reads = &survey->ports[agent].reads;

	if (survey_switch_of(survey, agent)->stage != SWITCH_ADMITTED)
		return survey_is_reading(survey, agent);
	return reads->stale & STALE_NODE || (reads->reading && reads->latest == STALE_NODE);
}

/*
 * When the whole fabric is read again, a host waits until its switch port shows that the link is
 * still up. Otherwise every host that has gone would cost a timeout.
 */
static bool waits_for_link(const struct survey *survey, uint32_t host)
{
	uint32_t near = survey->fabric->ports[host].peer;

	if (host == survey->fabric->own_port || !fabric_is_switch_port(survey->fabric, near) ||
	    survey_switch_of(survey, near)->stage != SWITCH_FOUND)
		return false;

	const struct port_reads *reads = &survey->ports[near].reads;
	const struct survey_port *agent = &survey->ports[fabric_end_port_of(survey->fabric, near)];

	return !agent->health.mute &&
	       (agent->reads.stale & STALE_PORTS || reads->stale & STALE_INFO ||
		(reads->reading && reads->latest == STALE_INFO));
}

/* The kinds of read go round robin, or a stream of traps would starve all but the first kind. */
static enum stale next_stale(const struct port_reads *reads)
{
	unsigned may = reads->stale & ~(reads->probing ? STALE_PEER | STALE_SINCE_READ : 0);
	unsigned later = reads->latest ? may & -(2u * reads->latest) : 0;
	unsigned left = later ?: may;

	return left & -left;
}

/*
 * Asks for a round once a port is read, since it may need a Set, or its link may now be admitted.
 */
static void request_round(struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t near = fabric_is_switch_port(fabric, port) ? port : fabric->ports[port].peer;
	uint32_t sw = fabric_switch_of(fabric, near);
	bool is_awaited = !survey->ports[port].writes.ready && fabric->ports[port].peer != NO_INDEX;

	if (sw == NO_INDEX || survey_is_admitted(survey, sw))
		survey_request(survey, is_awaited ? REASON_WRITE : REASON_COMPARE);
}

void reads_start_next(struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port),
		 peer = survey->fabric->ports[port].peer;
	struct port_reads *reads = &survey->ports[port].reads;

	if (!survey_is_there(survey, port)) {
		reads->stale = 0;
		return;
	}
	if (survey->ports[agent].health.mute) {
		if (agent == port && fabric_is_switch_port(survey->fabric, port))
			mark_waiting_hosts(survey, port);
		survey_request(survey, REASON_COMPARE);
		return;
	}
	if (agent != port && peer != NO_INDEX && !fabric_is_switch_port(survey->fabric, peer))
		survey_mark(survey, peer, 0);
	if (reads->stale &&
	    (agent == port ? waits_for_link(survey, port) : waits_for_agent(survey, agent)))
		return;
	if (reads->stale && survey->ports[agent].reads.just_failed) {
		survey_defer(survey, port, NO_INDEX);
		return;
	}
	while (next_stale(reads) && !reads->reading) {
		reads->latest = next_stale(reads);
		reads->stale &= ~reads->latest;
		reads->reading = start_read(survey, port, reads->latest);
	}
	if (!survey_is_reading(survey, port)) {
		reads->latest = 0;
		request_round(survey, port);
	}
	if (!survey->fabric->ports[port].number && !waits_for_agent(survey, port))
		mark_waiting_ports(survey, port);
}
