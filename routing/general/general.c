#include "routing/general/general.h"

#include <stdlib.h>

#include "routing/general/state_from_tables.h"

/*
 * The turns of a link that is down keep their VLs, which saves SL2VL writes, unless its port has
 * been cabled to something else.
 */
static bool keeps_lanes(const struct fabric *fabric, const struct stable_link *link,
			const struct port *port)
{
	return link->up || port->peer == NO_INDEX ||
	       (port->sidelined && port->data_vls >= link->lanes &&
		fabric_is_switch_port(fabric, port->peer));
}

static void publish_lanes(const struct general_state *state, const struct fabric *fabric,
			  uint32_t v, struct plan *plan)
{
	const struct stable_graph *stable = &state->stable;
	const struct node *node = fabric_switch_node(fabric, stable->vertices[v].sw);
	const struct port *ports = &fabric->ports[node->first_port];
	uint8_t *lanes = plan_add_lanes(plan, stable->vertices[v].sw, node->port_count);

	STABLE_FOREACH_LINK (side, stable, v) {
		const struct stable_link *in = &stable->links[side];

		STABLE_FOREACH_LINK (link, stable, v) {
			const struct stable_link *out = &stable->links[link];

			if (keeps_lanes(fabric, in, &ports[in->port]) &&
			    keeps_lanes(fabric, out, &ports[out->port]) && out->lanes > 1)
				lanes[in->port * (node->port_count + 1) + out->port] =
					turns_at(&state->turns, in->back, link)->lane;
		}
	}
}

/* Fills in the rows of the job's plan, and returns the state that goes with them. */
typedef struct general_state *table_filler(const struct routing_job *job,
					   struct general_tables *tables);

static void make_plan(const struct routing_job *job, table_filler *fill)
{
	struct graph graph;
	struct general_tables tables = { &graph, .plan = job->plan, .cancelled = job->cancelled };

	graph_init(&graph, job->fabric, NULL);

	struct destination *destinations =
		destinations_list(&graph, job->plan->lid_count, &tables.destination_count);

	tables.destinations = destinations;

	struct general_state *state = fill(job, &tables);

	general_state_add_tree(state, &graph, job->plan);
	job->plan->lane_count = state->turns.lanes;
	for (uint32_t v = 0; state->turns.lanes > 1 && v < state->stable.count; v++)
		if (state->stable.vertices[v].present)
			publish_lanes(state, job->fabric, v, job->plan);
	job->plan->engine_state = state;
	job->plan->free_engine_state = general_state_free;
	free(destinations);
	graph_release(&graph);
}

static struct general_state *solve_or_repair(const struct routing_job *job,
					     struct general_tables *tables)
{
	struct general_state *state =
		job->previous && !job->review
			? general_state_carry_on(tables, job->previous->engine_state)
			: general_state_solve(tables);

	for (uint32_t link = 0; job->adopted && link < state->stable.link_count; link++)
		job->plan->review_is_due |= state->stable.links[link].is_new;
	if (job->review)
		job->review->is_better = job->review->has_grown;
	return state;
}

static int route(const struct routing_job *job, struct error *err)
{
	make_plan(job, solve_or_repair);
	return 0;
}

static int adopt(const struct routing_job *job, struct error *err)
{
	make_plan(job, general_adopt);
	return 0;
}

static int adopt_quickly(const struct routing_job *job, struct error *err)
{
	make_plan(job, general_adopt_quickly);
	return 0;
}

/* NO_INDEX if the engine was not shown that port's link. */
static uint32_t link_of(const struct stable_graph *stable, const struct fabric *fabric,
			uint32_t port)
{
	uint32_t vertex = stable_vertex_of(stable, fabric_switch_of(fabric, port));
	uint32_t link = vertex == NO_INDEX
				? NO_INDEX
				: stable_link_at(stable, vertex, fabric->ports[port].number);

	return link != NO_INDEX && stable->links[link].up ? link : NO_INDEX;
}

static unsigned admitted_lanes(const struct plan *plan, const struct fabric *fabric, uint32_t in,
			       uint32_t out)
{
	const struct general_state *state = plan->engine_state;
	uint32_t from = link_of(&state->stable, fabric, in),
		 to = link_of(&state->stable, fabric, out);

	if (from == NO_INDEX || to == NO_INDEX)
		return 0;
	/* A turn that only a repair has admitted is unknown to the next master. */
	return turns_at(&state->turns, from, to)->admitted &
	       turns_at(&state->baseline_turns, from, to)->admitted;
}

/* The router tells engines apart by the address of their name. */
static const char name[] = "general";

const struct routing_engine general_engine = {
	.name = name, .route = route, .adopt = adopt, .admitted_lanes = admitted_lanes
};
const struct routing_engine general_quick_engine = { .name = name,
						     .route = route,
						     .adopt = adopt_quickly };
