#include "sweep/reads.h"

#include "fabric/names.h"
#include "sweep/attributes.h"
#include "sweep/identify.h"
#include "sweep/links.h"
#include "sweep/paths.h"
#include "sweep/strikes.h"

/* Replies */

/*
 * Links that were swapped while in Init go Active as well as the old ones would have, and a switch
 * that has just rebooted takes its LID back, and then looks as if it never had. So does a host,
 * but without the P_Keys that it was given before.
 */
static void prove_writes(struct survey *survey, uint32_t port0, bool changed)
{
	survey_switch_of(survey, port0)->amnesias += changed && survey->ports[port0].unproven;
	for (unsigned n = 0; n <= fabric_node_of(survey->fabric, port0)->port_count; n++) {
		bool in_doubt = n && changed && survey->ports[port0 + n].unproven;
		uint32_t peer = survey->fabric->ports[port0 + n].peer;

		if (in_doubt)
			survey->ports[port0 + n].stale |= STALE_PEER;
		if (in_doubt && peer != NO_INDEX && survey->enforcing)
			survey->ports[peer].keys_known = false;
		survey->ports[port0 + n].unproven = false;
	}
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	if (!strikes_conclude(request, result, STALE_SWITCH))
		return;

	struct switch_record *record = survey_switch_of(survey, port);
	bool was_known = record->known;
	enum stale ports = record->just_vetted ? STALE_SINCE_READ : STALE_PORTS;

	record->just_vetted = false;
	if (field_get(result->data, IB_SW_LINEAR_FDB_TOP_F) !=
	    field_get(record->info, IB_SW_LINEAR_FDB_TOP_F)) {
		record->amnesias++;
		survey_mark(survey, port, STALE_INFO | STALE_PORTS | (was_known ? STALE_NODE : 0));
	}
	switch_info_take(survey, port, result->data);
	prove_writes(survey, port, field_get(result->data, IB_SW_STATE_CHANGE_F));
	/* Clear first and read the ports afterwards, or a change in between would be lost. */
	if (survey->may_write && record->vetted && field_get(result->data, IB_SW_STATE_CHANGE_F))
		survey_mark(survey, port,
			    STALE_CHANGE_BIT | STALE_INFO | ports | (was_known ? STALE_NODE : 0));
}

static void on_node_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	if (!strikes_conclude(request, result, STALE_NODE) ||
	    identify_confirm(survey, port, result->data))
		return;

	/* The route ends at somebody else, so a cable on it has moved. */
	survey->distrusted = true;
	survey->ports[port].stale |=
		STALE_NODE | (fabric_is_switch_port(survey->fabric, port) ? STALE_SWITCH : 0);

	strikes_count(survey, port);
	paths_doubt(survey, port);
}

static void fill_change_bit(const struct smp_request *request, uint8_t *data)
{
	switch_info_copy(request->owner, request->subject, data);
	field_set(data, IB_SW_STATE_CHANGE_F, 1);
}

static void on_change_bit(const struct smp_request *request, const struct smp_result *result)
{
	if (strikes_conclude(request, result, STALE_CHANGE_BIT))
		switch_info_take(request->owner, request->subject, result->data);
}

/* Of a link's two ends, the one that sees it first counts. */
static void note_flap(struct survey *survey, uint32_t index, enum port_state before)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *port = &fabric->ports[index];

	if (port->peer == NO_INDEX || before == PORT_DOWN || !survey->may_write ||
	    (port->state != PORT_DOWN && (before != PORT_ACTIVE || port->state != PORT_INIT ||
					  fabric->ports[port->peer].state != PORT_ACTIVE)))
		return;
	if (survey->ports[index].excused || survey->ports[port->peer].excused) {
		survey->ports[index].excused = survey->ports[port->peer].excused = false;
		return;
	}
	flaps_note(&survey->flaps, fabric, index, survey_now(survey), survey->problems);
	survey->changed |= flaps_hold(&survey->flaps, fabric, index);
}

static void follow_link(struct survey *survey, uint32_t index)
{
	const struct port *port = &survey->fabric->ports[index];
	struct port_record *record = &survey->ports[index];

	if (port->state == PORT_DOWN) {
		record->stale &= ~STALE_PEER;
		record->unidentified = false;
		record->relapses = 0;
		survey_resolve(survey, index, record->problem);
		links_disconnect(survey, index, "down");
	} else if (survey_can_look_through(survey, index) &&
		   (port->peer == NO_INDEX || port->state < PORT_ACTIVE)) {
		survey_mark(survey, index, STALE_PEER);
	}
}

static void on_port_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;
	enum port_state before = survey->fabric->ports[port].state;
	bool has_data = strikes_conclude(request, result, STALE_INFO);

	if (!has_data && (result->outcome != SMP_REJECTED || !survey_is_there(survey, port)))
		return;
	if (!result->data || !port_info_take(survey, port, result->data)) {
		survey_raise(survey, port, PORT_BAD_REPLY, "the PortInfo of %s cannot be used: %s",
			     port_label(survey->fabric, port).text,
			     result->data ? "it has no valid state" : smp_failure_text(result));
		survey->ports[port].known = false;
		survey->may_lack_reads = true;
		survey->ports[port].stale &= ~STALE_PEER;
		return;
	}
	note_flap(survey, port, before);
	/* Extended speeds show only to a manager that says it knows them. */
	if (port_info_modifier(survey, port) & ~request->modifier)
		survey_mark(survey, port, STALE_INFO);
	else if (survey->fabric->ports[port].number)
		follow_link(survey, port);
}

static void on_description(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	struct fabric *fabric = survey->fabric;

	if (strikes_conclude(request, result, STALE_DESCRIPTION))
		memcpy(fabric->nodes[fabric->ports[request->subject].node].description,
		       result->data, NODE_DESCRIPTION_SIZE);
}

static void on_peer(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	survey->ports[port].reading = false;
	if (!survey_is_there(survey, port) || survey->fabric->ports[port].state == PORT_DOWN) {
		survey_resume(survey, port);
		return;
	}
	if (result->outcome != SMP_ANSWERED) {
		strikes_count_peer(survey, port);
		survey_resume(survey, port);
		return;
	}
	switch (identify_peer(survey, port, result->data)) {
	case IDENTITY_TAKEN:
		if (survey->ports[port].problem != PORT_STUCK &&
		    survey->ports[port].problem != PORT_MUTE)
			survey_resolve(survey, port, survey->ports[port].problem);
		break;
	case IDENTITY_DISPUTED:
		survey->ports[port].stale |= STALE_PEER;
		survey_defer(survey, port);
		break;
	case IDENTITY_REFUSED:
		survey->ports[port].unidentified = true;
		links_disconnect(survey, port, "refused");
		break;
	}
	survey_resume(survey, port);
}

/* Any surprise has both ends read in full, which then tells what has happened. */
static void on_same_peer(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, peer = survey->fabric->ports[port].peer;
	bool is_same = result->data && identify_is_peer(survey, port, result->data);

	survey->ports[port].reading = false;
	survey_resume(survey, port);
	if (!is_same)
		survey_mark(survey, port, STALE_INFO);
	if (peer == NO_INDEX)
		return;
	survey->ports[peer].vouched &= is_same;
	/* A host that is still there is read again, since a manager may have started on it. */
	if (is_same != fabric_is_switch_port(survey->fabric, peer))
		survey_mark(survey, peer, STALE_INFO);
}

/* Requests */

static void mark_external_ports(struct survey *survey, uint32_t port0, unsigned what)
{
	for (unsigned n = 1; n <= fabric_node_of(survey->fabric, port0)->port_count; n++)
		survey_mark(survey, port0 + n, what);
}

static bool may_look_through(struct survey *survey, uint32_t port)
{
	if (survey->ports[port].unidentified || survey->fabric->ports[port].state == PORT_DOWN)
		return false;
	if (paths_can_pass(survey, port))
		return true;
	if (survey->fabric->ports[port].peer == NO_INDEX) {
		survey_raise(survey, port, PORT_TOO_FAR,
			     "what is behind %s is more than %d hops away, and is left out",
			     port_label(survey->fabric, port).text, DR_MAX_HOPS);
		survey->ports[port].unidentified = true;
	}
	return false;
}

/*
 * In a cold start every switch has its change bit set, and nearly always nothing has changed. For a
 * link in Init, one NodeInfo across it shows that it is up and has the same ends. The replies to
 * the Sets that arm it show the rest. Returns whether it sent a request.
 */
static bool confirm_link(struct survey *survey, uint32_t port)
{
	static const struct smp_handler same_peer = { .done = on_same_peer };
	const struct port *near = &survey->fabric->ports[port];

	if (near->state != PORT_INIT || near->peer == NO_INDEX || near->sidelined ||
	    survey->fabric->ports[near->peer].state != PORT_INIT || !survey->ports[port].known ||
	    !may_look_through(survey, port)) {
		survey->ports[port].stale |= STALE_INFO;
		return false;
	}
	if (survey->ports[port].vouched)
		return false;
	survey->ports[near->peer].vouched = true;
	survey_send_through(survey, &same_peer, survey, port);
	return true;
}

/* Returns whether it sent a request. */
static bool start_read(struct survey *survey, uint32_t port, enum stale what)
{
	static const struct smp_handler switch_info = { .done = on_switch_info },
					node_info = { .done = on_node_info },
					change_bit = { fill_change_bit, .done = on_change_bit },
					port_info = { .done = on_port_info },
					description = { .done = on_description },
					peer = { .done = on_peer };

	switch (what) {
	case STALE_SWITCH:
		survey_send(survey, &switch_info, survey, port, UMAD_SM_ATTR_SWITCH_INFO, 0);
		return true;
	case STALE_NODE:
		survey_send(survey, &node_info, survey, port, UMAD_SM_ATTR_NODE_INFO, 0);
		return true;
	case STALE_CHANGE_BIT:
		if (survey->may_write)
			survey_send(survey, &change_bit, survey, port, UMAD_SM_ATTR_SWITCH_INFO, 0);
		return survey->may_write;
	case STALE_INFO:
		survey_send(survey, &port_info, survey, port, UMAD_SM_ATTR_PORT_INFO,
			    port_info_modifier(survey, port));
		return true;
	case STALE_PORTS:
		mark_external_ports(survey, port, STALE_INFO);
		return false;
	case STALE_DESCRIPTION:
		survey_send(survey, &description, survey, port, UMAD_SM_ATTR_NODE_DESC, 0);
		return true;
	case STALE_PEER:
		if (!may_look_through(survey, port))
			return false;
		survey_send_through(survey, &peer, survey, port);
		return true;
	case STALE_SINCE_READ:
		if (survey->fabric->ports[port].number)
			return confirm_link(survey, port);
		mark_external_ports(survey, port, STALE_SINCE_READ);
	}
	return false;
}

void reads_start_next(struct survey *survey, uint32_t port)
{
	struct port_record *record = &survey->ports[port];
	const struct port_record *agent = &survey->ports[fabric_end_port_of(survey->fabric, port)];

	if (!survey_is_there(survey, port)) {
		record->stale = 0;
		return;
	}
	/* An external port waits until its switch has said who it is, and what it can do. */
	if (agent->mute || (agent != record && (agent->stale || agent->reading)))
		return;
	if (agent->troubled) {
		survey_defer(survey, port);
		return;
	}
	while (record->stale && !record->reading) {
		enum stale what = record->stale & -record->stale;

		record->stale &= ~what;
		record->reading = start_read(survey, port, what);
	}
	if (!record->reading && !survey->fabric->ports[port].number)
		mark_external_ports(survey, port, 0);
}
