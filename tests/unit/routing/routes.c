#include "tests/unit/routing/routes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "fabric/names.h"
#include "fabric/topology/shape.h"
#include "routing/router.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

void routes_number(struct fabric *fabric, unsigned lmc)
{
	uint32_t next = 1;

	for (uint32_t i = 0; i < fabric->port_count; i++)
		next = MAX(next,
			   fabric_lid_of(fabric, i) + (1U << fabric_endpoint_of(fabric, i)->lmc));
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		struct port *port = &fabric->ports[i];

		if (fabric_lid_of(fabric, i) || !fabric_is_live_end_port(fabric, i))
			continue;
		fabric_edit_endpoint(fabric, i)->lmc = port->number ? lmc : 0;
		fabric_edit_endpoint(fabric, i)->lid =
			roundup(next, 1U << fabric_endpoint_of(fabric, i)->lmc);
		next = fabric_lid_of(fabric, i) + (1U << fabric_endpoint_of(fabric, i)->lmc);
	}
}

struct fabric *routes_shape(const char *description, unsigned lmc)
{
	struct error err;
	struct fabric *fabric = shape_build(description, &err);

	if (fabric)
		routes_number(fabric, lmc);
	else
		fail_msg("%s", err.text);
	return fabric;
}

uint32_t routes_add_node(struct fabric *fabric, enum node_type type, unsigned port_count)
{
	uint64_t guid = rng_mix(fabric->node_count + 1) << 8;
	uint32_t node = fabric_add_node(fabric, guid, type, port_count);

	for (unsigned number = 0; number <= port_count; number++)
		if (fabric_is_end_port(fabric, fabric_port_at(fabric, node, number)))
			fabric_set_port_guid(fabric, fabric_port_at(fabric, node, number),
					     guid + number);
	return node;
}

static uint32_t unused_port(const struct fabric *fabric, uint32_t node, uint32_t except)
{
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++) {
		uint32_t port = fabric_port_at(fabric, node, number);

		if (port != except && fabric->ports[port].last_peer == NO_INDEX)
			return port;
	}
	return NO_INDEX;
}

uint32_t routes_cable(struct fabric *fabric, uint32_t a, uint32_t b)
{
	uint32_t near = unused_port(fabric, a, NO_INDEX), far = unused_port(fabric, b, near);

	if (near == NO_INDEX || far == NO_INDEX)
		return NO_INDEX;
	fabric_connect(fabric, near, far);
	fabric->ports[near].width = fabric->ports[far].width = 4;
	fabric->ports[near].speed = fabric->ports[far].speed = SPEED_EDR;
	return near;
}

struct fabric *routes_reverse(const struct fabric *fabric)
{
	struct fabric *other = fabric_create();
	uint32_t *moved = xcalloc(fabric->port_count, sizeof(*moved));

	for (const struct node *node = fabric->nodes + fabric->node_count;
	     node-- > fabric->nodes;) {
		uint32_t added = fabric_add_node(other, node->guid, node->type, node->port_count);

		memcpy(other->nodes[added].description, node->description, NODE_DESCRIPTION_SIZE);
		for (unsigned number = 0; number <= node->port_count; number++)
			moved[node->first_port + number] = fabric_port_at(other, added, number);
	}
	for (uint32_t i = 0; i < fabric->port_count; i++) {
		struct port port = fabric->ports[i];

		port.node = other->ports[moved[i]].node;
		port.endpoint = other->ports[moved[i]].endpoint;
		if (port.endpoint != NO_INDEX) {
			other->endpoints[port.endpoint] = *fabric_endpoint_of(fabric, i);
			other->endpoints[port.endpoint].port = moved[i];
		}
		port.peer = port.last_peer = port.peer == NO_INDEX ? NO_INDEX : moved[port.peer];
		other->ports[moved[i]] = port;
	}
	free(moved);
	return other;
}

struct fabric *routes_tangle(struct rng *rng)
{
	struct fabric *fabric = fabric_create();
	uint32_t count = 1 + rng_below(rng, 24), reach = 1 + rng_below(rng, count);

	for (uint32_t sw = 0; sw < count; sw++) {
		routes_add_node(fabric, NODE_SWITCH, rng_chance(rng, 0.03) ? NODE_MAX_PORTS : 24);
		if (sw)
			routes_cable(fabric, sw, sw - 1 - rng_below(rng, MIN(sw, reach)));
	}
	for (uint32_t left = rng_below(rng, 2 * count); left--;) {
		uint32_t a = rng_below(rng, count),
			 port = routes_cable(fabric, a, rng_below(rng, count));

		if (port != NO_INDEX)
			fabric->ports[port].speed = fabric->ports[fabric->ports[port].peer].speed =
				rng_below(rng, SPEED_COUNT);
	}
	for (uint32_t left = rng_below(rng, 2 * count); left--;) {
		uint32_t node = routes_add_node(fabric, left % 7 ? NODE_ADAPTER : NODE_ROUTER, 2);

		for (uint32_t ports = 1 + rng_below(rng, 2); ports--;)
			routes_cable(fabric, node, rng_below(rng, count));
	}
	routes_number(fabric, rng_chance(rng, 0.2));
	return fabric;
}

uint32_t routes_node(const struct fabric *fabric, const char *description)
{
	for (uint32_t node = 0; node < fabric->node_count; node++)
		if (!strcmp(node_name(fabric, node).text, description))
			return node;
	fail_msg("no node %s", description);
	return 0;
}

uint32_t routes_port(const struct fabric *fabric, const char *from, const char *to)
{
	uint32_t near = routes_node(fabric, from), far = routes_node(fabric, to);

	for (unsigned number = 1; number <= fabric->nodes[near].port_count; number++) {
		uint32_t peer = fabric->ports[fabric_port_at(fabric, near, number)].peer;

		if (peer != NO_INDEX && fabric->ports[peer].node == far)
			return fabric_port_at(fabric, near, number);
	}
	fail_msg("no cable from %s to %s", from, to);
	return 0;
}

static uint32_t switch_behind(const struct fabric *fabric, uint32_t port)
{
	return fabric->ports[port].sidelined ? NO_INDEX
					     : fabric_switch_of(fabric, fabric->ports[port].peer);
}

bool routes_connected(const struct fabric *fabric)
{
	bool *seen = xcalloc(fabric->switch_count, sizeof(*seen));
	uint32_t *queue = xcalloc(fabric->switch_count, sizeof(*queue)), count = 0;

	for (uint32_t sw = 0; !count && sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present)
			seen[queue[count++] = sw] = true;
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = fabric_switch_node(fabric, queue[i]);

		for (unsigned number = 1; number <= node->port_count; number++) {
			uint32_t next = switch_behind(fabric, node->first_port + number);

			if (next != NO_INDEX && !seen[next])
				seen[queue[count++] = next] = true;
		}
	}
	free(queue);
	free(seen);
	return count && count == fabric_census(fabric).switches;
}

struct plan *routes_review(const struct fabric *fabric, const char *engine, struct plan *plan)
{
	if (!plan || !plan->review_is_due)
		return plan;

	struct route_review review;
	struct error err;
	struct plan *fresh = router_review(
		&(struct route_request){ fabric, engine, .previous = plan }, &review, &err);

	if (!review.was_made)
		fail_msg("%s", err.text);
	if (fresh)
		plan_put(plan);
	return fresh ?: plan;
}

struct plan *routes_plan(const struct fabric *fabric, const struct plan *previous)
{
	struct route_request request = { fabric, "fattree", .previous = previous,
					 .reviewed = true };
	struct error err;
	struct plan *plan = router_plan(&request, &err);

	if (!plan)
		fail_msg("%s", err.text);
	return routes_review(fabric, "fattree", plan);
}

size_t routes_walk(const struct fabric *fabric, const struct plan *plan, uint32_t sw, uint32_t lid,
		   uint32_t *ports)
{
	size_t count = 0;

	while (sw != NO_INDEX && count <= fabric->switch_count) {
		const struct node *node = fabric_switch_node(fabric, sw);

		if (plan_port(plan, sw, lid) > node->port_count)
			break;
		ports[count] = node->first_port + plan_port(plan, sw, lid);
		sw = switch_behind(fabric, ports[count++]);
	}
	return count;
}

/* The channel dependencies, as a list that may have duplicates. */
struct waits {
	uint32_t (*pairs)[2];
	size_t count, capacity;
};

static void add_wait(struct waits *waits, uint32_t port, uint32_t next)
{
	GROW(waits->pairs, waits->capacity, waits->count + 1);
	waits->pairs[waits->count][0] = port;
	waits->pairs[waits->count++][1] = next;
}

/* Removes each port that depends on no other, until none is left or only cycles are. */
static bool all_drain(const struct fabric *fabric, struct waits *waits)
{
	for (size_t before = 0; waits->count && waits->count != before;) {
		bool *blocked = xcalloc(fabric->port_count, sizeof(*blocked));

		before = waits->count;
		for (size_t i = 0; i < before; i++)
			blocked[waits->pairs[i][0]] = true;
		waits->count = 0;
		for (size_t i = 0; i < before; i++)
			if (blocked[waits->pairs[i][1]])
				memmove(waits->pairs[waits->count++], waits->pairs[i],
					sizeof(*waits->pairs));
		free(blocked);
	}
	return !waits->count;
}

static bool is_tree_port(const struct fabric *fabric, const uint8_t *toward_root, uint32_t port)
{
	uint32_t far = switch_behind(fabric, port);

	return far != NO_INDEX &&
	       (toward_root[fabric_switch_of(fabric, port)] == fabric->ports[port].number ||
		toward_root[far] == fabric->ports[fabric->ports[port].peer].number);
}

static void add_tree_waits(const struct fabric *fabric, const uint8_t *toward_root,
			   struct waits *waits)
{
	for (uint32_t in = 0; in < fabric->port_count; in++) {
		const struct node *node = fabric_node_of(fabric, in);

		if (node->type != NODE_SWITCH || !is_tree_port(fabric, toward_root, in))
			continue;
		for (uint32_t out = node->first_port; out <= node->first_port + node->port_count;
		     out++)
			if (out != in && is_tree_port(fabric, toward_root, out))
				add_wait(waits, fabric->ports[in].peer, out);
	}
}

static bool walk_to(const struct fabric *fabric, const struct plan *plan, uint32_t end,
		    uint32_t lid, struct waits *waits)
{
	uint32_t *path = xcalloc(fabric->switch_count + 1, sizeof(*path));
	uint32_t last = fabric->ports[end].number ? fabric->ports[end].peer : end;
	bool must_arrive = fabric_is_live_end_port(fabric, end) && !fabric->ports[end].sidelined;
	bool good = true;

	for (uint32_t sw = 0; good && sw < fabric->switch_count; sw++) {
		if (!fabric_switch_node(fabric, sw)->present)
			continue;

		size_t count = routes_walk(fabric, plan, sw, lid, path);

		if (count > 1)
			add_wait(waits, path[0], path[1]);
		good = must_arrive ? count && path[count - 1] == last
				   : !count || !fabric->ports[path[0]].sidelined;
	}
	free(path);
	return good;
}

bool routes_are_sound(const struct fabric *fabric, const struct plan *plan)
{
	struct waits waits = { 0 };
	bool good = true;

	for (uint32_t index = 0; index < fabric->endpoint_count; index++) {
		const struct endpoint *endpoint = &fabric->endpoints[index];

		for (uint32_t i = 0; good && endpoint->lid && i < 1U << endpoint->lmc; i++)
			good = walk_to(fabric, plan, endpoint->port, endpoint->lid + i, &waits);
	}
	for (uint32_t tree = 0; tree < plan->tree_count; tree++)
		add_tree_waits(fabric, plan->trees[tree].toward_root, &waits);
	good = good && all_drain(fabric, &waits);
	free(waits.pairs);
	return good;
}

size_t routes_count_changes(const struct plan *a, const struct plan *b)
{
	size_t count = 0;

	for (uint32_t sw = 0; sw < MAX(a->switch_count, b->switch_count); sw++)
		for (uint32_t lid = 0; lid < MAX(a->lid_count, b->lid_count); lid++)
			count += plan_port(a, sw, lid) != plan_port(b, sw, lid);
	return count;
}
