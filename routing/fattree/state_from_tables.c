#include "routing/fattree/state_from_tables.h"

#include <stdlib.h>
#include <sys/param.h>

#include "routing/destinations.h"
#include "routing/fattree/rank_from_tables.h"
#include "routing/fattree/state.h"
#include "routing/lft_transpose.h"
#include "routing/rank.h"
#include "routing/table_diff.h"
#include "util/alloc.h"

static bool restore_graph(struct fattree_state *state, const struct routing_job *job,
			  const struct plan *tables)
{
	const struct fabric *fabric = job->fabric;
	uint32_t *switches = xcalloc(fabric->switch_count, sizeof(*switches));
	struct graph unordered;

	graph_init(&unordered, fabric, NULL);

	bool connected = rank_from_tables(&unordered, tables, job->held, state->rank) &&
			 rank_restore(&unordered, state->rank, switches);

	graph_release(&unordered);
	if (connected) {
		graph_init(&state->graph, fabric, switches);
		fattree_state_set_ranks(state, &state->graph);
		fattree_state_record_links(state);
		for (uint32_t port = 0; port < state->port_count; port++)
			state->ports[port].awaits_routes = state->ports[port].use != USE_NONE &&
							   graph_is_at_avoided_switch(fabric, port);
	}
	free(switches);
	return connected;
}

/* The vertex to which a column sends packets from `v`, or NO_INDEX. */
static uint32_t next_vertex(const struct graph *graph, const uint8_t *ports, uint32_t v)
{
	uint32_t l = graph_link_at(graph, v, ports[v]);

	return l == NO_INDEX ? NO_INDEX : graph->links[l].to;
}

static bool breaks_order(const struct graph *graph, const uint8_t *ports, uint32_t v)
{
	uint32_t next = next_vertex(graph, ports, v);

	return next != NO_INDEX && next > v && next_vertex(graph, ports, next) < next;
}

/*
 * Marks a LID as routed if its column can stay. A column that obeys the order has no loop, so
 * packets arrive if every switch but the destination's forwards them to another switch.
 */
static void judge_column(const struct routing_job *job, struct fattree_state *state,
			 const struct destination *to, const uint8_t *ports)
{
	const struct graph *graph = &state->graph;
	bool sound = ports[to->vertex] == job->fabric->ports[to->exit_port].number, known = sound;

	for (uint32_t v = 0; v < graph->count; v++) {
		bool forwards = next_vertex(graph, ports, v) != NO_INDEX;

		known |= forwards;
		sound &= v == to->vertex || (forwards && !breaks_order(graph, ports, v));
	}
	state->lids[to->lid].exit_port = known ? to->exit_port : NO_INDEX;
	state->lids[to->lid].routed = sound;
}

/*
 * Handles a LID that no known port has. Its host may be off, and may return to the port where the
 * routes end, so only the unsafe entries are removed.
 */
static void judge_ownerless(const struct graph *graph, struct fattree_lid *lid, uint8_t *ports)
{
	for (uint32_t v = 0; v < graph->count; v++) {
		const struct vertex *vertex = &graph->vertices[v];

		if (ports[v] == NO_ROUTE)
			continue;
		if (!lid->ownerless)
			lid->exit_port = vertex->first_port;
		lid->ownerless = true;
		if (ports[v] > fabric_switch_node(graph->fabric, vertex->sw)->port_count ||
		    breaks_order(graph, ports, v))
			ports[v] = NO_ROUTE;
		else if (next_vertex(graph, ports, v) == NO_INDEX)
			lid->exit_port = vertex->first_port + ports[v];
	}
}

static void judge_lids(const struct routing_job *job, struct fattree_state *state)
{
	uint32_t count, lid_count = job->plan->lid_count;
	struct destination *all = destinations_list(&state->graph, lid_count, &count);
	const struct destination **by_lid = xcalloc(lid_count, sizeof(void *));
	struct lft_transpose transposed;

	for (uint32_t i = 0; i < count; i++)
		by_lid[all[i].lid] = &all[i];
	lft_transpose_init(&transposed, &state->graph);
	for (uint32_t first = 0; first < lid_count; first += LFT_TRANSPOSE_WIDTH) {
		transposed.width = MIN(lid_count - first, LFT_TRANSPOSE_WIDTH);
		for (uint32_t i = 0; i < transposed.width; i++)
			transposed.lids[i] = first + i;
		lft_transpose_read(&transposed, job->plan);
		for (uint32_t i = 0, lid = first; i < transposed.width; i++, lid++) {
			/*
			 * Adopted tables have no counted load, and this role needs none. tables.c
			 * assigns the real role.
			 */
			state->lids[lid].role = ROLE_EXTRA_LIDS;
			if (by_lid[lid])
				judge_column(job, state, by_lid[lid],
					     lft_transpose_column(&transposed, i));
			else
				judge_ownerless(&state->graph, &state->lids[lid],
						lft_transpose_column(&transposed, i));
		}
		lft_transpose_write(&transposed, job->plan);
	}
	lft_transpose_release(&transposed);
	free(by_lid);
	free(all);
}

struct plan *fattree_state_from_tables(const struct routing_job *job)
{
	struct plan *plan = table_diff_copy_rows(job->fabric, job->held, job->plan->lid_count);
	struct fattree_state *state = fattree_state_continue(job->fabric, plan, NULL);

	if (!restore_graph(state, job, plan)) {
		plan_put(plan);
		return NULL;
	}
	judge_lids(job, state);
	return plan;
}
