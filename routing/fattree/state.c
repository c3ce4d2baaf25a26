#include "routing/fattree/state.h"

#include <stdlib.h>
#include <sys/param.h>

#include "routing/engine.h"
#include "util/alloc.h"

static void state_put(void *engine_state)
{
	struct fattree_state *state = engine_state;

	if (atomic_fetch_sub(&state->references, 1) > 1)
		return;
	for (uint32_t sw = 0; sw < state->switch_count; sw++)
		lft_put(state->parked[sw]);
	for (enum role role = 0; role < ROLE_COUNT; role++) {
		free(state->traffic[role].sources);
		free(state->traffic[role].load);
	}
	graph_release(&state->graph);
	free(state->rank);
	free(state->parked);
	free(state->ports);
	free(state->lids);
	free(state->homes);
	free(state);
}

static void continue_switch(struct fattree_state *state, struct plan *plan,
			    const struct plan *previous, uint32_t sw)
{
	const struct fattree_state *old = previous->engine_state;
	struct lft *parked = old->parked[sw];

	state->rank[sw] = old->rank[sw];
	if (!plan->lft[sw])
		state->parked[sw] = lft_get(parked ? parked : previous->lft[sw]);
	else if (parked)
		for (uint32_t lid = 0; lid < MIN(parked->lid_count, plan->lid_count); lid++)
			if (fattree_state_of_lid(old, lid).exit_port != NO_INDEX)
				engine_set_port(plan, sw, lid, parked->port[lid]);
}

struct fattree_state *fattree_state_continue(const struct fabric *fabric, struct plan *plan,
					     const struct plan *previous)
{
	const struct fattree_state *old = previous ? previous->engine_state : NULL;
	struct fattree_state *state = xcalloc(1, sizeof(*state));

	state->references = 1;
	state->switch_count = fabric->switch_count;
	state->growth = old ? old->growth : 0;
	state->port_count = fabric->port_count;
	state->lid_count = plan->lid_count;
	state->rank = xcalloc(state->switch_count, sizeof(*state->rank));
	state->parked = xcalloc(state->switch_count, sizeof(*state->parked));
	state->ports = xcalloc(state->port_count, sizeof(*state->ports));
	state->lids = xcalloc(state->lid_count, sizeof(*state->lids));
	for (uint32_t sw = 0; sw < state->switch_count; sw++) {
		state->rank[sw] = NO_INDEX;
		if (old && sw < old->switch_count)
			continue_switch(state, plan, previous, sw);
	}
	for (uint32_t port = 0; port < state->port_count; port++)
		state->ports[port] = old && port < old->port_count
					     ? old->ports[port]
					     : (struct fattree_port){ .peer = NO_INDEX };
	for (uint32_t lid = 0; lid < state->lid_count; lid++) {
		state->lids[lid].exit_port = fattree_state_of_lid(old, lid).exit_port;
		state->lids[lid].late = fattree_state_of_lid(old, lid).late;
		state->lids[lid].ownerless = fattree_state_of_lid(old, lid).ownerless;
		state->lids[lid].role = fattree_state_of_lid(old, lid).role;
	}
	plan->engine_state = state;
	plan->free_engine_state = state_put;
	return state;
}

static bool is_no_longer_avoided(const struct fattree_state *state, const struct fabric *fabric,
				 uint32_t port)
{
	return state->ports[port].awaits_routes && !graph_is_at_avoided_switch(fabric, port);
}

static bool has_same_links(const struct fattree_state *state, const struct fabric *fabric)
{
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);

		if (node->present != (state->graph.vertex_of[sw] != NO_INDEX))
			return false;
		for (uint32_t i = node->first_port + 1;
		     node->present && i <= node->first_port + node->port_count; i++) {
			const struct port *port = &fabric->ports[i];
			const struct fattree_port *past = &state->ports[i];
			uint32_t far = fabric_switch_of(fabric, port->peer);
			bool usable = far != NO_INDEX && far != sw && !port->sidelined;

			if (usable != (past->use != USE_NONE) ||
			    (usable &&
			     (past->peer != port->peer || past->mbps != port_info_rate_mbps(port) ||
			      is_no_longer_avoided(state, fabric, i))))
				return false;
		}
	}
	return true;
}

/* Whether all of a port's LIDs are routed to `exit`. Deducts them from `*unmatched`. */
static bool match_lids(const struct fattree_state *state, uint32_t base, unsigned lmc,
		       uint32_t exit, uint32_t *unmatched)
{
	for (uint32_t k = 0; exit != NO_INDEX && k < 1U << lmc; k++) {
		struct fattree_lid past = fattree_state_of_lid(state, base + k);

		if (!past.routed || past.exit_port != exit)
			return false;
		--*unmatched;
	}
	return true;
}

/*
 * Whether the state routes exactly the fabric's LIDs, each to the same switch port as now. A LID
 * that is known but not routed makes this false, since its entries may have to be removed.
 */
static bool has_same_lids(const struct fattree_state *state, const struct fabric *fabric)
{
	uint32_t unmatched = 0;

	for (uint32_t lid = 0; lid < state->lid_count; lid++)
		unmatched += state->lids[lid].exit_port != NO_INDEX;
	for (uint32_t i = 0; i < fabric->endpoint_count; i++)
		if (!match_lids(state, fabric->endpoints[i].lid, fabric->endpoints[i].lmc,
				graph_exit_port(fabric, i), &unmatched))
			return false;
	for (uint32_t i = 0; i < fabric->awaited_count; i++)
		if (!match_lids(state, fabric->awaited[i].lid, fabric->awaited[i].lmc,
				fabric->awaited[i].exit_port, &unmatched))
			return false;
	return !unmatched;
}

bool fattree_state_share(const struct fabric *fabric, struct plan *plan,
			 const struct plan *previous)
{
	struct fattree_state *state = previous->engine_state;

	if (state->switch_count != fabric->switch_count ||
	    state->port_count != fabric->port_count || state->lid_count != plan->lid_count ||
	    !has_same_links(state, fabric) || !has_same_lids(state, fabric))
		return false;
	atomic_fetch_add(&state->references, 1);
	plan->engine_state = state;
	plan->free_engine_state = state_put;
	return true;
}

bool fattree_state_ranks_fit(const struct fattree_state *state, const struct graph *graph)
{
	for (uint32_t v = 0; v < graph->count; v++) {
		if (state->rank[graph->vertices[v].sw] == NO_INDEX)
			return false;
		FOREACH_LINK (link, graph, v) {
			uint32_t port = graph->vertices[v].first_port + link->port;

			if (!state->ports[port].ranked ||
			    state->ports[port].peer != graph->fabric->ports[port].peer)
				return false;
		}
	}
	return true;
}

void fattree_state_set_ranks(struct fattree_state *state, const struct graph *graph)
{
	for (uint32_t sw = 0; sw < state->switch_count; sw++)
		state->rank[sw] = graph->vertex_of[sw];
	for (uint32_t port = 0; port < state->port_count; port++)
		state->ports[port].ranked = false;
	for (uint32_t v = 0; v < graph->count; v++)
		FOREACH_LINK (link, graph, v)
			state->ports[graph->vertices[v].first_port + link->port].ranked = true;
}

static void record_link(struct fattree_port *past, const struct port *port, struct link *link,
			enum link_use use)
{
	uint32_t mbps = port_info_rate_mbps(port);

	link->gained = past->peer != port->peer || mbps > past->best_mbps;
	if (past->peer == port->peer)
		link->age = past->use == use && (past->mbps == mbps || link->gained)
				    ? LINK_KEPT
				    : LINK_RETURNED;
	if (link->gained)
		past->best_mbps = mbps;
	link->degraded = mbps < past->best_mbps;
	past->peer = port->peer;
	past->mbps = mbps;
	past->use = use;
}

static void record_port(struct fattree_state *state, uint32_t v, uint32_t port, uint8_t number)
{
	const struct graph *graph = &state->graph;
	struct fattree_port *past = &state->ports[port];
	uint32_t l = v == NO_INDEX ? NO_INDEX : graph_link_at(graph, v, number);

	if (l == NO_INDEX) {
		past->use = USE_NONE;
		state->damaged |= past->peer != NO_INDEX;
		return;
	}

	struct link *link = &graph->links[l];

	record_link(past, &graph->fabric->ports[port], link,
		    link->to < v ? USE_ASCENDING : USE_DESCENDING);
	if (is_no_longer_avoided(state, graph->fabric, port)) {
		link->gained = true;
		past->awaits_routes = false;
	}
	state->damaged |= link->degraded;
	state->arrivals += link->gained && link->to < v;
}

void fattree_state_record_links(struct fattree_state *state)
{
	const struct graph *graph = &state->graph;
	const struct fabric *fabric = graph->fabric;

	for (uint32_t sw = 0; sw < state->switch_count; sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);

		for (unsigned number = 1; number <= node->port_count; number++)
			record_port(state, graph->vertex_of[sw], node->first_port + number, number);
	}
}

static void add_home(struct fattree_state *state, uint32_t lid, struct home home)
{
	if (!state->lids[lid].home_count++)
		state->lids[lid].first_home = state->home_count;
	GROW(state->homes, state->home_capacity, state->home_count + 1);
	state->homes[state->home_count++] = home;
}

void fattree_state_copy_homes(struct fattree_state *state, const struct fattree_state *past,
			      uint32_t lid)
{
	struct fattree_lid then = fattree_state_of_lid(past, lid);

	for (uint32_t i = 0; i < then.home_count; i++)
		add_home(state, lid, past->homes[then.first_home + i]);
}

void fattree_state_add_homes(struct fattree_state *state, const struct fattree_state *past,
			     uint32_t lid, const struct home *moves, uint32_t count)
{
	struct fattree_lid then = fattree_state_of_lid(past, lid);

	fattree_state_copy_homes(state, past, lid);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t k = 0;

		while (k < then.home_count && past->homes[then.first_home + k].sw != moves[i].sw)
			k++;
		if (k == then.home_count)
			add_home(state, lid, moves[i]);
	}
}

void fattree_state_recall_homes(struct fattree_state *state, const struct fattree_state *past,
				uint32_t lid, const uint8_t *ports, uint8_t *home)
{
	struct fattree_lid then = fattree_state_of_lid(past, lid);

	memcpy(home, ports, state->graph.count);
	for (uint32_t i = 0; i < then.home_count; i++) {
		struct home old = past->homes[then.first_home + i];
		uint32_t v = state->graph.vertex_of[old.sw];

		if (v == NO_INDEX)
			add_home(state, lid, old); /* Kept for the switch's return. */
		else
			home[v] = old.port;
	}
}

void fattree_state_remember_homes(struct fattree_state *state, uint32_t lid, const uint8_t *ports,
				  const uint8_t *home)
{
	for (uint32_t v = 0; v < state->graph.count; v++)
		if (home[v] != NO_ROUTE && home[v] != ports[v])
			add_home(state, lid, (struct home){ state->graph.vertices[v].sw, home[v] });
}
