#include "sa/records/route_walk.h"

#include <assert.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "util/rng.h"

enum { SWITCH_BITS = 20, NO_SWITCH = (1 << SWITCH_BITS) - 1, CAPACITY_BITS = 32 - SWITCH_BITS };
enum { GUID_SLOTS = 1 << 16 };

static_assert((int)FABRIC_MAX_NODES <= NO_SWITCH, "a switch's index fits in a hop");

/* What a walk needs to know when it leaves by one port. */
struct hop {
	uint32_t next : SWITCH_BITS; /* The switch at the far end; for port 0, this switch. */
	uint32_t capacity : CAPACITY_BITS; /* Index into capacities[]; 0 until first needed. */
};

/*
 * A cached remainder of the routes to one LID. Routes to a LID that have merged stay together, so a
 * walk that reaches the junction's switch can stop there and use the cached result. The junction is
 * the middle switch of the longest walk so far, since most routes pass there: in a tree, it is the
 * LID's spine.
 */
struct junction {
	struct hop rest; /* The switch, and the least capacity from there to the LID. */
	uint32_t tables; /* The LFTs on the way from there; 0 while there is no junction. */
};

struct table {
	const uint8_t *port_by_lid; /* NULL if the plan has none. */
	uint32_t first_port, port_count;
};

struct route_map {
	const struct view *view;
	struct hop *hops; /* By port. */
	struct table *tables; /* By switch. */
	struct junction *junctions; /* By LID. */
	uint32_t *found; /* A cache by the GUID's hash: 1 + an endpoint's index, or 0. */
	/* Each distinct capacity once. MTUs, widths and speeds combine to a few hundred at most. */
	struct capacity *capacities;
	size_t capacity_count, capacity_room;
};

struct walker {
	uint32_t lid;
	uint32_t last_exit; /* The switch port that delivers to the destination. */
	uint32_t sw; /* NO_SWITCH once the walk is over. */
	uint32_t tables; /* The number of LFTs read so far. */
	struct walk_result result;
};

/*
 * Paths go by the old LFT of a switch that cannot be written. One that is merely slow or lossy is
 * about to get the plan's, and a path that is refused meanwhile would fail a connection for good.
 */
static const struct lft *lft_of(const struct view *view, uint32_t sw)
{
	const struct fabric_switch *model = &view->fabric->switches[sw];
	const struct lft *held = model->frozen && !model->lossy ? view_held_lft(view, sw) : NULL;

	return held ?: view->plan->lft[sw];
}

struct route_map *route_map_create(const struct view *view)
{
	const struct fabric *fabric = view->fabric;
	const struct plan *plan = view->plan;
	struct route_map *map = xcalloc(1, sizeof(*map));

	map->view = view;
	map->hops = xcalloc(fabric->port_count, sizeof(*map->hops));
	map->tables = xcalloc(fabric->switch_count, sizeof(*map->tables));
	map->junctions = xcalloc(view->lid_count, sizeof(*map->junctions));
	map->found = xcalloc(GUID_SLOTS, sizeof(*map->found));
	map->capacity_count = 1;
	for (uint32_t sw = 0; sw < MIN(fabric->switch_count, plan->switch_count); sw++) {
		const struct node *node = fabric_switch_node(fabric, sw);
		const struct lft *row = lft_of(view, sw);

		if (row)
			map->tables[sw] =
				(struct table){ row->port, node->first_port, node->port_count };
	}
	return map;
}

void route_map_destroy(struct route_map *map)
{
	if (!map)
		return;
	free(map->hops);
	free(map->tables);
	free(map->junctions);
	free(map->found);
	free(map->capacities);
	free(map);
}

uint32_t route_map_endpoint_by_guid(struct route_map *map, uint64_t guid)
{
	const struct fabric *fabric = map->view->fabric;
	uint32_t *slot = &map->found[rng_mix(guid) % GUID_SLOTS];

	if (*slot && fabric->endpoints[*slot - 1].guid == guid)
		return *slot - 1;

	uint32_t endpoint = fabric_endpoint_by_guid(fabric, guid);

	if (endpoint != NO_INDEX)
		*slot = endpoint + 1;
	return endpoint;
}

static uint32_t number_capacity(struct route_map *map, struct capacity capacity)
{
	for (size_t i = 1; i < map->capacity_count; i++)
		if (map->capacities[i].mtu == capacity.mtu &&
		    map->capacities[i].rate_mbps == capacity.rate_mbps)
			return i;
	assert(map->capacity_count < 1 << CAPACITY_BITS);
	GROW(map->capacities, map->capacity_room, map->capacity_count + 1);
	map->capacities[map->capacity_count] = capacity;
	return map->capacity_count++;
}

static void learn(struct route_map *map, uint32_t port)
{
	const struct fabric *fabric = map->view->fabric;
	const struct port *self = &fabric->ports[port];
	uint32_t next = fabric_switch_of(fabric, self->number ? self->peer : port);

	map->hops[port] = (struct hop){ MIN(next, NO_SWITCH),
					number_capacity(map, port_capacity(fabric, port)) };
}

static inline void narrow(const struct route_map *map, struct walker *walker, struct hop hop)
{
	walker->result.capacity =
		capacity_least_of(walker->result.capacity, map->capacities[hop.capacity]);
}

/* Leaves by `port`, and returns the switch behind it. */
static inline uint32_t cross(struct route_map *map, struct walker *walker, uint32_t port)
{
	if (!map->hops[port].capacity)
		learn(map, port);
	narrow(map, walker, map->hops[port]);
	return map->hops[port].next;
}

static inline struct walker start_walk(struct route_map *map, uint32_t from, uint32_t lid)
{
	uint32_t to = view_port_by_lid(map->view, lid);
	const struct port *end = &map->view->fabric->ports[to];
	struct walker walker = { .lid = lid,
				 .last_exit = end->number ? end->peer : to,
				 .result.capacity = CAPACITY_UNLIMITED };

	cross(map, &walker, to);
	walker.sw = cross(map, &walker, from);
	walker.result.arrives = from == to || from == walker.last_exit;
	if (walker.result.arrives || lid >= map->view->plan->lid_count)
		walker.sw = NO_SWITCH;
	return walker;
}

static inline void forward(struct route_map *map, struct walker *walker, uint32_t sw)
{
	const struct table *table = &map->tables[sw];
	unsigned number = table->port_by_lid ? table->port_by_lid[walker->lid] : NO_ROUTE;

	if (number > table->port_count)
		return;

	uint32_t out = table->first_port + number, next = cross(map, walker, out);

	walker->tables++;
	/* A walk that has read as many LFTs as there are switches is in a loop, and ends. */
	if (out == walker->last_exit)
		walker->result.arrives = true;
	else if (number && walker->tables < map->view->fabric->switch_count)
		walker->sw = next;
}

/* Returns false once the walk is over. */
static inline bool advance(struct route_map *map, struct walker *walker)
{
	const struct junction *junction = &map->junctions[walker->lid];
	uint32_t sw = walker->sw;

	if (sw == NO_SWITCH)
		return false;
	walker->sw = NO_SWITCH;
	if (junction->tables && junction->rest.next == sw) {
		narrow(map, walker, junction->rest);
		walker->tables += junction->tables;
		walker->result.arrives = true;
	} else {
		forward(map, walker, sw);
	}
	return walker->sw != NO_SWITCH;
}

/* Sets the junction after a walk has arrived, while its LFT entries are still in the cache. */
static void mark_middle(struct route_map *map, uint32_t from, const struct walker *done)
{
	struct walker walker = start_walk(map, from, done->lid);

	while (walker.tables < done->tables / 2)
		advance(map, &walker);

	struct junction junction = { .rest.next = walker.sw,
				     .tables = done->tables - walker.tables };

	walker.result.capacity = CAPACITY_UNLIMITED;
	while (advance(map, &walker))
		continue;
	junction.rest.capacity = number_capacity(map, walker.result.capacity);
	map->junctions[done->lid] = junction;
}

static inline void remember(struct route_map *map, uint32_t from, const struct walker *done)
{
	if (done->result.arrives && done->tables > 2 * map->junctions[done->lid].tables)
		mark_middle(map, from, done);
}

void route_map_expect(const struct route_map *map, uint32_t endpoint, uint32_t lid)
{
	struct hop hop = map->hops[map->view->fabric->endpoints[endpoint].port];

	if (hop.capacity && hop.next != NO_SWITCH && map->tables[hop.next].port_by_lid &&
	    lid < map->view->plan->lid_count)
		__builtin_prefetch(&map->tables[hop.next].port_by_lid[lid]);
}

struct round_trip route_map_walk(struct route_map *map, uint32_t slid, uint32_t dlid)
{
	uint32_t from = view_port_by_lid(map->view, slid), to = view_port_by_lid(map->view, dlid);
	struct walker there = start_walk(map, from, dlid), back = start_walk(map, to, slid);

	/* Advance both walks in turn, so that their cache misses overlap. */
	while (there.sw != NO_SWITCH || back.sw != NO_SWITCH) {
		advance(map, &there);
		advance(map, &back);
	}
	remember(map, from, &there);
	remember(map, to, &back);
	return (struct round_trip){ there.result, back.result };
}

bool route_walk(const struct view *view, uint32_t from, uint32_t lid, struct capacity *capacity)
{
	if (view_port_by_lid(view, lid) == NO_INDEX)
		return false;

	struct route_map *map = route_map_create(view);
	struct walker walker = start_walk(map, from, lid);

	while (advance(map, &walker))
		continue;
	route_map_destroy(map);
	*capacity = capacity_least_of(*capacity, walker.result.capacity);
	return walker.result.arrives;
}
