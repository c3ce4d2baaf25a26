#include "routing/tree_routes.h"

#include "routing/adoption.h"

/* The port of a present switch that is cabled to that one, or NO_INDEX. */
static uint32_t far_end(const struct fabric *fabric, uint32_t sw, unsigned number)
{
	const struct node *node = fabric_switch_node(fabric, sw);
	uint32_t peer = number > node->port_count ? NO_INDEX
						  : fabric->ports[node->first_port + number].peer;

	return fabric_is_switch_port(fabric, peer) && fabric_node_of(fabric, peer)->present
		       ? peer
		       : NO_INDEX;
}

static uint32_t parent_of(const struct fabric *fabric, const uint8_t *toward_root, uint32_t sw)
{
	return fabric_switch_of(fabric, far_end(fabric, sw, toward_root[sw]));
}

bool tree_routes_are_possible(const struct fabric *fabric, const struct plan *plan,
			      const uint8_t *toward_root)
{
	uint32_t roots = 0;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		uint32_t hops = 0;

		for (uint32_t at = sw; plan->lft[sw] && at != NO_INDEX;
		     at = parent_of(fabric, toward_root, at))
			if (hops++ == plan->switch_count)
				return false;
		roots += hops == 1;
	}
	return roots == 1;
}

static void make_root(const struct fabric *fabric, uint8_t *toward_root, uint32_t sw)
{
	for (uint8_t number = 0; sw != NO_INDEX;) {
		uint32_t down = far_end(fabric, sw, toward_root[sw]);

		toward_root[sw] = number;
		sw = fabric_switch_of(fabric, down);
		number = down == NO_INDEX ? 0 : fabric->ports[down].number;
	}
}

/* The switch's new way to the root is all in place already, and so does not lead through itself. */
bool tree_routes_slide(const struct fabric *fabric, const struct plan *plan, uint8_t *toward_root)
{
	const uint8_t *wanted = plan->trees->toward_root;
	uint32_t highest = NO_INDEX;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (plan->lft[sw] && !wanted[sw])
			make_root(fabric, toward_root, sw);
	for (uint32_t sw = 0; sw < plan->switch_count && highest == NO_INDEX; sw++)
		for (uint32_t at = sw; plan->lft[sw] && at != NO_INDEX;
		     at = parent_of(fabric, wanted, at))
			if (toward_root[at] != wanted[at])
				highest = at;
	if (highest != NO_INDEX)
		toward_root[highest] = wanted[highest];
	return highest != NO_INDEX;
}

/* The one switch at which the plan's packets for that LID leave the links, or NO_INDEX. */
static uint32_t find_target(const struct fabric *fabric, const struct plan *plan, uint32_t lid)
{
	uint32_t target = NO_INDEX, count = 0;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		if (plan->lft[sw] && far_end(fabric, sw, plan_port(plan, sw, lid)) == NO_INDEX) {
			target = sw;
			count++;
		}
	}
	return count == 1 ? target : NO_INDEX;
}

static void route_to(const struct fabric *fabric, const uint8_t *toward_root, uint32_t target,
		     uint32_t lid, struct plan *routes)
{
	for (uint32_t sw = 0; sw < routes->switch_count; sw++)
		if (routes->lft[sw] && sw != target)
			engine_set_port(routes, sw, lid, toward_root[sw]);
	for (uint32_t sw = target, down;
	     (down = far_end(fabric, sw, toward_root[sw])) != NO_INDEX;) {
		sw = fabric_switch_of(fabric, down);
		engine_set_port(routes, sw, lid, fabric->ports[down].number);
	}
}

struct plan *tree_routes_create(const struct fabric *fabric, const struct plan *plan,
				const uint8_t *toward_root, const uint32_t *lids, uint32_t count)
{
	struct plan *routes = adoption_copy(fabric, plan, plan->lid_count);

	for (uint32_t i = 0; i < count; i++) {
		uint32_t target = find_target(fabric, plan, lids[i]);

		if (target != NO_INDEX)
			route_to(fabric, toward_root, target, lids[i], routes);
	}
	return routes;
}
