/*
 * Flows to one host never compete, since its own port limits them first. So a link costs what the
 * other destinations put on it, and all sources are drawn to the same way down. On a regular tree,
 * with ties going to the first link, that alone yields the contention-free D-mod-K routes.
 */
#include "routing/balance.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* A switch is choked if its links carry this many times the flows that many others' do. */
enum { CHOKED = 8 };

void balance_init(struct balance *balance, const struct graph *graph, const uint32_t *sources)
{
	*balance = (struct balance){
		.graph = graph,
		.sources = sources,
		.aim = NO_INDEX,
		.load = xcalloc(graph->link_count, sizeof(uint32_t)),
		.via = xcalloc(graph->count, sizeof(uint32_t)),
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
	free(balance->choke);
	free(balance->twin);
	free(balance->lead);
	free(balance->load);
	free(balance->via);
	free(balance->movable);
	free(balance->meets_new);
	free(balance->flow);
	free(balance->cost);
}

static bool are_twins(const struct balance *balance, uint32_t u, uint32_t v)
{
	const struct graph *graph = balance->graph;
	const struct vertex *a = &graph->vertices[u], *b = &graph->vertices[v];
	const struct link *other = graph->links + a->first;

	if (balance->sources[u] != balance->sources[v] || a->end - a->first != b->end - b->first)
		return false;
	FOREACH_LINK (link, graph, v) {
		if ((link->to < v || other->to < u) &&
		    (link->to != other->to || other->to > u || link->slowness != other->slowness))
			return false;
		other++;
	}
	return true;
}

void balance_find_twins(struct balance *balance)
{
	const struct graph *graph = balance->graph;

	balance->twin = xcalloc(graph->count, sizeof(*balance->twin));
	balance->lead = xcalloc(graph->count, sizeof(*balance->lead));
	for (uint32_t v = 1; v < graph->count; v++) {
		balance->twin[v] = v;
		FOREACH_LINK (link, graph, graph->links[graph->vertices[v].first].to)
			if (link->to < balance->twin[v] && are_twins(balance, link->to, v))
				balance->twin[v] = link->to;
	}
}

void balance_read(struct balance *balance, const uint8_t *ports, enum link_age age)
{
	const struct graph *graph = balance->graph;

	for (uint32_t v = 0; v < graph->count; v++) {
		uint32_t l = graph_link_at(graph, v, ports[v]);

		balance->via[v] = l != NO_INDEX && graph->links[l].age >= age ? l : NO_INDEX;
	}
}

static void find_chokes(struct balance *balance)
{
	const struct graph *graph = balance->graph;

	balance->choke = xcalloc(graph->count, sizeof(*balance->choke));
	for (uint32_t v = 0; v < graph->count; v++) {
		double hosts = balance->sources[v], capacity = 0;

		FOREACH_LINK (link, graph, v)
			capacity += (double)FULL_SPEED / link->slowness;
		balance->choke[v] = 1;
		if (hosts && capacity)
			balance->choke[v] =
				MAX(1, hosts * (1 - hosts / balance->host_count) / capacity);
	}
}

/*
 * Flows to a switch with far too few links are slow whichever way they go. To them every link with
 * little load is as good as any other, so they gather on the first, and leave the rest to others.
 */
static uint32_t tolerance_at(const struct balance *balance, uint32_t vertex)
{
	uint32_t better_off = 0;

	if (balance->choke[vertex] < CHOKED)
		return 0;
	for (uint32_t v = 0; v < balance->graph->count; v++)
		if (balance->choke[v] * CHOKED <= balance->choke[vertex])
			better_off += balance->sources[v];
	if (4 * better_off < balance->host_count)
		return 0;
	return balance->choke[vertex] * balance->host_count / 4;
}

/* A host is no faster than the best link into its switch. */
void balance_aim(struct balance *balance, uint32_t vertex, uint32_t exit_port)
{
	uint16_t best = UINT16_MAX, own = graph_slowness(balance->graph, exit_port);

	FOREACH_LINK (link, balance->graph, vertex)
		best = MIN(best, link->slowness);
	balance->slowness = MAX(best, own);
	if (!balance->choke)
		find_chokes(balance);
	if (balance->aim != vertex)
		balance->tolerance = tolerance_at(balance, vertex);
	balance->aim = vertex;
}

void balance_free_degraded(struct balance *balance, const struct paths *paths)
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

/* Every route ascends and then descends, so one pass in each direction follows them all. */
static void measure_flow(struct balance *balance)
{
	const struct graph *graph = balance->graph;
	const uint32_t *via = balance->via;
	uint32_t *flow = balance->flow;

	memcpy(flow, balance->sources, graph->count * sizeof(*flow));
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

static uint32_t felt_load(const struct balance *balance, uint32_t l)
{
	return MAX(balance->load[l], balance->tolerance);
}

static uint64_t cost_through(const struct balance *balance, uint32_t l)
{
	const struct link *link = &balance->graph->links[l];

	return ((uint64_t)felt_load(balance, l) + balance->host_count / 2) * link->slowness +
	       balance->cost[link->to];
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

/* The link that matches the one which a twin has taken, or NO_INDEX. */
static uint32_t follow_twin(struct balance *balance, const struct paths *paths, uint32_t v)
{
	const struct graph *graph = balance->graph;
	struct lead lead = balance->lead[balance->twin[v]];

	if (lead.hops != paths->hops[v] || paths->must_descend[v] & paths->target_bit)
		return NO_INDEX;
	return graph->vertices[v].first + lead.slot;
}

static uint32_t choose_for_twins(struct balance *balance, struct paths *paths, uint32_t v)
{
	uint32_t l = cheapest_link(balance, paths_choices(paths, v));

	if (balance->twin && balance->graph->links[l].to < v)
		balance->lead[balance->twin[v]] =
			(struct lead){ paths->hops[v], l - balance->graph->vertices[v].first };
	return l;
}

void balance_choose(struct balance *balance, struct paths *paths)
{
	uint32_t count = balance->graph->count;

	balance->cost[paths->nearest[0]] = 0;
	if (balance->twin)
		memset(balance->lead, 0, count * sizeof(*balance->lead));
	for (uint32_t i = 1; i < count; i++) {
		uint32_t v = paths->nearest[i];
		uint32_t l = balance->twin ? follow_twin(balance, paths, v) : balance->via[v];

		if (l == NO_INDEX)
			l = choose_for_twins(balance, paths, v);
		balance->cost[v] = cost_through(balance, l);
		balance->via[v] = l;
	}
}

/*
 * What `flow` more hosts cost on the path that starts with link `l`. On a shared link the price
 * rises with all that it carries, so a destination without a link of its own is split over many.
 * A link that is slower than the destination limits even that one's own flows, so they count too.
 */
static double harm_of(const struct balance *balance, uint32_t l, uint32_t flow, bool in_load)
{
	double harm = 0, own = 0;

	while (l != NO_INDEX) {
		const struct link *link = &balance->graph->links[l];
		double others = MAX(balance->load[l] - (in_load ? own : 0), balance->tolerance);
		double hosts = balance->host_count;

		if (link->slowness > balance->slowness) {
			double fill =
				(others + own + flow / 2.0) * link->slowness / balance->slowness;

			harm += (fill * (hosts + fill) + hosts * hosts) * balance->slowness;
		} else {
			harm += (others * (hosts + others + 2 * own + flow) + hosts * hosts) *
				link->slowness;
		}
		own = balance->flow[link->to];
		l = balance->via[link->to];
	}
	return harm;
}

double balance_harm_of_branch(const struct balance *balance, uint32_t l, uint32_t flow)
{
	return harm_of(balance, l, flow, true);
}

static bool crosses_new_link(const struct balance *balance, uint32_t l)
{
	const struct link *link = &balance->graph->links[l];

	return link->gained || balance->meets_new[link->to];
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

	double least = harm_of(balance, old, flow, false);

	for (uint32_t k = 0; k < choices.count; k++) {
		if (!balance->movable[v] && !crosses_new_link(balance, choices.links[k]))
			continue;

		double harm = harm_of(balance, choices.links[k], flow, false);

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
