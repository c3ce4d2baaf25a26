#include "routing/general/general.h"

#include <stdlib.h>

#include "routing/general/adopt.h"
#include "routing/general/tree.h"
#include "util/alloc.h"

static void publish_tree(const struct general_state *m, const struct graph *graph,
			 struct plan *plan)
{
	const struct net *net = &m->net;
	uint32_t root = graph->vertex_of[m->root] == NO_INDEX ? graph->vertices[0].sw : m->root;
	uint32_t *toward = xcalloc(net->count, sizeof(*toward));
	uint8_t *ports = plan_add_tree(plan)->toward_root;

	tree_orient(net, m->tree, net_vertex_of(net, root), toward);
	for (uint32_t v = 0; v < net->count; v++)
		if (toward[v] != NO_INDEX)
			ports[net->vertices[v].sw] = net->links[toward[v]].port;
	ports[root] = 0;
	free(toward);
}

/* A link that is down keeps its lanes, which saves writes, unless its port has another use now. */
static bool keeps_lanes(const struct fabric *fabric, const struct net_link *link,
			const struct port *port)
{
	return link->up || port->peer == NO_INDEX ||
	       (port->sidelined && port->data_vls >= link->lanes &&
		fabric_is_switch_port(fabric, port->peer));
}

static void publish_lanes(const struct general_state *m, const struct fabric *fabric, uint32_t v,
			  struct plan *plan)
{
	const struct net *net = &m->net;
	const struct node *node = fabric_switch_node(fabric, net->vertices[v].sw);
	const struct port *ports = &fabric->ports[node->first_port];
	uint8_t *lanes = plan_add_lanes(plan, net->vertices[v].sw, node->port_count);

	NET_FOREACH_LINK (side, net, v) {
		const struct net_link *in = &net->links[side];

		NET_FOREACH_LINK (link, net, v) {
			const struct net_link *out = &net->links[link];

			if (keeps_lanes(fabric, in, &ports[in->port]) &&
			    keeps_lanes(fabric, out, &ports[out->port]) && out->lanes > 1)
				lanes[in->port * (node->port_count + 1) + out->port] =
					turns_at(&m->turns, in->back, link)->lane;
		}
	}
}

static int route(const struct routing_job *job, struct error *err)
{
	struct graph graph;
	struct general_tables tables = { &graph, .plan = job->plan, .cancelled = job->cancelled };

	(void)err;
	graph_init(&graph, job->fabric, NULL);

	struct destination *destinations =
		destinations_list(&graph, job->plan->lid_count, &tables.destination_count);

	tables.destinations = destinations;

	struct general_state *m;

	if (job->held)
		m = general_adopt(job, &tables);
	else if (job->previous && !job->review)
		m = general_state_carry_on(&tables, job->previous->engine_state);
	else
		m = general_state_solve(&tables);
	for (uint32_t link = 0; job->adopted && link < m->net.link_count; link++)
		job->plan->review_is_due |= m->net.links[link].is_new;
	if (job->review)
		job->review->is_better = job->review->has_grown;
	publish_tree(m, &graph, job->plan);
	job->plan->lane_count = m->turns.lanes;
	for (uint32_t v = 0; m->turns.lanes > 1 && v < m->net.count; v++)
		if (m->net.vertices[v].present)
			publish_lanes(m, job->fabric, v, job->plan);
	job->plan->engine_state = m;
	job->plan->free_engine_state = general_state_free;
	free(destinations);
	graph_release(&graph);
	return 0;
}

const struct routing_engine general_engine = { .name = "general", .route = route };
