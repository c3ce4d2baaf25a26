#include "routing/auto_select.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "routing/graph.h"
#include "routing/switch_levels.h"
#include "util/alloc.h"

/* `general` is tried only up to this much work, counted as LIDs times inter-switch links. */
#define MAX_TRIAL_WORK 6e8
/* `general` seldom wins on a layered fabric, so the limit is lower there. */
#define MAX_LAYERED_WORK 2e8
/* A smaller gain in bandwidth is within the noise of the sampled traffic patterns. */
#define CLEAR_GAIN 1.01

struct fabric_size auto_select_size(const struct fabric *fabric)
{
	struct fabric_size size = { .switches = fabric->switch_count };
	uint32_t cables = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t peer = fabric->ports[port].last_peer;

		if (fabric_is_switch_port(fabric, port))
			cables += port < peer && fabric_is_switch_port(fabric, peer);
		else
			size.hosts += graph_is_host(fabric, port);
	}
	size.spare_cables =
		size.switches && cables >= size.switches ? cables + 1 - size.switches : 0;
	return size;
}

static bool has_doubled(uint32_t then, uint32_t now)
{
	return now && now / 2 >= then;
}

bool auto_select_is_outgrown(const struct engine_choice *choice, struct fabric_size now)
{
	return has_doubled(choice->size.switches, now.switches) ||
	       has_doubled(choice->size.hosts, now.hosts) ||
	       has_doubled(choice->size.spare_cables, now.spare_cables);
}

void auto_select_format(const struct engine_choice *choice, char *text, size_t size)
{
	snprintf(text, size, "%s %u %u %u", choice->engine, choice->size.switches,
		 choice->size.hosts, choice->size.spare_cables);
}

bool auto_select_parse(struct engine_choice *choice, const char *text, struct fabric_size now)
{
	size_t length = strcspn(text, " ");
	char *rest;

	if (length >= sizeof(choice->engine))
		return false;
	*choice = (struct engine_choice){ .size = now };
	memcpy(choice->engine, text, length);
	if (!text[length])
		return length > 0;
	choice->size.switches = strtoul(text + length, &rest, 10);
	choice->size.hosts = strtoul(rest, &rest, 10);
	choice->size.spare_cables = strtoul(rest, &rest, 10);
	return !*rest;
}

/*
 * Zeroes the host count of each switch that has under a quarter of the average, such as a spine
 * with a few service hosts. Those carry too little traffic to count.
 */
static void keep_hosts_of_leaves(struct graph *graph)
{
	uint64_t hosts = 0, holders = 0;

	for (uint32_t v = 0; v < graph->count; v++) {
		hosts += graph->vertices[v].hosts;
		holders += graph->vertices[v].hosts > 0;
	}
	for (uint32_t v = 0; v < graph->count; v++)
		if (4 * holders * graph->vertices[v].hosts < hosts)
			graph->vertices[v].hosts = 0;
}

/*
 * Returns the hops to each vertex from `from`; with NO_INDEX, from the nearest switch with hosts.
 */
static uint32_t *measure_distances(const struct graph *graph, uint32_t from)
{
	uint32_t *hops = xcalloc(graph->count, sizeof(*hops));

	for (uint32_t v = 0; v < graph->count; v++)
		hops[v] =
			v == from || (from == NO_INDEX && graph->vertices[v].hosts) ? 0 : NO_INDEX;
	switch_levels_spread(graph, hops);
	return hops;
}

/* Whether no link joins two switches that are equally far from the hosts, as in a tree. */
static bool is_layered(const struct graph *graph)
{
	uint32_t *level = measure_distances(graph, NO_INDEX);
	bool layered = true;

	for (uint32_t v = 0; v < graph->count; v++)
		FOREACH_LINK (link, graph, v)
			layered &= level[v] == NO_INDEX || level[v] != level[link->to];
	free(level);
	return layered;
}

/*
 * Whether any route between leaves is longer than the shortest path. The routes to the leaves' own
 * LIDs are checked, since they obey the same up/down order as the routes to their hosts.
 */
static bool has_detours(const struct graph *graph, const struct plan *plan)
{
	bool found = false;

	for (uint32_t leaf = 0; leaf < graph->count && !found; leaf++) {
		if (!graph->vertices[leaf].hosts)
			continue;

		uint32_t *hops = measure_distances(graph, leaf);
		uint32_t lid = fabric_lid_of(graph->fabric, graph->vertices[leaf].first_port);

		for (uint32_t v = 0; v < graph->count; v++)
			for (uint32_t at = v; graph->vertices[v].hosts && at != leaf && !found;) {
				uint8_t port = plan_port(plan, graph->vertices[at].sw, lid);
				uint32_t link = graph_link_at(graph, at, port);

				found = link == NO_INDEX || hops[graph->links[link].to] >= hops[at];
				at = found ? at : graph->links[link].to;
			}
		free(hops);
	}
	return found;
}

const char *auto_select_without_trial(const struct fabric *fabric, const struct plan *fattree)
{
	struct fabric_size size = auto_select_size(fabric);
	const char *reason = NULL;
	struct graph graph;

	if (!size.spare_cables)
		return "there is only one path between any two switches";
	graph_init(&graph, fabric, NULL);
	keep_hosts_of_leaves(&graph);

	double work = (double)(size.hosts + graph.count) * graph.link_count;

	if (is_layered(&graph) &&
	    (work > MAX_LAYERED_WORK || (fattree && !has_detours(&graph, fattree))))
		reason = "the fabric is cabled as a tree";
	else if (work > MAX_TRIAL_WORK)
		reason = "the fabric is too large to try general as well";
	graph_release(&graph);
	return reason;
}

bool auto_select_prefers_general(const struct quality *general, const struct quality *fattree)
{
	/* `general` must not raise the busiest link's load by more than it raises bandwidth. */
	return general->random_bandwidth > CLEAR_GAIN * fattree->random_bandwidth &&
	       general->random_bandwidth * fattree->by_load[0].load >
		       fattree->random_bandwidth * general->by_load[0].load;
}
