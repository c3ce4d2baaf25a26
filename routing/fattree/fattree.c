/*
 * routing/rank.c puts all switches in one order, which rules out credit loops. updn_paths.c lists
 * the shortest paths that obey the order, and balance.c picks the least loaded. tables.c does this
 * for each LID, and spanning_trees.c adds the trees for multicast.
 */
#include "routing/fattree/fattree.h"

#include <errno.h>
#include <stdlib.h>

#include "routing/fattree/growth_review.h"
#include "routing/fattree/spanning_trees.h"
#include "routing/fattree/state.h"
#include "routing/fattree/state_from_tables.h"
#include "routing/fattree/tables.h"
#include "routing/rank.h"
#include "util/alloc.h"

static int by_rank(const void *a, const void *b, void *ranks)
{
	uint32_t x = ((const uint32_t *)ranks)[*(const uint32_t *)a];
	uint32_t y = ((const uint32_t *)ranks)[*(const uint32_t *)b];

	return (x > y) - (x < y);
}

/*
 * Builds the graph in the order of the stored ranks. These are nearly always still a valid order,
 * which spares building the graph twice. Returns false if they are not.
 */
static bool build_graph_by_rank(struct fattree_state *state, const struct fabric *fabric)
{
	uint32_t *switches = xcalloc(fabric->switch_count, sizeof(*switches)), count = 0;
	struct graph *graph = &state->graph;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present)
			switches[count++] = sw;
	qsort_r(switches, count, sizeof(*switches), by_rank, state->rank);
	graph_init(graph, fabric, switches);
	free(switches);

	bool valid = fattree_state_ranks_fit(state, graph);

	for (uint32_t v = 1; valid && v < graph->count; v++)
		valid = graph->vertices[v].neighbours &&
			graph->links[graph->vertices[v].first].to < v;
	if (valid) {
		fattree_state_record_links(state);
	} else {
		graph_release(graph);
		*graph = (struct graph){ 0 };
	}
	return valid;
}

/* False if the switches are not connected. */
static bool build_ordered_graph(struct fattree_state *state, const struct fabric *fabric)
{
	uint32_t *switches = xcalloc(fabric->switch_count, sizeof(*switches));
	struct graph unordered;

	graph_init(&unordered, fabric, NULL);

	bool ranks_fit = fattree_state_ranks_fit(state, &unordered);
	bool connected = ranks_fit ? rank_restore(&unordered, state->rank, switches)
				   : rank_create(&unordered, state->rank, switches);

	graph_release(&unordered);
	if (connected) {
		graph_init(&state->graph, fabric, switches);
		if (!ranks_fit)
			fattree_state_set_ranks(state, &state->graph);
		fattree_state_record_links(state);
	}
	free(switches);
	return connected;
}

/* Makes tables as for a first plan, but keeps the hub, and the order of switches where it can. */
static struct plan *solve_afresh(const struct routing_job *job)
{
	const struct fattree_state *grown = job->plan->engine_state;
	struct plan *plan = plan_create(job->plan->switch_count, job->plan->lid_count);

	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (job->plan->lft[sw])
			plan->lft[sw] = lft_create(plan->lid_count);

	struct fattree_state *state = fattree_state_continue(job->fabric, plan, NULL);

	memcpy(state->rank, grown->rank, plan->switch_count * sizeof(*state->rank));
	build_ordered_graph(state, job->fabric);
	fattree_tables_fill(
		&(struct routing_job){ job->fabric, .plan = plan, .cancelled = job->cancelled });
	return plan;
}

/* Compares the plan's repaired tables with a fresh solution, and puts the fresh one in the plan. */
static void review(const struct routing_job *job)
{
	struct plan *plan = job->plan, *fresh = solve_afresh(job);
	struct lft **rows = plan->lft;
	struct fattree_state *grown = plan->engine_state, *state = fresh->engine_state;

	state->graph.fabric = NULL;
	if (!engine_is_cancelled(job->cancelled))
		job->review->is_better =
			growth_prefers(job->fabric, fresh, plan, job->review->has_grown);
	plan->lft = fresh->lft;
	plan->engine_state = state;
	fresh->lft = rows;
	fresh->engine_state = grown;
	plan_put(fresh);
}

static bool route_unicast(const struct routing_job *job)
{
	if (job->previous && !job->held && !job->trusted &&
	    fattree_state_share(job->fabric, job->plan, job->previous))
		return true;

	struct fattree_state *state = fattree_state_continue(job->fabric, job->plan, job->previous);

	if (!(job->previous && build_graph_by_rank(state, job->fabric)) &&
	    !build_ordered_graph(state, job->fabric))
		return false;
	fattree_tables_fill(job);
	if (job->previous && !engine_is_cancelled(job->cancelled))
		growth_note(job);
	state->graph.fabric = NULL;
	return true;
}

static int fail_unconnected(struct error *err)
{
	return error_set(err, -EINVAL, "the switches are not all connected by usable links");
}

static int add_trees(const struct routing_job *job)
{
	if (engine_is_cancelled(job->cancelled))
		return -ECANCELED;

	struct graph graph = ((const struct fattree_state *)job->plan->engine_state)->graph;

	graph.fabric = job->fabric;
	spanning_trees_add(job, &graph);
	return 0;
}

static int route(const struct routing_job *job, struct error *err)
{
	if (!route_unicast(job))
		return fail_unconnected(err);
	if (job->review && job->previous)
		review(job);
	return add_trees(job);
}

/* Adoption is a repair, with the held tables in the place of the previous plan. */
static int adopt(const struct routing_job *job, struct error *err)
{
	struct routing_job repair = *job;
	struct plan *derived = fattree_state_from_tables(job);

	repair.previous = derived;

	bool connected = derived && route_unicast(&repair);

	plan_put(derived);
	return connected ? add_trees(job) : fail_unconnected(err);
}

/* No route may ascend after it has descended. */
static unsigned admitted_lanes(const struct plan *plan, const struct fabric *fabric, uint32_t in,
			       uint32_t out)
{
	const uint32_t *place = ((const struct fattree_state *)plan->engine_state)->graph.vertex_of;
	uint32_t middle = place[fabric_switch_of(fabric, out)];

	return middle < place[fabric_switch_of(fabric, in)] ||
	       middle < place[fabric_switch_of(fabric, fabric->ports[out].peer)];
}

const struct routing_engine fattree_engine = {
	.name = "fattree", .route = route, .adopt = adopt, .admitted_lanes = admitted_lanes
};
