#include "routing/general/stable_graph.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

static struct stable_link describe_link(const struct graph *graph, uint32_t v,
					const struct link *link)
{
	const struct port *near = &graph->fabric->ports[graph->vertices[v].first_port + link->port];
	const struct port *far = &graph->fabric->ports[near->peer];
	unsigned lanes = MIN(near->data_vls, far->data_vls);

	return (struct stable_link){
		.to = link->to,
		.back = graph_link_at(graph, link->to, far->number),
		.slowness = link->slowness,
		.port = link->port,
		.lanes = lanes ? MIN(lanes, GENERAL_MAX_LANES) : 1,
		.up = true,
	};
}

void stable_graph_init(struct stable_graph *stable, const struct graph *graph)
{
	*stable = (struct stable_graph){
		.count = graph->count,
		.link_count = graph->link_count,
		.present_count = graph->count,
		.vertices = xcalloc(graph->count, sizeof(*stable->vertices)),
		.links = xcalloc(graph->link_count, sizeof(*stable->links)),
		.switch_count = graph->fabric->switch_count,
		.vertex_of = xmemdup(graph->vertex_of, graph->fabric->switch_count,
				     sizeof(*stable->vertex_of)),
		.slots = xmemdup(graph->slots, graph->count, sizeof(*stable->slots)),
	};
	for (uint32_t v = 0; v < graph->count; v++) {
		const struct vertex *vertex = &graph->vertices[v];

		stable->vertices[v] = (struct stable_vertex){
			.sw = vertex->sw,
			.first = vertex->first,
			.end = vertex->end,
			.neighbours = vertex->neighbours,
			.hosts = vertex->hosts,
			.present = true,
		};
		STABLE_FOREACH_LINK (link, stable, v)
			stable->links[link] = describe_link(graph, v, &graph->links[link]);
	}
}

void stable_graph_copy(struct stable_graph *to, const struct stable_graph *from)
{
	*to = *from;
	to->vertices = xmemdup(from->vertices, from->count, sizeof(*to->vertices));
	to->links = xmemdup(from->links, from->link_count, sizeof(*to->links));
	to->vertex_of = xmemdup(from->vertex_of, from->switch_count, sizeof(*to->vertex_of));
	to->slots = xmemdup(from->slots, from->count, sizeof(*to->slots));
}

void stable_graph_release(struct stable_graph *stable)
{
	free(stable->vertices);
	free(stable->links);
	free(stable->vertex_of);
	free(stable->slots);
}

uint32_t stable_same_link(const struct stable_graph *stable, const struct stable_graph *other,
			  uint32_t link)
{
	const struct stable_link *theirs = &other->links[link];
	uint32_t v = stable_vertex_of(stable, other->vertices[stable_link_tail(other, link)].sw);
	uint32_t same = v == NO_INDEX ? NO_INDEX : stable_link_at(stable, v, theirs->port);

	if (same == NO_INDEX)
		return NO_INDEX;

	const struct stable_link *ours = &stable->links[same];

	if (stable->vertices[ours->to].sw != other->vertices[theirs->to].sw ||
	    stable->links[ours->back].port != other->links[theirs->back].port)
		return NO_INDEX;
	/*
	 * A cable whose number of VLs has changed counts as new, since its turns may no longer fit.
	 */
	return ours->lanes == theirs->lanes ? same : NO_INDEX;
}

bool stable_link_is_avoided(const struct stable_graph *stable, const struct fabric *fabric,
			    uint32_t link)
{
	const struct node *node =
		fabric_switch_node(fabric, stable->vertices[stable_link_tail(stable, link)].sw);

	return graph_is_at_avoided_switch(fabric, node->first_port + stable->links[link].port);
}

struct graph_changes stable_graph_update(struct stable_graph *stable, const struct graph *graph)
{
	uint32_t known_links = 0;
	struct graph_changes changes = { 0 };
	struct stable_graph now;

	stable_graph_init(&now, graph);
	stable->present_count = 0;
	for (struct stable_vertex *vertex = stable->vertices;
	     vertex < stable->vertices + stable->count; vertex++) {
		uint32_t v = stable_vertex_of(&now, vertex->sw);

		vertex->present = v != NO_INDEX;
		vertex->hosts = vertex->present ? now.vertices[v].hosts : 0;
		stable->present_count += vertex->present;
	}
	for (uint32_t i = 0; i < stable->link_count; i++) {
		struct stable_link *link = &stable->links[i];
		uint32_t same = stable_same_link(&now, stable, i);

		changes.failed += link->up && same == NO_INDEX;
		link->returned = !link->up && same != NO_INDEX;
		changes.returned += link->returned;
		link->up = same != NO_INDEX;
		link->is_new = false;
		known_links += link->up;
		changes.outgrown |= link->up && link->awaits_routes &&
				    !stable_link_is_avoided(stable, graph->fabric, i);
		if (link->up)
			link->slowness = now.links[same].slowness;
	}
	changes.outgrown |= stable->present_count < now.count || known_links < now.link_count;
	stable_graph_release(&now);
	return changes;
}
