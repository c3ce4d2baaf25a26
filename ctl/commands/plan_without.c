#include "ctl/commands/plan_without.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "fabric/lookup.h"
#include "routing/quality/quality_json.h"
#include "util/alloc.h"

static void remove_node(struct fabric *fabric, uint32_t node)
{
	fabric->nodes[node].present = false;
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++)
		fabric_disconnect(fabric, fabric_port_at(fabric, node, number));
}

int plan_without_remove(struct fabric *fabric, const char *name, struct error *err)
{
	struct place *places;
	int count = fabric_lookup_all(fabric, name, &places, err), rc = count < 0 ? count : 0;

	for (int i = 0; i < count && !rc; i++) {
		struct place place = places[i];

		if (fabric->nodes[place.node].type == NODE_SWITCH)
			rc = fabric_lookup(fabric, name, &place, err);
		if (rc)
			break;
		if (place.port == NO_INDEX || !fabric->ports[place.port].number)
			remove_node(fabric, place.node);
		else if (fabric->ports[place.port].last_peer == NO_INDEX)
			rc = error_set(err, -EINVAL, "%s has no cable", name);
		else
			fabric_disconnect(fabric, place.port);
	}
	free(places);
	return rc;
}

/*
 * Sets `part` to `start` for every switch that is connected to `start`. Returns the size of that
 * part: its number of cabled switch ports, plus 1.
 */
static uint32_t mark_part(const struct fabric *fabric, uint32_t start, uint32_t *part,
			  uint32_t *queue)
{
	uint32_t count = 1, size = 1;

	part[start] = queue[0] = start;
	for (uint32_t i = 0; i < count; i++) {
		const struct node *node = fabric_switch_node(fabric, queue[i]);

		for (unsigned number = 1; number <= node->port_count; number++) {
			uint32_t peer = fabric->ports[node->first_port + number].peer;
			uint32_t sw = fabric_switch_of(fabric, peer);

			size += peer != NO_INDEX;
			if (sw != NO_INDEX && part[sw] == NO_INDEX) {
				part[sw] = start;
				queue[count++] = sw;
			}
		}
	}
	return size;
}

static void keep_largest_part(struct fabric *fabric)
{
	uint32_t *part = xcalloc(fabric->switch_count, sizeof(*part));
	uint32_t *queue = xcalloc(fabric->switch_count, sizeof(*queue));
	uint32_t largest = NO_INDEX, most = 0;

	memset(part, 0xff, fabric->switch_count * sizeof(*part));
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		if (part[sw] != NO_INDEX || !fabric_switch_node(fabric, sw)->present)
			continue;

		uint32_t size = mark_part(fabric, sw, part, queue);

		if (size > most) {
			most = size;
			largest = sw;
		}
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (part[sw] != largest)
			remove_node(fabric, fabric->switches[sw].node);
	free(queue);
	free(part);
}

void plan_without_cut_off(struct fabric *fabric, const struct fabric *whole, json_t *list)
{
	bool *was_present = xcalloc(fabric->node_count, sizeof(*was_present));

	for (uint32_t node = 0; node < fabric->node_count; node++)
		was_present[node] = fabric->nodes[node].present;
	keep_largest_part(fabric);
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (was_present[fabric->ports[port].node] && fabric_is_live_end_port(whole, port) &&
		    !fabric_is_live_end_port(fabric, port))
			json_array_append_new(list, quality_json_place(fabric, port));
	free(was_present);
}
