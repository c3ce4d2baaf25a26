/*
 * Lists the shortest up/down paths to one target switch at a time. Whichever of its legal links
 * each switch takes, a packet gets one hop nearer, and never ascends after it has descended.
 */
#pragma once

#include "routing/graph.h"

enum { PATHS_BATCH = 64 };

struct choices {
	const uint32_t *links;
	uint32_t count;
};

struct updn_paths {
	const struct graph *graph;
	/* For the selected target. */
	const uint32_t *hops; /* By vertex. */
	uint32_t *nearest; /* Every vertex, by rising hops: the target comes first. */
	uint64_t target_bit;

	const uint32_t *targets;
	uint32_t target_count, batch_start;
	uint32_t *batch_hops;
	uint64_t *must_descend; /* By vertex, a bit for each target of the batch. */
	uint32_t *choice_links;
	uint8_t *choice_count; /* By vertex; 0 until its choices are first asked for. */
};

/*
 * `targets` lists vertices, and must outlive `paths`. Every vertex of the graph but the first must
 * have an earlier neighbour.
 */
void updn_paths_init(struct updn_paths *paths, const struct graph *graph, const uint32_t *targets,
		     uint32_t target_count);
void updn_paths_release(struct updn_paths *paths);

/* Selects targets[index]. Targets are searched in batches of 64, so select them in order. */
void updn_paths_select(struct updn_paths *paths, uint32_t index);
void updn_paths_list_choices(struct updn_paths *paths, uint32_t from);

static inline bool updn_paths_allow(const struct updn_paths *paths, uint32_t from,
				    const struct link *link)
{
	if (paths->hops[link->to] + 1 != paths->hops[from])
		return false;
	return link->to > from ? paths->must_descend[link->to] & paths->target_bit
			       : !(paths->must_descend[from] & paths->target_bit);
}

/* The legal links of a vertex. Every vertex but the target has at least one. */
static inline struct choices updn_paths_choices(struct updn_paths *paths, uint32_t from)
{
	if (!paths->choice_count[from])
		updn_paths_list_choices(paths, from);
	return (struct choices){ paths->choice_links + paths->graph->vertices[from].first,
				 paths->choice_count[from] };
}
