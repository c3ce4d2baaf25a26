/*
 * A detour starts up or down just as the link that it replaces did, so the routes that lead into it
 * still obey the up/down order. It is as long as the old route, so they are still shortest.
 */
#include "routing/fattree/detour.h"

#include <math.h>
#include <stdlib.h>

#include "routing/fattree/state.h"
#include "util/alloc.h"
#include "util/rng.h"

/* The routes from this many leaves are enough to estimate where a LID's other flows run. */
enum { SAMPLED_SOURCES = 48 };

struct broken_entry {
	uint32_t v, flow;
};

struct detours {
	const struct plan *previous;
	struct plan *plan;
	const struct fattree_state *past;
	struct fattree_state *state;
	const struct graph *graph;
	uint32_t *damaged, damaged_count; /* Vertices that have lost a link. */
	uint32_t *via; /* By vertex: its link, as the last walk through it found. */
	uint32_t *queue;
	uint32_t samples[SAMPLED_SOURCES], sample_count; /* Vertices with hosts. */
	uint32_t sampled_hosts;

	/* One element for each broken entry of the current LID. */
	struct broken_entry *broken_entries;
	struct home *moves;
};

/* The previous plan's route from one switch to one LID. */
struct old_route {
	uint32_t hops;
	bool descends;
};

static bool has_lost_links(const struct detours *d, uint32_t v)
{
	const struct graph *old = &d->past->graph;
	const struct vertex *now = &d->graph->vertices[v];
	const struct vertex *then = &old->vertices[old->vertex_of[now->sw]];

	return now->end - now->first < then->end - then->first;
}

static bool has_only_kept_links(const struct graph *graph)
{
	for (uint32_t l = 0; l < graph->link_count; l++)
		if (graph->links[l].age != LINK_KEPT || graph->links[l].gained)
			return false;
	return graph->link_count > 0;
}

struct detours *detours_create(const struct routing_job *job)
{
	struct fattree_state *state = job->plan->engine_state;
	const struct graph *graph = &state->graph;

	if (!job->previous || job->held || !has_only_kept_links(graph))
		return NULL;

	struct detours *d = xcalloc(1, sizeof(*d));

	*d = (struct detours){
		.previous = job->previous,
		.plan = job->plan,
		.past = job->previous->engine_state,
		.state = state,
		.graph = graph,
		.damaged = xcalloc(graph->count, sizeof(*d->damaged)),
		.via = xcalloc(graph->count, sizeof(*d->via)),
		.queue = xcalloc(graph->count, sizeof(*d->queue)),
		.broken_entries = xcalloc(graph->count, sizeof(*d->broken_entries)),
		.moves = xcalloc(graph->count, sizeof(*d->moves)),
	};
	for (uint32_t v = 0; v < graph->count; v++)
		if (has_lost_links(d, v))
			d->damaged[d->damaged_count++] = v;
	return d;
}

void detours_destroy(struct detours *d)
{
	if (!d)
		return;
	free(d->damaged);
	free(d->via);
	free(d->queue);
	free(d->broken_entries);
	free(d->moves);
	free(d);
}

static inline uint8_t port_for(const struct detours *d, uint32_t v, uint32_t lid)
{
	return d->plan->lft[d->graph->vertices[v].sw]->port[lid];
}

static inline uint32_t link_for(const struct detours *d, uint32_t v, uint32_t lid)
{
	return graph_link_at(d->graph, v, port_for(d, v, lid));
}

static bool is_broken(const struct detours *d, const struct destination *to, uint32_t v)
{
	return v != to->vertex && link_for(d, v, to->lid) == NO_INDEX;
}

/* The link by which a vertex of the previous plan's graph sent a LID; NULL at the route's end. */
static const struct link *old_link(const struct detours *d, uint32_t was, uint32_t lid)
{
	const struct graph *old = &d->past->graph;
	uint32_t l = graph_link_at(old, was, plan_port(d->previous, old->vertices[was].sw, lid));

	return l == NO_INDEX ? NULL : &old->links[l];
}

static uint32_t old_vertex(const struct detours *d, uint32_t v)
{
	return d->past->graph.vertex_of[d->graph->vertices[v].sw];
}

static struct old_route find_old_route(const struct detours *d, uint32_t v, uint32_t lid)
{
	uint32_t was = old_vertex(d, v);
	const struct link *link = old_link(d, was, lid);
	struct old_route old = { .descends = link && link->to > was };

	for (; link; link = old_link(d, link->to, lid))
		old.hops++;
	return old;
}

/*
 * Whether link `l` of `v` leads to the destination with the same first direction and the same hops
 * as the old route. Leaves that path in `via`.
 */
static bool is_detour(const struct detours *d, const struct destination *to, uint32_t v, uint32_t l,
		      struct old_route old, uint32_t *via)
{
	uint32_t at = d->graph->links[l].to;

	if ((at > v) != old.descends)
		return false;
	while (--old.hops) {
		l = via[at] = link_for(d, at, to->lid);
		if (l == NO_INDEX || (old.descends && d->graph->links[l].to < at))
			return false;
		at = d->graph->links[l].to;
	}
	via[to->vertex] = NO_INDEX;
	return at == to->vertex;
}

/*
 * Returns any detour, or NO_INDEX. The search starts at a different link for each destination,
 * which spreads the detours over the links.
 */
static uint32_t any_detour(const struct detours *d, const struct destination *to, uint32_t v)
{
	const struct vertex *vertex = &d->graph->vertices[v];
	struct old_route old = find_old_route(d, v, to->lid);
	uint32_t count = vertex->end - vertex->first;
	uint64_t start = (uint32_t)rng_mix(to->guid + v);

	for (uint32_t k = 0; old.hops && k < count; k++) {
		uint32_t l = vertex->first + (start + k) % count;

		if (is_detour(d, to, v, l, old, d->via))
			return l;
	}
	return NO_INDEX;
}

bool detours_exist(const struct detours *d, const struct destination *to)
{
	for (uint32_t i = 0; i < d->damaged_count; i++)
		if (is_broken(d, to, d->damaged[i]) && any_detour(d, to, d->damaged[i]) == NO_INDEX)
			return false;
	return true;
}

/* Load */

static void choose_samples(struct detours *d, const struct balance *balance)
{
	uint32_t count = 0;

	for (uint32_t v = 0; v < d->graph->count; v++)
		if (balance->sources[v])
			d->queue[count++] = v;
	d->sample_count = MIN(count, SAMPLED_SOURCES);
	d->sampled_hosts = 0;
	for (uint32_t i = 0; i < d->sample_count; i++) {
		d->samples[i] = d->queue[(uint64_t)i * count / d->sample_count];
		d->sampled_hosts += balance->sources[d->samples[i]];
	}
}

/* Adds to the flow of each vertex beyond `v`, and if `load` is given to the load of each link. */
static void send_flow(const struct detours *d, uint32_t v, uint32_t lid, uint32_t more,
		      uint32_t *flow, uint32_t *load)
{
	for (uint32_t l; (l = link_for(d, v, lid)) != NO_INDEX;) {
		v = d->graph->links[l].to;
		flow[v] += more;
		if (load)
			load[l] += more;
	}
}

static void estimate_flow(const struct detours *d, struct balance *balance, uint32_t lid)
{
	memcpy(balance->flow, balance->sources, d->graph->count * sizeof(*balance->flow));
	for (uint32_t i = 0; i < d->sample_count; i++) {
		uint64_t hosts = balance->sources[d->samples[i]];

		send_flow(d, d->samples[i], lid, hosts * balance->host_count / d->sampled_hosts,
			  balance->flow, NULL);
	}
}

/*
 * Counts the hosts whose packets for a LID reach `v`. This is exact, unlike estimate_flow(),
 * because this amount of load is moved between links.
 */
static uint32_t count_flow(const struct detours *d, const uint32_t *sources, uint32_t v,
			   uint32_t lid)
{
	const struct graph *graph = d->graph;
	uint32_t flow = 0, count = 1;

	d->queue[0] = v;
	for (uint32_t i = 0; i < count; i++) {
		const struct vertex *at = &graph->vertices[d->queue[i]];

		flow += sources[d->queue[i]];
		for (uint32_t k = at->first; k < at->first + at->neighbours; k++) {
			uint32_t l = link_for(d, graph->links[k].to, lid);

			if (l != NO_INDEX && graph->links[l].to == d->queue[i])
				d->queue[count++] = graph->links[k].to;
		}
	}
	return flow;
}

static void unload_old_route(const struct detours *d, struct broken_entry broken, uint32_t lid,
			     uint32_t *load)
{
	uint32_t was = old_vertex(d, broken.v);

	for (const struct link *link; (link = old_link(d, was, lid)); was = link->to) {
		uint32_t now = d->graph->vertex_of[d->past->graph.vertices[was].sw];
		uint32_t l = now == NO_INDEX ? NO_INDEX : graph_link_at(d->graph, now, link->port);

		if (l != NO_INDEX)
			load[l] -= broken.flow;
	}
}

static uint32_t best_detour(const struct detours *d, const struct destination *to,
			    struct broken_entry broken, struct balance *balance)
{
	const struct vertex *vertex = &d->graph->vertices[broken.v];
	struct old_route old = find_old_route(d, broken.v, to->lid);
	uint32_t best = NO_INDEX;
	double least = INFINITY;

	for (uint32_t l = vertex->first; l < vertex->end; l++) {
		if (!is_detour(d, to, broken.v, l, old, balance->via))
			continue;

		double cost = balance_marginal_cost(balance, l, broken.flow);

		best = cost < least ? l : best;
		least = MIN(cost, least);
	}
	return best;
}

/* Writing the detours */

/* Lists the LID's broken entries, and returns how many there are. */
static uint32_t list_broken_entries(struct detours *d, const struct destination *to,
				    const struct balance *balance)
{
	uint32_t count = 0;

	for (uint32_t i = 0; i < d->damaged_count; i++) {
		uint32_t v = d->damaged[i];

		if (!is_broken(d, to, v))
			continue;
		d->moves[count] =
			(struct home){ d->graph->vertices[v].sw, port_for(d, v, to->lid) };
		d->broken_entries[count++] = (struct broken_entry){
			v, balance ? count_flow(d, balance->sources, v, to->lid) : 0
		};
	}
	return count;
}

static void take_detour(struct detours *d, const struct destination *to, struct broken_entry broken,
			struct balance *balance)
{
	uint32_t l = balance ? best_detour(d, to, broken, balance) : any_detour(d, to, broken.v);

	engine_set_port(d->plan, d->graph->vertices[broken.v].sw, to->lid, d->graph->links[l].port);
	if (balance)
		send_flow(d, broken.v, to->lid, broken.flow, balance->flow, balance->load);
}

static void take(struct detours *d, const struct destination *to, struct balance *balance,
		 bool old_load)
{
	uint32_t count = list_broken_entries(d, to, balance);

	if (balance) {
		balance_set_destination(balance, to->vertex, to->exit_port);
		estimate_flow(d, balance, to->lid);
	}
	for (uint32_t i = 0; balance && old_load && i < count; i++)
		unload_old_route(d, d->broken_entries[i], to->lid, balance->load);
	for (uint32_t i = 0; i < count; i++)
		take_detour(d, to, d->broken_entries[i], balance);
	fattree_state_add_homes(d->state, d->past, to->lid, d->moves, count);
}

static int by_lid(const void *a, const void *b)
{
	return (int)((const struct destination *)a)->lid -
	       (int)((const struct destination *)b)->lid;
}

/* The LIDs are sorted so that the rows are read in the order in which they lie in memory. */
void detours_take(struct detours *d, struct destination *list, uint32_t count,
		  struct balance *balance, bool old_load)
{
	qsort(list, count, sizeof(*list), by_lid);
	if (balance)
		choose_samples(d, balance);
	for (uint32_t i = 0; i < count; i++)
		take(d, &list[i], balance, old_load);
}
