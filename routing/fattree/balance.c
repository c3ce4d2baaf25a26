/*
 * Flows to the same host never compete for a link, since that host's own port limits them first. So
 * a link costs what other destinations have put on it, and all sources are drawn to the same way
 * down. On a regular tree, with ties going to the first link, this rule alone yields the
 * contention-free D-mod-K routes.
 */
#include "routing/fattree/balance.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/*
 * A switch counts as oversubscribed if each of its links must carry this many times the flows that
 * the links of other switches do, and those others have at least a quarter of all hosts.
 */
enum { OVERSUBSCRIBED = 8 };

void balance_init(struct balance *balance, const struct graph *graph, const uint32_t *sources)
{
	*balance = (struct balance){
		.graph = graph,
		.sources = sources,
		.target = NO_INDEX,
		.load = xcalloc(graph->link_count, sizeof(uint32_t)),
		.via = xcalloc(graph->count, sizeof(uint32_t)),
		.next = xcalloc(graph->count, sizeof(uint32_t)),
		.movable = xcalloc(graph->count, sizeof(bool)),
		.meets_new = xcalloc(graph->count, sizeof(bool)),
		.flow = xcalloc(graph->count, sizeof(uint32_t)),
		.cost = xcalloc(graph->count, sizeof(uint64_t)),
	};
	for (uint32_t v = 0; v < graph->count; v++)
		balance->host_count += sources[v];
}

void balance_release(struct balance *balance)
{
	free(balance->oversubscription);
	free(balance->load);
	free(balance->via);
	free(balance->next);
	free(balance->movable);
	free(balance->meets_new);
	free(balance->flow);
	free(balance->cost);
}

void balance_read(struct balance *balance, const uint8_t *ports, enum link_age age)
{
	const struct graph graph = *balance->graph;
	uint32_t *via = balance->via, *next = balance->next;

	for (uint32_t v = 0; v < graph.count; v++) {
		uint32_t l = graph_link_at(&graph, v, ports[v]);
		bool counts = l != NO_INDEX && graph.links[l].age >= age;

		via[v] = counts ? l : NO_INDEX;
		next[v] = counts ? graph.links[l].to : v;
	}
}

static void find_oversubscription(struct balance *balance)
{
	const struct graph *graph = balance->graph;

	balance->oversubscription = xcalloc(graph->count, sizeof(*balance->oversubscription));
	for (uint32_t v = 0; v < graph->count; v++) {
		double hosts = balance->sources[v], capacity = 0;

		FOREACH_LINK (link, graph, v)
			capacity += (double)FULL_SPEED / link->slowness;
		balance->oversubscription[v] = 1;
		if (hosts && capacity)
			balance->oversubscription[v] =
				MAX(1, hosts * (1 - hosts / balance->host_count) / capacity);
	}
}

/*
 * Flows to a switch with far too few links are slow whichever way they go. For them, all links
 * below the returned load cost the same, so they gather on the first link and leave the rest to
 * other flows.
 */
static uint32_t tolerance_at(const struct balance *balance, uint32_t vertex)
{
	uint32_t better_off = 0;

	if (balance->oversubscription[vertex] < OVERSUBSCRIBED)
		return 0;
	for (uint32_t v = 0; v < balance->graph->count; v++)
		if (balance->oversubscription[v] * OVERSUBSCRIBED <=
		    balance->oversubscription[vertex])
			better_off += balance->sources[v];
	if (4 * better_off < balance->host_count)
		return 0;
	return balance->oversubscription[vertex] * balance->host_count / 4;
}

/* A host receives no faster than its own link, or than the fastest link into its switch. */
void balance_set_destination(struct balance *balance, uint32_t vertex, uint32_t exit_port)
{
	uint16_t best = UINT16_MAX, own = graph_slowness(balance->graph, exit_port);

	FOREACH_LINK (link, balance->graph, vertex)
		best = MIN(best, link->slowness);
	balance->slowness = MAX(best, own);
	if (!balance->oversubscription)
		find_oversubscription(balance);
	if (balance->target != vertex)
		balance->tolerance = tolerance_at(balance, vertex);
	balance->target = vertex;
}

void balance_free_degraded(struct balance *balance, const struct updn_paths *paths)
{
	bool *meets = xcalloc(balance->graph->count, sizeof(*meets));

	for (uint32_t i = 1; i < balance->graph->count; i++) {
		uint32_t v = paths->nearest[i];
		const struct link *link = &balance->graph->links[balance->via[v]];

		meets[v] = link->degraded || meets[link->to];
		balance->movable[v] |= meets[v];
	}
	free(meets);
}

/*
 * Adds the column to the load `sign` times, and fills in `flow`. Every route ascends and then
 * descends, so one pass over the vertices in each direction follows them all.
 */
static inline void change_load(struct balance *balance, int sign)
{
	const uint32_t *next = balance->next, *via = balance->via;
	uint32_t *flow = balance->flow, *load = balance->load, count = balance->graph->count;

	memcpy(flow, balance->sources, count * sizeof(*flow));
	for (uint32_t v = count; v--;) {
		if (flow[v] && next[v] < v) {
			load[via[v]] += sign * flow[v];
			flow[next[v]] += flow[v];
		}
	}
	for (uint32_t v = 0; v < count; v++) {
		if (next[v] > v && flow[v]) {
			load[via[v]] += sign * flow[v];
			flow[next[v]] += flow[v];
		}
	}
}

void balance_add(struct balance *balance)
{
	change_load(balance, 1);
}

void balance_remove(struct balance *balance)
{
	change_load(balance, -1);
}

uint32_t balance_count_passed(struct balance *balance)
{
	uint32_t count = 0;

	change_load(balance, 0);
	for (uint32_t v = 0; v < balance->graph->count; v++)
		count += balance->flow[v] > 0;
	return count;
}

static uint64_t cost_through(const struct balance *balance, uint32_t l)
{
	const struct link *link = &balance->graph->links[l];

	return balance_cost(balance, l, link->slowness) + balance->cost[link->to];
}

static uint32_t cheapest_link(const struct balance *balance, struct choices choices)
{
	uint32_t best = NO_INDEX;
	uint64_t least = UINT64_MAX;

	for (uint32_t k = 0; k < choices.count; k++) {
		uint64_t cost = cost_through(balance, choices.links[k]);

		best = cost < least ? choices.links[k] : best;
		least = cost < least ? cost : least;
	}
	return best;
}

void balance_choose(struct balance *balance, struct updn_paths *paths)
{
	balance->cost[paths->nearest[0]] = 0;
	balance->next[paths->nearest[0]] = paths->nearest[0];
	for (uint32_t i = 1; i < balance->graph->count; i++) {
		uint32_t v = paths->nearest[i], l = balance->via[v];

		if (l == NO_INDEX)
			l = cheapest_link(balance, updn_paths_choices(paths, v));
		balance->cost[v] = cost_through(balance, l);
		balance->via[v] = l;
		balance->next[v] = balance->graph->links[l].to;
	}
}

/*
 * The cost of `flow` more hosts on the path that starts with link `l`. On a shared link the cost
 * rises with all that the link carries, so a destination that has no link to itself is spread over
 * many. On a link that is slower than the destination, the flows to that destination compete with
 * each other, so they count too.
 */
static inline double marginal_cost(const struct balance *balance, uint32_t l, uint32_t flow,
				   bool in_load)
{
	double cost = 0, own = 0;

	while (l != NO_INDEX) {
		const struct link *link = &balance->graph->links[l];
		double others =
			MAX(balance->load[l] - (in_load ? own : 0), (double)balance->tolerance);
		double hosts = balance->host_count;

		if (link->slowness > balance->slowness) {
			double fill =
				(others + own + flow / 2.0) * link->slowness / balance->slowness;

			cost += (fill * (hosts + fill) + hosts * hosts) * balance->slowness;
		} else {
			cost += (others * (hosts + others + 2 * own + flow) + hosts * hosts) *
				link->slowness;
		}
		own = balance->flow[link->to];
		l = balance->via[link->to];
	}
	return cost;
}

double balance_marginal_cost(const struct balance *balance, uint32_t l, uint32_t flow)
{
	return marginal_cost(balance, l, flow, true);
}

static bool crosses_new_link(const struct balance *balance, uint32_t l)
{
	const struct link *link = &balance->graph->links[l];

	return link->gained || balance->meets_new[link->to];
}

static void find_new_links(struct balance *balance, const struct updn_paths *paths)
{
	balance->meets_new[paths->nearest[0]] = false;
	for (uint32_t i = 1; i < balance->graph->count; i++)
		balance->meets_new[paths->nearest[i]] =
			crosses_new_link(balance, balance->via[paths->nearest[i]]);
}

static void push_flow(struct balance *balance, uint32_t l, uint32_t flow)
{
	for (; l != NO_INDEX; l = balance->via[balance->graph->links[l].to])
		balance->flow[balance->graph->links[l].to] += flow;
}

static bool move_flow(struct balance *balance, uint32_t v, struct choices choices)
{
	uint32_t flow = balance->flow[v], old = balance->via[v];

	push_flow(balance, old, -flow);

	double least = marginal_cost(balance, old, flow, false);

	for (uint32_t k = 0; k < choices.count; k++) {
		if (!balance->movable[v] && !crosses_new_link(balance, choices.links[k]))
			continue;

		double cost = marginal_cost(balance, choices.links[k], flow, false);

		if (cost < least) {
			least = cost;
			balance->via[v] = choices.links[k];
		}
	}
	balance->next[v] = balance->graph->links[balance->via[v]].to;
	push_flow(balance, balance->via[v], flow);
	return balance->via[v] != old;
}

uint32_t balance_spread(struct balance *balance, struct updn_paths *paths, bool try_new_links)
{
	uint32_t moved = 0;

	balance->steps += balance->graph->count;
	change_load(balance, 0);
	if (try_new_links)
		find_new_links(balance, paths);
	for (uint32_t i = balance->graph->count - 1; i > 0; i--) {
		uint32_t v = paths->nearest[i];

		if (!balance->flow[v] || !(balance->movable[v] || try_new_links))
			continue;

		struct choices choices = updn_paths_choices(paths, v);

		if (choices.count > 1) {
			moved += move_flow(balance, v, choices);
			balance->steps += (uint64_t)(choices.count + 3) * paths->hops[v];
		}
	}
	return moved;
}
