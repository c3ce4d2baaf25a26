/*
 * Flows to one host never compete, since its own port limits them first. So a link costs what the
 * other destinations put on it, and all sources are drawn to the same way down. On a regular tree,
 * with ties going to the first link, that alone yields the contention-free D-mod-K routes.
 */
#include "routing/balance.h"

#include <stdlib.h>

#include "util/alloc.h"

void balance_init(struct balance *balance, const struct graph *graph)
{
	*balance = (struct balance){
		.graph = graph,
		.load = xcalloc(graph->link_count, sizeof(uint32_t)),
		.via = xcalloc(graph->count, sizeof(uint32_t)),
		.movable = xcalloc(graph->count, sizeof(bool)),
		.meets_new = xcalloc(graph->count, sizeof(bool)),
		.flow = xcalloc(graph->count, sizeof(uint32_t)),
		.cost = xcalloc(graph->count, sizeof(uint64_t)),
	};
	for (uint32_t v = 0; v < graph->count; v++)
		balance->host_count += graph->vertices[v].hosts;
}

void balance_release(struct balance *balance)
{
	free(balance->load);
	free(balance->via);
	free(balance->movable);
	free(balance->meets_new);
	free(balance->flow);
	free(balance->cost);
}

/* Every route ascends and then descends, so one pass in each direction follows them all. */
static void measure_flow(struct balance *balance)
{
	const struct graph *graph = balance->graph;
	const uint32_t *via = balance->via;
	uint32_t *flow = balance->flow;

	for (uint32_t v = 0; v < graph->count; v++)
		flow[v] = graph->vertices[v].hosts;
	for (uint32_t v = graph->count; v--;)
		if (flow[v] && via[v] != NO_INDEX && graph->links[via[v]].to < v)
			flow[graph->links[via[v]].to] += flow[v];
	for (uint32_t v = 0; v < graph->count; v++)
		if (flow[v] && via[v] != NO_INDEX && graph->links[via[v]].to > v)
			flow[graph->links[via[v]].to] += flow[v];
}

static void change_load(struct balance *balance, int sign)
{
	measure_flow(balance);
	for (uint32_t v = 0; v < balance->graph->count; v++)
		if (balance->flow[v] && balance->via[v] != NO_INDEX)
			balance->load[balance->via[v]] += sign * balance->flow[v];
}

void balance_add(struct balance *balance)
{
	change_load(balance, 1);
}

void balance_remove(struct balance *balance)
{
	change_load(balance, -1);
}

static uint64_t cost_through(const struct balance *balance, uint32_t l)
{
	const struct link *link = &balance->graph->links[l];

	return ((uint64_t)balance->load[l] + balance->host_count / 2) * link->slowness +
	       balance->cost[link->to];
}

void balance_choose(struct balance *balance, struct paths *paths)
{
	balance->cost[paths->nearest[0]] = 0;
	for (uint32_t i = 1; i < balance->graph->count; i++) {
		uint32_t v = paths->nearest[i], best = balance->via[v];
		uint64_t least = best == NO_INDEX ? UINT64_MAX : cost_through(balance, best);

		if (balance->movable[v]) {
			struct choices choices = paths_choices(paths, v);

			for (uint32_t k = 0; k < choices.count; k++) {
				uint64_t cost = cost_through(balance, choices.links[k]);

				best = cost < least ? choices.links[k] : best;
				least = cost < least ? cost : least;
			}
		}
		balance->via[v] = best;
		balance->cost[v] = least;
	}
}

/*
 * What `flow` more hosts cost on the path that starts with link `l`. On a shared link the price
 * rises with all that it carries, so a destination without a link of its own is split over many.
 */
static double harm_of(const struct balance *balance, uint32_t l, uint32_t flow)
{
	double harm = 0, own = 0;

	while (l != NO_INDEX) {
		const struct link *link = &balance->graph->links[l];
		double others = balance->load[l], hosts = balance->host_count;

		harm += (others * (hosts + others + 2 * own + flow) + hosts * hosts) *
			link->slowness;
		own = balance->flow[link->to];
		l = balance->via[link->to];
	}
	return harm;
}

static bool crosses_new_link(const struct balance *balance, uint32_t l)
{
	const struct link *link = &balance->graph->links[l];

	return link->age == LINK_NEW || balance->meets_new[link->to];
}

static void find_new_links(struct balance *balance, const struct paths *paths)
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

	double least = harm_of(balance, old, flow);

	for (uint32_t k = 0; k < choices.count; k++) {
		if (!balance->movable[v] && !crosses_new_link(balance, choices.links[k]))
			continue;

		double harm = harm_of(balance, choices.links[k], flow);

		if (harm < least) {
			least = harm;
			balance->via[v] = choices.links[k];
		}
	}
	push_flow(balance, balance->via[v], flow);
	return balance->via[v] != old;
}

uint32_t balance_spread(struct balance *balance, struct paths *paths, bool adopt_new)
{
	uint32_t moved = 0;

	balance->steps += balance->graph->count;
	measure_flow(balance);
	if (adopt_new)
		find_new_links(balance, paths);
	for (uint32_t i = balance->graph->count - 1; i > 0; i--) {
		uint32_t v = paths->nearest[i];

		if (!balance->flow[v] || !(balance->movable[v] || adopt_new))
			continue;

		struct choices choices = paths_choices(paths, v);

		if (choices.count > 1) {
			moved += move_flow(balance, v, choices);
			balance->steps += (uint64_t)(choices.count + 3) * paths->hops[v];
		}
	}
	return moved;
}
