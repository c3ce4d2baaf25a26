#include "sweep/discover/admission.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sweep/discover/discover.h"
#include "sweep/discover/links.h"
#include "util/alloc.h"

#define LOOK_INTERVAL_US MILLISECONDS(50)
#define PATIENCE_US SECONDS(1)
/* A first plan is worth waiting for while more than this part of the ports is still unread. */
enum { FEW = 4 };
/* As long as two reads take to fail, with all their retries. */
enum { UNKNOWN_PEER_TIMEOUTS = 14 };

static bool is_in_stage(const struct survey *survey, uint32_t sw, enum switch_stage stage)
{
	return survey->switches[sw].stage == stage &&
	       fabric_switch_node(survey->fabric, sw)->present;
}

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

/* Reading */

/* How much it matters that something is still unread, from the least. */
enum unread {
	UNREAD_NOTHING,
	UNREAD_LINK, /* Its switch is of use without it. */
	UNREAD_KNOWN_SWITCH, /* It is in service, and can be planned for as it was last read. */
	UNREAD_SWITCH,
	UNREAD_IN_SERVICE, /* Traffic depends on what we have never read, or a master may hide
			    * there.
			    */
};

struct unread_summary {
	enum unread worst;
	uint32_t unread_ports, ports;
	bool has_prompt_switch; /* A switch that answers in the usual time is still being read. */
};

static bool is_unread(const struct survey *survey, uint32_t port)
{
	return survey_is_reading(survey, port) &&
	       !survey->ports[fabric_end_port_of(survey->fabric, port)].health.mute;
}

static enum unread unread_of_link(const struct survey *survey, uint32_t port)
{
	const struct port *near = &survey->fabric->ports[port];
	bool has_host =
		near->peer != NO_INDEX && !fabric_is_switch_port(survey->fabric, near->peer);

	if (!is_unread(survey, port) && !(has_host && is_unread(survey, near->peer)))
		return UNREAD_NOTHING;
	/* What the first stage has stopped waiting for, the second does not begin to. */
	if (fabric_is_switch_port(survey->fabric, port) &&
	    survey_switch_of(survey, port)->stage == SWITCH_VETTED &&
	    (near->peer == NO_INDEX || !survey->ports[near->peer].known))
		return UNREAD_NOTHING;
	/* What has fallen silent keeps its place as we knew it. */
	if (near->state != PORT_ACTIVE ||
	    (near->peer != NO_INDEX && survey->ports[near->peer].known) ||
	    survey->ports[port].health.relapses)
		return UNREAD_LINK;
	/* Each link of a mute switch would take its turn at the few places for silent nodes. */
	if (near->peer == NO_INDEX &&
	    survey_now(survey) >=
		    survey->found_us +
			    UNKNOWN_PEER_TIMEOUTS * MILLISECONDS(survey->config->smp_timeout_ms))
		return UNREAD_LINK;
	return UNREAD_IN_SERVICE;
}

/* Reading it again could take a minute, in which nobody would repair anything. */
static bool is_known_and_sick(const struct survey *survey, const struct node *node)
{
	/* Silence alone may be that of a manager which hangs on it. */
	bool is_slow = window_is_slow(survey->window, node->first_port) &&
		       !window_is_silent(survey->window, node->first_port);

	if (!is_slow && !window_is_lossy(survey->window, node->first_port))
		return false;
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count; port++)
		if (!survey->ports[port].known)
			return false;
	return survey_now(survey) >= survey->found_us + PATIENCE_US;
}

static enum unread unread_of_switch(const struct survey *survey, uint32_t sw,
				    struct unread_summary *summary)
{
	const struct node *node = fabric_switch_node(survey->fabric, sw);
	uint32_t via = survey->switches[sw].via;
	bool in_service = survey->switches[sw].live ||
			  (via != NO_INDEX && survey->fabric->ports[via].state == PORT_ACTIVE);
	bool is_known = survey->switches[sw].stage == SWITCH_VETTED ||
			(survey->ports[node->first_port].writes.admitted &&
			 survey->ports[node->first_port].health.doubtful) ||
			is_known_and_sick(survey, node);
	enum unread own = !in_service ? UNREAD_SWITCH
			  : is_known  ? UNREAD_KNOWN_SWITCH
				      : UNREAD_IN_SERVICE;
	enum unread worst = UNREAD_NOTHING;

	if (is_unread(survey, node->first_port)) {
		summary->unread_ports += node->port_count;
		return own;
	}
	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		const struct port_reads *reads = &survey->ports[port].reads;
		bool lacks_info =
			is_unread(survey, port) &&
			(reads->stale & (STALE_INFO | (reads->probing ? 0 : STALE_SINCE_READ)) ||
			 (reads->reading && reads->latest == STALE_INFO));
		enum unread unread = lacks_info ? own
						: MIN(unread_of_link(survey, port),
						      is_known ? UNREAD_LINK : UNREAD_IN_SERVICE);

		summary->unread_ports += unread != UNREAD_NOTHING;
		worst = MAX(worst, unread);
	}
	return worst;
}

/* Marks the switches as read of which no more than `tolerated` is unread, and sums up the others.
 */
static struct unread_summary summarize_unread(struct survey *survey, enum switch_stage stage,
					      enum unread tolerated)
{
	struct unread_summary summary = { UNREAD_NOTHING };

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!is_in_stage(survey, sw, stage))
			continue;
		summary.ports += fabric_switch_node(survey->fabric, sw)->port_count;
		if (survey->switches[sw].is_read)
			continue;

		enum unread unread = unread_of_switch(survey, sw, &summary);

		survey->switches[sw].is_read = unread <= tolerated;
		summary.worst = MAX(summary.worst, unread);
		summary.has_prompt_switch |=
			unread > UNREAD_LINK &&
			!window_is_slow(survey->window, survey_port0(survey, sw));
	}
	return summary;
}

static uint32_t count_in_stage(const struct survey *survey, enum switch_stage stage, bool read_only)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		count += is_in_stage(survey, sw, stage) &&
			 (!read_only || survey->switches[sw].is_read);
	return count;
}

static bool has_waited_enough(const struct admission *admission, enum switch_stage stage,
			      const struct unread_summary *summary)
{
	const struct survey *survey = admission->survey;
	uint64_t now_us = survey_now(survey), since_us = admission->stages[stage].since_us;
	bool are_few = FEW * summary->unread_ports <= summary->ports;
	/* Before an election, one lost packet must not hide the part that has another manager. */
	bool has_retried = survey->is_master ||
			   now_us >= survey->found_switch_us +
					     MILLISECONDS(survey->config->smp_timeout_ms) +
					     LOOK_INTERVAL_US / 2;

	if ((summary->worst == UNREAD_LINK || (summary->worst == UNREAD_KNOWN_SWITCH && are_few)) &&
	    has_retried && now_us + 1 >= admission->stages[stage].progress_us + LOOK_INTERVAL_US)
		return true;
	/* A large fabric takes seconds to read, however well it answers. */
	if (summary->has_prompt_switch &&
	    now_us < admission->stages[stage].most_read_us + 2 * LOOK_INTERVAL_US)
		return false;
	if (count_in_stage(survey, SWITCH_ADMITTED, false))
		return now_us >= since_us + PATIENCE_US;
	/* Routes and LIDs are best chosen for the whole fabric, so a first reading waits longer. */
	return now_us >= MAX(since_us, survey->found_us) + PATIENCE_US && are_few;
}

static bool is_own_link_unread(const struct survey *survey)
{
	uint32_t own = survey->fabric->own_port;

	return survey->fabric->ports[own].number && !survey->ports[own].writes.ready &&
	       unread_of_link(survey, own) != UNREAD_NOTHING;
}

static enum stage_progress look(struct admission *admission, enum switch_stage stage)
{
	struct survey *survey = admission->survey;
	uint64_t *since_us = &admission->stages[stage].since_us;

	if (is_own_link_unread(survey))
		return STAGE_WAITING;

	struct unread_summary summary = summarize_unread(survey, stage, UNREAD_NOTHING);
	bool is_new = !*since_us;

	*since_us = summary.ports ? *since_us ?: survey_now(survey) + 1 : 0;
	if (summary.unread_ports < admission->stages[stage].unread_ports ||
	    admission->stages[stage].progress_us < MAX(survey->found_us, *since_us)) {
		admission->stages[stage].progress_us = survey_now(survey) + 1;
		admission->stages[stage].unread_ports = summary.unread_ports;
	}
	if (summary.ports - summary.unread_ports > admission->stages[stage].most_read)
		admission->stages[stage].most_read_us = survey_now(survey);
	admission->stages[stage].most_read = MAX(summary.ports - summary.unread_ports,
						 is_new ? 0 : admission->stages[stage].most_read);
	if (summary.worst == UNREAD_NOTHING)
		return summary.ports ? STAGE_READ : STAGE_EMPTY;
	if (summary.worst == UNREAD_IN_SERVICE || !has_waited_enough(admission, stage, &summary))
		return STAGE_WAITING;
	summarize_unread(survey, stage, UNREAD_KNOWN_SWITCH);
	return count_in_stage(survey, stage, true) ? STAGE_READ : STAGE_WAITING;
}

enum stage_progress admission_progress(struct admission *admission, enum switch_stage stage,
				       uint64_t *deadline)
{
	struct survey *survey = admission->survey;
	uint64_t *next_us = &admission->stages[stage].next_look_us;

	if (!survey->has_unadmitted)
		return STAGE_EMPTY;

	/* A look walks all the ports that are in question, which is too much for every reply. */
	enum stage_progress progress = discover_is_quiet(survey) || survey_now(survey) >= *next_us
					       ? look(admission, stage)
					       : STAGE_WAITING;

	admission->stages[stage].is_read = progress == STAGE_READ;
	if (progress != STAGE_WAITING)
		*next_us = 0;
	else if (survey_now(survey) >= *next_us)
		*next_us = survey_now(survey) + LOOK_INTERVAL_US;
	if (progress == STAGE_WAITING)
		*deadline = MIN(*deadline, *next_us);
	return progress;
}

void admission_vet(struct admission *admission)
{
	struct survey *survey = admission->survey;

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		if (!is_in_stage(survey, sw, SWITCH_FOUND) || !survey->switches[sw].is_read)
			continue;
		enter_stage(survey, sw, SWITCH_VETTED);
		survey_mark(survey, survey_port0(survey, sw), STALE_SWITCH);
	}
	admission->stages[SWITCH_FOUND].since_us = 0;
}

/* Rounds */

static void admit_switches(struct admission *admission)
{
	struct survey *survey = admission->survey;

	if (!admission->stages[SWITCH_VETTED].is_read)
		return;
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++) {
		struct survey_switch *record = &survey->switches[sw];
		struct survey_port *port0 = &survey->ports[survey_port0(survey, sw)];

		if (!is_in_stage(survey, sw, SWITCH_VETTED) || !record->is_read || !record->known ||
		    !port0->known)
			continue;
		enter_stage(survey, sw, SWITCH_ADMITTED);
		port0->writes.admitted = true;
		survey_request(survey, REASON_ROUTE);
	}
	admission->stages[SWITCH_VETTED].since_us = 0;
	admission->stages[SWITCH_VETTED].is_read = false;
}

static bool may_be_admitted(const struct survey *survey, uint32_t port)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	return survey->ports[port].known && (sw == NO_INDEX || survey_is_admitted(survey, sw));
}

/* Whether discovery may yet learn that this end of the link is not what we take it for. */
static bool is_in_doubt(const struct survey *survey, uint32_t port)
{
	const struct port_reads *reads = &survey->ports[port].reads;
	/* A link in Init is asked about at each look at its switch, which may never end. */
	bool is_open = !reads->confirmed && is_unread(survey, port);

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
			/* Its routes are broken until it is Active again, unless they go round it.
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

/* Directed routes use any link, so a switch may be within our reach and not within the plan's. */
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
		enter_stage(survey, cut_off.at[i], SWITCH_VETTED);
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
