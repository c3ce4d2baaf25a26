#include "routing/fattree/growth_review.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "routing/destinations.h"
#include "routing/fattree/state.h"
#include "util/alloc.h"
#include "util/rng.h"

/*
 * A review is due when the fabric has grown by 1/32. The steps are geometric, so all reviews
 * together cost a fixed multiple of the last one.
 */
enum { REVIEW_STEPS = 32 };
enum { SAMPLED_FLOWS = 1 << 16, MIN_PATTERNS = 8, MAX_PATTERNS = 64 };

static const double worthwhile_bandwidth = 1.02, worthwhile_relief = 1.1;

/* A traffic pattern in which each compute host sends one flow and receives one. */
struct flow_model {
	struct graph graph;
	const struct plan *plan;
	struct destination *hosts;
	uint32_t count, patterns;
	uint32_t *target; /* By host. */
	uint32_t *flows; /* By link. */
};

static struct flow_model flow_model_create(const struct fabric *fabric, const struct plan *plan)
{
	const struct fattree_state *state = plan->engine_state;
	struct flow_model t = { .graph = state->graph, .plan = plan };
	uint32_t listed;

	t.graph.fabric = fabric;
	t.hosts = destinations_list(&t.graph, plan->lid_count, &listed);
	for (uint32_t i = 0; i < listed; i++)
		if (t.hosts[i].weighs && !t.hosts[i].storage)
			t.hosts[t.count++] = t.hosts[i];
	t.patterns =
		t.count < 2 ? 0 : MIN(MAX(SAMPLED_FLOWS / t.count, MIN_PATTERNS), MAX_PATTERNS);
	t.target = xcalloc(t.count, sizeof(*t.target));
	t.flows = xcalloc(t.graph.link_count, sizeof(*t.flows));
	return t;
}

static void flow_model_release(struct flow_model *t)
{
	free(t->hosts);
	free(t->target);
	free(t->flows);
}

/* Adds `more` flows to a host's route. Returns the most flows times slowness of any link on it. */
static uint32_t walk(struct flow_model *t, uint32_t host, uint32_t more)
{
	const struct destination *to = &t->hosts[t->target[host]];
	uint32_t worst = FULL_SPEED;

	for (uint32_t v = t->hosts[host].vertex; v != to->vertex;) {
		uint8_t port = plan_port(t->plan, t->graph.vertices[v].sw, to->lid);
		uint32_t l = graph_link_at(&t->graph, v, port);

		t->flows[l] += more;
		worst = MAX(worst, t->flows[l] * t->graph.links[l].slowness);
		v = t->graph.links[l].to;
	}
	return worst;
}

/* The sum of each flow's share of its narrowest link. */
static double run_pattern(struct flow_model *t)
{
	double sum = 0;

	memset(t->flows, 0, t->graph.link_count * sizeof(*t->flows));
	for (uint32_t host = 0; host < t->count; host++)
		walk(t, host, 1);
	for (uint32_t host = 0; host < t->count; host++)
		sum += (double)FULL_SPEED / walk(t, host, 0);
	return sum;
}

static double random_bandwidth(const struct fabric *fabric, const struct plan *plan)
{
	struct flow_model t = flow_model_create(fabric, plan);
	struct rng rng = { 0 };
	double sum = 0;

	for (uint32_t pattern = 0; pattern < t.patterns; pattern++) {
		for (uint32_t host = 0; host < t.count; host++) {
			uint32_t other = rng_below(&rng, host + 1);

			t.target[host] = t.target[other];
			t.target[other] = host;
		}
		sum += run_pattern(&t);
	}
	flow_model_release(&t);
	return sum;
}

static bool shifts_contend(const struct fabric *fabric, const struct plan *plan)
{
	struct flow_model t = flow_model_create(fabric, plan);
	struct rng rng = { 0 };
	bool contend = false;

	for (uint32_t pattern = 0; pattern < t.patterns && !contend; pattern++) {
		uint32_t shift = 1 + rng_below(&rng, t.count - 1);

		for (uint32_t host = 0; host < t.count; host++)
			t.target[host] = (host + shift) % t.count;
		contend = run_pattern(&t) < t.count;
	}
	flow_model_release(&t);
	return contend;
}

static double busiest_link(const struct fattree_state *state)
{
	double most = 0;

	for (uint32_t l = 0; l < state->graph.link_count; l++)
		most = MAX(most, (double)state->traffic[ROLE_COMPUTE].load[l] *
					 state->graph.links[l].slowness);
	return most;
}

/* Whether all leaves have the same number of hosts, and at least one link for each host. */
static bool has_even_leaves(const struct fattree_state *state)
{
	const uint32_t *sources = state->traffic[ROLE_COMPUTE].sources;
	uint32_t hosts = 0;

	for (uint32_t v = 0; v < state->graph.count; v++) {
		const struct vertex *vertex = &state->graph.vertices[v];

		if (!sources[v])
			continue;
		if ((hosts && sources[v] != hosts) || vertex->end - vertex->first < sources[v])
			return false;
		hosts = sources[v];
	}
	return true;
}

static bool has_grown_a_step(const struct fattree_state *state)
{
	uint32_t hosts = 0;

	for (uint32_t v = 0; v < state->graph.count; v++)
		hosts += state->traffic[ROLE_COMPUTE].sources[v];
	return (uint64_t)state->growth * REVIEW_STEPS >= hosts;
}

static bool has_gained_links(const struct graph *graph)
{
	for (uint32_t l = 0; l < graph->link_count; l++)
		if (graph->links[l].gained)
			return true;
	return false;
}

void growth_note(const struct routing_job *job)
{
	struct plan *plan = job->plan;
	struct fattree_state *state = plan->engine_state;

	if (!state->arrivals)
		return;
	state->growth += state->arrivals;
	plan->has_grown = has_grown_a_step(state);
	plan->review_is_due = plan->has_grown ||
			      (job->adopted && has_gained_links(&state->graph)) ||
			      (has_even_leaves(state) && shifts_contend(job->fabric, plan));
	if (plan->has_grown)
		state->growth = 0;
}

bool growth_prefers(const struct fabric *fabric, const struct plan *fresh, const struct plan *grown,
		    bool has_grown)
{
	const struct fattree_state *state = grown->engine_state;

	if (has_even_leaves(state) && !shifts_contend(fabric, fresh))
		return shifts_contend(fabric, grown);
	/* Until the fabric has grown by 1/32, only contention-free shifts justify the writes. */
	if (!has_grown)
		return false;
	return busiest_link(state) > worthwhile_relief * busiest_link(fresh->engine_state) ||
	       random_bandwidth(fabric, fresh) >
		       worthwhile_bandwidth * random_bandwidth(fabric, grown);
}
