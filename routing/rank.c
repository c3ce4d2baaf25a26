/*
 * The order starts at the hub. Whenever a switch is placed, all its ancestors follow at once, level
 * by level. A tree then loses only the turns from one parent to another, and its spines reach each
 * other through the hub. If the levels are guessed wrongly, the routes are less balanced but still
 * safe.
 */
#include "routing/rank.h"

#include <stdlib.h>

#include "routing/switch_levels.h"
#include "util/alloc.h"

struct ordering {
	const struct graph *graph;
	const uint32_t *rank;
	uint32_t *level; /* Hops from the nearest leaf. */
	uint32_t *placed, placed_count; /* Vertices. */
	/* Unplaced neighbours of placed vertices, in the order in which they were found. */
	uint32_t *waiting, waiting_count;
	enum { UNSEEN, WAITING, PLACED } * state;
};

static uint32_t rank_of(const struct ordering *o, uint32_t v)
{
	return o->rank[o->graph->vertices[v].sw];
}

/* The old hub if it is still a leaf, or else the leaf whose parents have the most links. */
static uint32_t choose_hub(const struct ordering *o)
{
	uint32_t hub = 0, best = 0;

	for (uint32_t v = 0; v < o->graph->count; v++) {
		uint32_t reach = 1;

		if (o->level[v])
			continue;
		if (!rank_of(o, v))
			return v;
		FOREACH_LINK (link, o->graph, v)
			reach += o->graph->vertices[link->to].end -
				 o->graph->vertices[link->to].first;
		if (reach > best) {
			best = reach;
			hub = v;
		}
	}
	return hub;
}

static void place(struct ordering *o, uint32_t v)
{
	o->state[v] = PLACED;
	o->placed[o->placed_count++] = v;
	FOREACH_LINK (link, o->graph, v) {
		if (o->state[link->to] == UNSEEN) {
			o->state[link->to] = WAITING;
			o->waiting[o->waiting_count++] = link->to;
		}
	}
}

static void place_with_ancestors(struct ordering *o, uint32_t seed)
{
	uint32_t next = o->placed_count;

	for (place(o, seed); next < o->placed_count; next++)
		FOREACH_LINK (link, o->graph, o->placed[next])
			if (o->state[link->to] != PLACED &&
			    o->level[link->to] > o->level[o->placed[next]])
				place(o, link->to);
}

/* The waiting switch of the highest level, then of the lowest rank, then the first found. */
static uint32_t choose_seed(struct ordering *o)
{
	uint32_t seed = NO_INDEX, kept = 0;

	for (uint32_t i = 0; i < o->waiting_count; i++) {
		uint32_t v = o->waiting[i];

		if (o->state[v] == PLACED)
			continue;
		o->waiting[kept++] = v;
		if (seed == NO_INDEX || o->level[v] > o->level[seed] ||
		    (o->level[v] == o->level[seed] && rank_of(o, v) < rank_of(o, seed)))
			seed = v;
	}
	o->waiting_count = kept;
	return seed;
}

static struct ordering ordering_start(const struct graph *graph, const uint32_t *rank)
{
	struct ordering o = { .graph = graph, .rank = rank };

	o.level = xcalloc(graph->count, sizeof(*o.level));
	o.placed = xcalloc(graph->count, sizeof(*o.placed));
	o.waiting = xcalloc(graph->count, sizeof(*o.waiting));
	o.state = xcalloc(graph->count, sizeof(*o.state));
	return o;
}

static bool ordering_finish(struct ordering *o, uint32_t first, uint32_t *switches)
{
	for (uint32_t seed = first; seed != NO_INDEX; seed = choose_seed(o))
		place_with_ancestors(o, seed);
	for (uint32_t i = 0; i < o->placed_count; i++)
		switches[i] = o->graph->vertices[o->placed[i]].sw;
	free(o->level);
	free(o->placed);
	free(o->waiting);
	free(o->state);
	return o->placed_count == o->graph->count;
}

bool rank_create(const struct graph *graph, const uint32_t *rank, uint32_t *switches)
{
	struct ordering o = ordering_start(graph, rank);

	switch_levels_find(graph, o.level);
	return ordering_finish(&o, choose_hub(&o), switches);
}

bool rank_around_busiest(const struct graph *graph, const uint32_t *rank, const uint32_t *turns,
			 uint32_t *switches)
{
	struct ordering o = ordering_start(graph, rank);

	switch_levels_find(graph, o.level);

	uint32_t hub = choose_hub(&o);

	for (uint32_t v = 0; v < graph->count; v++)
		if (!o.level[v] && turns[v] > turns[hub])
			hub = v;
	return ordering_finish(&o, hub, switches);
}

bool rank_restore(const struct graph *graph, const uint32_t *rank, uint32_t *switches)
{
	struct ordering o = ordering_start(graph, rank); /* All on one level, so rank decides. */
	uint32_t first = 0;

	for (uint32_t v = 1; v < graph->count; v++)
		if (rank_of(&o, v) < rank_of(&o, first))
			first = v;
	return ordering_finish(&o, first, switches);
}
