#include "routing/switch_levels.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

static int by_falling_hosts(const void *a, const void *b, void *vertices)
{
	const struct vertex *x = (const struct vertex *)vertices + *(const uint32_t *)a;
	const struct vertex *y = (const struct vertex *)vertices + *(const uint32_t *)b;

	return x->hosts != y->hosts ? (int)y->hosts - (int)x->hosts : (x > y) - (x < y);
}

static bool neighbours_leaf(const struct graph *graph, const uint32_t *level, uint32_t v)
{
	FOREACH_LINK (link, graph, v)
		if (!level[link->to])
			return true;
	return false;
}

/* A switch with few hosts, or next to a leaf with more, is taken for a spine with service hosts. */
static void find_leaves(const struct graph *graph, uint32_t *level)
{
	uint32_t *sorted = xcalloc(graph->count, sizeof(*sorted)), with_hosts = 0;

	for (uint32_t v = 0; v < graph->count; v++) {
		sorted[v] = v;
		level[v] = NO_INDEX;
		with_hosts += graph->vertices[v].hosts > 0;
	}
	qsort_r(sorted, graph->count, sizeof(*sorted), by_falling_hosts, graph->vertices);

	uint32_t median = graph->vertices[sorted[with_hosts ? (with_hosts - 1) / 2 : 0]].hosts;

	level[sorted[0]] = 0;
	for (uint32_t i = 1; i < with_hosts; i++)
		if (4 * graph->vertices[sorted[i]].hosts >= median &&
		    !neighbours_leaf(graph, level, sorted[i]))
			level[sorted[i]] = 0;
	free(sorted);
}

void switch_levels_spread(const struct graph *graph, uint32_t *level)
{
	uint32_t *queue = xcalloc(graph->count, sizeof(*queue)), count = 0;

	for (uint32_t v = 0; v < graph->count; v++) {
		if (level[v])
			level[v] = NO_INDEX;
		else
			queue[count++] = v;
	}
	for (uint32_t i = 0; i < count; i++) {
		FOREACH_LINK (link, graph, queue[i]) {
			if (level[link->to] == NO_INDEX) {
				level[link->to] = level[queue[i]] + 1;
				queue[count++] = link->to;
			}
		}
	}
	free(queue);
}

/*
 * Whether most of a switch's neighbours are also neighbours of one leaf, as for a leaf whose hosts
 * are all off. `shared` is scratch space, by vertex.
 */
static bool resembles_leaf(const struct graph *graph, const uint32_t *level, uint32_t v,
			   uint8_t *shared)
{
	const struct link *links = graph->links + graph->vertices[v].first;
	uint32_t count = graph->vertices[v].neighbours;

	memset(shared, 0, graph->count);
	for (uint32_t i = 0; i < count; i++) {
		const struct link *onward = graph->links + graph->vertices[links[i].to].first;

		for (uint32_t k = graph->vertices[links[i].to].neighbours; k--;)
			if (!level[onward[k].to] && 2U * ++shared[onward[k].to] > count)
				return true;
	}
	return false;
}

void switch_levels_find(const struct graph *graph, uint32_t *level)
{
	uint8_t *shared = xcalloc(graph->count, sizeof(*shared));
	bool *empty_leaf = xcalloc(graph->count, sizeof(*empty_leaf));

	find_leaves(graph, level);
	switch_levels_spread(graph, level);
	for (uint32_t v = 0; v < graph->count; v++)
		empty_leaf[v] = level[v] == 2 && resembles_leaf(graph, level, v, shared);
	for (uint32_t v = 0; v < graph->count; v++)
		if (empty_leaf[v])
			level[v] = 0;
	switch_levels_spread(graph, level);
	free(empty_leaf);
	free(shared);
}
