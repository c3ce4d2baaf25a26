#include "routing/verify/audit.h"

#include <stdlib.h>
#include <string.h>

#include "fabric/names.h"
#include "routing/verify/verify.h"
#include "routing/verify/vl_layers.h"
#include "util/alloc.h"

enum outcome { ROUTE_UNVISITED, ROUTE_IN_PROGRESS, ROUTE_ARRIVES, ROUTE_LOST, ROUTE_UNKNOWN };

/* Follows the routes to one LID at a time. The arrays are by switch. */
struct walk {
	const struct fabric *fabric;
	const struct plan *plan;
	struct plan *used; /* May be NULL. Collects the LFT entries that packets really use. */
	struct route_census census;
	uint32_t lid, owner;
	uint8_t *outcomes;
	uint32_t *path;
};

static enum outcome lose(struct walk *walk, uint32_t sw, const char *why)
{
	if (!*walk->census.first_hole.text)
		error_format(&walk->census.first_hole, "%s sends LID %u of %s to port %u, which %s",
			     node_label(walk->fabric, walk->fabric->switches[sw].node).text,
			     walk->lid, port_label(walk->fabric, walk->owner).text,
			     plan_port(walk->plan, sw, walk->lid), why);
	return ROUTE_LOST;
}

/* ROUTE_IN_PROGRESS if the packet goes on to the switch `*next`. */
static enum outcome forward(struct walk *walk, uint32_t sw, uint32_t *next)
{
	const struct fabric *fabric = walk->fabric;
	const struct node *node = fabric_switch_node(fabric, sw);
	uint8_t number = plan_port(walk->plan, sw, walk->lid);
	uint32_t port = node->first_port + number;

	if (!walk->plan->lft[sw])
		return ROUTE_UNKNOWN;
	if (number > node->port_count)
		return lose(walk, sw, number == NO_ROUTE ? "means no route" : "it does not have");
	if (port == verify_delivering_port(fabric, walk->owner))
		return ROUTE_ARRIVES;
	if (number && fabric->ports[port].peer == NO_INDEX)
		return fabric->ports[port].state == PORT_ACTIVE
			       ? ROUTE_UNKNOWN
			       : lose(walk, sw, "has no Active link");
	*next = fabric_switch_of(fabric, fabric->ports[port].peer);
	if (*next == NO_INDEX)
		return lose(walk, sw, "leads to the wrong node");
	if (walk->outcomes[*next] == ROUTE_IN_PROGRESS)
		return lose(walk, sw, "closes a forwarding loop");
	if (walk->used)
		walk->used->lft[sw]->port[walk->lid] = number;
	return ROUTE_IN_PROGRESS;
}

static enum outcome follow(struct walk *walk, uint32_t sw)
{
	enum outcome outcome = ROUTE_IN_PROGRESS;
	uint32_t length = 0;

	while (outcome == ROUTE_IN_PROGRESS && walk->outcomes[sw] == ROUTE_UNVISITED) {
		walk->path[length++] = sw;
		walk->outcomes[sw] = ROUTE_IN_PROGRESS;
		outcome = forward(walk, sw, &sw);
	}
	if (outcome == ROUTE_IN_PROGRESS)
		outcome = walk->outcomes[sw];
	while (length)
		walk->outcomes[walk->path[--length]] = outcome;
	return outcome;
}

static void follow_all(struct walk *walk, const bool *is_source)
{
	memset(walk->outcomes, ROUTE_UNVISITED, walk->fabric->switch_count);
	for (uint32_t sw = 0; sw < walk->fabric->switch_count; sw++) {
		if (!is_source[sw])
			continue;

		enum outcome outcome = follow(walk, sw);

		walk->census.routes++;
		walk->census.holes += outcome == ROUTE_LOST;
		walk->census.unknown += outcome == ROUTE_UNKNOWN;
	}
}

static bool takes_part(const struct fabric *fabric, uint32_t port, enum traffic traffic)
{
	return fabric_lid_of(fabric, port) && verify_delivering_port(fabric, port) != NO_INDEX &&
	       (traffic == TRAFFIC_WITH_SWITCHES || fabric->ports[port].number);
}

static struct route_census walk_routes(const struct found_tables *tables, enum traffic traffic,
				       struct plan *used)
{
	const struct fabric *fabric = tables->fabric;
	bool *is_source = xcalloc(fabric->switch_count, sizeof(*is_source));
	struct walk walk = { fabric, tables->plan, used,
			     .outcomes = xcalloc(fabric->switch_count, 1),
			     .path = xcalloc(fabric->switch_count, sizeof(*walk.path)) };

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (takes_part(fabric, port, traffic))
			is_source[fabric_switch_of(fabric, verify_delivering_port(fabric, port))] =
				true;
	for (walk.owner = 0; walk.owner < fabric->port_count; walk.owner++) {
		const struct endpoint *owner = fabric_endpoint_of(fabric, walk.owner);

		if (takes_part(fabric, walk.owner, traffic))
			for (walk.lid = owner->lid; walk.lid < owner->lid + (1u << owner->lmc);
			     walk.lid++)
				follow_all(&walk, is_source);
	}
	free(walk.path);
	free(walk.outcomes);
	free(is_source);
	return walk.census;
}

struct route_census audit_routes(const struct found_tables *tables, enum traffic traffic)
{
	return walk_routes(tables, traffic, NULL);
}

/* Multicast */

struct branching audit_branching_at(const struct found_tables *tables, uint32_t mlid, uint32_t port)
{
	const struct node *node = fabric_node_of(tables->fabric, port);
	const struct multicast_entry *last = tables->multicast + tables->multicast_count;
	struct branching at = { tables->multicast, last };

	while (at.first < at.end) {
		const struct multicast_entry *middle = at.first + (at.end - at.first) / 2;

		if (middle->mlid < mlid ||
		    (middle->mlid == mlid && middle->port < node->first_port))
			at.first = middle + 1;
		else
			at.end = middle;
	}
	while (at.end < last && at.end->mlid == mlid &&
	       at.end->port <= node->first_port + node->port_count)
		at.end++;
	return at;
}

/* A multicast packet that enters by one port of the MFT entry leaves by all its other ports. */
static void add_branch(const struct found_tables *tables, struct channels *channels,
		       const struct multicast_entry *branch)
{
	const struct port *ports = tables->fabric->ports;
	struct branching near = audit_branching_at(tables, branch->mlid, branch->port);
	struct branching far = audit_branching_at(tables, branch->mlid, ports[branch->port].peer);
	uint64_t lanes = channels->entry_lanes[branch->port];

	for (const struct multicast_entry *in = near.first; in < near.end; in++)
		if (in != branch && channels_is_trunk(channels, in->port))
			lanes |= 1u << channels_lane(channels, ports[in->port].peer, branch->port);
	for (const struct multicast_entry *out = far.first; out < far.end; out++) {
		if (out->port == ports[branch->port].peer ||
		    !channels_is_trunk(channels, out->port))
			continue;
		BITSET_FOREACH (lane, &lanes, channels->lanes)
			channels_add(channels, branch->port * channels->lanes + lane,
				     out->port * channels->lanes +
					     channels_lane(channels, branch->port, out->port));
	}
}

static bool is_two_way(const struct found_tables *tables, const struct multicast_entry *branch)
{
	uint32_t peer = tables->fabric->ports[branch->port].peer;

	if (!fabric_is_trunk(tables->fabric, branch->port) ||
	    !tables->plan->lft[fabric_switch_of(tables->fabric, peer)])
		return true;

	struct branching far = audit_branching_at(tables, branch->mlid, peer);

	while (far.first < far.end && far.first->port != peer)
		far.first++;
	return far.first < far.end;
}

bool audit_multicast_is_two_way(const struct found_tables *tables)
{
	for (size_t i = 0; i < tables->multicast_count; i++)
		if (!is_two_way(tables, &tables->multicast[i]))
			return false;
	return true;
}

static void add_multicast(const struct found_tables *tables, struct channels *channels)
{
	for (size_t i = 0; i < tables->multicast_count; i++)
		if (channels_is_trunk(channels, tables->multicast[i].port))
			add_branch(tables, channels, &tables->multicast[i]);
}

/* Credit loops */

/* A plan with the same lanes as the tables, and no routes yet. */
static struct plan *blank_plan(const struct found_tables *tables)
{
	const struct plan *plan = tables->plan;
	struct plan *blank = plan_create(plan->switch_count, plan->lid_count);

	blank->lane_count = plan->lane_count;
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		size_t side = fabric_switch_node(tables->fabric, sw)->port_count + 1;

		blank->lft[sw] = lft_create(plan->lid_count);
		if (plan->turn_vl)
			memcpy(plan_add_lanes(blank, sw, side - 1), plan->turn_vl[sw], side * side);
	}
	return blank;
}

static void take_cycle(struct channels *channels, struct credit_loop *loop)
{
	const uint32_t *cycle;

	loop->length = channels_sort(channels, &cycle);
	if (!loop->length)
		return;
	loop->ports = xcalloc(loop->length, sizeof(*loop->ports));
	for (size_t i = 0; i < loop->length; i++)
		loop->ports[i] = cycle[i] / channels->lanes;
	verify_describe_cycle(channels, cycle, loop->length, &loop->words);
}

struct credit_loop audit_find_loop(const struct found_tables *tables)
{
	struct plan *used = blank_plan(tables);
	struct channels *channels = channels_create(tables->fabric, used);
	struct credit_loop loop = { 0 };

	for (enum traffic traffic = 0; traffic < TRAFFIC_KINDS && !loop.length; traffic++) {
		if (traffic == TRAFFIC_WITH_MULTICAST) {
			add_multicast(tables, channels);
		} else {
			walk_routes(tables, traffic, used);
			vl_layers_add_turns(channels);
		}
		loop.traffic = traffic;
		take_cycle(channels, &loop);
	}
	channels_destroy(channels);
	plan_put(used);
	return loop;
}
