#include "sweep/discover/dr_paths.h"

#include <stdlib.h>

#include "sweep/discover/links.h"
#include "util/alloc.h"

/* A switch that falls silent this soon after it has lost a link is probably dead. */
#define LOST_LINK_MEMORY_US SECONDS(2)

uint32_t dr_paths_last_hop(const struct survey *survey, uint32_t end_port)
{
	uint32_t sw = fabric_switch_of(survey->fabric, end_port);

	if (end_port == survey->fabric->own_port)
		return NO_INDEX;
	return sw == NO_INDEX ? survey->fabric->ports[end_port].peer : survey->switches[sw].via;
}

static unsigned hops_through(const struct survey *survey, uint32_t port)
{
	uint32_t sw = fabric_switch_of(survey->fabric, port);

	return (sw == NO_INDEX ? 0 : survey->switches[sw].hops) + 1;
}

bool dr_paths_can_pass(const struct survey *survey, uint32_t port)
{
	return hops_through(survey, port) <= DR_MAX_HOPS;
}

void dr_paths_extend(struct survey *survey, uint32_t port, uint32_t sw)
{
	survey->switches[sw].via = port;
	survey->switches[sw].hops = hops_through(survey, port);
}

/* The route that ends by leaving `port`. It may cross a link that has gone since it was found. */
static bool path_through(const struct survey *survey, uint32_t port, struct dr_path *path)
{
	const struct fabric *fabric = survey->fabric;

	if (!dr_paths_can_pass(survey, port))
		return false;
	path->hops = hops_through(survey, port);
	for (unsigned hop = path->hops; hop; hop--) {
		if (port == NO_INDEX || !fabric_node_of(fabric, port)->present)
			return false;
		path->port[hop] = fabric->ports[port].number;
		port = dr_paths_last_hop(survey, fabric_end_port_of(fabric, port));
	}
	return port == NO_INDEX;
}

/*
 * Whether to skip a Get(NodeInfo) across a link to a silent switch. Such a switch takes one request
 * at a time, so the Gets from all its neighbours would time out one after another.
 */
static bool is_futile(const struct survey *survey, const struct smp_request *request)
{
	uint32_t agent = survey_agent_behind(survey, request->route);

	return request->handler->queue == QUEUE_DISCOVERY && agent != NO_INDEX &&
	       fabric_is_switch_port(survey->fabric, agent) &&
	       survey->ports[agent].health.doubtful && survey->ports[agent].reads.failures &&
	       window_is_silent(survey->window, agent);
}

static bool route(struct window_callbacks *host, const struct smp_request *request,
		  struct dr_path *path)
{
	struct survey *survey = CONTAINER_OF(host, struct survey, window_callbacks);

	/*
	 * An SM that may no longer write does not even send its queued Sets. The two exceptions
	 * change nothing in the fabric: SMInfo, and the Set(NodeInfo) that tests an M_Key.
	 */
	if (request->handler->fill && !survey->may_write &&
	    request->attribute != UMAD_SM_ATTR_SM_INFO &&
	    request->attribute != UMAD_SM_ATTR_NODE_INFO)
		return false;
	/* A Set for a port must not reach another node that has taken its place. */
	if (request->handler->queue == QUEUE_PORTS && !survey->ports[request->subject].writes.ready)
		return false;
	if ((request->handler->queue == QUEUE_PORTS || request->handler->queue == QUEUE_TABLES) &&
	    !survey->ports[request->target].writes.ready)
		return false;
	path->hops = 0;
	if (request->route == ROUTE_LOCAL)
		return true;
	if (request->route != ROUTE_TO_AGENT)
		return survey->fabric->ports[request->route].state != PORT_DOWN &&
		       !is_futile(survey, request) && path_through(survey, request->route, path);
	if (request->target == survey->fabric->own_port)
		return true;
	return fabric_is_live_end_port(survey->fabric, request->target) &&
	       path_through(survey, dr_paths_last_hop(survey, request->target), path);
}

static bool is_known_down(const struct survey *survey, uint32_t port)
{
	return survey->ports[port].known && survey->fabric->ports[port].state == PORT_DOWN;
}

static bool is_cut(struct window_callbacks *host, const struct dr_path *path)
{
	const struct survey *survey = CONTAINER_OF(host, struct survey, window_callbacks);
	const struct fabric *fabric = survey->fabric;
	uint32_t port = fabric->own_port;

	for (unsigned hop = 1; hop <= path->hops; hop++) {
		if (port == NO_INDEX || path->port[hop] > fabric_node_of(fabric, port)->port_count)
			return false;
		port = fabric_port_at(fabric, fabric->ports[port].node, path->port[hop]);
		if (is_known_down(survey, port))
			return true;
		port = fabric->ports[port].peer;
	}
	return false;
}

void dr_paths_ask_neighbours(struct survey *survey, uint32_t sw)
{
	const struct node *node = fabric_switch_node(survey->fabric, sw);

	survey->switches[sw].lost_link_us = 0;
	survey->ports[node->first_port].health.doubtful = survey->paths_stale = true;
	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t peer = survey->fabric->ports[node->first_port + number].peer;

		/*
		 * This reads PortInfo too, since another master may have cleared PortStateChange.
		 */
		if (fabric_is_switch_port(survey->fabric, peer))
			survey_mark_link(survey, peer);
	}
}

/*
 * Has the switch's neighbours read if it has lost a link and then fallen silent. Either sign alone
 * is too common to be worth that many reads.
 */
static void suspect_switch(struct survey *survey, uint32_t sw)
{
	uint64_t lost_us = survey->switches[sw].lost_link_us;

	if (lost_us && survey_now(survey) < lost_us + LOST_LINK_MEMORY_US &&
	    window_is_silent(survey->window, survey_port0(survey, sw)) &&
	    !survey->ports[survey_port0(survey, sw)].health.doubtful)
		dr_paths_ask_neighbours(survey, sw);
}

void dr_paths_suspect(struct survey *survey, uint32_t port)
{
	const struct fabric *fabric = survey->fabric;

	for (unsigned hop = 0; port != NO_INDEX && hop <= DR_MAX_HOPS; hop++) {
		uint32_t agent = fabric_end_port_of(fabric, port),
			 sw = fabric_switch_of(fabric, port);

		/*
		 * A silent switch is not asked again, as that would only raise the next suspicion.
		 * PortStateChange tells something only on an admitted switch, since we clear it
		 * nowhere else.
		 */
		if (!survey->ports[agent].health.doubtful) {
			if (sw != NO_INDEX && (survey_is_admitted(survey, sw) || port == agent))
				survey_mark(survey, agent, STALE_SWITCH);
			else
				survey_mark(survey, port, STALE_STATE);
		}
		port = dr_paths_last_hop(survey, agent);
	}
}

void dr_paths_doubt(struct survey *survey, uint32_t port)
{
	for (unsigned hop = 0; hop < DR_MAX_HOPS; hop++) {
		port = dr_paths_last_hop(survey, fabric_end_port_of(survey->fabric, port));
		if (port == NO_INDEX)
			break;
		survey_mark(survey, port, STALE_INFO | STALE_PEER);
	}
}

static void suspect(struct window_callbacks *host, const struct smp_request *request)
{
	struct survey *survey = CONTAINER_OF(host, struct survey, window_callbacks);
	const struct fabric *fabric = survey->fabric;
	uint32_t port = request->route;

	if (request->route == ROUTE_LOCAL)
		return;
	if (request->route == ROUTE_TO_AGENT)
		port = dr_paths_last_hop(survey, request->target);
	dr_paths_suspect(survey, port);

	if (request->target_kind == TARGET_SWITCH && fabric_is_switch_port(fabric, request->target))
		suspect_switch(survey, fabric_switch_of(fabric, request->target));
}

static uint64_t m_key(struct window_callbacks *host, const struct smp_request *request,
		      unsigned failures)
{
	const struct survey *survey = CONTAINER_OF(host, struct survey, window_callbacks);
	const struct fabric *fabric = survey->fabric;
	uint32_t agent = request->route == ROUTE_LOCAL ? fabric->own_port : request->target;

	if (request->handler->m_key)
		return request->handler->m_key(request, failures);
	if (request->target_kind == TARGET_UNKNOWN)
		agent = NO_INDEX;
	/* A ping has only one try, so the clock makes successive pings try different keys. */
	if (request->handler->once && request->handler->queue == QUEUE_BACKGROUND)
		failures = survey_now(survey) / SECONDS(1) % 61;
	return survey_m_key(survey, agent, failures);
}

static void m_key_worked(struct window_callbacks *host, uint64_t key)
{
	m_keys_prefer(&CONTAINER_OF(host, struct survey, window_callbacks)->m_keys, key);
}

void dr_paths_attach(struct survey *survey)
{
	survey->window_callbacks =
		(struct window_callbacks){ route, is_cut, suspect, m_key, m_key_worked };
}

void dr_paths_avoid(struct survey *survey, uint32_t end_port)
{
	uint32_t via = dr_paths_last_hop(survey, end_port);

	if (via == NO_INDEX || !fabric_is_switch_port(survey->fabric, end_port) ||
	    survey->fabric->ports[via].peer == NO_INDEX)
		return;
	survey->ports[survey->fabric->ports[via].peer].reads.dr_avoided = true;
	survey->paths_stale = true;
}

/*
 * A breadth-first search. Hops that have failed are used only when no other reaches a new switch.
 */
struct search {
	struct survey *survey;
	bool *reached;
	struct index_list switches, doubtful_ports;
};

static void arrive(struct search *search, uint32_t port)
{
	const struct fabric *fabric = search->survey->fabric;
	uint32_t sw = fabric_switch_of(fabric, fabric->ports[port].peer);

	if (sw == NO_INDEX || search->reached[sw] || !dr_paths_can_pass(search->survey, port))
		return;
	search->reached[sw] = true;
	dr_paths_extend(search->survey, port, sw);
	index_list_add(&search->switches, sw);
}

static void expand(struct search *search, uint32_t sw)
{
	const struct survey *survey = search->survey;
	const struct node *node = fabric_switch_node(survey->fabric, sw);
	bool silent = survey->ports[node->first_port].health.doubtful;

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t port = node->first_port + number, peer = survey->fabric->ports[port].peer;

		if (!fabric_is_switch_port(survey->fabric, peer) ||
		    search->reached[fabric_switch_of(survey->fabric, peer)])
			continue;
		if (silent || survey->ports[peer].reads.dr_avoided ||
		    survey->fabric->ports[port].sidelined)
			index_list_add(&search->doubtful_ports, port);
		else
			arrive(search, port);
	}
}

static void search_from_own_port(struct search *search)
{
	const struct fabric *fabric = search->survey->fabric;
	uint32_t own_switch = fabric_switch_of(fabric, fabric->own_port);
	size_t expanded = 0, tried = 0, present = 0;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		present += fabric_switch_node(fabric, sw)->present;
	if (own_switch == NO_INDEX) {
		arrive(search, fabric->own_port);
	} else {
		search->reached[own_switch] = true;
		index_list_add(&search->switches, own_switch);
	}
	while (search->switches.count < present &&
	       (expanded < search->switches.count || tried < search->doubtful_ports.count)) {
		if (expanded < search->switches.count)
			expand(search, search->switches.at[expanded++]);
		else
			arrive(search, search->doubtful_ports.at[tried++]);
	}
}

void dr_paths_mend(struct survey *survey)
{
	const struct fabric *fabric = survey->fabric;

	for (uint32_t sw = 0; survey->has_lost_trunk && sw < fabric->switch_count; sw++)
		suspect_switch(survey, sw);
	survey->has_lost_trunk = false;
	if (!survey->paths_stale)
		return;

	struct search search = { survey, .reached = xcalloc(fabric->switch_count, sizeof(bool)) };

	search_from_own_port(&search);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (!search.reached[sw] && fabric_switch_node(fabric, sw)->present)
			links_lose_node(survey, fabric->switches[sw].node);
	free(search.reached);
	free(search.switches.at);
	free(search.doubtful_ports.at);
	survey->paths_stale = false;
	window_reroute(survey->window);
}
