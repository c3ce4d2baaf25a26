#include "routing/general_solve.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/plan.h"
#include "routing/general_tree.h"
#include "util/alloc.h"

enum {
	/* Links to look at in one round. On a large fabric, hosts of a switch share columns. */
	ROUND_STEPS = 1 << 26,
	/* The same for all rounds of improvement together. */
	IMPROVEMENT_STEPS = 1 << 26,
	MAX_ROUNDS = 10,
};

/* The shares of crowding that a second lane, and a round, must take away to be worth it. */
static const double lane_gain = 0.03, round_gain = 0.002;

struct solver {
	struct solution solution;
	struct search search;
	uint32_t *via;
	uint32_t most_shares;
};

static void list_shares(struct solver *s, const struct net *net)
{
	struct solution *solution = &s->solution;
	uint64_t targets = 0;

	for (uint32_t v = 0; v < net->count; v++)
		targets += net->vertices[v].hosts > 0;

	uint64_t variety = MAX(1, ROUND_STEPS / (targets * net->link_count + 1));

	solution->first = xcalloc(net->count + 1, sizeof(*solution->first));
	for (uint32_t v = 0; v < net->count; v++) {
		uint32_t count = MAX(1, MIN(variety, net->vertices[v].hosts));

		solution->first[v + 1] = solution->count += count;
		s->most_shares = MAX(s->most_shares, count);
	}
	solution->shares = xcalloc(solution->count, sizeof(*solution->shares));
	solution->ports = xcalloc(solution->count, net->count);
	for (uint32_t v = 0; v < net->count; v++) {
		uint32_t count = solution->first[v + 1] - solution->first[v];

		for (uint32_t i = 0; i < count; i++)
			solution->shares[solution->first[v] + i] =
				(struct share){ v,
						(net->vertices[v].hosts + count - 1 - i) / count };
	}
}

static void route_share(struct solver *s, uint32_t share)
{
	const struct net *net = s->search.net;
	uint8_t *ports = s->solution.ports + (size_t)share * net->count;

	search_route(&s->search, s->solution.shares[share].target, (struct wishes){ 0 });
	search_weigh(&s->search, (int)s->solution.shares[share].hosts);
	for (uint32_t v = 0; v < net->count; v++)
		ports[v] = v == s->search.target ? NO_ROUTE : net->links[s->search.via[v]].port;
}

static void trace_share(struct solver *s, uint32_t share)
{
	const struct net *net = s->search.net;
	const uint8_t *ports = s->solution.ports + (size_t)share * net->count;

	for (uint32_t v = 0; v < net->count; v++)
		s->via[v] = net_link_at(net, v, ports[v]);
	search_trace(&s->search, s->solution.shares[share].target, s->via);
}

/* Switches take turns, so that none has all its hosts' paths chosen before the others. */
static void route_hosts(struct solver *s, bool again)
{
	const struct solution *solution = &s->solution;

	for (uint32_t i = 0; i < s->most_shares; i++) {
		for (uint32_t v = 0; v < s->search.net->count; v++) {
			uint32_t share = solution->first[v] + i;

			if (share >= solution->first[v + 1] || !solution->shares[share].hosts)
				continue;
			if (again) {
				trace_share(s, share);
				search_weigh(&s->search, -(int)solution->shares[share].hosts);
			}
			route_share(s, share);
		}
	}
}

/* Turns that no route takes any more would stand in the way of better ones. */
static void drop_unused_turns(struct solver *s)
{
	turns_forget(&s->solution.turns);
	free(tree_admit(&s->solution.turns, s->search.tree, NULL));
	for (uint32_t share = 0; share < s->solution.count; share++)
		if (s->solution.shares[share].hosts)
			trace_share(s, share);
}

static struct solver *start_solver(const struct net *net, const bool *tree, unsigned lanes)
{
	struct solver *s = xcalloc(1, sizeof(*s));

	s->via = xcalloc(net->count, sizeof(*s->via));
	list_shares(s, net);
	turns_init(&s->solution.turns, net, lanes);
	free(tree_admit(&s->solution.turns, tree, NULL));
	search_init(&s->search, &s->solution.turns, tree);
	route_hosts(s, false);
	return s;
}

static void free_solver(struct solver *s)
{
	search_release(&s->search);
	free(s->via);
	free(s);
}

static bool has_second_lane(const struct net *net)
{
	for (uint32_t link = 0; link < net->link_count; link++)
		if (net->links[link].lanes > 1)
			return true;
	return false;
}

static void improve(struct solver *s)
{
	uint64_t steps = (uint64_t)s->solution.count * s->search.net->link_count;
	double crowding = search_crowding(&s->search);

	for (unsigned round = 1; round <= MAX_ROUNDS && round * steps <= IMPROVEMENT_STEPS;
	     round++) {
		double before = crowding;

		if (s->solution.turns.refusals)
			drop_unused_turns(s);
		route_hosts(s, true);
		crowding = search_crowding(&s->search);
		if (crowding >= before * (1 - round_gain))
			break;
	}
}

static bool crowds_less(const struct solver *a, const struct solver *b, double gain)
{
	return search_crowding(&a->search) < search_crowding(&b->search) * (1 - gain);
}

static struct solver *solve_on_fewest_lanes(const struct net *net, const bool *tree)
{
	struct solver *one = start_solver(net, tree, 1);

	if (!one->solution.turns.refusals || !has_second_lane(net)) {
		improve(one);
		return one;
	}

	struct solver *two = start_solver(net, tree, 2);

	/* A close race is decided only by the finished solutions. */
	if (!crowds_less(two, one, 2 * lane_gain))
		improve(one);
	improve(two);

	bool pays = crowds_less(two, one, lane_gain);
	struct solver *loser = pays ? one : two;

	solution_release(&loser->solution);
	free_solver(loser);
	return pays ? two : one;
}

void solution_find(struct solution *solution, const struct net *net, const bool *tree)
{
	struct solver *best = solve_on_fewest_lanes(net, tree);

	/* Switches without hosts come last, so that their turns bar none that hosts want. */
	for (uint32_t share = 0; share < best->solution.count; share++)
		if (!best->solution.shares[share].hosts)
			route_share(best, share);
	*solution = best->solution;
	free_solver(best);
}

void solution_release(struct solution *solution)
{
	turns_release(&solution->turns);
	free(solution->shares);
	free(solution->ports);
	free(solution->first);
}
