#include "sweep/discover/discover_finish.h"

#include "fabric/names.h"
#include "sweep/discover/discover.h"
#include "sweep/discover/dr_paths.h"
#include "sweep/discover/link_health.h"
#include "sweep/discover/links.h"
#include "sweep/discover/read_failures.h"

/* The silent node cannot tell its name, so the problem names the one that was there last. */
static void report_silent_neighbour(struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t last = fabric->ports[port].last_peer;

	survey_raise_with(survey, port, PORT_MUTE,
			  "Restart the management agent of the node at the cable's other end, or "
			  "reboot that node. If it is only slow, raise `smp_timeout_ms`.",
			  "%s%s has a link, but nothing behind it answers%s%s",
			  port == fabric->own_port ? "our port " : "",
			  port_label(fabric, port).text,
			  last == NO_INDEX ? "" : "; it was last cabled to ",
			  last == NO_INDEX ? "" : port_label(fabric, last).text);
}

static void report_silence(struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	struct survey_port *entry = &survey->ports[port];
	bool blamed_peer = entry->health.blames_peer;

	entry->health.blames_peer =
		entry->health.unidentified && read_failures_blame_peer(survey, port);
	/* The far agent answers again by another route, so it may answer across this link too. */
	if (blamed_peer && entry->health.unidentified && !entry->health.blames_peer)
		discover_revive(survey, port);

	bool is_unexplained = entry->health.unidentified && !entry->health.blames_peer;

	if (entry->health.mute)
		survey_raise(survey, port, PORT_MUTE,
			     "%s does not answer management packets; its routes are kept",
			     port_label(fabric, port).text);
	else if (is_unexplained && entry->health.problem == PORT_FINE)
		report_silent_neighbour(survey, port);
	/* A standby leaves a silent node's reads unfinished, which is no sign that it answers. */
	else if (!is_unexplained && (survey->is_master || !survey_is_reading(survey, port)))
		survey_resolve(survey, port, PORT_MUTE);
}

static uint32_t top_lid_in_service(const struct fabric *fabric)
{
	uint32_t top = 0;

	for (const struct endpoint *end = fabric->endpoints;
	     end < fabric->endpoints + fabric->endpoint_count; end++)
		if (end->lid > top && fabric->ports[end->port].number &&
		    fabric->ports[end->port].state == PORT_ACTIVE)
			top = end->lid;
	return top;
}

/* Admitting a switch whose LFT is too small for the LIDs in use would renumber hosts in service. */
static bool is_too_small(const struct survey *survey, uint32_t port, uint32_t top_lid)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	if (sw == NO_INDEX || !survey->switches[sw].known)
		return false;

	uint32_t capacity = survey->fabric->switches[sw].lft_capacity;

	/* A switch in service is never left out, but that shows only once its ports are read. */
	return !capacity || (survey->switches[sw].is_read && capacity <= top_lid &&
			     !survey->switches[sw].live && survey->switches[sw].hops > 1);
}

static bool is_read(const struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t sw = fabric_switch_of(fabric, port);

	return survey->ports[port].known && survey->ports[fabric_end_port_of(fabric, port)].known &&
	       (sw == NO_INDEX || survey->switches[sw].known);
}

static bool is_being_read(const struct survey *survey, uint32_t port)
{
	uint32_t agent = fabric_end_port_of(survey->fabric, port);

	return !survey->ports[agent].health.mute &&
	       (survey_is_reading(survey, port) || survey_is_reading(survey, agent));
}

/* A quick test that saves most repairs two walks over all ports. */
static bool may_have_unusable(const struct survey *survey)
{
	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		if (is_too_small(survey, fabric_switch_node(survey->fabric, sw)->first_port,
				 MAX_UNICAST_LID + 1))
			return true;
	return survey->has_unread;
}

/* A node that fell silent before it was read can be neither numbered nor routed. */
static void drop_unusable(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t top_lid = top_lid_in_service(fabric);

	survey->has_unread = false;
	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].peer;
		bool too_small = peer != NO_INDEX && is_too_small(survey, port, top_lid);

		if (peer == NO_INDEX || (!too_small && is_read(survey, port)))
			continue;
		if (!too_small && is_being_read(survey, port)) {
			survey->has_unread = true;
			continue;
		}
		if (too_small)
			survey_raise(survey, peer, PORT_TOO_SMALL,
				     "%s, behind %s, is left out: its linear forwarding table "
				     "holds %u LIDs, "
				     "and LID %u is in use",
				     node_label(fabric, fabric->ports[port].node).text,
				     port_label(fabric, peer).text,
				     fabric->switches[fabric_switch_of(fabric, port)].lft_capacity,
				     top_lid);
		else if (survey->ports[fabric_end_port_of(fabric, port)].health.problem ==
			 PORT_BAD_REPLY)
			survey_raise(survey, peer, PORT_BAD_REPLY,
				     "%s gives no usable PortInfo, so its link to %s is left out",
				     node_label(fabric, fabric->ports[port].node).text,
				     port_label(fabric, peer).text);
		survey->ports[peer].health.unidentified = survey_can_look_through(survey, peer);
		links_disconnect(survey, peer, "unusable");
	}
}

/* A switch whose links have all been down may have rebooted, and kept nothing but its GUID. */
static void note_liveness(struct survey *survey, uint32_t sw)
{
	const struct node *node = fabric_switch_node(survey->fabric, sw);
	struct survey_switch *entry = &survey->switches[sw];
	bool live = false, reading = survey_is_reading(survey, node->first_port);

	for (unsigned number = 1; number <= node->port_count && !live; number++)
		live = survey->fabric->ports[node->first_port + number].state == PORT_ACTIVE;
	if (entry->live && !live) {
		survey_distrust_tables(survey, sw);
		survey_mark(survey, node->first_port, entry->port0_is_stale ? STALE_INFO : 0);
	}
	entry->live = live;
	if (!entry->may_have_restarted)
		return;
	for (unsigned number = 1; number <= node->port_count; number++)
		reading |= survey->ports[node->first_port + number].reads.stale & STALE_INFO ||
			   survey->ports[node->first_port + number].reads.reading;
	entry->may_have_restarted = live && reading && !survey->ports[node->first_port].health.mute;
}

static void judge_port(struct survey *survey, uint32_t port, bool is_quiet)
{
	struct survey_port *entry = &survey->ports[port];

	if (is_quiet) {
		entry->reads.contradictions = entry->reads.failures = 0;
		entry->reads.checked_by_peer = false;
	}
	if (entry->health.mute || entry->health.unidentified || entry->health.problem == PORT_MUTE)
		report_silence(survey, port);
}

void discover_finish(struct survey *survey)
{
	bool is_quiet = discover_is_quiet(survey);

	for (uint32_t sw = 0; sw < survey->fabric->switch_count; sw++)
		note_liveness(survey, sw);
	if (may_have_unusable(survey))
		drop_unusable(survey);
	dr_paths_mend(survey);
	for (uint32_t port = 0; port < survey->fabric->port_count; port++)
		judge_port(survey, port, is_quiet);
	link_health_check(survey);
}
