#include "daemon/impact.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "routing/graph.h"
#include "util/alloc.h"

enum { NAMES_SHOWN = 3 };

/*
 * An adapter that is built into a switch does not count as a host, because it is removed with the
 * switch.
 */
static bool is_host(const struct fabric *fabric, uint32_t port)
{
	return port != NO_INDEX && !fabric_is_switch_port(fabric, port) &&
	       fabric_is_live_end_port(fabric, port) &&
	       (port == fabric->own_port || graph_is_host(fabric, port));
}

/* What is cut off, judged by the cabling */

/*
 * Finds the end ports that `start` can reach without the `pulled` ports. Both arrays are indexed by
 * port, and a switch is represented by its port 0.
 */
static bool *reach(const struct fabric *fabric, const bool *pulled, uint32_t start)
{
	bool *reached = xcalloc(fabric->port_count, sizeof(*reached));
	uint32_t *queue = xcalloc(fabric->port_count, sizeof(*queue));
	uint32_t count = 0;

	if (!pulled[start])
		reached[queue[count++] = start] = true;
	for (uint32_t i = 0; i < count; i++) {
		uint32_t from = queue[i], last = from;

		if (!fabric->ports[from].number)
			last += fabric_node_of(fabric, from)->port_count;
		for (uint32_t port = from; port <= last; port++) {
			uint32_t peer = fabric->ports[port].peer;

			if (peer == NO_INDEX || pulled[port] || pulled[peer] ||
			    fabric->ports[port].sidelined)
				continue;

			uint32_t to = fabric_end_port_of(fabric, peer);

			if (!reached[to] && !pulled[to])
				reached[queue[count++] = to] = true;
		}
	}
	free(queue);
	return reached;
}

static void count_host(struct cut_off *lost, const struct fabric *fabric, uint32_t port)
{
	size_t used = strlen(lost->host_names);

	if (lost->hosts++ < NAMES_SHOWN)
		snprintf(lost->host_names + used, sizeof(lost->host_names) - used, "%s%.160s:%u",
			 used ? ", " : "", node_name(fabric, fabric->ports[port].node).text,
			 fabric->ports[port].number);
}

static struct cut_off compare(const struct fabric *fabric, const bool *before, const bool *after)
{
	struct cut_off lost = { 0 };

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!before[port] || after[port])
			continue;
		if (is_host(fabric, port))
			count_host(&lost, fabric, port);
		else if (fabric_is_switch_port(fabric, port) && !lost.switches++)
			lost.first_switch = port;
	}

	size_t used = strlen(lost.host_names);

	if (lost.hosts > NAMES_SHOWN)
		snprintf(lost.host_names + used, sizeof(lost.host_names) - used, " and %u more",
			 lost.hosts - NAMES_SHOWN);
	return lost;
}

static void mark(bool *pulled, const struct fabric *fabric, const struct drains *drains, bool value)
{
	for (size_t i = 0; drains && i < drains->count; i++) {
		uint32_t port = drain_port(&drains->list[i], fabric);

		if (port != NO_INDEX)
			pulled[port] = value;
	}
}

static struct cut_off cut_off(const struct fabric *fabric, const struct drains *gone,
			      const struct drains *going, uint32_t port)
{
	bool *pulled = xcalloc(fabric->port_count, sizeof(*pulled));

	mark(pulled, fabric, gone, true);
	mark(pulled, fabric, going, false);
	if (port != NO_INDEX)
		pulled[port] = false;

	bool *before = reach(fabric, pulled, fabric->own_port);

	mark(pulled, fabric, going, true);
	if (port != NO_INDEX)
		pulled[port] = true;

	bool *after = reach(fabric, pulled, fabric->own_port);
	struct cut_off lost = compare(fabric, before, after);

	lost.takes_own_switch = port != NO_INDEX && !after[fabric_end_port_of(fabric, port)];
	free(after);
	free(before);
	free(pulled);
	return lost;
}

struct cut_off impact_cut_off(const struct fabric *fabric, const struct drains *gone, uint32_t port)
{
	return cut_off(fabric, gone, NULL, port);
}

struct cut_off impact_cut_off_all(const struct fabric *fabric, const struct drains *gone,
				  const struct drains *going)
{
	return cut_off(fabric, gone, going, NO_INDEX);
}

bool impact_has_other_way(const struct fabric *fabric, const struct drains *gone, uint32_t port)
{
	bool *pulled = xcalloc(fabric->port_count, sizeof(*pulled));

	mark(pulled, fabric, gone, true);
	pulled[port] = true;

	bool *reached = reach(fabric, pulled, fabric_end_port_of(fabric, port));
	bool has_other = reached[fabric_end_port_of(fabric, fabric->ports[port].last_peer)];

	free(reached);
	free(pulled);
	return has_other;
}

/* What carries traffic, judged by the forwarding tables */

struct traffic {
	const struct view *view;
	uint32_t *hosts; /* The number of hosts on each switch. */
	uint32_t total;
	uint32_t *scratch; /* A queue with room for every switch. */
};

/* Returns the switch that is cabled to that port of `sw`, or NO_INDEX. */
static uint32_t next_switch(const struct fabric *fabric, uint32_t sw, unsigned number)
{
	const struct node *node = fabric_switch_node(fabric, sw);

	return number > node->port_count
		       ? NO_INDEX
		       : fabric_switch_of(fabric, fabric->ports[node->first_port + number].peer);
}

/*
 * Returns whether any host's packets for `lid` pass through `sw`, by following the LFTs backwards.
 */
static bool is_fed(const struct traffic *traffic, uint32_t sw, uint32_t lid)
{
	const struct fabric *fabric = traffic->view->fabric;
	uint32_t *queue = traffic->scratch, count = 1;

	queue[0] = sw;
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = fabric_switch_node(fabric, queue[i]);

		if (traffic->hosts[queue[i]])
			return true;
		for (unsigned number = 1; number <= node->port_count; number++) {
			uint32_t peer = fabric->ports[node->first_port + number].peer;
			uint32_t far = fabric_switch_of(fabric, peer);

			if (far != NO_INDEX && count < fabric->switch_count &&
			    plan_port(traffic->view->plan, far, lid) == fabric->ports[peer].number)
				queue[count++] = far;
		}
	}
	return false;
}

static bool routes_leave_by(const struct traffic *traffic, uint32_t port)
{
	const struct view *view = traffic->view;
	uint32_t sw = fabric_switch_of(view->fabric, port);

	for (uint32_t lid = 1; lid < view->lid_count; lid++)
		if (plan_port(view->plan, sw, lid) == view->fabric->ports[port].number &&
		    is_host(view->fabric, view_port_by_lid(view, lid)) && is_fed(traffic, sw, lid))
			return true;
	return false;
}

/* Returns whether the tree's link from `sw` towards the root has hosts on both sides. */
static bool parts_hosts(const struct traffic *traffic, const struct spanning_tree *tree,
			uint32_t sw)
{
	const struct fabric *fabric = traffic->view->fabric;
	uint32_t switch_count = traffic->view->plan->switch_count, below = 0;

	for (uint32_t from = 0; from < switch_count; from++) {
		uint32_t at = from;

		while (traffic->hosts[from] && at != sw && at < switch_count)
			at = next_switch(fabric, at, tree->toward_root[at]);
		if (at == sw)
			below += traffic->hosts[from];
	}
	return below && below < traffic->total;
}

static bool sends_by(const struct traffic *traffic, uint32_t port)
{
	const struct fabric *fabric = traffic->view->fabric;
	const struct plan *plan = traffic->view->plan;
	uint32_t sw = fabric_switch_of(fabric, port);

	if (sw >= plan->switch_count)
		return is_host(fabric, port);
	for (uint32_t i = 0; i < plan->tree_count; i++)
		if (plan->trees[i].toward_root[sw] == fabric->ports[port].number &&
		    parts_hosts(traffic, &plan->trees[i], sw))
			return true;
	return routes_leave_by(traffic, port);
}

bool impact_carries_hosts(const struct view *view, uint32_t port)
{
	const struct fabric *fabric = view->fabric;
	struct traffic traffic = { view, xcalloc(fabric->switch_count, sizeof(uint32_t)),
				   .scratch = xcalloc(fabric->switch_count, sizeof(uint32_t)) };
	uint32_t last =
		port + (fabric->ports[port].number ? 0 : fabric_node_of(fabric, port)->port_count);
	bool carries = false;

	for (uint32_t host = 0; host < fabric->port_count; host++) {
		uint32_t sw = fabric_switch_of(fabric, fabric->ports[host].peer);

		if (sw != NO_INDEX && is_host(fabric, host)) {
			traffic.hosts[sw]++;
			traffic.total++;
		}
	}
	for (; port <= last && !carries; port++)
		carries =
			fabric->ports[port].peer != NO_INDEX &&
			(sends_by(&traffic, fabric->ports[port].peer) || sends_by(&traffic, port));
	free(traffic.scratch);
	free(traffic.hosts);
	return carries;
}
