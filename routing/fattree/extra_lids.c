#include "routing/fattree/extra_lids.h"

#include <assert.h>
#include <sys/param.h>

#include "util/rng.h"

/*
 * The cost of sharing a link or a neighbour with another LID of the same port. Sharing with a later
 * LID is cheap, since that LID can still move away.
 */
enum { LATER_LINK = 1, EARLIER_NEIGHBOUR = 1 << 8, EARLIER_LINK = 1 << 16 };

/* Returns the first legal link from a random start, which is much cheaper than listing them all. */
static uint32_t scatter(const struct updn_paths *paths, uint64_t seed, uint32_t v)
{
	const struct vertex *vertex = &paths->graph->vertices[v];
	uint32_t l = vertex->first + (uint32_t)rng_mix(seed + v) % (vertex->end - vertex->first);

	while (!updn_paths_allow(paths, v, &paths->graph->links[l]))
		l = l + 1 < vertex->end ? l + 1 : vertex->first;
	return l;
}

/* One switch's entries for consecutive LIDs of a port: at most as many as it has legal links. */
struct siblings {
	const uint8_t *ports;
	uint32_t count, own;
};

static uint32_t overlap(const struct graph *graph, struct siblings siblings, uint32_t v, uint32_t l)
{
	uint32_t cost = 0;

	for (uint32_t i = 0; i < siblings.count; i++) {
		uint32_t other = graph_link_at(graph, v, siblings.ports[i]);

		if (i == siblings.own || other == NO_INDEX)
			continue;
		if (other == l)
			cost += i < siblings.own ? EARLIER_LINK : LATER_LINK;
		else if (i < siblings.own && graph->links[other].to == graph->links[l].to)
			cost += EARLIER_NEIGHBOUR;
	}
	return cost;
}

/*
 * Chooses the link that the port's other LIDs share least. A tie goes to the link at the LID's
 * offset from the base LID's link, so that each offset is as well balanced as the base LIDs are.
 */
static uint32_t diverge(struct updn_paths *paths, const struct destination *to,
			const uint8_t *ports, uint32_t v, uint32_t held)
{
	const struct graph *graph = paths->graph;
	struct choices choices = updn_paths_choices(paths, v);
	uint32_t base = graph_link_at(graph, v, ports[0]), start = 0;
	uint32_t best = choices.links[0], least = UINT32_MAX;

	assert(choices.count);
	if (choices.count == 1)
		return best;

	uint32_t own = to->offset % choices.count, first = to->offset - own;
	uint32_t lid_count = 1U << to->lmc;
	struct siblings siblings = { ports + first, MIN(lid_count - first, choices.count), own };

	while (start < choices.count && choices.links[start] != base)
		start++;
	for (uint32_t k = 0; k < choices.count && least; k++) {
		uint32_t l = choices.links[(start + to->offset + k) % choices.count];
		uint32_t cost = overlap(graph, siblings, v, l);

		if (cost < least) {
			least = cost;
			best = l;
		}
	}
	if (held != NO_INDEX &&
	    overlap(graph, siblings, v, held) / EARLIER_NEIGHBOUR == least / EARLIER_NEIGHBOUR)
		return held;
	return best;
}

void extra_lids_choose(struct updn_paths *paths, const struct plan *plan,
		       const struct destination *to, uint32_t *via)
{
	const struct graph *graph = paths->graph;
	uint64_t seed = rng_mix(to->guid);

	for (uint32_t v = 0; v < graph->count; v++) {
		if (v == to->vertex)
			continue;
		if (to->offset)
			via[v] = diverge(paths, to,
					 plan->lft[graph->vertices[v].sw]->port + to->lid -
						 to->offset,
					 v, via[v]);
		else if (via[v] == NO_INDEX)
			via[v] = scatter(paths, seed, v);
	}
}
