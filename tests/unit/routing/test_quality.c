#include <stdlib.h>

#include "routing/quality/quality.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"

static void full_tree_has_its_known_figures(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,6,4", 0);
	struct plan *plan = routes_plan(fabric, NULL);
	struct quality quality;

	quality_measure(fabric, plan, &quality);
	assert_int_equal(quality.hosts, 24);
	assert_int_equal(quality.lost_pairs, 0);
	assert_int_equal(quality.pairs_by_hops[0], 24 * 3);
	assert_int_equal(quality.pairs_by_hops[2], 24 * 20);
	assert_int_equal(quality.max_hops, 2);
	assert_int_equal(quality.by_routes[0].routes, 20);
	assert_int_equal(quality.lanes, 1);
	assert_float_equal(quality.shift_bandwidth, 1, 1e-6);
	assert_true(quality.random_bandwidth > 0.5 && quality.random_bandwidth < 0.9);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void slow_link_is_the_busiest_for_its_rate(void **state)
{
	struct fabric *fabric = routes_shape("tree:1,3,1", 0);
	struct plan *plan = routes_plan(fabric, NULL);
	uint32_t slow = routes_port(fabric, "leaf2", "spine0"), peer = fabric->ports[slow].peer;
	struct quality quality;

	fabric->ports[slow].width = fabric->ports[peer].width = 1;
	quality_measure(fabric, plan, &quality);
	assert_true(quality.by_load[0].port == slow || quality.by_load[0].port == peer);
	assert_float_equal(quality.by_load[0].load, 8, 1e-6);
	assert_float_equal(quality.by_load[2].load, 2, 1e-6);
	/* Two flows of three cross it. */
	assert_float_equal(quality.random_bandwidth, 0.5, 1e-6);
	plan_put(plan);
	fabric_destroy(fabric);
}

static bool arrives(const struct fabric *fabric, const struct plan *plan, uint32_t from,
		    uint32_t to)
{
	uint32_t at = fabric->ports[from].peer;

	for (unsigned hops = 0; hops < 100 && fabric_is_switch_port(fabric, at); hops++) {
		const struct node *node = fabric_node_of(fabric, at);
		uint8_t out = plan_port(plan, node->switch_index, fabric_lid_of(fabric, to));

		at = out > node->port_count ? NO_INDEX : fabric->ports[node->first_port + out].peer;
	}
	return at == to;
}

static void broken_tables_lose_exactly_the_pairs_that_do_not_arrive(void **state)
{
	struct fabric *fabric = routes_shape("torus:1,3,3", 0);

	for (uint64_t seed = 0; seed < 100; seed++) {
		struct rng rng = { seed };
		struct plan *plan = routes_plan(fabric, NULL);
		struct quality quality;
		uint64_t lost = 0;

		for (unsigned i = 0; i < 3 * seed; i++)
			plan->lft[rng_below(&rng, 9)]->port[rng_below(&rng, 20)] =
				rng_below(&rng, 10) - 1;
		for (uint32_t from = 0; from < 9; from++)
			for (uint32_t to = 0; to < 9; to++)
				lost += from != to &&
					!arrives(fabric, plan, fabric_port_at(fabric, from, 1),
						 fabric_port_at(fabric, to, 1));
		quality_measure(fabric, plan, &quality);
		assert_int_equal(quality.lost_pairs, lost);
		assert_true(quality.random_bandwidth >= 0 && quality.random_bandwidth <= 1);
		plan_put(plan);
	}
	fabric_destroy(fabric);
}

static void changed_blocks_are_counted_once_each(void **state)
{
	struct fabric *fabric = routes_shape("tree:20,4,2", 0);
	struct plan *plan = routes_plan(fabric, NULL), *other = routes_plan(fabric, NULL);

	assert_int_equal(quality_count_changed_blocks(plan, other), 0);
	other->lft[1]->port[1]++;
	other->lft[1]->port[63]++;
	other->lft[1]->port[64]++;
	assert_int_equal(quality_count_changed_blocks(plan, other), 2);
	plan_put(other);
	plan_put(plan);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(full_tree_has_its_known_figures),
		cmocka_unit_test(slow_link_is_the_busiest_for_its_rate),
		cmocka_unit_test(broken_tables_lose_exactly_the_pairs_that_do_not_arrive),
		cmocka_unit_test(changed_blocks_are_counted_once_each),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
