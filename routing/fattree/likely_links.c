#include "routing/fattree/likely_links.h"

#include <math.h>
#include <stdlib.h>

#include "util/alloc.h"

/* A job leaves many of its entries alone, so they decide where no other entry does. */
#define DOUBTFUL_VOTE 0.001

/* The routes of more switches meet near the destination, so each hop from it counts less. */
enum { HALVINGS_PER_HOP = 4 };

struct tally {
	double votes; /* One for each switch with hosts whose route passes this vertex. */
	double onward_votes; /* The weighted sum of `votes` along this vertex's route. */
	uint32_t choosers; /* Trusted vertices that prefer it to another neighbour. */
	/* One more than the place, among a trusted vertex's links, of its link to this vertex. */
	uint32_t slot;
};

static uint32_t slot_of(const struct graph *graph, uint32_t v, uint32_t l)
{
	return l - graph->vertices[v].first + 1;
}

static bool has_several_neighbours(const struct graph *graph, struct choices choices)
{
	for (uint32_t k = 1; k < choices.count; k++)
		if (graph->links[choices.links[k]].to != graph->links[choices.links[0]].to)
			return true;
	return false;
}

static void count_votes(const struct balance *balance, struct updn_paths *paths,
			struct tally *tallies)
{
	const struct graph *graph = balance->graph;

	for (uint32_t i = graph->count - 1; i > 0; i--) {
		uint32_t v = paths->nearest[i];
		struct tally *next = &tallies[balance->next[v]];

		next->votes += tallies[v].votes;
		if (balance->sources[v])
			next->votes += balance->movable[v] ? DOUBTFUL_VOTE : 1;
		if (balance->movable[v] ||
		    !has_several_neighbours(graph, updn_paths_choices(paths, v)))
			continue;
		next->choosers++;
		next->slot = slot_of(graph, v, balance->via[v]);
	}
}

/* The votes may have come by doubtful entries, so above the leaves a switch follows its like. */
static double support(const struct balance *balance, const struct tally *tallies, uint32_t v,
		      uint32_t l)
{
	const struct tally *next = &tallies[balance->graph->links[l].to];

	return next->onward_votes + (balance->sources[v] ? 0 : next->choosers);
}

static uint32_t likeliest_link(const struct balance *balance, const struct tally *tallies,
			       uint32_t v, struct choices choices)
{
	const struct graph *graph = balance->graph;
	uint32_t best = balance->via[v];

	for (uint32_t k = 0; k < choices.count; k++) {
		uint32_t l = choices.links[k], to = graph->links[l].to;
		bool is_parallel = to == graph->links[best].to;

		if (is_parallel
			    ? tallies[to].slot == slot_of(graph, v, l)
			    : support(balance, tallies, v, l) > support(balance, tallies, v, best))
			best = l;
	}
	return best;
}

void likely_links_choose(struct balance *balance, struct updn_paths *paths)
{
	const struct graph *graph = balance->graph;
	struct tally *tallies = xcalloc(graph->count, sizeof(*tallies));

	count_votes(balance, paths, tallies);
	for (uint32_t i = 1; i < graph->count; i++) {
		uint32_t v = paths->nearest[i];

		if (balance->movable[v]) {
			balance->via[v] =
				likeliest_link(balance, tallies, v, updn_paths_choices(paths, v));
			balance->next[v] = graph->links[balance->via[v]].to;
		}
		tallies[v].onward_votes =
			tallies[balance->next[v]].onward_votes +
			ldexp(tallies[v].votes, -HALVINGS_PER_HOP * (int)paths->hops[v]);
	}
	free(tallies);
}
