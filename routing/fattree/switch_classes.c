#include "routing/fattree/switch_classes.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* A link, with what the inner loops need of it close at hand. */
struct option {
	uint32_t l, to, slowness;
};

/* A vertex with several options. */
struct chooser {
	uint32_t v, first_option, end_option;
	uint32_t slot; /* Of the link that it took, among its own. */
	struct option taken;
};

struct follower {
	uint32_t v, first_link, chooser;
};

/* A vertex with one option. */
struct bound {
	uint32_t v;
	struct option only;
};

/* Counts of each; as a level, of those that are at most so many hops from the target. */
struct level {
	uint32_t bound, choosers, followers;
};

/* The chooser whose options all ascend, for twins at `hops`. */
struct lead {
	uint32_t hops, chooser;
};

struct cohorts {
	struct balance *balance;
	uint32_t *first_twin; /* By vertex. */

	uint32_t target; /* What the rest is for, or NO_INDEX. */
	struct lead *leads; /* By first twin. */
	struct option *options;
	struct bound *bound;
	struct chooser *choosers;
	struct follower *followers;
	struct level *levels, count;
	uint32_t option_count, level_count;
};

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

struct cohorts *cohorts_create(struct balance *balance)
{
	const struct graph *graph = balance->graph;
	struct cohorts *cohorts = xcalloc(1, sizeof(*cohorts));

	*cohorts = (struct cohorts){
		.balance = balance,
		.first_twin = xcalloc(graph->count, sizeof(*cohorts->first_twin)),
		.target = NO_INDEX,
		.leads = xcalloc(graph->count, sizeof(*cohorts->leads)),
		.options = xcalloc(graph->link_count, sizeof(*cohorts->options)),
		.bound = xcalloc(graph->count, sizeof(*cohorts->bound)),
		.choosers = xcalloc(graph->count, sizeof(*cohorts->choosers)),
		.followers = xcalloc(graph->count, sizeof(*cohorts->followers)),
		.levels = xcalloc(graph->count, sizeof(*cohorts->levels)),
	};
	for (uint32_t v = 1; v < graph->count; v++) {
		cohorts->first_twin[v] = v;
		FOREACH_LINK (link, graph, graph->links[graph->vertices[v].first].to)
			if (link->to < cohorts->first_twin[v] && are_twins(balance, link->to, v))
				cohorts->first_twin[v] = link->to;
	}
	return cohorts;
}

void cohorts_destroy(struct cohorts *cohorts)
{
	if (!cohorts)
		return;
	free(cohorts->first_twin);
	free(cohorts->leads);
	free(cohorts->options);
	free(cohorts->bound);
	free(cohorts->choosers);
	free(cohorts->followers);
	free(cohorts->levels);
	free(cohorts);
}

/* For each target */

static struct option option_of(const struct graph *graph, uint32_t l)
{
	return (struct option){ l, graph->links[l].to, graph->links[l].slowness };
}

static void add_chooser(struct cohorts *cohorts, uint32_t v, uint32_t hops, struct choices choices)
{
	struct chooser *chooser = &cohorts->choosers[cohorts->count.choosers];
	bool ascends = true;

	*chooser = (struct chooser){ v, cohorts->option_count,
				     .end_option = cohorts->option_count + choices.count };
	for (uint32_t k = 0; k < choices.count; k++) {
		cohorts->options[cohorts->option_count] =
			option_of(cohorts->balance->graph, choices.links[k]);
		ascends &= cohorts->options[cohorts->option_count++].to < v;
	}
	if (ascends)
		cohorts->leads[cohorts->first_twin[v]] =
			(struct lead){ hops, cohorts->count.choosers };
	cohorts->count.choosers++;
}

static void add_vertex(struct cohorts *cohorts, struct paths *paths, uint32_t v)
{
	const struct graph *graph = paths->graph;
	struct lead lead = cohorts->leads[cohorts->first_twin[v]];

	if (lead.hops == paths->hops[v] && !(paths->must_descend[v] & paths->target_bit)) {
		cohorts->followers[cohorts->count.followers++] =
			(struct follower){ v, graph->vertices[v].first, lead.chooser };
		return;
	}

	struct choices choices = paths_choices(paths, v);

	if (choices.count == 1)
		cohorts->bound[cohorts->count.bound++] =
			(struct bound){ v, option_of(graph, choices.links[0]) };
	else
		add_chooser(cohorts, v, paths->hops[v], choices);
}

static void take_target(struct cohorts *cohorts, struct paths *paths)
{
	cohorts->target = paths->nearest[0];
	cohorts->count = (struct level){ 0 };
	cohorts->option_count = cohorts->level_count = 0;
	memset(cohorts->leads, 0, paths->graph->count * sizeof(*cohorts->leads));
	for (uint32_t i = 1; i < paths->graph->count; i++) {
		add_vertex(cohorts, paths, paths->nearest[i]);
		cohorts->level_count = paths->hops[paths->nearest[i]];
		cohorts->levels[cohorts->level_count] = cohorts->count;
	}
}

/* For each column */

static inline uint64_t cost_of(const struct balance *balance, struct option option)
{
	return balance_cost(balance, option.l, option.slowness) + balance->cost[option.to];
}

/* No path passes through the furthest vertices, so they need no cost. */
static inline void take(const struct balance *balance, uint32_t v, struct option option,
			bool furthest)
{
	balance->via[v] = option.l;
	balance->next[v] = option.to;
	if (!furthest)
		balance->cost[v] = cost_of(balance, option);
}

static inline void choose(const struct balance *balance, const struct option *options,
			  struct chooser *chooser)
{
	uint32_t best = chooser->first_option;
	uint64_t least = UINT64_MAX;

	for (uint32_t k = best; k < chooser->end_option; k++) {
		uint64_t cost = cost_of(balance, options[k]);

		best = cost < least ? k : best;
		least = cost < least ? cost : least;
	}
	chooser->taken = options[best];
	chooser->slot = options[best].l - balance->graph->vertices[chooser->v].first;
}

static void fill_level(const struct cohorts *cohorts, uint32_t hops)
{
	const struct balance balance = *cohorts->balance; /* A copy, which no store can change. */
	const struct level from = cohorts->levels[hops - 1], to = cohorts->levels[hops];
	bool furthest = hops == cohorts->level_count;

	for (const struct bound *b = cohorts->bound + from.bound; b < cohorts->bound + to.bound;
	     b++)
		take(&balance, b->v, b->only, furthest);
	for (struct chooser *c = cohorts->choosers + from.choosers;
	     c < cohorts->choosers + to.choosers; c++) {
		choose(&balance, cohorts->options, c);
		take(&balance, c->v, c->taken, furthest);
	}
	for (const struct follower *f = cohorts->followers + from.followers;
	     f < cohorts->followers + to.followers; f++) {
		struct option option = cohorts->choosers[f->chooser].taken;

		option.l = f->first_link + cohorts->choosers[f->chooser].slot;
		take(&balance, f->v, option, furthest);
	}
}

void cohorts_choose(struct cohorts *cohorts, struct paths *paths)
{
	if (cohorts->target != paths->nearest[0])
		take_target(cohorts, paths);
	cohorts->balance->cost[cohorts->target] = 0;
	cohorts->balance->via[cohorts->target] = NO_INDEX;
	cohorts->balance->next[cohorts->target] = cohorts->target;
	for (uint32_t hops = 1; hops <= cohorts->level_count; hops++)
		fill_level(cohorts, hops);
}
