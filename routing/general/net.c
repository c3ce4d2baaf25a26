#include "routing/general/net.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/alloc.h"

static struct net_link describe_link(const struct graph *graph, uint32_t v, const struct link *link)
{
	const struct port *near = &graph->fabric->ports[graph->vertices[v].first_port + link->port];
	const struct port *far = &graph->fabric->ports[near->peer];
	unsigned lanes = MIN(near->data_vls, far->data_vls);

	return (struct net_link){
		.to = link->to,
		.back = graph_link_at(graph, link->to, far->number),
		.slowness = link->slowness,
		.port = link->port,
		.lanes = lanes ? MIN(lanes, NET_MAX_LANES) : 1,
		.up = true,
	};
}

void net_init(struct net *net, const struct graph *graph)
{
	*net = (struct net){
		.count = graph->count,
		.link_count = graph->link_count,
		.present_count = graph->count,
		.vertices = xcalloc(graph->count, sizeof(*net->vertices)),
		.links = xcalloc(graph->link_count, sizeof(*net->links)),
		.switch_count = graph->fabric->switch_count,
		.vertex_of = xmemdup(graph->vertex_of, graph->fabric->switch_count,
				     sizeof(*net->vertex_of)),
		.slots = xmemdup(graph->slots, graph->count, sizeof(*net->slots)),
	};
	for (uint32_t v = 0; v < graph->count; v++) {
		const struct vertex *vertex = &graph->vertices[v];

		net->vertices[v] = (struct net_vertex){
			.sw = vertex->sw,
			.first = vertex->first,
			.end = vertex->end,
			.neighbours = vertex->neighbours,
			.hosts = vertex->hosts,
			.present = true,
		};
		NET_FOREACH_LINK (link, net, v)
			net->links[link] = describe_link(graph, v, &graph->links[link]);
	}
}

void net_copy(struct net *to, const struct net *from)
{
	*to = *from;
	to->vertices = xmemdup(from->vertices, from->count, sizeof(*to->vertices));
	to->links = xmemdup(from->links, from->link_count, sizeof(*to->links));
	to->vertex_of = xmemdup(from->vertex_of, from->switch_count, sizeof(*to->vertex_of));
	to->slots = xmemdup(from->slots, from->count, sizeof(*to->slots));
}

void net_release(struct net *net)
{
	free(net->vertices);
	free(net->links);
	free(net->vertex_of);
	free(net->slots);
}

uint32_t net_same_link(const struct net *net, const struct net *other, uint32_t link)
{
	const struct net_link *theirs = &other->links[link];
	uint32_t v = net_vertex_of(net, other->vertices[net_tail(other, link)].sw);
	uint32_t same = v == NO_INDEX ? NO_INDEX : net_link_at(net, v, theirs->port);

	if (same == NO_INDEX)
		return NO_INDEX;

	const struct net_link *ours = &net->links[same];

	if (net->vertices[ours->to].sw != other->vertices[theirs->to].sw ||
	    net->links[ours->back].port != other->links[theirs->back].port)
		return NO_INDEX;
	/* With other VLs it counts as another cable, since its turns may no longer fit. */
	return ours->lanes == theirs->lanes ? same : NO_INDEX;
}

bool net_is_avoided(const struct net *net, const struct fabric *fabric, uint32_t link)
{
	const struct node *node = fabric_switch_node(fabric, net->vertices[net_tail(net, link)].sw);

	return graph_is_at_avoided_switch(fabric, node->first_port + net->links[link].port);
}

struct net_news net_update(struct net *net, const struct graph *graph)
{
	uint32_t known_links = 0;
	struct net_news news = { 0 };
	struct net now;

	net_init(&now, graph);
	net->present_count = 0;
	for (struct net_vertex *vertex = net->vertices; vertex < net->vertices + net->count;
	     vertex++) {
		uint32_t v = net_vertex_of(&now, vertex->sw);

		vertex->present = v != NO_INDEX;
		vertex->hosts = vertex->present ? now.vertices[v].hosts : 0;
		net->present_count += vertex->present;
	}
	for (uint32_t i = 0; i < net->link_count; i++) {
		struct net_link *link = &net->links[i];
		uint32_t same = net_same_link(&now, net, i);

		news.failed += link->up && same == NO_INDEX;
		link->returned = !link->up && same != NO_INDEX;
		news.returned += link->returned;
		link->up = same != NO_INDEX;
		link->is_new = false;
		known_links += link->up;
		news.outgrown |=
			link->up && link->is_owed && !net_is_avoided(net, graph->fabric, i);
		if (link->up)
			link->slowness = now.links[same].slowness;
	}
	news.outgrown |= net->present_count < now.count || known_links < now.link_count;
	net_release(&now);
	return news;
}
