/* The route map remembers much, and must still say what a plain walk says. */
#include "sa/records/route_walk.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"

enum { TRIPS = 3000, TANGLES = 30 };

static struct walk_result walk_plainly(const struct view *view, uint32_t slid, uint32_t dlid)
{
	const struct fabric *fabric = view->fabric;
	uint32_t from = view_port_by_lid(view, slid), to = view_port_by_lid(view, dlid);
	uint32_t at = from != to && fabric->ports[from].number ? fabric->ports[from].peer : from;
	struct capacity least =
		capacity_least_of(port_capacity(fabric, from), port_capacity(fabric, to));

	for (uint32_t i = 0; i < fabric->switch_count && at != to && at != NO_INDEX; i++) {
		const struct node *node = fabric_node_of(fabric, at);
		unsigned number = plan_port(view->plan, node->switch_index, dlid);
		uint32_t out = node->first_port + number;

		if (number > node->port_count)
			break;
		least = capacity_least_of(least, port_capacity(fabric, out));
		at = out == to ? to : fabric->ports[out].peer;
	}
	return (struct walk_result){ at == to, least };
}

static void assert_same(struct walk_result got, struct walk_result expected)
{
	assert_int_equal(got.arrives, expected.arrives);
	if (!expected.arrives)
		return;
	assert_int_equal(got.capacity.mtu, expected.capacity.mtu);
	assert_int_equal(got.capacity.rate_mbps, expected.capacity.rate_mbps);
}

/* Narrow links, cables that have gone since the plan, and wrong entries, which make loops. */
static struct view *spoil(struct fabric *fabric, struct rng *rng)
{
	struct plan *plan = routes_plan(fabric, NULL);

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		if (rng_chance(rng, 0.1))
			fabric->ports[port].mtu = 256 << rng_below(rng, 5);
		if (rng_chance(rng, 0.1))
			fabric->ports[port].speed = rng_below(rng, SPEED_COUNT);
		if (rng_chance(rng, 0.01))
			fabric_disconnect(fabric, port);
	}
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		for (uint32_t lid = 0; plan->lft[sw] && lid < plan->lid_count; lid++)
			if (rng_chance(rng, 0.03))
				plan->lft[sw]->port[lid] = rng_below(rng, 12);

	struct view *view = view_create(fabric, plan);

	plan_put(plan);
	return view;
}

static uint32_t any_lid(const struct view *view, struct rng *rng)
{
	for (;;) {
		uint32_t lid = rng_below(rng, view->lid_count);

		if (view_port_by_lid(view, lid) != NO_INDEX)
			return lid;
	}
}

/* Takes the fabric over, and returns how many walks arrived. */
static unsigned compare_trips(struct fabric *fabric, struct rng *rng)
{
	struct view *view = spoil(fabric, rng);
	struct route_map *map = route_map_create(view);
	unsigned arrivals = 0;

	for (unsigned i = 0; i < TRIPS; i++) {
		uint32_t slid = any_lid(view, rng), dlid = any_lid(view, rng);
		struct round_trip trip = route_map_walk(map, slid, dlid);

		assert_same(trip.there, walk_plainly(view, slid, dlid));
		assert_same(trip.back, walk_plainly(view, dlid, slid));
		arrivals += trip.there.arrives;
	}
	route_map_destroy(map);
	view_put(view);
	return arrivals;
}

static void test_shapes(void **state)
{
	static const char *const shapes[] = { "tree3:2,3,3,4,2 --scramble", "torus:1,7,6",
					      "dragonfly:1,4,2 --slow 0.2" };
	struct rng rng = { 1 };

	for (size_t i = 0; i < sizeof(shapes) / sizeof(*shapes); i++)
		assert_in_range(compare_trips(routes_shape(shapes[i], i), &rng), TRIPS / 2,
				TRIPS - 1);
}

static void test_tangles(void **state)
{
	struct rng rng = { 2 };
	unsigned arrivals = 0;

	for (unsigned i = 0; i < TANGLES; i++)
		arrivals += compare_trips(routes_tangle(&rng), &rng);
	assert_in_range(arrivals, TANGLES * TRIPS / 2, TANGLES * TRIPS - 1);
}

/* Among so many, some share their place in the map's memory. */
static void test_guids(void **state)
{
	struct fabric *fabric = routes_shape("tree:60,40,1 --scramble", 0);
	struct plan *plan = plan_create(0, 0);
	struct view *view = view_create(fabric, plan);
	struct route_map *map = route_map_create(view);

	for (uint32_t i = 0; i < 2 * fabric->port_count; i++) {
		uint64_t guid = fabric_guid_of(fabric, i % fabric->port_count);

		assert_int_equal(route_map_endpoint_by_guid(map, guid),
				 fabric_endpoint_by_guid(fabric, guid));
		assert_int_equal(route_map_endpoint_by_guid(map, ~guid), NO_INDEX);
	}
	route_map_destroy(map);
	view_put(view);
	plan_put(plan);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_shapes),
		cmocka_unit_test(test_tangles),
		cmocka_unit_test(test_guids),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
