/*
 * Under up/down routing, no route passes through a switch that is later than both its neighbours on
 * that route. So the last switch is one through which no route passes, and the order can be peeled
 * off from its end. Removing a switch only removes turns from the others, so this finds an order
 * whenever there is one.
 */
#include "routing/fattree/rank_from_tables.h"

#include <stdlib.h>
#include <string.h>

#include "routing/rank.h"
#include "util/alloc.h"
#include "util/bitset.h"

struct peeling {
	const struct graph *graph;
	/* By link: the ports by which packets leave the next switch. */
	uint64_t (*onward)[BITSET_WORDS(NO_ROUTE + 1)];
	/* By vertex: its turns between remaining neighbours, or NO_INDEX until recounted. */
	uint32_t *turns;
	bool *gone;
};

static void find_turns(struct peeling *p, const struct plan *tables, uint32_t v)
{
	const struct graph *graph = p->graph;
	const uint8_t *row = tables->lft[graph->vertices[v].sw]->port;

	for (uint32_t lid = 0; lid < tables->lid_count; lid++) {
		uint32_t l = graph_link_at(graph, v, row[lid]);

		if (l != NO_INDEX)
			bitset_add(p->onward[l],
				   tables->lft[graph->vertices[graph->links[l].to].sw]->port[lid]);
	}
}

static uint32_t count_turns(const struct peeling *p, uint32_t v)
{
	const struct graph *graph = p->graph;
	const struct port *ports = graph->fabric->ports;
	uint32_t count = 0;

	FOREACH_LINK (side, graph, v) {
		uint32_t far = ports[graph->vertices[v].first_port + side->port].peer;
		uint32_t in = graph_link_at(graph, side->to, ports[far].number);

		if (p->gone[side->to])
			continue;
		BITSET_FOREACH (port, p->onward[in], NO_ROUTE) {
			uint32_t out = graph_link_at(graph, v, port);

			count += out != NO_INDEX && !p->gone[graph->links[out].to];
		}
	}
	return count;
}

/*
 * Returns the vertex that may come last among those that remain, because no route passes through
 * it; or NO_INDEX. Of several, it takes the latest in `usual`, the order of a first plan.
 */
static uint32_t find_last(struct peeling *p, const uint32_t *usual)
{
	for (uint32_t i = p->graph->count; i--;) {
		uint32_t v = p->graph->vertex_of[usual[i]];

		if (p->gone[v])
			continue;
		if (p->turns[v] == NO_INDEX)
			p->turns[v] = count_turns(p, v);
		if (!p->turns[v])
			return v;
	}
	return NO_INDEX;
}

static bool peel(struct peeling *p, const uint32_t *usual, uint32_t *rank)
{
	for (uint32_t place = p->graph->count; place--;) {
		uint32_t v = find_last(p, usual);

		if (v == NO_INDEX)
			return false;
		p->gone[v] = true;
		rank[p->graph->vertices[v].sw] = place;
		FOREACH_LINK (link, p->graph, v)
			p->turns[link->to] = NO_INDEX;
	}
	return true;
}

static void reset(struct peeling *p)
{
	memset(p->gone, false, p->graph->count * sizeof(*p->gone));
	for (uint32_t v = 0; v < p->graph->count; v++)
		p->turns[v] = count_turns(p, v);
}

static uint8_t far_port(const struct graph *graph, uint32_t v, uint8_t port)
{
	const struct port *ports = graph->fabric->ports;

	return ports[ports[graph->vertices[v].first_port + port].peer].number;
}

static bool is_branch(const struct graph *graph, const uint8_t *toward_root, uint32_t v,
		      const struct link *link)
{
	return toward_root[graph->vertices[v].sw] == link->port ||
	       toward_root[graph->vertices[link->to].sw] == far_port(graph, v, link->port);
}

static void find_tree_turns(struct peeling *p, const uint8_t *toward_root, uint32_t v)
{
	const struct graph *graph = p->graph;
	const struct vertex *vertex = &graph->vertices[v];

	FOREACH_LINK (side, graph, v) {
		if (!is_branch(graph, toward_root, v, side))
			continue;

		uint32_t in = graph_link_at(graph, side->to, far_port(graph, v, side->port));

		for (uint32_t out = vertex->first; out < vertex->end; out++)
			if (&graph->links[out] != side &&
			    is_branch(graph, toward_root, v, &graph->links[out]))
				bitset_add(p->onward[in], graph->links[out].port);
	}
}

/* Leaves `rank` alone unless the trees obey an order together with the routes. */
static void peel_with_trees(struct peeling *p, const struct plan *multicast, const uint32_t *usual,
			    uint32_t *rank)
{
	uint32_t count = p->graph->fabric->switch_count;
	uint32_t *better = xmemdup(rank, count, sizeof(*rank));

	for (uint32_t i = 0; i < multicast->tree_count; i++)
		for (uint32_t v = 0; v < p->graph->count; v++)
			find_tree_turns(p, multicast->trees[i].toward_root, v);
	reset(p);
	if (peel(p, usual, better))
		memcpy(rank, better, count * sizeof(*rank));
	free(better);
}

bool rank_from_tables(const struct graph *graph, const struct plan *tables,
		      const struct plan *multicast, uint32_t *rank)
{
	uint32_t *usual = xcalloc(graph->count, sizeof(*usual));
	struct peeling p = {
		.graph = graph,
		.onward = xcalloc(graph->link_count, sizeof(*p.onward)),
		.turns = xcalloc(graph->count, sizeof(*p.turns)),
		.gone = xcalloc(graph->count, sizeof(*p.gone)),
	};

	for (uint32_t v = 0; v < graph->count; v++)
		find_turns(&p, tables, v);
	reset(&p);
	memset(rank, 0xff, graph->fabric->switch_count * sizeof(*rank));

	bool connected = rank_around_busiest(graph, rank, p.turns, usual);

	if (connected && !peel(&p, usual, rank))
		for (uint32_t i = 0; i < graph->count; i++)
			rank[usual[i]] = i;
	else if (connected && multicast->tree_count)
		peel_with_trees(&p, multicast, usual, rank);
	free(p.gone);
	free(p.turns);
	free(p.onward);
	free(usual);
	return connected;
}
