#include "routing/fattree/stale_routes.h"

#include <stdlib.h>

#include "routing/fattree/state.h"
#include "routing/lft_transpose.h"
#include "util/alloc.h"

/* Marks the LIDs that a switch sends over a link that it has lost. */
static void mark_broken(const struct routing_job *job, const struct graph *graph, uint32_t v,
			bool *stale)
{
	const struct fattree_state *past = job->previous->engine_state;
	const struct vertex *vertex = &graph->vertices[v];
	unsigned port_count = fabric_switch_node(graph->fabric, vertex->sw)->port_count;
	bool lost[NO_ROUTE + 1] = { false }, any = false;

	for (unsigned port = 1; port <= port_count; port++) {
		uint32_t index = vertex->first_port + port, l = graph_link_at(graph, v, port);

		lost[port] = index < past->port_count && past->ports[index].use != USE_NONE &&
			     (l == NO_INDEX || graph->links[l].age != LINK_KEPT);
		any |= lost[port];
	}
	for (uint32_t lid = 0; any && lid < job->plan->lid_count; lid++)
		stale[lid] |= lost[job->plan->lft[vertex->sw]->port[lid]];
}

static void mark_doubtful(const struct routing_job *job, uint32_t sw, bool *stale)
{
	for (uint32_t lid = 0; lid < job->plan->lid_count; lid++)
		stale[lid] |= plan_port(job->trusted, sw, lid) == NO_ROUTE;
}

bool *stale_routes_find(const struct routing_job *job, const struct graph *graph)
{
	const struct fattree_state *past = job->previous ? job->previous->engine_state : NULL;
	bool *stale = xcalloc(job->plan->lid_count, sizeof(*stale));
	bool any_returned = false, all = false;

	if (!past)
		return memset(stale, true, job->plan->lid_count);
	for (uint32_t l = 0; l < graph->link_count; l++) {
		any_returned |= graph->links[l].age == LINK_RETURNED;
		all |= graph->links[l].gained;
	}
	for (uint32_t v = 0; !all && v < graph->count; v++)
		all = graph->vertices[v].sw >= past->switch_count ||
		      !job->previous->lft[graph->vertices[v].sw];
	for (uint32_t lid = 0; lid < job->plan->lid_count; lid++) {
		struct fattree_lid then = fattree_state_of_lid(past, lid);

		stale[lid] =
			all || !then.routed || (any_returned && (then.home_count || then.late));
	}
	for (uint32_t v = 0; !all && v < graph->count; v++)
		mark_broken(job, graph, v, stale);
	for (uint32_t v = 0; job->trusted && v < graph->count; v++)
		mark_doubtful(job, graph->vertices[v].sw, stale);
	return stale;
}

static bool is_harmless(const struct graph *graph, uint32_t v, uint8_t port)
{
	uint32_t l = graph_link_at(graph, v, port);

	if (l != NO_INDEX)
		return graph->links[l].age == LINK_KEPT;
	return port == NO_ROUTE ||
	       (port &&
		graph->fabric->ports[graph->vertices[v].first_port + port].peer == NO_INDEX);
}

/* Returns, by LID, whether any endpoint has that LID, even an absent one. */
static bool *find_assigned(const struct fabric *fabric, uint32_t lid_count)
{
	bool *assigned = xcalloc(lid_count, sizeof(*assigned));

	for (const struct endpoint *end = fabric->endpoints;
	     end < fabric->endpoints + fabric->endpoint_count; end++)
		if (end->lid && end->lid + (1U << end->lmc) <= lid_count)
			memset(assigned + end->lid, true, 1U << end->lmc);
	return assigned;
}

void stale_routes_prune_unrouted(const struct routing_job *job, const struct graph *graph)
{
	struct fattree_state *state = job->plan->engine_state;
	bool *assigned = find_assigned(job->fabric, job->plan->lid_count);
	uint8_t *home = xcalloc(graph->count, sizeof(*home));
	struct lft_transpose transposed;

	lft_transpose_init(&transposed, graph);
	transposed.width = 1;
	for (uint32_t lid = 0; lid < job->plan->lid_count; lid++) {
		if (state->lids[lid].routed || state->lids[lid].exit_port == NO_INDEX)
			continue;
		assigned[lid] |= state->lids[lid].ownerless;
		transposed.lids[0] = lid;
		lft_transpose_read(&transposed, job->plan);
		if (assigned[lid])
			fattree_state_recall_homes(state, job->previous->engine_state, lid,
						   transposed.ports, home);
		for (uint32_t v = 0; v < graph->count; v++)
			if (!assigned[lid] || !is_harmless(graph, v, transposed.ports[v]))
				transposed.ports[v] = NO_ROUTE;
		if (assigned[lid])
			fattree_state_remember_homes(state, lid, transposed.ports, home);
		else
			state->lids[lid].exit_port = NO_INDEX;
		lft_transpose_write(&transposed, job->plan);
	}
	lft_transpose_release(&transposed);
	free(home);
	free(assigned);
}
