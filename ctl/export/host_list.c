#include "ctl/export/host_list.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "routing/destinations.h"
#include "util/alloc.h"

/* The name keeps its domain, since that is how the host calls itself. */
static bool read_host_name(const struct fabric *fabric, uint32_t node, char *name)
{
	struct label whole = node_name(fabric, node);
	const char *word = whole.text + strspn(whole.text, " ");

	snprintf(name, NODE_DESCRIPTION_SIZE + 1, "%.*s", (int)strcspn(word, " "), word);
	/* "all" and "default" are keywords in Slurm. */
	return *node_host_name(fabric, node).text && strcasecmp(name, "all") != 0 &&
	       strcasecmp(name, "default") != 0;
}

static void add_host(struct host_list *list, json_t *seen, const struct fabric *fabric,
		     uint32_t port)
{
	const struct node *node = fabric_node_of(fabric, port);
	struct named_host host = { .sw = fabric_switch_of(fabric, fabric->ports[port].peer) };

	if (node->type != NODE_ADAPTER)
		return;
	if (!read_host_name(fabric, fabric->ports[port].node, host.name)) {
		if (!list->nameless_count++)
			list->first_nameless = port;
	} else if (!json_object_get(seen, host.name)) {
		json_object_set_new(seen, host.name, json_true());
		list->hosts[list->count++] = host;
	}
}

struct host_list host_list_create(struct fabric *fabric)
{
	struct host_list list = { .hosts = xcalloc(fabric->port_count, sizeof(*list.hosts)) };
	json_t *seen = json_object();
	struct graph graph;
	uint32_t count, lid = 0;

	/*
	 * destinations_list() skips ports that have no LID, so every port gets one. The order does
	 * not depend on the LIDs' values.
	 */
	for (uint32_t i = 0; i < fabric->endpoint_count; i++) {
		fabric->endpoints[i].lid = fabric_is_live_endpoint(fabric, i) ? ++lid : 0;
		fabric->endpoints[i].lmc = 0;
	}
	graph_init(&graph, fabric, NULL);

	struct destination *destinations = destinations_list(&graph, lid + 1, &count);

	for (uint32_t i = 0; i < count; i++)
		if (destinations[i].weighs)
			add_host(&list, seen, fabric,
				 fabric_port_behind(fabric, destinations[i].endpoint));
	/* Adapters that are cabled back to back, with no switch, are not among the destinations. */
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_lid_of(fabric, port) &&
		    !fabric_is_switch_port(fabric, fabric->ports[port].peer))
			add_host(&list, seen, fabric, port);
	free(destinations);
	graph_release(&graph);
	json_decref(seen);
	return list;
}
