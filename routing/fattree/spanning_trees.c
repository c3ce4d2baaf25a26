/*
 * Every switch but the first has exactly one tree link to an earlier switch, so no path through
 * the tree can descend and then ascend. Any switch can then be called the root.
 */
#include "routing/fattree/spanning_trees.h"

#include <stdlib.h>

#include "routing/avoidance.h"
#include "routing/fattree/state.h"
#include "routing/fattree/updn_paths.h"
#include "util/alloc.h"
#include "util/rng.h"

struct grower {
	const struct graph *graph;
	const struct plan *previous; /* The previous plan, or the tables that are being adopted. */
	const uint8_t *old; /* The previous plan's version of this tree, or NULL. */
	uint64_t *cost; /* By vertex: the cost of its path to the root. */
	/* Set during a drain: the ranks with nothing drained, and which vertices can obey them. */
	const uint32_t *rank;
	bool *obeys_rank;
	/* By vertex: old branches alone lead from it to the hub, obeying the order. */
	bool *anchored;
};

/*
 * Returns, by vertex, the sum of the hops from all hosts. The low bits are a hash, which scatters
 * the roots over equally central switches.
 */
static uint64_t *measure_remoteness(const struct graph *graph)
{
	uint64_t *remoteness = xcalloc(graph->count, sizeof(*remoteness));
	uint32_t *targets = xcalloc(graph->count, sizeof(*targets)), count = 0;
	struct updn_paths paths;

	for (uint32_t v = 0; v < graph->count; v++) {
		remoteness[v] = (uint16_t)rng_mix(v);
		if (graph->vertices[v].hosts)
			targets[count++] = v;
	}
	updn_paths_init(&paths, graph, targets, count);
	for (uint32_t i = 0; i < count; i++) {
		updn_paths_select(&paths, i);
		for (uint32_t v = 0; v < graph->count; v++)
			remoteness[v] += (uint64_t)paths.hops[v] * graph->vertices[targets[i]].hosts
					 << 16;
	}
	updn_paths_release(&paths);
	free(targets);
	return remoteness;
}

static uint32_t old_root(const struct graph *graph, const struct plan *previous, unsigned tree)
{
	for (uint32_t sw = 0; previous && sw < previous->switch_count; sw++)
		if (!previous->trees[tree].toward_root[sw])
			return graph->vertex_of[sw];
	return NO_INDEX;
}

/* The most central switch among those that are the root of the fewest trees. */
static uint32_t new_root(const struct graph *graph, const uint64_t *remoteness,
			 const uint32_t *roots)
{
	uint64_t least = UINT64_MAX;
	uint32_t best = 0;

	for (uint32_t v = 0; v < graph->count; v++) {
		uint64_t score = remoteness[v];

		for (unsigned tree = 0; tree < PLAN_MAX_TREES; tree++)
			score += (uint64_t)(roots[tree] == v) << 56;
		if (score < least) {
			least = score;
			best = v;
		}
	}
	return best;
}

static void choose_roots(const struct graph *graph, const struct plan *previous, uint32_t *roots)
{
	uint64_t *remoteness = NULL;

	for (unsigned tree = 0; tree < PLAN_MAX_TREES; tree++)
		roots[tree] = old_root(graph, previous, tree);
	for (unsigned tree = 0; tree < PLAN_MAX_TREES; tree++) {
		if (roots[tree] != NO_INDEX)
			continue;
		if (!remoteness)
			remoteness = measure_remoteness(graph);
		roots[tree] = new_root(graph, remoteness, roots);
	}
	free(remoteness);
}

static uint8_t far_port(const struct graph *graph, uint32_t v, const struct link *link)
{
	const struct port *ports = graph->fabric->ports;

	return ports[ports[graph->vertices[v].first_port + link->port].peer].number;
}

static bool was_toward_root(const struct grower *g, uint32_t v, uint8_t port)
{
	uint32_t sw = g->graph->vertices[v].sw;

	return g->old && sw < g->previous->switch_count && g->old[sw] == port;
}

static bool link_obeys_rank(const struct grower *g, uint32_t v, const struct link *link)
{
	const struct vertex *vertices = g->graph->vertices;

	return link->to < v && g->obeys_rank[link->to] &&
	       g->rank[vertices[link->to].sw] < g->rank[vertices[v].sw];
}

/* A drain can change the order. Branches that also obey the usual order can stay in place. */
static void find_rank_obeyers(struct grower *g, const struct fattree_state *state)
{
	g->rank = state->rank;
	g->obeys_rank[0] = true;
	for (uint32_t v = 1; v < g->graph->count; v++)
		FOREACH_LINK (link, g->graph, v)
			g->obeys_rank[v] |= link_obeys_rank(g, v, link);
}

static bool may_branch(const struct grower *g, uint32_t v, const struct link *link)
{
	return link->to < v && (!g->obeys_rank[v] || link_obeys_rank(g, v, link));
}

static bool was_branch(const struct grower *g, uint32_t v, const struct link *link)
{
	return was_toward_root(g, v, link->port) ||
	       was_toward_root(g, link->to, far_port(g->graph, v, link));
}

/*
 * After a change of order, a switch may have two old branches to earlier switches. Only a branch
 * that leads on to the hub by old branches keeps the tree as it was.
 */
static void find_anchored(struct grower *g)
{
	g->anchored[0] = true;
	for (uint32_t v = 1; v < g->graph->count; v++) {
		g->anchored[v] = false;
		FOREACH_LINK (link, g->graph, v) {
			g->anchored[v] = may_branch(g, v, link) && g->anchored[link->to] &&
					 was_branch(g, v, link);
			if (g->anchored[v])
				break;
		}
	}
}

/* The link to an earlier switch that the tree had before, or else the cheapest. */
static const struct link *choose_branch(const struct grower *g, uint32_t v)
{
	const struct link *best = NULL;

	FOREACH_LINK (link, g->graph, v) {
		if (!may_branch(g, v, link) || (g->anchored[v] && !g->anchored[link->to]))
			continue;
		if (was_branch(g, v, link))
			return link;
		if (!best ||
		    g->cost[link->to] + link->slowness < g->cost[best->to] + best->slowness)
			best = link;
	}
	return best;
}

static void grow_tree(struct grower *g, uint32_t root, uint8_t *toward_root)
{
	const struct graph *graph = g->graph;

	memset(g->cost, 0, graph->count * sizeof(*g->cost));
	find_anchored(g);
	toward_root[graph->vertices[root].sw] = 0;
	/* The switches between the root and the hub reach the root by descending. */
	for (uint32_t v = root; v;) {
		const struct link *link = choose_branch(g, v);

		toward_root[graph->vertices[link->to].sw] = far_port(graph, v, link);
		g->cost[link->to] = g->cost[v] + link->slowness;
		v = link->to;
	}
	for (uint32_t v = 1; v < graph->count; v++) {
		if (toward_root[graph->vertices[v].sw] != NO_ROUTE)
			continue;

		const struct link *link = choose_branch(g, v);

		toward_root[graph->vertices[v].sw] = link->port;
		g->cost[v] = g->cost[link->to] + link->slowness;
	}
}

void spanning_trees_add(const struct routing_job *job, const struct graph *graph)
{
	struct grower g = {
		.graph = graph,
		.previous = job->held ?: job->previous,
		.cost = xcalloc(graph->count, sizeof(*g.cost)),
		.obeys_rank = xcalloc(graph->count, sizeof(*g.obeys_rank)),
		.anchored = xcalloc(graph->count, sizeof(*g.anchored)),
	};
	uint32_t roots[PLAN_MAX_TREES];

	if (job->plan->engine_state && avoidance_count_drains(job->fabric))
		find_rank_obeyers(&g, job->plan->engine_state);
	choose_roots(graph, job->previous, roots);
	for (unsigned tree = 0; tree < PLAN_MAX_TREES; tree++) {
		g.old = g.previous && tree < g.previous->tree_count
				? g.previous->trees[tree].toward_root
				: NULL;
		grow_tree(&g, roots[tree], plan_add_tree(job->plan)->toward_root);
	}
	free(g.anchored);
	free(g.obeys_rank);
	free(g.cost);
}
