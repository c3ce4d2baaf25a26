#include "routing/avoidance.h"

#include <stdlib.h>
#include <sys/param.h>

#include "routing/engine.h"
#include "routing/graph.h"
#include "util/alloc.h"

/*
 * If avoided links are needed to keep the fabric connected, those with the lowest penalty are kept.
 * A cable's penalty is the sum of these values for itself and its two ends. A drained switch or
 * cable can still carry any route. A frozen switch carries only the routes that its LFT happens to
 * hold, so it is the last resort.
 */
enum {
	SHUT_END = 1,
	AVOIDED_CABLE = 3,
	FROZEN_END = 6,
	MAX_PENALTY = AVOIDED_CABLE + 2 * FROZEN_END
};

static bool is_avoided_cable(const struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].peer;

	return peer != NO_INDEX && (fabric->ports[port].avoided || fabric->ports[peer].avoided);
}

static bool is_avoided_switch(const struct fabric *fabric, uint32_t sw)
{
	return fabric->switches[sw].avoided || fabric->switches[sw].frozen;
}

bool avoidance_is_needed(const struct fabric *fabric)
{
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (is_avoided_switch(fabric, sw) && fabric_switch_node(fabric, sw)->present)
			return true;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].avoided && fabric->ports[port].peer != NO_INDEX)
			return true;
	return false;
}

uint32_t avoidance_count_drains(const struct fabric *fabric)
{
	uint32_t count = 0;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		count += fabric->switches[sw].avoided && !fabric->switches[sw].frozen &&
			 fabric_switch_node(fabric, sw)->present;
	for (uint32_t port = 0; port < fabric->port_count; port++)
		count += fabric->ports[port].avoided && fabric->ports[port].peer != NO_INDEX;
	return count;
}

/* The mask */

struct mask {
	struct graph graph;
	const bool *shut;
	uint32_t *part; /* By vertex: a union-find forest of the connected parts. */
	uint32_t *needed_links; /* By vertex. */
	bool *needed; /* By link: it is kept, to join two parts. */
	bool hosts_are_joined; /* Links without a penalty connect all switches that have hosts. */
};

static uint32_t part_of(const struct mask *m, uint32_t v)
{
	while (m->part[v] != v)
		v = m->part[v] = m->part[m->part[v]];
	return v;
}

static int end_penalty(const struct mask *m, uint32_t v)
{
	uint32_t sw = m->graph.vertices[v].sw;

	if (!m->shut[sw])
		return 0;
	return m->graph.fabric->switches[sw].frozen ? FROZEN_END : SHUT_END;
}

static void join_parts(struct mask *m, uint32_t v, int penalty)
{
	const struct graph *graph = &m->graph;
	const struct vertex *vertex = &graph->vertices[v];

	FOREACH_LINK (link, graph, v) {
		int own = AVOIDED_CABLE *
				  is_avoided_cable(graph->fabric, vertex->first_port + link->port) +
			  end_penalty(m, v) + end_penalty(m, link->to);

		if (link->to < v || own != penalty || part_of(m, v) == part_of(m, link->to))
			continue;
		m->part[part_of(m, v)] = part_of(m, link->to);
		m->needed[link - graph->links] = true;
		m->needed_links[v]++;
		m->needed_links[link->to]++;
	}
}

static bool hosts_are_in_one_part(const struct mask *m)
{
	uint32_t part = NO_INDEX;

	for (uint32_t v = 0; v < m->graph.count; v++) {
		if (!m->graph.vertices[v].hosts)
			continue;
		if (part != NO_INDEX && part != part_of(m, v))
			return false;
		part = part_of(m, v);
	}
	return true;
}

/* A switch that is the only way between others keeps all its links, if hosts may need them. */
static bool stays_shut(const struct mask *m, uint32_t v)
{
	return m->shut[m->graph.vertices[v].sw] && (m->needed_links[v] < 2 || m->hosts_are_joined);
}

static void sideline_spare_links(const struct mask *m, uint32_t v, struct fabric *copy)
{
	FOREACH_LINK (link, &m->graph, v) {
		uint32_t port = m->graph.vertices[v].first_port + link->port;

		if (link->to > v && !m->needed[link - m->graph.links] &&
		    (is_avoided_cable(copy, port) || stays_shut(m, v) || stays_shut(m, link->to)))
			copy->ports[port].sidelined =
				copy->ports[copy->ports[port].peer].sidelined = true;
	}
}

struct fabric *avoidance_mask(const struct fabric *fabric, const bool *shut)
{
	struct fabric *copy = fabric_copy(fabric);
	struct mask m = { .shut = shut };

	graph_init(&m.graph, fabric, NULL);
	m.part = xcalloc(m.graph.count, sizeof(*m.part));
	m.needed_links = xcalloc(m.graph.count, sizeof(*m.needed_links));
	m.needed = xcalloc(m.graph.link_count, sizeof(*m.needed));
	for (uint32_t v = 0; v < m.graph.count; v++)
		m.part[v] = v;
	for (int penalty = 0; penalty <= MAX_PENALTY; penalty++) {
		for (uint32_t v = 0; v < m.graph.count; v++)
			join_parts(&m, v, penalty);
		m.hosts_are_joined |= !penalty && hosts_are_in_one_part(&m);
	}
	for (uint32_t v = 0; v < m.graph.count; v++)
		sideline_spare_links(&m, v, copy);
	free(m.needed);
	free(m.needed_links);
	free(m.part);
	graph_release(&m.graph);
	return copy;
}

/* Transit */

/* The other switch that a switch reaches by a usable link at that port, or NO_INDEX. */
static uint32_t switch_behind(const struct fabric *fabric, uint32_t sw, unsigned number)
{
	const struct node *node = fabric_switch_node(fabric, sw);

	if (number > node->port_count || fabric->ports[node->first_port + number].sidelined)
		return NO_INDEX;

	uint32_t far = fabric_switch_of(fabric, fabric->ports[node->first_port + number].peer);

	return far != NO_INDEX && far != sw && fabric_switch_node(fabric, far)->present ? far
											: NO_INDEX;
}

/* Whether a route or tree enters the switch by port `number` and goes on to another switch. */
static bool passes_from(const struct fabric *fabric, const struct plan *plan, uint32_t sw,
			unsigned number)
{
	uint32_t far = switch_behind(fabric, sw, number);

	if (far == NO_INDEX)
		return false;

	uint32_t port = fabric_switch_node(fabric, sw)->first_port + number;
	uint8_t back = fabric->ports[fabric->ports[port].peer].number;

	for (uint32_t i = 0; i < plan->tree_count; i++)
		if (plan->trees[i].toward_root[far] == back)
			return true;
	for (uint32_t lid = 0; lid < plan->lid_count; lid++)
		if (plan->lft[far]->port[lid] == back &&
		    switch_behind(fabric, sw, plan->lft[sw]->port[lid]) != NO_INDEX)
			return true;
	return false;
}

bool avoidance_shut_transit(const struct fabric *fabric, const struct plan *plan, bool *shut)
{
	bool any = false;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		if (shut[sw] || !plan->lft[sw] || !is_avoided_switch(fabric, sw))
			continue;
		for (unsigned number = fabric_switch_node(fabric, sw)->port_count;
		     number && !shut[sw]; number--)
			shut[sw] = passes_from(fabric, plan, sw, number);
		any |= shut[sw];
	}
	return any;
}

/* A switch's own traffic */

static uint8_t old_port(const struct plan *old, uint32_t sw, uint32_t lid)
{
	const struct lft *row = engine_row_of(old, sw);

	return row && lid < row->lid_count ? row->port[lid] : NO_ROUTE;
}

/*
 * Whether port `number` leads to a switch over a cable that is not avoided. That switch must not be
 * avoided either, unless it is `target`.
 */
static bool is_clear(const struct fabric *fabric, uint32_t sw, uint8_t number, uint32_t target)
{
	uint32_t far = switch_behind(fabric, sw, number);

	return far != NO_INDEX && (far == target || !is_avoided_switch(fabric, far)) &&
	       !is_avoided_cable(fabric, fabric_switch_node(fabric, sw)->first_port + number);
}

static void restore_row(const struct fabric *fabric, const struct plan *old, uint32_t sw,
			struct plan *plan)
{
	for (uint32_t lid = 0; lid < plan->lid_count; lid++) {
		uint8_t then = old_port(old, sw, lid), now = plan_port(plan, sw, lid);
		uint32_t far = switch_behind(fabric, sw, then);

		if (far == NO_INDEX ||
		    (now != NO_ROUTE && switch_behind(fabric, sw, now) == NO_INDEX))
			continue;
		if (fabric->switches[sw].frozen || is_clear(fabric, sw, then, NO_INDEX))
			engine_set_port(plan, sw, lid, then);
	}
}

/* Restores a LID's entries in all switches or in none, since a mixture of old and new may loop. */
static void restore_column(const struct fabric *fabric, const struct plan *old, uint32_t target,
			   uint32_t lid, struct plan *plan)
{
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (plan->lft[sw] && sw != target &&
		    !is_clear(fabric, sw, old_port(old, sw, lid), target))
			return;
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (plan->lft[sw] && sw != target)
			engine_set_port(plan, sw, lid, old_port(old, sw, lid));
}

/* Sets every turn that follows a link of `sw` to VL 0, but for the link at port `spared`. */
static void put_next_turns_on_vl0(const struct fabric *fabric, uint32_t sw, uint8_t spared,
				  struct plan *plan)
{
	const struct node *node = fabric_switch_node(fabric, sw);

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t far = switch_behind(fabric, sw, number);

		if (far == NO_INDEX || number == spared)
			continue;

		size_t side = fabric_switch_node(fabric, far)->port_count + 1;
		uint8_t in = fabric->ports[fabric->ports[node->first_port + number].peer].number;

		memset(plan->turn_vl[far] + in * side, 0, side);
	}
}

static bool has_hosts(const struct fabric *fabric, uint32_t sw)
{
	const struct node *node = fabric_switch_node(fabric, sw);

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t peer = fabric->ports[node->first_port + number].peer;

		if (peer != NO_INDEX && graph_is_host(fabric, peer))
			return true;
	}
	return false;
}

/*
 * Whether to restore the switch's old entries at all. They are safe only once no route passes
 * through the switch, so the old transit routes must be withdrawn first. That loses packets, which
 * is too high a price for a drained spine, whose own traffic is only management.
 */
static bool needs_its_links(const struct fabric *fabric, uint32_t sw)
{
	return fabric->switches[sw].frozen || has_hosts(fabric, sw);
}

void avoidance_restore(const struct fabric *fabric, const bool *shut, const struct plan *old,
		       enum restoration what, struct plan *plan)
{
	for (uint32_t i = 0; what == RESTORE_BOTH_WAYS && i < fabric->endpoint_count; i++) {
		uint32_t sw = fabric_switch_of(fabric, graph_exit_port(fabric, i));
		uint32_t base = fabric->endpoints[i].lid;
		uint32_t end = MIN(base + (1U << fabric->endpoints[i].lmc), plan->lid_count);

		for (uint32_t lid = base;
		     sw != NO_INDEX && shut[sw] && needs_its_links(fabric, sw) && lid < end; lid++)
			restore_column(fabric, old, sw, lid, plan);
	}
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		if (!plan->lft[sw] || !(shut[sw] || fabric->switches[sw].frozen) ||
		    !needs_its_links(fabric, sw))
			continue;
		restore_row(fabric, old, sw, plan);
		if (what == RESTORE_ROWS_ON_VL0 && plan->turn_vl)
			put_next_turns_on_vl0(fabric, sw, 0, plan);
	}
}

/* A frozen switch's multicast branch */

/*
 * The switch's port toward the root of the old tree. If the switch was the root itself, this is its
 * port toward another switch with hosts.
 */
static uint8_t old_branch(const struct fabric *fabric, const struct plan *old,
			  const uint8_t *toward_root, uint32_t sw)
{
	for (uint32_t from = 0; !toward_root[sw] && from < old->switch_count; from++) {
		uint32_t at = from != sw && has_hosts(fabric, from) ? from : NO_INDEX;

		/*
		 * The hops are bounded, since cables that were moved can make the old tree
		 * circular.
		 */
		for (uint32_t hops = 0; at < old->switch_count && hops < old->switch_count;
		     hops++) {
			uint32_t next = switch_behind(fabric, at, toward_root[at]);
			uint32_t port =
				fabric_switch_node(fabric, at)->first_port + toward_root[at];

			if (next == sw)
				return fabric->ports[fabric->ports[port].peer].number;
			at = next;
		}
	}
	return toward_root[sw];
}

/* The switch's only port in the tree; 0 if it has several, or none. */
static uint8_t only_branch(const struct fabric *fabric, const uint8_t *toward_root, uint32_t sw)
{
	const struct node *node = fabric_switch_node(fabric, sw);
	uint8_t branch = toward_root[sw];

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t far = switch_behind(fabric, sw, number);

		if (far == NO_INDEX ||
		    toward_root[far] !=
			    fabric->ports[fabric->ports[node->first_port + number].peer].number)
			continue;
		if (branch)
			return 0;
		branch = number;
	}
	return branch;
}

static bool restore_branch(const struct fabric *fabric, uint32_t sw, uint8_t then,
			   uint8_t *toward_root)
{
	uint8_t now = only_branch(fabric, toward_root, sw);

	if (!now || now == then || switch_behind(fabric, sw, then) == NO_INDEX)
		return false;
	if (!toward_root[sw])
		toward_root[switch_behind(fabric, sw, now)] = 0;
	toward_root[sw] = then;
	return true;
}

bool avoidance_restore_branches(const struct fabric *fabric, const struct plan *old,
				struct plan *plan)
{
	bool any = false;

	for (uint32_t sw = 0; sw < MIN(old->switch_count, plan->switch_count); sw++) {
		if (!plan->lft[sw] || !fabric->switches[sw].frozen || !has_hosts(fabric, sw))
			continue;
		for (uint32_t i = 0; old->tree_count && i < plan->tree_count; i++) {
			const uint8_t *then = old->trees[i % old->tree_count].toward_root;

			any |= restore_branch(fabric, sw, old_branch(fabric, old, then, sw),
					      plan->trees[i].toward_root);
		}
	}
	return any;
}

void avoidance_put_stray_multicast_on_vl0(const struct fabric *fabric, struct plan *plan)
{
	for (uint32_t sw = 0; plan->turn_vl && sw < plan->switch_count; sw++) {
		if (!plan->lft[sw] || !fabric->switches[sw].frozen || !has_hosts(fabric, sw))
			continue;

		uint8_t branch = only_branch(fabric, plan->trees->toward_root, sw);

		if (branch)
			put_next_turns_on_vl0(fabric, sw, branch, plan);
	}
}
