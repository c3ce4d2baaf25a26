#include "fabric/route_usage.h"

#include <stdlib.h>

#include "util/alloc.h"
#include "util/bitset.h"

/* The switch at which an end port's routes begin, or NO_INDEX. */
static uint32_t leaf_of(const struct fabric *fabric, uint32_t port)
{
	return fabric_switch_of(
		fabric, fabric_is_switch_port(fabric, port) ? port : fabric->ports[port].peer);
}

/* The LIDs are taken in rising order, so that neighbours find their entries in the CPU's cache. */
void route_usage_init(struct route_usage *usage, const struct view *view, const uint64_t *ends)
{
	const struct fabric *fabric = view->fabric;

	*usage = (struct route_usage){
		.ports = xcalloc(BITSET_WORDS(fabric->port_count), sizeof(uint64_t)),
		.view = view,
		.lids = xcalloc(view->lid_count, sizeof(uint32_t)),
		.leaves = xcalloc(fabric->switch_count, sizeof(uint32_t)),
		.visited_for = xcalloc(fabric->switch_count, sizeof(uint32_t)),
	};
	for (uint32_t lid = 1; lid < view->lid_count; lid++) {
		uint32_t port = view_port_by_lid(view, lid);

		if (!fabric_is_in_service(fabric, port) || !bitset_has(ends, port) ||
		    leaf_of(fabric, port) == NO_INDEX)
			continue;

		uint32_t leaf = leaf_of(fabric, port),
			 port0 = fabric_switch_node(fabric, leaf)->first_port;

		usage->lids[usage->lid_count++] = lid;
		if (!bitset_has(usage->ports, port0))
			usage->leaves[usage->leaf_count++] = leaf;
		bitset_add(usage->ports, port0);
	}
}

static void note_failure(struct route_failures *failures, uint32_t sw, uint32_t lid)
{
	if (!failures->count)
		*failures = (struct route_failures){ .first_lid = lid, .sw = sw };
	failures->count += failures->last_lid != lid;
	failures->last_lid = lid;
}

/*
 * Follows the route from a switch until it meets one that was followed to this LID before. Returns
 * the switch from which it cannot be followed further, or NO_INDEX.
 */
static uint32_t follow(struct route_usage *usage, uint32_t sw, uint32_t lid, size_t *steps)
{
	const struct fabric *fabric = usage->view->fabric;

	for (; usage->visited_for[sw] != lid; ++*steps) {
		const struct node *node = fabric_switch_node(fabric, sw);
		unsigned number = view_exit_port(usage->view, sw, lid);

		if (number > node->port_count || !view_knows_exit_port(usage->view, sw, lid))
			return sw;

		uint32_t out = node->first_port + number;
		uint32_t peer = number ? fabric->ports[out].peer : out;

		if (peer == view_port_by_lid(usage->view, lid))
			break;
		if (!number || !fabric_is_switch_port(fabric, peer))
			return sw;
		usage->visited_for[sw] = lid;
		sw = fabric_switch_of(fabric, peer);
		if (!bitset_has(usage->ports, out)) {
			usage->link_count++;
			bitset_add(usage->ports, out);
			bitset_add(usage->ports, peer);
			bitset_add(usage->ports, fabric_switch_node(fabric, sw)->first_port);
		}
	}
	return NO_INDEX;
}

bool route_usage_advance(struct route_usage *usage, size_t steps)
{
	for (size_t taken = 0; usage->next_lid < usage->lid_count; usage->next_lid++) {
		uint32_t lid = usage->lids[usage->next_lid];

		if (taken >= steps)
			return false;
		for (size_t i = 0; i < usage->leaf_count; i++, taken++) {
			uint32_t sw = follow(usage, usage->leaves[i], lid, &taken);

			if (sw != NO_INDEX)
				note_failure(view_knows_exit_port(usage->view, sw, lid)
						     ? &usage->unreached
						     : &usage->unknown,
					     sw, lid);
		}
	}
	return true;
}

void route_usage_release(struct route_usage *usage)
{
	free(usage->ports);
	free(usage->lids);
	free(usage->leaves);
	free(usage->visited_for);
	*usage = (struct route_usage){ 0 };
}
