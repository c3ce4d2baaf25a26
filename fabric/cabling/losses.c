#include "fabric/cabling/losses.h"

#include <stdlib.h>
#include <string.h>

#include "fabric/cabling/known_cabling.h"
#include "fabric/names.h"
#include "util/alloc.h"
#include "util/disjoint_sets.h"
#include "util/rng.h"

struct search {
	const struct fabric *fabric;
	const uint64_t *hosts;
	const uint8_t *states;
	struct loss *list;
	size_t count, capacity;
};

static void add(struct search *search, struct loss loss)
{
	GROW(search->list, search->capacity, search->count + 1);
	search->list[search->count++] = loss;
}

/* The state of the switch that has this port. An adapter counts as up. */
static enum cable_state switch_state(const struct search *search, uint32_t port)
{
	return fabric_is_switch_port(search->fabric, port)
		       ? search->states[fabric_end_port_of(search->fabric, port)]
		       : CABLE_UP;
}

/* Switches */

/* How a lost switch was reached, as bits. */
enum { BY_SWITCH_UP = 1, BY_LOST_CABLE = 2, BY_EXCUSED = 4 };

static bool is_lost_switch(const struct search *search, uint32_t sw)
{
	const struct node *node = fabric_switch_node(search->fabric, sw);

	return node->present && search->states[node->first_port] == CABLE_DOWN;
}

static unsigned ways_to(const struct search *search, const struct node *node)
{
	unsigned ways = 0;

	for (uint32_t port = node->first_port + 1; port <= node->first_port + node->port_count;
	     port++) {
		if (!fabric_is_trunk(search->fabric, port))
			continue;

		enum cable_state far = switch_state(search, search->fabric->ports[port].peer);

		if (far == CABLE_UP)
			ways |= BY_SWITCH_UP |
				(search->states[port] == CABLE_DOWN ? BY_LOST_CABLE : BY_EXCUSED);
		else if (far == CABLE_EXCUSED)
			ways |= BY_EXCUSED;
	}
	return ways;
}

static void unite_with_neighbours(const struct search *search, uint32_t *sets, uint32_t sw)
{
	const struct node *node = fabric_switch_node(search->fabric, sw);

	for (unsigned number = 1; number <= node->port_count; number++) {
		uint32_t far = fabric_switch_of(
			search->fabric, search->fabric->ports[node->first_port + number].peer);

		if (far != NO_INDEX && is_lost_switch(search, far))
			sets_unite(sets, sw, far);
	}
}

/* Two neighbours that both have a cable to a running switch have each failed on their own. */
static void find_switches(struct search *search)
{
	const struct fabric *fabric = search->fabric;
	uint32_t *sets = sets_create(fabric->switch_count);
	uint8_t *ways = xcalloc(fabric->switch_count, sizeof(*ways));
	size_t first = search->count;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		if (!is_lost_switch(search, sw))
			continue;
		ways[sw] = ways_to(search, fabric_switch_node(fabric, sw));
		if (!(ways[sw] & BY_SWITCH_UP))
			unite_with_neighbours(search, sets, sw);
		add(search,
		    (struct loss){ LOSS_SWITCH, sw, fabric_switch_node(fabric, sw)->first_port,
				   .is_cut_off = !(ways[sw] & BY_SWITCH_UP) });
	}
	for (size_t i = first; i < search->count; i++) {
		uint32_t sw = search->list[i].cause;

		search->list[i].cause = sets_find(sets, sw);
		ways[search->list[i].cause] |= ways[sw];
	}
	for (size_t i = first; i < search->count; i++)
		search->list[i].is_excused =
			(ways[search->list[i].cause] & (BY_LOST_CABLE | BY_EXCUSED)) == BY_EXCUSED;
	free(ways);
	free(sets);
}

/* Cables */

static bool is_lost_cable(const struct search *search, uint32_t port)
{
	uint32_t peer = search->fabric->ports[port].peer;

	return search->states[port] == CABLE_DOWN && peer != NO_INDEX &&
	       switch_state(search, port) == CABLE_UP && switch_state(search, peer) == CABLE_UP;
}

static void find_trunks(struct search *search)
{
	const struct fabric *fabric = search->fabric;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (is_lost_cable(search, port) && fabric_is_trunk(fabric, port) &&
		    cabling_first_end(fabric, port) == port)
			add(search, (struct loss){ LOSS_CABLE, port, .port = port });
}

/* Returns a hash of a name of the form "HOST DEVICE", or 0 for a name of one word. */
static uint64_t device_key(const struct fabric *fabric, uint32_t port)
{
	struct label name = node_name(fabric, fabric->ports[port].node);

	return strchr(name.text, ' ') ? rng_digest(name.text, strlen(name.text)) : 0;
}

/*
 * No machine has two devices of one name. So if a namesake is up, the adapter belongs to another
 * machine that was installed from the same image. The known cabling has namesakes only in that
 * case, since it lets no adapter of a known host take another's name.
 */
static bool has_namesake(const struct fabric *fabric, const struct guid_map *devices_up,
			 uint32_t port)
{
	uint64_t key = device_key(fabric, port);
	uint32_t node = key ? guid_map_get(devices_up, key) : NO_INDEX;

	return node != NO_INDEX && node != fabric->ports[port].node;
}

static void find_adapters(struct search *search)
{
	const struct fabric *fabric = search->fabric;
	struct guid_map links_up = { 0 }, devices_up = { 0 };
	size_t first = search->count, kept = first;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (!is_lost_cable(search, port) || !search->hosts[fabric->ports[port].node])
			continue;
		add(search, (struct loss){ LOSS_ADAPTER, search->hosts[fabric->ports[port].node],
					   .port = port });
		guid_map_set(&links_up, search->hosts[fabric->ports[port].node], 0);
	}
	for (uint32_t port = 0; search->count > first && port < fabric->port_count; port++) {
		uint64_t host = search->hosts[fabric->ports[port].node];

		if (!host || search->states[port] != CABLE_UP ||
		    fabric->ports[port].peer == NO_INDEX ||
		    guid_map_get(&links_up, host) == NO_INDEX)
			continue;
		guid_map_count(&links_up, host, 1);
		guid_map_set(&devices_up, device_key(fabric, port), fabric->ports[port].node);
	}
	for (size_t i = first; i < search->count; i++) {
		search->list[i].links_up = guid_map_get(&links_up, search->list[i].cause);
		if (!has_namesake(fabric, &devices_up, search->list[i].port))
			search->list[kept++] = search->list[i];
	}
	search->count = kept;
	guid_map_clear(&links_up);
	guid_map_clear(&devices_up);
}

/* The last key is the GUID, so that every manager names the same switch first. */
static int by_cause(const void *left, const void *right, void *context)
{
	const struct loss *a = left, *b = right;
	uint64_t a_guid = fabric_node_of(context, a->port)->guid,
		 b_guid = fabric_node_of(context, b->port)->guid;

	if (a->kind != b->kind)
		return (int)a->kind - (int)b->kind;
	if (a->cause != b->cause)
		return a->cause < b->cause ? -1 : 1;
	if (a->is_cut_off != b->is_cut_off)
		return a->is_cut_off - b->is_cut_off;
	if (a_guid != b_guid)
		return a_guid < b_guid ? -1 : 1;
	return (a->port > b->port) - (a->port < b->port);
}

size_t losses_find(const struct fabric *fabric, const uint64_t *hosts, const uint8_t *states,
		   struct loss **losses)
{
	struct search search = { fabric, hosts, .states = states };

	find_switches(&search);
	find_trunks(&search);
	find_adapters(&search);
	if (search.count)
		qsort_r(search.list, search.count, sizeof(*search.list), by_cause, (void *)fabric);
	*losses = search.list;
	return search.count;
}
