#include "daemon/isolation/uplinks.h"

#include <stdio.h>
#include <stdlib.h>

#include "fabric/cabling/known_cabling.h"
#include "mad/io.h"
#include "routing/switch_levels.h"
#include "util/alloc.h"

/* The levels depend on the hosts too, but finding them takes milliseconds on a large fabric. */
#define LEVELS_AGE_US SECONDS(60)

enum { MAX_PLACES = 256 };
enum direction { NO_TRUNK, UPWARD, DOWNWARD, SIDEWAYS, DIRECTIONS };

static void find_levels(struct uplinks *uplinks)
{
	const struct fabric *fabric = uplinks->fabric;
	struct graph graph;

	graph_init(&graph, fabric, NULL);

	uint32_t *by_vertex = xcalloc(graph.count, sizeof(*by_vertex));

	if (graph.count)
		switch_levels_find(&graph, by_vertex);
	uplinks->level_count = fabric->switch_count;
	uplinks->levels = xreallocarray(uplinks->levels, fabric->switch_count, sizeof(uint32_t));
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		uplinks->levels[sw] =
			graph.vertex_of[sw] == NO_INDEX ? NO_INDEX : by_vertex[graph.vertex_of[sw]];
	free(by_vertex);
	graph_release(&graph);
}

void uplinks_look(struct uplinks *uplinks, const struct fabric *fabric, const struct fabric *known,
		  const struct drains *avoided, uint64_t now_us)
{
	bool is_outdated = !uplinks->levels || uplinks->level_count != fabric->switch_count ||
			   now_us >= uplinks->levels_us + LEVELS_AGE_US;

	uplinks->fabric = fabric;
	uplinks->known = known;
	free(uplinks->is_drained);
	uplinks->is_drained = xcalloc(fabric->port_count, sizeof(bool));
	for (size_t i = 0; i < avoided->count; i++) {
		uint32_t port = drain_port(&avoided->list[i], fabric);

		if (port != NO_INDEX)
			uplinks->is_drained[port] = true;
	}
	for (uint32_t sw = 0; !is_outdated && sw < fabric->switch_count; sw++)
		is_outdated = fabric_switch_node(fabric, sw)->present !=
			      (uplinks->levels[sw] != NO_INDEX);
	if (is_outdated) {
		find_levels(uplinks);
		uplinks->levels_us = now_us;
	}
	uplinks->avoided = avoided;
}

void uplinks_release(struct uplinks *uplinks)
{
	free(uplinks->is_drained);
	free(uplinks->levels);
}

/* A port of the view or, if the view has never had its node, of the known cabling. */
struct far_end {
	const struct fabric *fabric;
	uint32_t port;
};

static struct far_end far_end_of(const struct uplinks *uplinks, uint32_t port)
{
	const struct fabric *fabric = uplinks->fabric, *known = uplinks->known;

	if (fabric->ports[port].last_peer != NO_INDEX || !known)
		return (struct far_end){ fabric, fabric->ports[port].last_peer };

	uint32_t same =
		cabling_port(known, fabric_node_of(fabric, port)->guid, fabric->ports[port].number);
	uint32_t far = same == NO_INDEX ? NO_INDEX : known->ports[same].peer;
	uint32_t live = far == NO_INDEX ? NO_INDEX
					: cabling_port(fabric, fabric_node_of(known, far)->guid,
						       known->ports[far].number);

	return live == NO_INDEX ? (struct far_end){ known, far } : (struct far_end){ fabric, live };
}

static bool is_end_drained(const struct uplinks *uplinks, struct far_end end)
{
	if (end.port == NO_INDEX)
		return false;

	uint32_t port0 = fabric_node_of(end.fabric, end.port)->first_port;

	if (end.fabric == uplinks->fabric)
		return uplinks->is_drained[end.port] || uplinks->is_drained[port0];
	return drains_find(uplinks->avoided, end.fabric, end.port) != NO_INDEX ||
	       drains_find(uplinks->avoided, end.fabric, port0) != NO_INDEX;
}

bool uplinks_is_drained(const struct uplinks *uplinks, uint32_t port)
{
	return is_end_drained(uplinks, (struct far_end){ uplinks->fabric, port }) ||
	       is_end_drained(uplinks, far_end_of(uplinks, port));
}

static bool had_hosts(struct far_end end)
{
	const struct node *node = fabric_node_of(end.fabric, end.port);

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t peer = end.fabric->ports[node->first_port + number].last_peer;

		if (peer != NO_INDEX && !fabric_is_switch_port(end.fabric, peer) &&
		    graph_is_host(end.fabric, peer))
			return true;
	}
	return false;
}

/*
 * An absent switch has no level. If it was a leaf, no traffic needs a spine's cable to it, so that
 * cable does not count. Any other cable to an absent switch is taken for a lost uplink.
 */
static enum direction direction_of(const struct uplinks *uplinks, uint32_t port)
{
	struct far_end far = far_end_of(uplinks, port);
	uint32_t sw = fabric_switch_of(far.fabric, far.port);

	if (sw == NO_INDEX || !uplinks->fabric->ports[port].number)
		return NO_TRUNK;

	uint32_t here = uplinks->levels[fabric_switch_of(uplinks->fabric, port)];
	uint32_t there = far.fabric == uplinks->fabric ? uplinks->levels[sw] : NO_INDEX;

	if (there == NO_INDEX)
		return here && had_hosts(far) ? NO_TRUNK : UPWARD;
	return there > here ? UPWARD : there < here ? DOWNWARD : SIDEWAYS;
}

struct cable_count uplinks_count(const struct uplinks *uplinks, uint32_t port)
{
	const struct fabric *fabric = uplinks->fabric;
	const struct node *node = fabric_node_of(fabric, port);
	struct cable_count counts[DIRECTIONS] = { [DOWNWARD].are_downlinks = true }, all = { 0 };

	for (uint32_t at = node->first_port + 1; at <= node->first_port + node->port_count; at++) {
		enum direction direction = direction_of(uplinks, at);

		if (direction == NO_TRUNK)
			continue;

		bool is_drained = at != port && uplinks_is_drained(uplinks, at);
		bool is_lost = at != port &&
			       (fabric->ports[at].peer == NO_INDEX || fabric->ports[at].sidelined);
		struct cable_count *both[] = { &counts[direction], &all };

		for (size_t i = 0; i < ARRAY_SIZE(both); i++) {
			both[i]->total++;
			both[i]->out += is_drained || is_lost;
			both[i]->drained += is_drained;
		}
	}
	if (counts[SIDEWAYS].total)
		return all;
	return counts[direction_of(uplinks, port) == DOWNWARD ? DOWNWARD : UPWARD];
}

/* A spine has no uplinks, but its cables to absent switches look like some. */
static bool needs_uplinks(const struct uplinks *uplinks, uint32_t sw, struct cable_count count)
{
	return !uplinks->is_drained[fabric_switch_node(uplinks->fabric, sw)->first_port] &&
	       (!uplinks->levels[sw] || count.out < count.total);
}

void uplinks_check_drained(const struct uplinks *uplinks, struct problems *problems)
{
	const struct fabric *fabric = uplinks->fabric;
	struct problem_details details = { 0 };
	struct cable_count first = { 0 };
	uint32_t first_port0 = NO_INDEX, count = 0;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t port0 = fabric_switch_node(fabric, sw)->first_port;

		if (uplinks->levels[sw] == NO_INDEX)
			continue;

		struct cable_count cables = uplinks_count(uplinks, port0);

		if (2 * cables.drained <= cables.total || !needs_uplinks(uplinks, sw, cables))
			continue;
		if (!count++) {
			first = cables;
			first_port0 = port0;
		}
		if (count <= MAX_PLACES)
			problem_places_add_port(&details.places, fabric, port0);
	}

	char others[64] = "";

	if (count > 1)
		snprintf(others, sizeof(others), ", and over half those of %u more switch%s",
			 count - 1, count > 2 ? "es" : "");
	if (count)
		problems_raise_at(problems, MUCH_DRAINED, 0, details,
				  "%u of the %u uplinks of %s are drained or disabled%s",
				  first.drained, first.total, port_label(fabric, first_port0).text,
				  others);
	else
		problems_clear(problems, MUCH_DRAINED, 0);
}
