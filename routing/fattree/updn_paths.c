/*
 * A breadth-first search backwards from 64 targets at once, with one bit for each. An LFT cannot
 * tell how a packet arrived, so a switch that others descend into must itself descend.
 *
 * The search reaches every switch. Take the earliest switch that has a descending path. If it had
 * an earlier neighbour, that neighbour would either descend through it, or ascend to a still
 * earlier switch that descends. Both contradict its being the earliest. So it is the hub, and every
 * other switch can ascend toward the hub.
 */
#include "routing/fattree/updn_paths.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

/* Bit sets of targets, for one vertex and one step of the search. */
struct frontier {
	uint64_t reached; /* The targets that are exactly this many hops away. */
	uint64_t descending; /* Those of them that the vertex reaches by descending alone. */
};

struct search {
	struct frontier *last, *next;
	uint64_t *unreached;
};

void updn_paths_init(struct updn_paths *paths, const struct graph *graph, const uint32_t *targets,
		     uint32_t target_count)
{
	*paths = (struct updn_paths){
		.graph = graph,
		.targets = targets,
		.target_count = target_count,
		.batch_start = NO_INDEX,
		.nearest = xcalloc(graph->count, sizeof(uint32_t)),
		.batch_hops = xcalloc(graph->count, PATHS_BATCH * sizeof(uint32_t)),
		.must_descend = xcalloc(graph->count, sizeof(uint64_t)),
		.choice_links = xcalloc(graph->link_count, sizeof(uint32_t)),
		.choice_count = xcalloc(graph->count, sizeof(uint8_t)),
	};
}

void updn_paths_release(struct updn_paths *paths)
{
	free(paths->nearest);
	free(paths->batch_hops);
	free(paths->must_descend);
	free(paths->choice_links);
	free(paths->choice_count);
}

static struct frontier reach(struct updn_paths *paths, const struct search *search, uint32_t v)
{
	uint64_t ascending = 0, descending = 0;

	if (!search->unreached[v])
		return (struct frontier){ 0 };
	FOREACH_LINK (link, paths->graph, v) {
		if (link->to < v) {
			ascending |= search->last[link->to].reached;
		} else {
			uint64_t through = search->last[link->to].descending & search->unreached[v];

			paths->must_descend[link->to] |= through;
			descending |= through;
		}
	}
	ascending &= search->unreached[v];
	return (struct frontier){ ascending | descending, descending };
}

/* Stores `hops` as the distance for the last frontier. Returns false if that frontier is empty. */
static bool settle(struct updn_paths *paths, struct search *search, uint32_t hops)
{
	uint32_t count = paths->graph->count;
	uint64_t any = 0;

	for (uint32_t v = 0; v < count; v++) {
		uint64_t reached = search->last[v].reached;

		any |= reached;
		search->unreached[v] &= ~reached;
		for (; reached; reached &= reached - 1)
			paths->batch_hops[(size_t)__builtin_ctzll(reached) * count + v] = hops;
	}
	return any;
}

static void spread(struct updn_paths *paths, struct search *search, const uint32_t *targets,
		   uint32_t target_count)
{
	uint32_t count = paths->graph->count;
	uint64_t all = target_count < PATHS_BATCH ? (UINT64_C(1) << target_count) - 1 : UINT64_MAX;

	for (uint32_t v = 0; v < count; v++) {
		search->last[v] = (struct frontier){ 0 };
		search->unreached[v] = all;
		paths->must_descend[v] = 0;
	}
	for (uint32_t i = 0; i < target_count; i++) {
		search->last[targets[i]].reached |= UINT64_C(1) << i;
		search->last[targets[i]].descending |= UINT64_C(1) << i;
	}
	for (uint32_t hops = 0; settle(paths, search, hops); hops++) {
		struct frontier *next = search->next;

		for (uint32_t v = 0; v < count; v++)
			next[v] = reach(paths, search, v);
		search->next = search->last;
		search->last = next;
	}
}

static void search_batch(struct updn_paths *paths, uint32_t start)
{
	const uint32_t *targets = paths->targets + start;
	uint32_t count = paths->graph->count;
	uint32_t target_count = MIN(paths->target_count - start, PATHS_BATCH);
	struct search search = {
		.last = xcalloc(count, sizeof(struct frontier)),
		.next = xcalloc(count, sizeof(struct frontier)),
		.unreached = xcalloc(count, sizeof(uint64_t)),
	};

	spread(paths, &search, targets, target_count);
	assert(!search.unreached[0]);
	paths->batch_start = start;
	free(search.last);
	free(search.next);
	free(search.unreached);
}

static void sort_by_hops(struct updn_paths *paths)
{
	uint32_t count = paths->graph->count, *start = xcalloc(count + 1, sizeof(*start));

	for (uint32_t v = 0; v < count; v++)
		start[paths->hops[v] + 1]++;
	for (uint32_t hops = 1; hops < count && start[hops]; hops++)
		start[hops] += start[hops - 1];
	for (uint32_t v = 0; v < count; v++)
		paths->nearest[start[paths->hops[v]]++] = v;
	free(start);
}

void updn_paths_select(struct updn_paths *paths, uint32_t index)
{
	uint32_t bit = index % PATHS_BATCH;

	if (paths->batch_start != index - bit)
		search_batch(paths, index - bit);
	paths->hops = paths->batch_hops + (size_t)bit * paths->graph->count;
	paths->target_bit = UINT64_C(1) << bit;
	memset(paths->choice_count, 0, paths->graph->count);
	sort_by_hops(paths);
}

void updn_paths_list_choices(struct updn_paths *paths, uint32_t from)
{
	const struct graph *graph = paths->graph;
	uint32_t *links = paths->choice_links + graph->vertices[from].first, count = 0;

	FOREACH_LINK (link, graph, from)
		if (updn_paths_allow(paths, from, link))
			links[count++] = link - graph->links;
	assert(count);
	paths->choice_count[from] = count;
}
