#include "routing/fattree/link_loads.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "routing/lft_transpose.h"
#include "util/alloc.h"

struct lid_list {
	uint32_t *lids, count;
};

/* Adds the load of the listed LIDs, each up to the first link whose age is below `age`. */
static void count_load(struct balance *balance, const struct plan *plan, struct lid_list list,
		       enum link_age age)
{
	const struct graph *graph = balance->graph;

#pragma omp parallel if ((uint64_t)list.count * graph->count > ENGINE_THREADED_ENTRIES)
	{
		struct balance part;
		struct lft_transpose transposed;

		balance_init(&part, graph, balance->sources);
		lft_transpose_init(&transposed, graph);
#pragma omp for schedule(static) nowait
		for (uint32_t first = 0; first < list.count; first += LFT_TRANSPOSE_WIDTH) {
			transposed.width = MIN(list.count - first, LFT_TRANSPOSE_WIDTH);
			memcpy(transposed.lids, list.lids + first,
			       transposed.width * sizeof(*transposed.lids));
			lft_transpose_read(&transposed, plan);
			for (uint32_t i = 0; i < transposed.width; i++) {
				balance_read(&part, lft_transpose_column(&transposed, i), age);
				balance_add(&part);
			}
		}
#pragma omp critical
		for (uint32_t l = 0; l < graph->link_count; l++)
			balance->load[l] += part.load[l];
		lft_transpose_release(&transposed);
		balance_release(&part);
	}
}

static uint32_t sources_at(const struct graph *graph, const uint32_t *sources, uint32_t sw,
			   uint32_t switch_count)
{
	return sw < switch_count && graph->vertex_of[sw] != NO_INDEX ? sources[graph->vertex_of[sw]]
								     : 0;
}

static bool has_same_sources(const struct balance *balance, const struct fattree_state *past,
			     enum role role)
{
	uint32_t count = balance->graph->fabric->switch_count;

	for (uint32_t sw = 0; sw < count; sw++)
		if (sources_at(balance->graph, balance->sources, sw, count) !=
		    sources_at(&past->graph, past->traffic[role].sources, sw, past->switch_count))
			return false;
	return true;
}

/* Takes over the previous load, without that of the listed LIDs. */
static void carry_load(struct balance *balance, const struct plan *previous, enum role role,
		       struct lid_list without)
{
	const struct fattree_state *past = previous->engine_state;
	const struct graph *old = &past->graph, *graph = balance->graph;
	struct balance gone;

	balance_init(&gone, old, past->traffic[role].sources);
	count_load(&gone, previous, without, LINK_NEW);
	for (uint32_t was = 0; was < old->count; was++) {
		uint32_t v = graph->vertex_of[old->vertices[was].sw];

		for (uint32_t k = old->vertices[was].first;
		     v != NO_INDEX && k < old->vertices[was].end; k++) {
			uint32_t l = graph_link_at(graph, v, old->links[k].port);

			if (l != NO_INDEX)
				balance->load[l] = past->traffic[role].load[k] - gone.load[k];
		}
	}
	balance_release(&gone);
}

bool link_loads_recall(struct balance *balance, const struct routing_job *job, enum role role,
		       const bool *stale)
{
	const struct fattree_state *past = job->previous->engine_state,
				   *state = job->plan->engine_state;
	struct lid_list known = { xcalloc(past->lid_count, sizeof(uint32_t)), 0 };
	struct lid_list changed = { xcalloc(past->lid_count, sizeof(uint32_t)), 0 };
	struct lid_list broken = { xcalloc(past->lid_count, sizeof(uint32_t)), 0 };

	for (uint32_t lid = 0; lid < past->lid_count; lid++) {
		struct fattree_lid then = past->lids[lid], now = fattree_state_of_lid(state, lid);
		bool stays = now.routed && now.role == role && now.exit_port == then.exit_port;

		if (stays)
			known.lids[known.count++] = lid;
		if (stays && (stale[lid] || then.role != role))
			broken.lids[broken.count++] = lid;
		if (then.routed && then.role == role && (!stays || stale[lid]))
			changed.lids[changed.count++] = lid;
	}

	bool carries =
		changed.count + broken.count < known.count && has_same_sources(balance, past, role);

	if (carries) {
		carry_load(balance, job->previous, role, changed);
		count_load(balance, job->plan, broken, LINK_KEPT);
	} else {
		count_load(balance, job->plan, known, LINK_KEPT);
	}
	free(known.lids);
	free(changed.lids);
	free(broken.lids);
	return carries;
}
