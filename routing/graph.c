#include "routing/graph.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

static int by_guid(const void *a, const void *b, void *fabric)
{
	uint64_t x = fabric_switch_node(fabric, *(const uint32_t *)a)->guid;
	uint64_t y = fabric_switch_node(fabric, *(const uint32_t *)b)->guid;

	return (x > y) - (x < y);
}

static void add_vertices(struct graph *graph, const uint32_t *switches)
{
	const struct fabric *fabric = graph->fabric;
	uint32_t *present = xcalloc(fabric->switch_count, sizeof(*present));

	graph->vertex_of = xcalloc(fabric->switch_count, sizeof(*graph->vertex_of));
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		graph->vertex_of[sw] = NO_INDEX;
		if (fabric_switch_node(fabric, sw)->present)
			present[graph->count++] = sw;
	}
	if (!switches) {
		qsort_r(present, graph->count, sizeof(*present), by_guid, (void *)fabric);
		switches = present;
	}
	graph->vertices = xcalloc(graph->count, sizeof(*graph->vertices));
	for (uint32_t v = 0; v < graph->count; v++) {
		graph->vertices[v].sw = switches[v];
		graph->vertices[v].first_port = fabric_switch_node(fabric, switches[v])->first_port;
		graph->vertex_of[switches[v]] = v;
	}
	free(present);
}

/*
 * Returns, by port, the other vertex that the port leads to, or NO_INDEX. Also counts the links,
 * and sets the graph's `best_mbps`.
 */
static uint32_t *find_far_vertices(struct graph *graph, uint32_t *link_count)
{
	const struct fabric *fabric = graph->fabric;
	uint32_t *near = xcalloc(fabric->port_count, sizeof(*near));
	uint32_t *far = xcalloc(fabric->port_count, sizeof(*far));

	memset(near, 0xff, fabric->port_count * sizeof(*near));
	for (uint32_t v = 0; v < graph->count; v++) {
		const struct node *node = fabric_switch_node(fabric, graph->vertices[v].sw);

		for (unsigned number = 0; number <= node->port_count; number++)
			near[node->first_port + number] = v;
	}
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		const struct port *port = &fabric->ports[i];
		bool usable = near[i] != NO_INDEX && port->peer != NO_INDEX && !port->sidelined &&
			      near[port->peer] != near[i];

		far[i] = usable ? near[port->peer] : NO_INDEX;
		if (far[i] != NO_INDEX) {
			++*link_count;
			graph->best_mbps = MAX(graph->best_mbps, port_info_rate_mbps(port));
		}
	}
	free(near);
	return far;
}

/* Insertion sort. Every repair sorts every switch's links, and qsort() is far slower for so few. */
static void insert_key(uint64_t *keys, unsigned count, uint64_t key)
{
	for (; count && keys[count - 1] > key; count--)
		keys[count] = keys[count - 1];
	keys[count] = key;
}

uint16_t graph_slowness(const struct graph *graph, uint32_t port)
{
	uint32_t mbps = port_info_rate_mbps(&graph->fabric->ports[port]);

	if (!mbps || mbps == graph->best_mbps)
		return FULL_SPEED;
	return MIN((uint64_t)graph->best_mbps * FULL_SPEED / mbps, UINT16_MAX);
}

/* `cables` counts the links to each vertex. It is all zero before and after the call. */
static void add_links(struct graph *graph, uint32_t v, const uint32_t *far, uint8_t *cables)
{
	struct vertex *vertex = &graph->vertices[v];
	unsigned port_count = fabric_switch_node(graph->fabric, vertex->sw)->port_count, count = 0;
	uint64_t keys[NODE_MAX_PORTS];

	for (unsigned port = 1; port <= port_count; port++) {
		uint32_t to = far[vertex->first_port + port];

		if (to != NO_INDEX)
			insert_key(keys, count++,
				   (uint64_t)cables[to]++ << 40 | (uint64_t)to << 8 | port);
	}
	memset(graph->slots[v], NO_SLOT, sizeof(graph->slots[v]));
	vertex->first = graph->link_count;
	for (unsigned slot = 0; slot < count; slot++) {
		struct link *link = &graph->links[graph->link_count++];

		link->to = (uint32_t)(keys[slot] >> 8);
		link->port = (uint8_t)keys[slot];
		link->slowness = graph_slowness(graph, vertex->first_port + link->port);
		graph->slots[v][link->port] = slot;
		vertex->neighbours += cables[link->to] > 0;
		cables[link->to] = 0;
	}
	vertex->end = graph->link_count;
}

static void count_hosts(struct graph *graph)
{
	const struct fabric *fabric = graph->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t sw = fabric_switch_of(
			fabric, graph_exit_port(fabric, fabric->ports[port].endpoint));

		if (sw != NO_INDEX && graph_is_host(fabric, port))
			graph->vertices[graph->vertex_of[sw]].hosts++;
	}
	for (uint32_t i = 0; i < fabric->awaited_count; i++) {
		uint32_t sw = fabric_switch_of(fabric, fabric->awaited[i].exit_port);

		if (graph->vertex_of[sw] != NO_INDEX)
			graph->vertices[graph->vertex_of[sw]].hosts++;
	}
}

void graph_init(struct graph *graph, const struct fabric *fabric, const uint32_t *switches)
{
	uint32_t link_count = 0;

	*graph = (struct graph){ .fabric = fabric };
	add_vertices(graph, switches);

	uint32_t *far = find_far_vertices(graph, &link_count);
	uint8_t *cables = xcalloc(graph->count, sizeof(*cables));

	graph->links = xcalloc(link_count, sizeof(*graph->links));
	graph->slots = xcalloc(graph->count, sizeof(*graph->slots));
	for (uint32_t v = 0; v < graph->count; v++)
		add_links(graph, v, far, cables);
	free(far);
	free(cables);
	count_hosts(graph);
}

void graph_release(struct graph *graph)
{
	free(graph->vertices);
	free(graph->links);
	free(graph->vertex_of);
	free(graph->slots);
}

uint32_t graph_exit_port(const struct fabric *fabric, uint32_t endpoint)
{
	if (endpoint == NO_INDEX || !fabric->endpoints[endpoint].lid)
		return NO_INDEX;

	uint32_t end_port = fabric->endpoints[endpoint].port;
	const struct port *port = &fabric->ports[end_port];
	uint32_t exit = port->number ? port->last_peer : end_port;

	if (port->sidelined || fabric_switch_of(fabric, exit) == NO_INDEX ||
	    !fabric_node_of(fabric, exit)->present)
		return NO_INDEX;
	return exit;
}

bool graph_is_at_avoided_switch(const struct fabric *fabric, uint32_t port)
{
	const struct fabric_switch *near = &fabric->switches[fabric_switch_of(fabric, port)];
	const struct fabric_switch *far =
		&fabric->switches[fabric_switch_of(fabric, fabric->ports[port].peer)];

	return near->avoided || near->frozen || far->avoided || far->frozen;
}

bool graph_is_host(const struct fabric *fabric, uint32_t end_port)
{
	static const char mark[] = "Aggregation Node";
	const struct node *node = fabric_node_of(fabric, end_port);
	uint32_t peer = fabric->ports[end_port].last_peer;

	if (node->type == NODE_SWITCH || peer == NO_INDEX)
		return false;

	const struct node *sw = fabric_node_of(fabric, peer);

	/*
	 * An aggregation node is on the switch's last port. That is checked first, since any host
	 * can give itself this description.
	 */
	if (fabric->ports[peer].number != sw->port_count)
		return true;
	return !(node->system_guid && node->system_guid == sw->system_guid) &&
	       !memmem(node->description, sizeof(node->description), mark, strlen(mark));
}
