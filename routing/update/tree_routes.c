#include "routing/update/tree_routes.h"

#include <stdlib.h>

#include "routing/table_diff.h"
#include "util/alloc.h"

/* The port of another present switch that is cabled to port `number` of `sw`, or NO_INDEX. */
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

/*
 * The switch that moves is one whose new path to the root is otherwise in place already, so that
 * path cannot lead through the switch itself.
 */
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

uint32_t *tree_routes_find_targets(struct mixed_tables *m, const struct plan *plan)
{
	uint32_t *targets = xcalloc(plan->lid_count, sizeof(*targets));
	uint32_t *ends = xcalloc(plan->lid_count, sizeof(*ends));

	for (uint32_t sw = 0; sw < plan->switch_count && mixed_tables_spend(m, plan->lid_count);
	     sw++) {
		for (uint32_t lid = 0; plan->lft[sw] && lid < plan->lid_count; lid++) {
			if (mixed_tables_trunk(m, plan, sw, lid) == NO_INDEX) {
				targets[lid] = sw;
				ends[lid]++;
			}
		}
	}
	for (uint32_t lid = 0; lid < plan->lid_count; lid++)
		if (ends[lid] != 1)
			targets[lid] = NO_INDEX;
	free(ends);
	return targets;
}

static void route_up(uint32_t sw, uint8_t number, const uint32_t *targets, struct plan *routes)
{
	engine_own_row(routes, sw);
	for (uint32_t lid = 0; lid < routes->lid_count; lid++)
		if (targets[lid] != NO_INDEX && targets[lid] != sw)
			routes->lft[sw]->port[lid] = number;
}

struct plan *tree_routes_create(struct mixed_tables *m, const uint8_t *toward_root,
				const uint32_t *targets, const bool *fixed)
{
	const struct fabric *fabric = m->fabric;
	struct plan *routes = table_diff_copy_rows(fabric, m->plan, m->plan->lid_count);

	for (uint32_t sw = 0; sw < routes->switch_count && mixed_tables_spend(m, routes->lid_count);
	     sw++)
		if (routes->lft[sw] && !fixed[sw])
			route_up(sw, toward_root[sw], targets, routes);
	for (uint32_t lid = 0; m->budget && lid < routes->lid_count; lid++) {
		for (uint32_t sw = targets[lid], down;
		     sw != NO_INDEX && (down = far_end(fabric, sw, toward_root[sw])) != NO_INDEX;) {
			sw = fabric_switch_of(fabric, down);
			if (!fixed[sw])
				engine_set_port(routes, sw, lid, fabric->ports[down].number);
		}
	}
	return routes;
}
