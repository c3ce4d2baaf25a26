/*
 * An example of a routing plug-in for weft: plain up-and-down routing.
 *
 *	cc -shared -fPIC -O2 -o updown.so updown.c
 *	weftctl plan tree:4,4,2 --routing ./updown.so
 *
 * The switches are ranked breadth first from the first one. A link to a lower rank goes up, and no
 * route goes up after it has gone down, which rules out credit loops on any fabric.
 */
#include <stdio.h>
#include <stdlib.h>
#include <weft/engine.h>

#define FAR UINT32_MAX

struct ranking {
	uint32_t *order; /* Switches by rank. */
	uint32_t *rank, *hops; /* By switch. */
};

static void rank_switches(const struct weft_fabric *fabric, const struct ranking *r)
{
	uint32_t count = 1;

	for (uint32_t sw = 1; sw < fabric->switch_count; sw++)
		r->rank[sw] = FAR;
	for (uint32_t i = 0; i < count; i++) {
		const struct weft_switch *sw = &fabric->switches[r->order[i]];

		for (uint32_t port = 1; port <= sw->port_count; port++) {
			uint32_t peer = sw->ports[port].peer_switch;

			if (peer != WEFT_NO_SWITCH && r->rank[peer] == FAR) {
				r->rank[peer] = count;
				r->order[count++] = peer;
			}
		}
	}
}

/*
 * Routes `sw` to its nearest neighbour that has a route, among those of lower rank if `up`, or else
 * of higher rank. The LID picks between equal neighbours, which spreads the load.
 */
static void choose_port(const struct weft_fabric *fabric, const struct ranking *r, uint32_t sw,
			int up, uint32_t lid, struct weft_routes *routes)
{
	const struct weft_switch *from = &fabric->switches[sw];
	uint8_t best[WEFT_NO_ROUTE];
	uint32_t count = 0;

	if (r->hops[sw] != FAR)
		return;
	for (uint32_t port = 1; port <= from->port_count; port++) {
		uint32_t peer = from->ports[port].peer_switch;

		if (peer == WEFT_NO_SWITCH || (r->rank[peer] < r->rank[sw]) != up ||
		    r->hops[peer] >= r->hops[sw])
			continue;
		if (r->hops[peer] + 1 < r->hops[sw])
			count = 0;
		r->hops[sw] = r->hops[peer] + 1;
		best[count++] = (uint8_t)port;
	}
	if (count)
		routes->tables[sw][lid] = best[lid % count];
}

static void route_lid(const struct weft_fabric *fabric, const struct ranking *r,
		      const struct weft_destination *to, uint32_t lid, struct weft_routes *routes)
{
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		r->hops[sw] = sw == to->switch_index ? 0 : FAR;
	routes->tables[to->switch_index][lid] = (uint8_t)to->switch_port;

	/* A switch that can reach the LID by going down alone does so. The others go up first. */
	for (uint32_t i = fabric->switch_count; i--;)
		choose_port(fabric, r, r->order[i], 0, lid, routes);
	for (uint32_t i = 0; i < fabric->switch_count; i++)
		choose_port(fabric, r, r->order[i], 1, lid, routes);
}

static int route(const struct weft_fabric *fabric, struct weft_routes *routes)
{
	size_t count = fabric->switch_count;
	uint32_t *memory = calloc(3 * count, sizeof(*memory));

	if (!memory) {
		snprintf(routes->error, sizeof(routes->error), "out of memory");
		return -1;
	}

	struct ranking ranking = { memory, memory + count, memory + 2 * count };

	rank_switches(fabric, &ranking);
	for (uint32_t i = 0; i < fabric->destination_count; i++) {
		const struct weft_destination *to = &fabric->destinations[i];

		for (uint32_t lid = to->lid; lid < to->lid + to->lid_count; lid++)
			route_lid(fabric, &ranking, to, lid, routes);
	}
	free(memory);
	return 0;
}

const struct weft_engine weft_engine = { WEFT_ENGINE_VERSION, route };
