/* First plans: safe on every fabric, and balanced on trees. */
#include <stdio.h>
#include <stdlib.h>

#include "routing/router.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/routing/traffic.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

static void check_and_destroy(struct fabric *fabric)
{
	struct plan *plan = routes_plan(fabric, NULL);

	assert_true(routes_are_sound(fabric, plan));
	plan_put(plan);
	fabric_destroy(fabric);
}

static void every_shape_is_routed_safely(void **state)
{
	static const char *const shapes[] = {
		"tree:4,6,3,2",	   "tree3:2,3,3,4,2",	 "torus:1,5,4,2",
		"hyperx:1,4,4",	   "mesh:1,70",		 "torus:1,130",
		"dragonfly:1,4,2", "dragonfly+:2,3,3,4", "random:1,40,4",
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		for (unsigned seed = 0; seed < 3; seed++) {
			char text[128];

			snprintf(text, sizeof(text),
				 "%s --scramble --fail 0.%u --slow 0.1 --seed %u", shapes[i], seed,
				 seed + 1);
			check_and_destroy(routes_shape(text, seed == 1));
		}
	}
}

static void every_tangle_is_routed_safely(void **state)
{
	for (uint64_t seed = 0; seed < 500; seed++)
		check_and_destroy(routes_tangle(&(struct rng){ seed }));
}

static void all_254_ports_carry_routes(void **state)
{
	struct fabric *fabric = routes_shape("tree:127,2,1,127", 0);
	struct plan *plan = routes_plan(fabric, NULL);

	assert_int_equal(worst_shift(fabric, plan, 254, 0), 1);
	plan_put(plan);
	check_and_destroy(fabric);
}

static void two_hosts_need_no_tables(void **state)
{
	struct fabric *fabric = routes_shape("pair", 0);
	struct plan *plan = routes_plan(fabric, NULL), *next = routes_plan(fabric, plan);

	assert_int_equal(next->switch_count, 0);
	assert_int_equal(next->tree_count, 0);
	plan_put(next);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void tables_end_after_the_highest_lid_that_fits(void **state)
{
	struct fabric *fabric = routes_shape("tree:2,2,1", 0);
	struct endpoint *unnumbered = fabric_edit_endpoint(fabric, fabric_port_at(fabric, 1, 1));
	uint32_t old_lid = unnumbered->lid;

	unnumbered->lid = 0;
	fabric->switches[0].lft_capacity = 1024;
	for (uint32_t host = 2; host < 4; host++) {
		fabric_edit_endpoint(fabric, fabric_port_at(fabric, host, 1))->lid =
			host == 2 ? 128 : 1024;
		fabric_disconnect(fabric, fabric_port_at(fabric, host, 1));
	}

	struct plan *plan = routes_plan(fabric, NULL);

	assert_int_equal(plan->lid_count, 192);
	assert_int_not_equal(plan_port(plan, 0, 128), NO_ROUTE);
	assert_int_equal(plan_port(plan, 0, old_lid), NO_ROUTE);
	assert_int_equal(plan_port(plan, 0, 0), NO_ROUTE);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void bad_requests_are_refused(void **state)
{
	struct fabric *fabric = routes_shape("tree:2,2,1", 0);
	struct error err;

	assert_string_equal(router_engine_names()[0], "auto");
	assert_null(
		router_plan(&(struct route_request){ fabric, "minhop", .previous = NULL }, &err));
	assert_contains(err.text, "minhop");
	fabric_disconnect(fabric, routes_port(fabric, "leaf1", "spine0"));
	assert_null(
		router_plan(&(struct route_request){ fabric, "fattree", .previous = NULL }, &err));
	assert_contains(err.text, "not all connected");
	fabric_destroy(fabric);
}

static void shifts_never_contend_on_full_trees(void **state)
{
	static const char *const shapes[] = {
		"tree:6,12,6 --scramble",
		"tree:6,6,3,2 --scramble",
		"tree3:4,4,4,8,4 --scramble",
		"tree3:3,5,3,4,5 --scramble --seed 9",
	};

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct fabric *fabric = routes_shape(shapes[i], 1);
		struct plan *plan = routes_plan(fabric, NULL);

		for (unsigned offset = 0; offset < 2; offset++)
			assert_int_equal(
				worst_shift(fabric, plan, fabric_census(fabric).hosts, offset), 1);
		plan_put(plan);
		fabric_destroy(fabric);
	}
}

static void a_ports_lids_take_different_spines(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,4,4,2 --scramble", 2);
	struct plan *plan = routes_plan(fabric, NULL);
	uint32_t path[MAX_PATH];

	for (uint32_t to = 4; to < 16; to++) {
		unsigned spines = 0;

		for (unsigned offset = 0; offset < 4; offset++) {
			assert_int_equal(walk_hosts(fabric, plan, 0, to, offset, path), 3);
			spines |= 1U << fabric->ports[path[1]].node;
		}
		assert_int_equal(__builtin_popcount(spines), 4);
	}
	plan_put(plan);
	fabric_destroy(fabric);
}

static void aggregation_nodes_move_no_host_route(void **state)
{
	struct fabric *fabric = routes_shape("tree3:3,3,3,4,3 --scramble --fail 0.05", 0);
	struct plan *without = routes_plan(fabric, NULL);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t added = routes_add_node(fabric, NODE_ADAPTER, 1);
		struct node *node = &fabric->nodes[fabric->switches[sw].node];

		fabric_connect(fabric, fabric_port_at(fabric, added, 1),
			       node->first_port + node->port_count);
		if (sw % 2)
			fabric->nodes[added].system_guid = node->system_guid = node->guid;
		else
			snprintf((char *)fabric->nodes[added].description, NODE_DESCRIPTION_SIZE,
				 "Some Aggregation Node");
	}
	routes_number(fabric, 0);

	struct plan *with = routes_plan(fabric, NULL);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		assert_memory_equal(with->lft[sw]->port, without->lft[sw]->port, 1 + 36);
	plan_put(with);
	plan_put(without);
	check_and_destroy(fabric);
}

static void a_slow_link_carries_less(void **state)
{
	struct fabric *fabric = routes_shape("tree:12,6,3", 0);
	uint32_t slow = routes_port(fabric, "leaf2", "spine1");
	uint32_t fast = routes_port(fabric, "leaf2", "spine0");

	fabric->ports[slow].width = fabric->ports[fabric->ports[slow].peer].width = 1;

	struct plan *plan = routes_plan(fabric, NULL);
	unsigned *routes = count_routes(fabric, plan, 72);

	assert_in_range(routes[slow], 1, routes[fast] / 2);
	assert_in_range(routes[fabric->ports[slow].peer], 1, routes[fabric->ports[fast].peer] / 2);
	free(routes);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void damage_and_empty_leaves_lengthen_no_path(void **state)
{
	for (unsigned seed = 1; seed <= 20; seed++) {
		char text[128];
		uint32_t path[MAX_PATH];

		snprintf(text, sizeof(text),
			 "tree:4,12,8 --scramble --fail 0.1 --spine-hosts 1 --seed %u", seed);

		struct fabric *fabric = routes_shape(text, 0);

		for (uint32_t host = 44; host < 48; host++)
			fabric_edit_endpoint(fabric, fabric_port_at(fabric, host, 1))->lid = 0;

		struct plan *plan = routes_plan(fabric, NULL);

		for (uint32_t pair = 0; pair < 48 * 44; pair++)
			assert_in_range(walk_hosts(fabric, plan, pair / 44, pair % 44, 0, path), 1,
					3);
		plan_put(plan);
		fabric_destroy(fabric);
	}
}

static void the_order_of_discovery_does_not_matter(void **state)
{
	for (uint64_t seed = 0; seed < 100; seed++) {
		struct fabric *fabric = routes_tangle(&(struct rng){ seed });
		struct fabric *reversed = routes_reverse(fabric);
		struct plan *a = routes_plan(fabric, NULL), *b = routes_plan(reversed, NULL);

		for (uint32_t sw = 0, other = a->switch_count - 1; sw < a->switch_count;
		     sw++, other--) {
			assert_memory_equal(a->lft[sw]->port, b->lft[other]->port, a->lid_count);
			for (uint32_t tree = 0; tree < a->tree_count; tree++)
				assert_int_equal(a->trees[tree].toward_root[sw],
						 b->trees[tree].toward_root[other]);
		}
		plan_put(a);
		plan_put(b);
		fabric_destroy(reversed);
		fabric_destroy(fabric);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_shape_is_routed_safely),
		cmocka_unit_test(every_tangle_is_routed_safely),
		cmocka_unit_test(all_254_ports_carry_routes),
		cmocka_unit_test(two_hosts_need_no_tables),
		cmocka_unit_test(tables_end_after_the_highest_lid_that_fits),
		cmocka_unit_test(bad_requests_are_refused),
		cmocka_unit_test(shifts_never_contend_on_full_trees),
		cmocka_unit_test(a_ports_lids_take_different_spines),
		cmocka_unit_test(aggregation_nodes_move_no_host_route),
		cmocka_unit_test(a_slow_link_carries_less),
		cmocka_unit_test(damage_and_empty_leaves_lengthen_no_path),
		cmocka_unit_test(the_order_of_discovery_does_not_matter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
