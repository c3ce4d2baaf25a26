#include "routing/general/solve.h"

#include <stdlib.h>
#include <sys/param.h>

#include "routing/engine.h"
#include "routing/general/spanning_tree.h"
#include "util/alloc.h"

enum {
	/*
	 * The most links to examine in one round, which routes every column once. To stay within
	 * this on a large fabric, the hosts of a switch share columns.
	 */
	ROUND_STEPS = 1 << 26,
	/* The most links to examine in all rounds of improvement together. */
	IMPROVEMENT_STEPS = 1 << 26,
	MAX_ROUNDS = 10,
	/*
	 * The solutions on one lane and on two are compared after this many columns, and again each
	 * time that the number has doubled.
	 */
	FIRST_LAP = 256,
	/* With fewer links to look at, starting a thread costs more than it saves. */
	THREADED_STEPS = 1 << 20,
};

/* The fractions by which a second lane, and a further round, must lower the crowding. */
static const double lane_gain = 0.03, round_gain = 0.002;
/* If one solver's crowding is lower by this fraction, the other is given up early. */
static const double clear_lead = 0.1;

struct solver {
	struct solution solution;
	struct search search;
	uint32_t *via;
	/* The shares that have hosts, in the order in which they are routed. */
	uint32_t *queue, queued;
	uint32_t routed; /* How many of the queued shares have a column. */
	const atomic_bool *cancelled;
};

static void list_shares(struct solver *s, const struct stable_graph *stable)
{
	struct solution *solution = &s->solution;
	uint64_t targets = 0;

	for (uint32_t v = 0; v < stable->count; v++)
		targets += stable->vertices[v].hosts > 0;

	uint64_t variety = MAX(1, ROUND_STEPS / (targets * stable->link_count + 1));

	solution->first = xcalloc(stable->count + 1, sizeof(*solution->first));
	for (uint32_t v = 0; v < stable->count; v++) {
		uint32_t count = MAX(1, MIN(variety, stable->vertices[v].hosts));

		solution->first[v + 1] = solution->count += count;
	}
	solution->shares = xcalloc(solution->count, sizeof(*solution->shares));
	solution->ports = xcalloc(solution->count, stable->count);
	for (uint32_t v = 0; v < stable->count; v++) {
		uint32_t count = solution->first[v + 1] - solution->first[v];

		for (uint32_t i = 0; i < count; i++)
			solution->shares[solution->first[v] + i] =
				(struct share){ v, (stable->vertices[v].hosts + count - 1 - i) /
							   count };
	}
}

static void route_share(struct solver *s, uint32_t share)
{
	const struct stable_graph *stable = s->search.stable;
	uint8_t *ports = s->solution.ports + (size_t)share * stable->count;

	search_route(&s->search, s->solution.shares[share].target, (struct preferences){ 0 });
	search_weigh(&s->search, (int)s->solution.shares[share].hosts);
	for (uint32_t v = 0; v < stable->count; v++)
		ports[v] = v == s->search.target ? NO_ROUTE : stable->links[s->search.via[v]].port;
}

static void trace_share(struct solver *s, uint32_t share)
{
	const struct stable_graph *stable = s->search.stable;
	const uint8_t *ports = s->solution.ports + (size_t)share * stable->count;

	for (uint32_t v = 0; v < stable->count; v++)
		s->via[v] = stable_link_at(stable, v, ports[v]);
	search_trace(&s->search, s->solution.shares[share].target, s->via);
}

/* Goes round the switches, so that no switch's hosts all choose before the other switches' do. */
static void queue_shares(struct solver *s, const struct stable_graph *stable)
{
	const struct solution *solution = &s->solution;

	s->queue = xcalloc(solution->count, sizeof(*s->queue));
	for (uint32_t i = 0, before = NO_INDEX; s->queued != before; i++) {
		before = s->queued;
		for (uint32_t v = 0; v < stable->count; v++)
			if (stable->vertices[v].hosts &&
			    solution->first[v] + i < solution->first[v + 1])
				s->queue[s->queued++] = solution->first[v] + i;
	}
}

static void route_until(struct solver *s, uint32_t count)
{
	while (s->routed < MIN(count, s->queued))
		if (engine_is_cancelled(s->cancelled))
			s->routed = s->queued;
		else
			route_share(s, s->queue[s->routed++]);
}

static void route_again(struct solver *s)
{
	for (uint32_t i = 0; i < s->queued && !engine_is_cancelled(s->cancelled); i++) {
		trace_share(s, s->queue[i]);
		search_weigh(&s->search, -(int)s->solution.shares[s->queue[i]].hosts);
		route_share(s, s->queue[i]);
	}
}

/* Revokes the turns that no route takes any more, since they could block better ones. */
static void drop_unused_turns(struct solver *s)
{
	turns_forget(&s->solution.turns);
	free(tree_admit(&s->solution.turns, s->search.tree, NULL));
	for (uint32_t share = 0; share < s->solution.count; share++)
		if (s->solution.shares[share].hosts)
			trace_share(s, share);
}

static struct solver *start_solver(const struct stable_graph *stable, const bool *tree,
				   unsigned lanes, const atomic_bool *cancelled)
{
	struct solver *s = xcalloc(1, sizeof(*s));

	s->cancelled = cancelled;
	s->via = xcalloc(stable->count, sizeof(*s->via));
	list_shares(s, stable);
	queue_shares(s, stable);
	turns_init(&s->solution.turns, stable, lanes);
	free(tree_admit(&s->solution.turns, tree, NULL));
	search_init(&s->search, &s->solution.turns, tree);
	return s;
}

static void free_solver(struct solver *s)
{
	search_release(&s->search);
	free(s->via);
	free(s->queue);
	free(s);
}

static bool has_second_lane(const struct stable_graph *stable)
{
	for (uint32_t link = 0; link < stable->link_count; link++)
		if (stable->links[link].lanes > 1)
			return true;
	return false;
}

static uint64_t round_steps(const struct solver *s)
{
	return (uint64_t)s->solution.count * s->search.stable->link_count;
}

static void finish(struct solver *s)
{
	route_until(s, s->queued);

	uint64_t steps = round_steps(s);
	double crowding = search_crowding(&s->search);

	for (unsigned round = 1; round <= MAX_ROUNDS && round * steps <= IMPROVEMENT_STEPS;
	     round++) {
		double before = crowding;

		if (engine_is_cancelled(s->cancelled))
			break;
		if (s->solution.turns.refusals)
			drop_unused_turns(s);
		route_again(s);
		crowding = search_crowding(&s->search);
		if (crowding >= before * (1 - round_gain))
			break;
	}
}

static bool crowds_less(const struct solver *a, const struct solver *b, double gain)
{
	return search_crowding(&a->search) < search_crowding(&b->search) * (1 - gain);
}

/*
 * Runs the solvers for one lane and for two in parallel; they write no shared data. Returns the
 * solver that is clearly better, or NULL.
 */
static struct solver *race(struct solver *const rivals[2])
{
	struct solver *one = rivals[0], *two = rivals[1];

	for (uint32_t lap = MAX(FIRST_LAP, one->routed); two->routed < two->queued; lap *= 2) {
#pragma omp parallel for if (round_steps(one) > THREADED_STEPS)
		for (int i = 0; i < 2; i++)
			route_until(rivals[i], lap);
		if (crowds_less(two, one, clear_lead))
			return two;
		if (crowds_less(one, two, clear_lead))
			return one;
	}
	return crowds_less(two, one, 2 * lane_gain) ? two : NULL;
}

/* Finishes and returns the better solver. If neither leads clearly, both are finished. */
static struct solver *finish_better(struct solver *const rivals[2])
{
	struct solver *leader = race(rivals);

	if (leader) {
		finish(leader);
		return leader;
	}
#pragma omp parallel for if (round_steps(rivals[0]) > THREADED_STEPS)
	for (int i = 0; i < 2; i++)
		finish(rivals[i]);
	return rivals[crowds_less(rivals[1], rivals[0], lane_gain)];
}

static struct solver *solve_on_fewest_lanes(const struct stable_graph *stable, const bool *tree,
					    const atomic_bool *cancelled)
{
	struct solver *one = start_solver(stable, tree, 1, cancelled);

	while (one->routed < one->queued && !one->solution.turns.refusals)
		route_until(one, one->routed + 1);
	if (!one->solution.turns.refusals || !has_second_lane(stable)) {
		finish(one);
		return one;
	}

	struct solver *rivals[] = { one, start_solver(stable, tree, 2, cancelled) };
	bool pays = finish_better(rivals) != one;

	solution_release(&rivals[!pays]->solution);
	free_solver(rivals[!pays]);
	return rivals[pays];
}

void solution_find(struct solution *solution, const struct stable_graph *stable, const bool *tree,
		   const atomic_bool *cancelled)
{
	struct solver *best = solve_on_fewest_lanes(stable, tree, cancelled);

	/*
	 * Switches without hosts are routed last, so that their turns block none that hosts need.
	 */
	for (uint32_t share = 0; share < best->solution.count; share++)
		if (!best->solution.shares[share].hosts && !engine_is_cancelled(cancelled))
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
