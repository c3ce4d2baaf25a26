#include "routing/jobs/idle_hosts.h"

#include <stdlib.h>

#include "routing/graph.h"
#include "util/alloc.h"
#include "util/bitset.h"

/* A switch's uplinks count as wanted if at least this many idle hosts send through it. */
#define ENOUGH_HOSTS 0.5F

/* A breadth-first search upward from the switches that have hosts. */
struct search {
	const struct job_links *links;
	uint32_t *levels; /* By switch: 1 if it has hosts, and 0 until it is reached. */
	/* By switch: the idle hosts below it. A switch divides its own among its uplinks. */
	float *idle;
	uint32_t *queue, count;
};

static void start_at_hosts(struct search *search, const uint64_t *holders)
{
	const struct fabric *fabric = search->links->fabric;

	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {
		uint32_t sw = fabric_switch_of(fabric, graph_exit_port(fabric, i));
		const struct endpoint *endpoint = &fabric->endpoints[i];

		if (sw == NO_INDEX || !graph_is_host(fabric, endpoint->port))
			continue;
		if (endpoint->lid < search->links->general->lid_count && !holders[endpoint->lid])
			search->idle[sw]++;
		if (!search->levels[sw])
			search->queue[search->count++] = sw;
		search->levels[sw] = 1;
	}
}

static unsigned list_uplinks(struct search *search, uint32_t sw, uint32_t *uplinks)
{
	const struct node *node = fabric_switch_node(search->links->fabric, sw);
	unsigned count = 0;

	for (uint32_t port = node->first_port; port <= node->first_port + node->port_count;
	     port++) {
		uint32_t far = search->links->far[port];

		if (far == NO_INDEX)
			continue;
		if (!search->levels[far]) {
			search->levels[far] = search->levels[sw] + 1;
			search->queue[search->count++] = far;
		}
		if (search->levels[far] > search->levels[sw])
			uplinks[count++] = port;
	}
	return count;
}

uint64_t *idle_hosts_find_links(const struct job_links *links, const uint64_t *holders)
{
	const struct fabric *fabric = links->fabric;
	uint64_t *wanted = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(*wanted));
	struct search search = { links, xcalloc(fabric->switch_count, sizeof(uint32_t)),
				 xcalloc(fabric->switch_count, sizeof(float)),
				 .queue = xcalloc(fabric->switch_count, sizeof(uint32_t)) };

	start_at_hosts(&search, holders);
	for (uint32_t i = 0; i < search.count; i++) {
		uint32_t sw = search.queue[i], uplinks[NODE_MAX_PORTS];
		unsigned count = list_uplinks(&search, sw, uplinks);

		for (unsigned k = 0; k < count; k++) {
			search.idle[links->far[uplinks[k]]] += search.idle[sw] / (float)count;
			if (search.idle[sw] < ENOUGH_HOSTS)
				continue;
			bitset_add(wanted, uplinks[k]);
			bitset_add(wanted, fabric->ports[uplinks[k]].peer);
		}
	}
	free(search.levels);
	free(search.idle);
	free(search.queue);
	return wanted;
}
