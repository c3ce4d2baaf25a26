#include "routing/fattree/adopt.h"

#include <stdlib.h>
#include <sys/param.h>

#include "routing/adopt/table_diff.h"
#include "routing/destinations.h"
#include "routing/fattree/adopt_rank.h"
#include "routing/fattree/state.h"
#include "routing/fattree/rank.h"
#include "routing/fattree/lft_transpose.h"
#include "util/alloc.h"

static bool restore_graph(struct history *history, const struct routing_job *job,
			  const struct plan *tables)
{
	const struct fabric *fabric = job->fabric;
	uint32_t *switches = xcalloc(fabric->switch_count, sizeof(*switches));
	struct graph unordered;

	graph_init(&unordered, fabric, NULL);

	bool connected = held_order_find(&unordered, tables, job->held, history->rank) &&
			 order_restore(&unordered, history->rank, switches);

	graph_release(&unordered);
	if (connected) {
		graph_init(&history->graph, fabric, switches);
		history_set_ranks(history, &history->graph);
		history_record_links(history);
		for (uint32_t port = 0; port < history->port_count; port++)
			history->ports[port].owed = history->ports[port].use != USE_NONE &&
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

/* A column that obeys the order has no loop, so it arrives if only its target leaves the links. */
static void judge_column(const struct routing_job *job, struct history *history,
			 const struct destination *to, const uint8_t *ports)
{
	const struct graph *graph = &history->graph;
	bool sound = ports[to->vertex] == job->fabric->ports[to->exit_port].number, known = sound;

	for (uint32_t v = 0; v < graph->count; v++) {
		bool forwards = next_vertex(graph, ports, v) != NO_INDEX;

		known |= forwards;
		sound &= v == to->vertex || (forwards && !breaks_order(graph, ports, v));
	}
	history->lids[to->lid].exit_port = known ? to->exit_port : NO_INDEX;
	history->lids[to->lid].routed = sound && !job->strict;
}

/* The LID is no port's, as far as we know. Its host may return, to the port where it ends. */
static void judge_orphan(const struct graph *graph, struct lid_history *lid, uint8_t *ports)
{
	for (uint32_t v = 0; v < graph->count; v++) {
		const struct vertex *vertex = &graph->vertices[v];

		if (ports[v] == NO_ROUTE)
			continue;
		if (!lid->orphan)
			lid->exit_port = vertex->first_port;
		lid->orphan = true;
		if (ports[v] > fabric_switch_node(graph->fabric, vertex->sw)->port_count ||
		    breaks_order(graph, ports, v))
			ports[v] = NO_ROUTE;
		else if (next_vertex(graph, ports, v) == NO_INDEX)
			lid->exit_port = vertex->first_port + ports[v];
	}
}

static void judge_lids(const struct routing_job *job, struct history *history)
{
	uint32_t count, lid_count = job->plan->lid_count;
	struct destination *all = destinations_list(&history->graph, lid_count, &count);
	const struct destination **by_lid = xcalloc(lid_count, sizeof(void *));
	struct sheet sheet;

	for (uint32_t i = 0; i < count; i++)
		by_lid[all[i].lid] = &all[i];
	sheet_init(&sheet, &history->graph);
	for (uint32_t first = 0; first < lid_count; first += SHEET_WIDTH) {
		sheet.width = MIN(lid_count - first, SHEET_WIDTH);
		for (uint32_t i = 0; i < sheet.width; i++)
			sheet.lids[i] = first + i;
		sheet_read(&sheet, job->plan);
		for (uint32_t i = 0, lid = first; i < sheet.width; i++, lid++) {
			/* No load is counted yet, and the real role is given on the first visit. */
			history->lids[lid].role = ROLE_WEIGHTLESS;
			if (by_lid[lid])
				judge_column(job, history, by_lid[lid], sheet_column(&sheet, i));
			else
				judge_orphan(&history->graph, &history->lids[lid],
					     sheet_column(&sheet, i));
		}
		sheet_write(&sheet, job->plan);
	}
	sheet_release(&sheet);
	free(by_lid);
	free(all);
}

struct plan *held_history_derive(const struct routing_job *job)
{
	struct plan *plan = adoption_copy(job->fabric, job->held, job->plan->lid_count);
	struct history *history = history_continue(job->fabric, plan, NULL);

	if (!restore_graph(history, job, plan)) {
		plan_put(plan);
		return NULL;
	}
	judge_lids(job, history);
	return plan;
}
