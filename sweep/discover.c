#include "sweep/discover.h"

#include "fabric/names.h"
#include "sweep/attributes.h"
#include "sweep/health.h"
#include "sweep/identify.h"
#include "sweep/links.h"
#include "sweep/paths.h"

/*
 * A strike is a request with all its retries. Leaving out something that carries traffic would
 * move or cut routes, so it gets several, by other routes where there are any. Anything else gets
 * one, and joins later: a booting host must not hold up a repair.
 */
enum { STRIKES_IN_SERVICE = 3 };

static bool can_look_through(const struct survey *survey, uint32_t port)
{
	return fabric_is_switch_port(survey->fabric, port) ? survey->fabric->ports[port].number
							   : port == survey->fabric->own_port;
}

static bool is_there(const struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);

	return agent == survey->fabric->own_port || fabric_is_live_end_port(survey->fabric, agent);
}

static void defer(struct survey *survey, uint32_t port)
{
	if (!survey->ports[port].listed)
		index_list_add(&survey->deferred, port);
	survey->ports[port].listed = true;
}

/* A read is over: has read_next() look at the port again, even if nothing more is stale. */
static void resume(struct survey *survey, uint32_t port)
{
	if (!survey->ports[port].listed)
		index_list_add(&survey->stale, port);
	survey->ports[port].listed = true;
}

/* Failures */

static void mark_neighbours(struct survey *survey, const struct node *node)
{
	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t peer = survey->fabric->ports[node->first_port + number].peer;

		/* The port too: another master may have cleared the switch's change bit. */
		if (fabric_is_switch_port(survey->fabric, peer))
			survey_mark_link(survey, peer);
	}
}

static unsigned strikes_allowed(const struct survey *survey, uint32_t agent)
{
	uint32_t peer = survey->fabric->ports[agent].peer;
	bool in_service = peer == NO_INDEX || survey->fabric->ports[peer].state == PORT_ACTIVE;

	return in_service && survey->ports[agent].relapses < 2 ? STRIKES_IN_SERVICE : 1;
}

static void strike_agent(struct survey *survey, uint32_t agent)
{
	struct port_record *record = &survey->ports[agent];
	uint32_t peer = survey->fabric->ports[agent].peer;

	if (record->troubled) /* Its requests fail together, and count once a round. */
		return;
	record->troubled = true;
	defer(survey, agent);
	/* A dead switch sends no trap, but its neighbours have seen it go. */
	if (fabric_is_switch_port(survey->fabric, agent) && !record->failures)
		mark_neighbours(survey, fabric_node_of(survey->fabric, agent));
	else if (!record->failures && fabric_is_switch_port(survey->fabric, peer))
		survey_mark_link(survey, peer);
	paths_shun(survey, agent);
	record->doubtful = true;
	record->mute |= ++record->failures >= strikes_allowed(survey, agent);
}

static void give_up_on_peer(struct survey *survey, uint32_t port)
{
	survey->ports[port].unidentified = true;
	/* A link that has stayed Active still has the same ends, and still forwards. */
	if (survey->fabric->ports[port].state != PORT_ACTIVE)
		links_disconnect(survey, port, "unanswered");
}

/*
 * Starts every reply's handling. Returns whether there is data to take. An agent that refuses one
 * detail is alive all the same, and the rest of it is read.
 */
static bool conclude(const struct smp_request *request, const struct smp_result *result,
		     enum stale what)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, agent = request->target;
	bool is_detail = port != agent || what == STALE_DESCRIPTION;

	survey->ports[port].reading = false;
	if (!is_there(survey, port))
		return false;
	/* A switch that drops Sets can still be read, and keeps its bit for the next look. */
	if (result->outcome == SMP_ANSWERED || (result->outcome == SMP_REJECTED && is_detail) ||
	    what == STALE_CHANGE_BIT) {
		survey->paths_stale |= survey->ports[agent].doubtful &&
				       fabric_is_switch_port(survey->fabric, agent);
		survey->ports[agent].doubtful = false;
		resume(survey, port);
		return result->data;
	}
	survey->ports[port].stale |= what;
	defer(survey, port);
	/* Every switch knows these attributes, so this may be some other node. */
	if (result->outcome == SMP_REJECTED && !survey->ports[agent].failures)
		paths_doubt(survey, agent);
	strike_agent(survey, agent);
	return false;
}

/* Replies */

/*
 * Links that were swapped while in Init go Active as well as the old ones would have, and a switch
 * that has just rebooted takes its LID back, and then looks as if it never had.
 */
static void prove_writes(struct survey *survey, uint32_t port0, bool changed)
{
	survey_switch_of(survey, port0)->amnesias += changed && survey->ports[port0].unproven;
	for (unsigned n = 0; n <= fabric_node_of(survey->fabric, port0)->port_count; n++) {
		if (n && changed && survey->ports[port0 + n].unproven)
			survey->ports[port0 + n].stale |= STALE_PEER;
		survey->ports[port0 + n].unproven = false;
	}
}

static void on_switch_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	if (!conclude(request, result, STALE_SWITCH))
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

	if (!conclude(request, result, STALE_NODE) || identify_confirm(survey, port, result->data))
		return;

	/* The route ends at somebody else, so a cable on it has moved. */
	survey->distrusted = true;
	survey->ports[port].stale |=
		STALE_NODE | (fabric_is_switch_port(survey->fabric, port) ? STALE_SWITCH : 0);

	strike_agent(survey, port);
	paths_doubt(survey, port);
}

static void fill_change_bit(const struct smp_request *request, uint8_t *data)
{
	switch_info_copy(request->owner, request->subject, data);
	field_set(data, IB_SW_STATE_CHANGE_F, 1);
}

static void on_change_bit(const struct smp_request *request, const struct smp_result *result)
{
	if (conclude(request, result, STALE_CHANGE_BIT))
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
	} else if (can_look_through(survey, index) &&
		   (port->peer == NO_INDEX || port->state < PORT_ACTIVE)) {
		survey_mark(survey, index, STALE_PEER);
	}
}

static void on_port_info(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;
	enum port_state before = survey->fabric->ports[port].state;
	bool has_data = conclude(request, result, STALE_INFO);

	if (!has_data && (result->outcome != SMP_REJECTED || !is_there(survey, port)))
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

	if (conclude(request, result, STALE_DESCRIPTION))
		memcpy(fabric->nodes[fabric->ports[request->subject].node].description,
		       result->data, NODE_DESCRIPTION_SIZE);
}

static void on_silent_peer(struct survey *survey, uint32_t port, const struct smp_result *result)
{
	struct port_record *record = &survey->ports[port];
	bool in_service = survey->fabric->ports[port].state == PORT_ACTIVE;

	if (in_service && !record->relapses && ++record->failures < STRIKES_IN_SERVICE) {
		record->stale |= STALE_PEER;
		defer(survey, port);
		return;
	}
	give_up_on_peer(survey, port);
}

static void on_peer(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject;

	survey->ports[port].reading = false;
	if (!is_there(survey, port) || survey->fabric->ports[port].state == PORT_DOWN) {
		resume(survey, port);
		return;
	}
	if (result->outcome != SMP_ANSWERED) {
		on_silent_peer(survey, port, result);
		resume(survey, port);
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
		defer(survey, port);
		break;
	case IDENTITY_REFUSED:
		survey->ports[port].unidentified = true;
		links_disconnect(survey, port, "refused");
		break;
	}
	resume(survey, port);
}

/* Any surprise has both ends read in full, which then tells what has happened. */
static void on_same_peer(const struct smp_request *request, const struct smp_result *result)
{
	struct survey *survey = request->owner;
	uint32_t port = request->subject, peer = survey->fabric->ports[port].peer;
	bool is_same = result->data && identify_is_peer(survey, port, result->data);

	survey->ports[port].reading = false;
	resume(survey, port);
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

/* A port has one read under way at a time, so that each can rely on those before it. */
static void read_next(struct survey *survey, uint32_t port)
{
	struct port_record *record = &survey->ports[port];
	const struct port_record *agent = &survey->ports[fabric_end_port_of(survey->fabric, port)];

	if (!is_there(survey, port)) {
		record->stale = 0;
		return;
	}
	/* An external port waits until its switch has said who it is, and what it can do. */
	if (agent->mute || (agent != record && (agent->stale || agent->reading)))
		return;
	if (agent->troubled) {
		defer(survey, port);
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

/* Ends */

static void report_silence(struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	const struct port_record *record = &survey->ports[port];

	if (record->mute)
		survey_raise(survey, port, PORT_MUTE,
			     "%s does not answer management packets; its routes are kept",
			     port_label(fabric, port).text);
	else if (record->unidentified && record->problem == PORT_FINE)
		survey_raise(survey, port, PORT_MUTE,
			     "%s has a link, but nothing behind it answers",
			     port_label(fabric, port).text);
	else if (!record->unidentified)
		survey_resolve(survey, port, PORT_MUTE);
}

static uint32_t top_lid_in_service(const struct fabric *fabric)
{
	uint32_t top = 0;

	for (const struct port *port = fabric->ports; port < fabric->ports + fabric->port_count;
	     port++)
		if (port->lid > top && port->number && port->state == PORT_ACTIVE)
			top = port->lid;
	return top;
}

/* Taking in a switch whose table is too small would renumber hosts that are at work. */
static bool is_too_small(const struct survey *survey, uint32_t port, uint32_t top_lid)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	if (sw == NO_INDEX || !survey->switches[sw].known)
		return false;

	uint32_t capacity = survey->fabric->switches[sw].lft_capacity;

	return !capacity ||
	       (capacity <= top_lid && !survey->switches[sw].live && survey->switches[sw].hops > 1);
}

static bool is_read(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t sw = fabric_switch_of(fabric, port);

	return survey->ports[port].known && survey->ports[fabric_end_port_of(fabric, port)].known &&
	       (sw == NO_INDEX || survey->switches[sw].known);
}

/* Spares most repairs two walks over all ports. */
static bool may_have_unusable(const struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		if (is_too_small(survey, fabric_switch_node(survey->fabric, sw)->first_port,
				 MAX_UNICAST_LID + 1))
			return true;
	return survey->may_lack_reads;
}

/* A node that fell silent before it was read can be neither numbered nor routed. */
static void drop_unusable(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t top_lid = top_lid_in_service(fabric);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;
		bool too_small = peer != NO_INDEX && is_too_small(survey, port, top_lid);

		if (peer == NO_INDEX || (!too_small && is_read(survey, port)))
			continue;
		if (too_small)
			survey_raise(survey, peer, PORT_TOO_SMALL,
				     "%s, behind %s, is left out: its linear forwarding table "
				     "holds %u LIDs, "
				     "and LID %u is in use",
				     node_label(fabric, fabric->ports[port].node).text,
				     port_label(fabric, peer).text,
				     fabric->switches[fabric_switch_of(fabric, port)].lft_capacity,
				     top_lid);
		survey->ports[peer].unidentified = can_look_through(survey, peer);
		links_disconnect(survey, peer, "unusable");
	}
}

/* A switch whose links have all been down may have rebooted, and kept nothing but its GUID. */
static void note_liveness(struct survey *survey, uint32_t sw)
{
	const struct node *node = fabric_switch_node(survey->fabric, sw);
	struct switch_record *record = &survey->switches[sw];
	bool live = false;

	for (unsigned number = 1; number <= node->port_count && !live; number++)
		live = survey->fabric->ports[node->first_port + number].state == PORT_ACTIVE;
	record->amnesias += record->live && !live;
	record->live = live;
}

static void finish(struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		note_liveness(survey, sw);
	if (may_have_unusable(survey))
		drop_unusable(survey);
	survey->may_lack_reads = false;
	paths_mend(survey);
	links_announce(survey);
	for (uint32_t port = 0; port < survey->fabric->port_count; port++) {
		struct port_record *record = &survey->ports[port];

		record->contradictions = record->failures = 0;
		record->troubled = record->vouched = false;
		if (record->degraded || record->below_best)
			health_check_link(survey, port);
		record->below_best = false;
		if (record->mute || record->unidentified || record->problem == PORT_MUTE)
			report_silence(survey, port);
	}
}

static void read_listed(struct survey *survey)
{
	/* The list grows while it is walked. */
	for (size_t i = 0; i < survey->stale.count; i++) {
		uint32_t port = survey->stale.at[i];

		survey->ports[port].listed = false;
		read_next(survey, port);
	}
	survey->stale.count = 0;
}

static void start_round(struct survey *survey)
{
	for (size_t i = 0; i < survey->deferred.count; i++) {
		uint32_t port = survey->deferred.at[i];

		survey->ports[fabric_end_port_of(survey->fabric, port)].troubled = false;
		index_list_add(&survey->stale, port);
	}
	survey->deferred.count = 0;
}

bool discover_advance(struct survey *survey)
{
	for (;;) {
		paths_mend(survey);
		read_listed(survey);
		if (window_pending(survey->window))
			return false;
		if (!survey->deferred.count)
			break;
		start_round(survey);
	}
	finish(survey);
	return true;
}

void discover_unvet(struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		uint32_t port0 = fabric_switch_node(survey->fabric, sw)->first_port;

		survey->switches[sw].vetted = false;
		survey->ports[port0].stale &= ~STALE_CHANGE_BIT;
	}
}

bool discover_mark_uncleared(struct survey *survey)
{
	bool any = false;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!survey->switches[sw].known || survey->switches[sw].vetted)
			continue;
		any = survey->switches[sw].vetted = survey->switches[sw].just_vetted = true;
		survey_mark(survey, fabric_switch_node(survey->fabric, sw)->first_port,
			    STALE_SWITCH);
	}
	return any;
}

void discover_revive(struct survey *survey, uint32_t port)
{
	struct port_record *record = &survey->ports[port];

	if ((record->unidentified || record->mute) && record->relapses < MAX_RELAPSES)
		record->relapses++;
	if (record->unidentified) {
		record->unidentified = false;
		survey_mark(survey, port, STALE_INFO | STALE_PEER);
	}
	if (record->mute) {
		record->mute = false;
		survey_mark(survey, port, STALE_NODE | STALE_INFO);
		if (fabric_is_switch_port(survey->fabric, port))
			survey_mark(survey, port, STALE_SWITCH | STALE_PORTS);
	}
}
