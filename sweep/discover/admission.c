#include "sweep/discover/admission.h"

#include <stdlib.h>

#include "sweep/discover/links.h"
#include "util/alloc.h"

static void enter_stage(struct survey *survey, uint32_t sw, enum switch_stage stage)
{
	survey->switches[sw].stage = stage;
	survey->switches[sw].is_read = stage == SWITCH_ADMITTED;
	survey->switches[sw].scans = 0;
}

void admission_restart(struct admission *admission)
{
	struct survey *survey = admission->survey;

	*admission = (struct admission){ .survey = survey };
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		enter_stage(survey, sw, SWITCH_FOUND);
		survey->switches[sw].table_epoch++;
		survey->ports[survey_port0(survey, sw)].reads.stale &= ~STALE_CHANGE_BIT;
	}
	for (uint32_t port = 0; port < survey->fabric->port_count; port++)
		survey->ports[port].writes.ready = survey->ports[port].reads.confirmed = false;
	for (uint32_t node = 0; node < survey->fabric->node_count; node++)
		if (survey->fabric->nodes[node].present)
			survey_mark_node(survey, node);
	window_reroute(survey->window);
	survey->found_us = survey->found_switch_us = survey_now(survey);
	survey->has_unadmitted = true;
}

enum stage_progress admission_progress(struct admission *admission, enum switch_stage stage,
				       uint64_t *deadline)
{
	return read_progress_check(admission->survey, &admission->stages[stage], stage, deadline);
}

void admission_allow_writes(struct admission *admission)
{
	struct survey *survey = admission->survey;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!survey_is_in_stage(survey, sw, SWITCH_FOUND) || !survey->switches[sw].is_read)
			continue;
		enter_stage(survey, sw, SWITCH_WRITABLE);
		survey_mark(survey, survey_port0(survey, sw), STALE_SWITCH);
	}
	admission->stages[SWITCH_FOUND].since_us = 0;
}

/* Rounds */

static void admit_switches(struct admission *admission)
{
	struct survey *survey = admission->survey;

	if (!admission->stages[SWITCH_WRITABLE].is_read)
		return;
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		struct survey_switch *entry = &survey->switches[sw];
		struct survey_port *port0 = &survey->ports[survey_port0(survey, sw)];

		if (!survey_is_in_stage(survey, sw, SWITCH_WRITABLE) || !entry->is_read ||
		    !entry->known || !port0->known)
			continue;
		enter_stage(survey, sw, SWITCH_ADMITTED);
		port0->writes.admitted = true;
		survey_request(survey, REASON_ROUTE);
	}
	admission->stages[SWITCH_WRITABLE].since_us = 0;
	admission->stages[SWITCH_WRITABLE].is_read = false;
}

static bool may_be_admitted(const struct survey *survey, uint32_t port)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	return survey->ports[port].known && (sw == NO_INDEX || survey_is_admitted(survey, sw));
}

/* Whether a pending read may still show that this end of the link has changed. */
static bool is_in_doubt(const struct survey *survey, uint32_t port)
{
	const struct port_reads *reads = &survey->ports[port].reads;
	/*
	 * Only reads before the link is confirmed count. A link in Init is read again at every scan
	 * of its switch, and those scans may never stop.
	 */
	bool is_open = !reads->confirmed && survey_is_unread(survey, port);

	if (!fabric_is_switch_port(survey->fabric, port))
		return is_open;
	return survey_switch_of(survey, port)->may_have_restarted ||
	       (is_open && (reads->stale & (STALE_PEER | STALE_SINCE_READ) || reads->probing));
}

static bool is_certain(const struct survey *survey, uint32_t a, uint32_t b)
{
	const struct port *ports = survey->fabric->ports;

	if (ports[a].state == PORT_ACTIVE && ports[b].state == PORT_ACTIVE)
		return true;
	return ports[a].state != PORT_DOWN && ports[b].state != PORT_DOWN &&
	       !is_in_doubt(survey, a) && !is_in_doubt(survey, b);
}

static void set_admitted(struct survey *survey, uint32_t a, uint32_t b, bool admitted)
{
	if (survey->ports[a].writes.admitted == admitted)
		return;
	survey->ports[a].writes.admitted = survey->ports[b].writes.admitted = admitted;
	survey_request(survey, REASON_ROUTE);
}

static bool is_lagging(const struct survey *survey, uint32_t port)
{
	return survey->ports[fabric_end_port_of(survey->fabric, port)].writes.lagging;
}

static void review_link(struct survey *survey, uint32_t a, uint32_t b, bool grow)
{
	struct port_writes *near = &survey->ports[a].writes, *far = &survey->ports[b].writes;

	if (!may_be_admitted(survey, a) || !may_be_admitted(survey, b)) {
		set_admitted(survey, a, b, false);
		survey_unready(survey, a);
		return;
	}
	/* Writes that were queued for an earlier link at this port must end first. */
	if ((near->ready && far->ready) || !is_certain(survey, a, b) || is_lagging(survey, a) ||
	    is_lagging(survey, b))
		return;
	if (near->admitted || grow) {
		set_admitted(survey, a, b, true);
		near->ready = far->ready = true;
	}
}

static void review_ports(struct survey *survey, bool grow)
{
	const struct fabric *fabric = survey->fabric;

	survey->has_unadmitted = survey->has_unready = false;
	survey->retry_us = NO_DEADLINE;
	for (uint32_t index = 0; index < fabric->port_count; index++) {
		const struct port *port = &fabric->ports[index];
		struct port_writes *writes = &survey->ports[index].writes;

		if (writes->failed)
			survey_expire_failure(survey, index);
		if (port->peer != NO_INDEX && index < port->peer) {
			review_link(survey, index, port->peer, grow);
			survey->has_unadmitted |= !writes->admitted;
			survey->has_unready |= !writes->ready;
			/*
			 * Routes over this link are broken until it is Active again, so new ones
			 * must avoid it.
			 */
			if (writes->admitted && !writes->ready && !port->sidelined &&
			    fabric_is_trunk(fabric, index))
				survey_request(survey, REASON_ROUTE);
		} else if (!port->number && fabric_is_switch_port(fabric, index)) {
			writes->admitted = writes->ready = may_be_admitted(survey, index);
			survey->has_unadmitted |=
				!writes->admitted && fabric_node_of(fabric, index)->present;
		}
	}
}

static void reach(const struct survey *survey, uint32_t port, bool *reached,
		  struct index_list *switches)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	if (sw == NO_INDEX || reached[sw] || !survey->ports[port].writes.admitted)
		return;
	reached[sw] = true;
	index_list_add(switches, sw);
}

/* Lists the admitted switches to which no admitted links lead. */
static struct index_list find_cut_off(const struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	const struct port *own = &fabric->ports[fabric->own_port];
	bool *reached = xcalloc(fabric->switch_count, sizeof(*reached));
	struct index_list switches = { 0 };

	reach(survey, own->number ? own->peer : fabric->own_port, reached, &switches);
	for (size_t i = 0; i < switches.count; i++) {
		const struct node *node = fabric_switch_node(fabric, switches.at[i]);

		for (unsigned number = 1; number <= node->port_count; number++)
			reach(survey, fabric->ports[node->first_port + number].peer, reached,
			      &switches);
	}
	switches.count = 0;
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (survey_is_admitted(survey, sw) && !reached[sw])
			index_list_add(&switches, sw);
	free(reached);
	return switches;
}

/*
 * Directed routes use any link, so SMPs may reach a switch that no admitted link leads to. This
 * admits the missing links, or else takes the switch out of the plan.
 */
static void keep_connected(struct admission *admission)
{
	struct survey *survey = admission->survey;
	struct index_list cut_off = find_cut_off(survey);

	if (cut_off.count) {
		admit_switches(admission);
		review_ports(survey, true);
		free(cut_off.at);
		cut_off = find_cut_off(survey);
	}
	for (size_t i = 0; i < cut_off.count; i++) {
		enter_stage(survey, cut_off.at[i], SWITCH_WRITABLE);
		survey_distrust_tables(survey, cut_off.at[i]);
		survey_request(survey, REASON_ROUTE);
	}
	if (cut_off.count)
		review_ports(survey, false);
	free(cut_off.at);
}

bool admission_begin_round(struct admission *admission, bool grow)
{
	struct survey *survey = admission->survey;

	if (grow)
		admit_switches(admission);
	review_ports(survey, grow);
	if (survey->has_unadmitted)
		keep_connected(admission);
	links_announce(survey);
	survey->round_switch_count = survey->fabric->switch_count;
	return survey->ports[survey->fabric->own_port].writes.admitted;
}

static void leave_out(const struct survey *survey, struct fabric *copy, uint32_t index)
{
	struct node *node = &copy->nodes[index];
	bool has_link = false;

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		if (survey->ports[port].writes.admitted) {
			has_link = true;
		} else if (survey->fabric->ports[port].peer != NO_INDEX) {
			fabric_disconnect(copy, port);
			copy->ports[port].state = PORT_DOWN;
		}
	}
	node->present = node->type == NODE_SWITCH
				? survey_is_admitted(survey, node->switch_index)
				: has_link || index == copy->ports[copy->own_port].node;
}

struct fabric *admission_snapshot(const struct survey *survey)
{
	struct fabric *copy = fabric_copy(survey->fabric);

	for (uint32_t node = 0; survey->has_unadmitted && node < copy->node_count; node++)
		if (copy->nodes[node].present)
			leave_out(survey, copy, node);
	return copy;
}
