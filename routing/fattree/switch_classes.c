#include "routing/fattree/switch_classes.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

/* A link, with a copy of the fields that the inner loops read. */
struct option {
	uint32_t l, to, slowness;
};

/* A vertex with several options. */
struct chooser {
	uint32_t v, first_option, end_option;
	uint32_t slot; /* The index of the chosen link among the vertex's links. */
	struct option taken;
};

/* A vertex that takes the same slot as a chooser of its class. */
struct follower {
	uint32_t v, first_link, chooser;
};

/* A vertex with one option. */
struct bound {
	uint32_t v;
	struct option only;
};

/* How many vertices there are of each kind. In levels[n], those at most n hops from the target. */
struct level {
	uint32_t bound, choosers, followers;
};

/*
 * The chooser that the members of a class follow if they are `hops` away. All its options ascend.
 */
struct lead {
	uint32_t hops, chooser;
};

struct switch_classes {
	struct balance *balance;
	uint32_t *class_of; /* By vertex: the first vertex of its class. */

	uint32_t target; /* The vertex for which the members below were worked out, or NO_INDEX. */
	struct lead *leads; /* By class. */
	struct option *options;
	struct bound *bound;
	struct chooser *choosers;
	struct follower *followers;
	struct level *levels, count;
	uint32_t option_count, level_count;
};

static bool are_equivalent(const struct balance *balance, uint32_t u, uint32_t v)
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

struct switch_classes *switch_classes_create(struct balance *balance)
{
	const struct graph *graph = balance->graph;
	struct switch_classes *classes = xcalloc(1, sizeof(*classes));

	*classes = (struct switch_classes){
		.balance = balance,
		.class_of = xcalloc(graph->count, sizeof(*classes->class_of)),
		.target = NO_INDEX,
		.leads = xcalloc(graph->count, sizeof(*classes->leads)),
		.options = xcalloc(graph->link_count, sizeof(*classes->options)),
		.bound = xcalloc(graph->count, sizeof(*classes->bound)),
		.choosers = xcalloc(graph->count, sizeof(*classes->choosers)),
		.followers = xcalloc(graph->count, sizeof(*classes->followers)),
		.levels = xcalloc(graph->count, sizeof(*classes->levels)),
	};
	for (uint32_t v = 1; v < graph->count; v++) {
		classes->class_of[v] = v;
		FOREACH_LINK (link, graph, graph->links[graph->vertices[v].first].to)
			if (link->to < classes->class_of[v] && are_equivalent(balance, link->to, v))
				classes->class_of[v] = link->to;
	}
	return classes;
}

void switch_classes_destroy(struct switch_classes *classes)
{
	if (!classes)
		return;
	free(classes->class_of);
	free(classes->leads);
	free(classes->options);
	free(classes->bound);
	free(classes->choosers);
	free(classes->followers);
	free(classes->levels);
	free(classes);
}

/* For each target */

static struct option option_of(const struct graph *graph, uint32_t l)
{
	return (struct option){ l, graph->links[l].to, graph->links[l].slowness };
}

static void add_chooser(struct switch_classes *classes, uint32_t v, uint32_t hops,
			struct choices choices)
{
	struct chooser *chooser = &classes->choosers[classes->count.choosers];
	bool ascends = true;

	*chooser = (struct chooser){ v, classes->option_count,
				     .end_option = classes->option_count + choices.count };
	for (uint32_t k = 0; k < choices.count; k++) {
		classes->options[classes->option_count] =
			option_of(classes->balance->graph, choices.links[k]);
		ascends &= classes->options[classes->option_count++].to < v;
	}
	if (ascends)
		classes->leads[classes->class_of[v]] =
			(struct lead){ hops, classes->count.choosers };
	classes->count.choosers++;
}

static void add_vertex(struct switch_classes *classes, struct updn_paths *paths, uint32_t v)
{
	const struct graph *graph = paths->graph;
	struct lead lead = classes->leads[classes->class_of[v]];

	if (lead.hops == paths->hops[v] && !(paths->must_descend[v] & paths->target_bit)) {
		classes->followers[classes->count.followers++] =
			(struct follower){ v, graph->vertices[v].first, lead.chooser };
		return;
	}

	struct choices choices = updn_paths_choices(paths, v);

	if (choices.count == 1)
		classes->bound[classes->count.bound++] =
			(struct bound){ v, option_of(graph, choices.links[0]) };
	else
		add_chooser(classes, v, paths->hops[v], choices);
}

static void take_target(struct switch_classes *classes, struct updn_paths *paths)
{
	classes->target = paths->nearest[0];
	classes->count = (struct level){ 0 };
	classes->option_count = classes->level_count = 0;
	memset(classes->leads, 0, paths->graph->count * sizeof(*classes->leads));
	for (uint32_t i = 1; i < paths->graph->count; i++) {
		add_vertex(classes, paths, paths->nearest[i]);
		classes->level_count = paths->hops[paths->nearest[i]];
		classes->levels[classes->level_count] = classes->count;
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

static void fill_level(const struct switch_classes *classes, uint32_t hops)
{
	/* A local copy, so that the compiler need not reload its members after each store. */
	const struct balance balance = *classes->balance;
	const struct level from = classes->levels[hops - 1], to = classes->levels[hops];
	bool furthest = hops == classes->level_count;

	for (const struct bound *b = classes->bound + from.bound; b < classes->bound + to.bound;
	     b++)
		take(&balance, b->v, b->only, furthest);
	for (struct chooser *c = classes->choosers + from.choosers;
	     c < classes->choosers + to.choosers; c++) {
		choose(&balance, classes->options, c);
		take(&balance, c->v, c->taken, furthest);
	}
	for (const struct follower *f = classes->followers + from.followers;
	     f < classes->followers + to.followers; f++) {
		struct option option = classes->choosers[f->chooser].taken;

		option.l = f->first_link + classes->choosers[f->chooser].slot;
		take(&balance, f->v, option, furthest);
	}
}

void switch_classes_choose(struct switch_classes *classes, struct updn_paths *paths)
{
	if (classes->target != paths->nearest[0])
		take_target(classes, paths);
	classes->balance->cost[classes->target] = 0;
	classes->balance->via[classes->target] = NO_INDEX;
	classes->balance->next[classes->target] = classes->target;
	for (uint32_t hops = 1; hops <= classes->level_count; hops++)
		fill_level(classes, hops);
}
