#include "sweep/discover/links.h"

#include "fabric/names.h"
#include "sweep/discover/attributes.h"

static bool may_log_link(struct survey *survey)
{
	return !survey->quiet && log_limit_allows(&survey->link_log, survey_now(survey));
}

/*
 * Resets the port's entry. The members that are kept either must outlast the port's absence, or
 * record that it is in a list or has a request under way.
 */
static void forget_port(struct survey *survey, uint32_t port)
{
	struct survey_port *entry = &survey->ports[port];

	survey_resolve(survey, port, entry->health.problem);
	*entry = (struct survey_port){
		.fdr10 = { .asking = entry->fdr10.asking },
		.reads = { .contradictions = entry->reads.contradictions,
			   .listed = entry->reads.listed,
			   .reading = entry->reads.reading,
			   .probing = entry->reads.probing },
		.health = { .was_active = entry->health.was_active,
			    .has_vports = entry->health.has_vports },
		.writes = { .lagging = entry->writes.lagging,
			    .needs_reregister = entry->writes.needs_reregister,
			    .restarted_link = entry->writes.restarted_link },
	};
	memset(survey_port_info_as_read(survey, port), 0, survey->codec->port_info_size);
	survey->fabric->ports[port].state = PORT_DOWN;
	survey->fabric->ports[port].capabilities = 0;
}

void links_add_end_port(struct survey *survey, uint32_t port)
{
	uint32_t near = fabric_switch_of(survey->fabric, survey->fabric->ports[port].peer);

	survey->fabric->nodes[survey->fabric->ports[port].node].present = true;
	/*
	 * A host that we find late, or that came up while our link was down, has not registered
	 * with our SA.
	 */
	survey->ports[port].writes.needs_reregister |=
		!survey->quiet || (!survey->ports[port].health.was_active &&
				   (survey->is_master || survey->has_served));
	survey->has_unadmitted = true;
	if (near == NO_INDEX || !survey_is_admitted(survey, near))
		survey->found_us = survey_now(survey);
	window_forget(survey->window, port);
	survey_mark(survey, port, STALE_INFO | STALE_DESCRIPTION);
}

void links_add_switch(struct survey *survey, uint32_t node)
{
	const struct node *sw = &survey->fabric->nodes[node];

	survey->switches[sw->switch_index].table_epoch++;
	survey->found_switch_us = survey_now(survey);
	links_add_end_port(survey, sw->first_port);
	if (!survey->quiet)
		index_list_add(&survey->new_links, sw->first_port);
	survey_mark(survey, sw->first_port, STALE_SWITCH | STALE_PORTS);
	/*
	 * Each link is identified from both ends. Nothing else tells two switches with one GUID
	 * apart.
	 */
	for (unsigned number = 1; number <= sw->port_count; number++)
		survey->ports[sw->first_port + number].reads.stale |= STALE_PEER;
}

/*
 * Reports an event to the history, which has its own rate limit. The first discovery reports none.
 */
static void notify_observer(struct survey *survey, enum fabric_event_kind kind, uint32_t port,
			    const char *why)
{
	if (survey->quiet)
		return;
	survey->first_sign_us = survey->first_sign_us ?: survey_now(survey);
	observer_notify(&survey->observer,
			&(struct fabric_event){ kind, survey->fabric, port, .why = why });
}

void links_connect(struct survey *survey, uint32_t near, uint32_t far)
{
	fabric_connect(survey->fabric, near, far);
	link_agree(survey, near);
	survey->ports[near].health.rate_is_stale = true;
	survey->ports[near].writes.checked = survey->ports[far].writes.checked = false;
	survey->ports[near].writes.settled = survey->ports[far].writes.settled = false;
	survey->ports[near].writes.keyed = survey->ports[far].writes.keyed = false;
	survey->ports[near].writes.arbitrated = survey->ports[far].writes.arbitrated = false;
	survey->has_unadmitted = survey->has_unread = true;
	if (!survey->quiet)
		index_list_add(&survey->new_links, near);
}

void links_announce(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;
	size_t kept = 0;

	for (size_t i = 0; i < survey->new_links.count; i++) {
		uint32_t index = survey->new_links.at[i];
		const struct port *port = &fabric->ports[index];
		bool is_there = port->number ? port->peer != NO_INDEX
					     : fabric_node_of(fabric, index)->present;

		if (is_there && survey->is_master && !survey->ports[index].writes.admitted) {
			survey->new_links.at[kept++] = index;
			continue;
		}
		if (port->peer != NO_INDEX)
			notify_observer(survey, FABRIC_EVENT_LINK_UP, index, NULL);
		else if (!port->number && fabric_node_of(fabric, index)->present)
			notify_observer(survey, FABRIC_EVENT_SWITCH_UP, index, NULL);
		if (port->peer != NO_INDEX && may_log_link(survey))
			log_info("link up: %s to %s, %ux%s", port_label(fabric, index).text,
				 port_label(fabric, port->peer).text, port->width,
				 link_speed_name(port->speed));
	}
	survey->new_links.count = kept;
}

static bool has_link(const struct fabric *fabric, const struct node *node)
{
	for (unsigned number = 1; number <= node->port_count; number++)
		if (fabric->ports[node->first_port + number].peer != NO_INDEX)
			return true;
	return false;
}

/* `port` has lost its link, whose other end was `peer`. */
static void leave(struct survey *survey, uint32_t port, uint32_t peer)
{
	struct fabric *fabric = survey->fabric;
	struct node *node = &fabric->nodes[fabric->ports[port].node];

	survey->ports[port].reads.dr_avoided = survey->ports[port].reads.confirmed = false;
	survey->ports[port].health.is_admin_down = false;
	survey->ports[port].writes.admitted = survey->ports[port].writes.ready = false;
	survey_resolve(survey, port, PORT_STUCK);
	if (node->type == NODE_SWITCH) {
		if (fabric_is_switch_port(fabric, peer)) {
			survey->switches[node->switch_index].lost_link_us = survey_now(survey) ?: 1;
			survey->has_lost_trunk = true;
		}
		survey->paths_stale |= survey->switches[node->switch_index].via == peer;
	} else if (port != fabric->own_port) {
		forget_port(survey, port);
		node->present = has_link(fabric, node) ||
				fabric->ports[port].node == fabric->ports[fabric->own_port].node;
	}
}

static void unplug(struct survey *survey, uint32_t port, const char *why)
{
	const struct port *near = &survey->fabric->ports[port];
	uint32_t peer = near->peer;

	if (survey->ports[port].writes.admitted) {
		survey_request(survey, REASON_ROUTE);
		if (fabric_is_trunk(survey->fabric, port) && !near->sidelined &&
		    (near->state == PORT_ACTIVE ||
		     survey->fabric->ports[peer].state == PORT_ACTIVE))
			survey_note_break(survey, port);
	}
	notify_observer(survey, FABRIC_EVENT_LINK_DOWN, port, why);
	fabric_disconnect(survey->fabric, port);
	leave(survey, port, peer);
	leave(survey, peer, port);
}

void links_disconnect(struct survey *survey, uint32_t port, const char *why)
{
	const struct fabric *fabric = survey->fabric;
	uint32_t peer = fabric->ports[port].peer;

	if (peer == NO_INDEX)
		return;
	if (may_log_link(survey))
		log_info("link %s: %s to %s", why, port_label(fabric, port).text,
			 port_label(fabric, peer).text);
	unplug(survey, port, why);
	window_reroute(survey->window);
	if (fabric_is_switch_port(fabric, peer) || peer == fabric->own_port)
		survey_mark_link(survey, peer);
}

void links_lose_node(struct survey *survey, uint32_t index)
{
	struct fabric *fabric = survey->fabric;
	struct node *node = &fabric->nodes[index];

	if (node->type == NODE_SWITCH) {
		notify_observer(survey, FABRIC_EVENT_SWITCH_GONE, node->first_port, NULL);
		flaps_excuse_switch(&survey->flaps, fabric, index, survey_now(survey));
	}
	if (node->type == NODE_SWITCH && may_log_link(survey))
		log_info("switch gone: %s", node_label(fabric, index).text);
	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		if (fabric->ports[port].peer != NO_INDEX)
			unplug(survey, port, "out of reach");
		forget_port(survey, port);
	}
	node->present = false;
	if (node->type == NODE_SWITCH) {
		struct survey_switch *entry = &survey->switches[node->switch_index];

		entry->known = entry->live = entry->is_read = false;
		entry->stage = SWITCH_FOUND;
		entry->via = NO_INDEX;
	}
}

void links_lose_all(struct survey *survey)
{
	survey->quiet = true;
	for (uint32_t node = 0; node < survey->fabric->node_count; node++)
		if (survey->fabric->nodes[node].present)
			links_lose_node(survey, node);
	survey->paths_stale = false;
}
