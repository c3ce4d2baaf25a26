/* The `general` engine. The router has every plan verified, so a plan at all is a safe one. */
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "routing/router.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

enum { MAX_PATH = 256 };

static struct plan *plan_for(const struct fabric *fabric, const struct plan *previous)
{
	struct route_request request = { fabric, "general", .previous = previous };
	struct error err;
	struct plan *plan = router_plan(&request, &err);

	if (!plan)
		fail_msg("%s", err.text);
	/* Another engine takes over from one whose plan is refused. */
	else if (plan->refusal)
		fail_msg("%s", plan->refusal);
	return plan;
}

static void replan(const struct fabric *fabric, struct plan **plan)
{
	struct plan *next = plan_for(fabric, *plan);

	plan_put(*plan);
	*plan = next;
}

static void set_vls(struct fabric *fabric, uint32_t port, unsigned vls)
{
	fabric->ports[port].data_vls = vls;
	if (fabric->ports[port].peer != NO_INDEX)
		fabric->ports[fabric->ports[port].peer].data_vls = vls;
}

static bool is_trunk(const struct fabric *fabric, uint32_t port)
{
	return fabric_is_switch_port(fabric, port) &&
	       fabric_is_switch_port(fabric, fabric->ports[port].peer);
}

static uint32_t draw_trunk(const struct fabric *fabric, struct rng *rng)
{
	for (;;) {
		uint32_t port = rng_below(rng, fabric->port_count);

		if (is_trunk(fabric, port))
			return port;
	}
}

static size_t walk(const struct fabric *fabric, const struct plan *plan, uint32_t from, uint32_t to,
		   uint32_t *path)
{
	return routes_walk(fabric, plan, fabric_switch_of(fabric, fabric->ports[from].peer),
			   fabric_lid_of(fabric, to), path);
}

/* A flow's mean share of its busiest link, when hosts send to each other at random. */
static double bandwidth(const struct fabric *fabric, const struct plan *plan)
{
	enum { ROUNDS = 20 };
	uint32_t *from = xcalloc(fabric->port_count, sizeof(*from)), count = 0, path[MAX_PATH];
	uint32_t *to = xcalloc(fabric->port_count, sizeof(*to));
	struct rng rng = { 1 };
	double sum = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_lid_of(fabric, port) && fabric->ports[port].number)
			from[count++] = port;
	for (unsigned round = 0; round < ROUNDS; round++) {
		uint32_t *flows = xcalloc(fabric->port_count, sizeof(*flows));

		for (uint32_t i = 0; i < count; i++) {
			uint32_t other = rng_below(&rng, i + 1);

			to[i] = to[other];
			to[other] = from[i];
		}
		for (uint32_t i = 0; i < count; i++)
			for (size_t hop = walk(fabric, plan, from[i], to[i], path); hop--;)
				flows[path[hop]]++;
		for (uint32_t i = 0; i < count; i++) {
			uint32_t most = 1;

			for (size_t hop = walk(fabric, plan, from[i], to[i], path); hop--;)
				most = MAX(most, flows[path[hop]]);
			sum += 1.0 / most / count;
		}
		free(flows);
	}
	free(to);
	free(from);
	return sum / ROUNDS;
}

static size_t count_entries(const struct fabric *fabric, const struct plan *plan, uint32_t port)
{
	size_t count = 0;

	for (uint32_t lid = 0; lid < plan->lid_count; lid++)
		count += plan_port(plan, fabric_switch_of(fabric, port), lid) ==
			 fabric->ports[port].number;
	return count;
}

static bool is_in_tree(const struct fabric *fabric, const struct plan *plan, uint32_t port)
{
	const uint8_t *toward_root = plan->trees[0].toward_root;
	uint32_t peer = fabric->ports[port].peer;

	return is_trunk(fabric, port) &&
	       (toward_root[fabric_switch_of(fabric, port)] == fabric->ports[port].number ||
		toward_root[fabric_switch_of(fabric, peer)] == fabric->ports[peer].number);
}

static unsigned lane_of(const struct fabric *fabric, const struct plan *plan, uint32_t in,
			uint32_t out)
{
	return plan_lane(plan, fabric_switch_of(fabric, in), fabric_node_of(fabric, in)->port_count,
			 fabric->ports[in].number, fabric->ports[out].number);
}

static void assert_multicast_is_on_lane_0(const struct fabric *fabric, const struct plan *plan)
{
	for (uint32_t out = 0; out < fabric->port_count; out++) {
		const struct node *node = fabric_node_of(fabric, out);

		if (!is_in_tree(fabric, plan, out))
			continue;
		for (uint32_t in = node->first_port; in <= node->first_port + node->port_count;
		     in++) {
			bool is_entry =
				in == node->first_port ||
				(fabric->ports[in].peer != NO_INDEX && !is_trunk(fabric, in));

			if (in != out && (is_entry || is_in_tree(fabric, plan, in)))
				assert_int_equal(lane_of(fabric, plan, in, out), 0);
		}
	}
}

static void balances_each_family_on_the_lanes_that_pay(void **state)
{
	static const struct {
		const char *shape;
		unsigned vls, lanes;
		double bandwidth;
	} cases[] = {
		{ "torus:2,6,6,4 --scramble", 8, 2, 0.37 },
		{ "dragonfly:2,6,3 --scramble", 8, 2, 0.60 },
		{ "dragonfly:2,6,3 --scramble", 1, 1, 0.53 },
		{ "dragonfly+:4,6,6,7 --scramble", 8, 2, 0.69 },
		{ "dragonfly+:4,6,6,7 --scramble", 1, 1, 0.675 },
		{ "hyperx:4,8,8 --scramble", 8, 1, 0.74 },
		{ "mesh:2,8,8 --scramble", 8, 1, 0.225 },
		{ "random:4,64,8", 2, 2, 0.485 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct fabric *fabric = routes_shape(cases[i].shape, 0);

		for (uint32_t port = 0; port < fabric->port_count; port++)
			set_vls(fabric, port, cases[i].vls);

		struct plan *plan = plan_for(fabric, NULL);
		double measured = bandwidth(fabric, plan);

		if (measured < cases[i].bandwidth || plan->lane_count != cases[i].lanes)
			fail_msg("%s: %.3f on %u lanes", cases[i].shape, measured,
				 plan->lane_count);
		assert_int_equal(plan->turn_vl != NULL, cases[i].lanes > 1);
		assert_multicast_is_on_lane_0(fabric, plan);
		plan_put(plan);
		fabric_destroy(fabric);
	}
}

static void remove_node(struct fabric *fabric, uint32_t node)
{
	fabric->nodes[node].present = false;
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++)
		fabric_disconnect(fabric, fabric_port_at(fabric, node, number));
}

/* Takes a port's node away, or its cable, or brings back what `whole` has there. */
static void fail_or_mend(struct fabric *fabric, const struct fabric *whole, struct rng *rng)
{
	uint32_t port = rng_below(rng, whole->port_count), peer = fabric->ports[port].peer;
	const struct node *node = fabric_node_of(whole, port);

	if (peer != NO_INDEX && rng_chance(rng, 0.1)) {
		remove_node(fabric, whole->ports[port].node);
	} else if (peer != NO_INDEX && rng_chance(rng, 0.3)) {
		fabric->ports[port].sidelined = fabric->ports[peer].sidelined = true;
	} else if (peer != NO_INDEX && rng_chance(rng, 0.5)) {
		fabric_disconnect(fabric, port);
	} else {
		fabric->nodes[whole->ports[port].node].present = true;
		for (port = node->first_port; port <= node->first_port + node->port_count; port++) {
			peer = whole->ports[port].peer;
			if (peer == NO_INDEX || !fabric_node_of(fabric, peer)->present)
				continue;
			fabric_connect(fabric, port, peer);
			fabric->ports[port].sidelined = fabric->ports[peer].sidelined = false;
		}
	}
}

static void rebuild(struct fabric *fabric, struct rng *rng)
{
	uint32_t a = rng_below(rng, fabric->port_count), b = rng_below(rng, fabric->port_count);

	if (a == b || !fabric->ports[a].number || !fabric->ports[b].number ||
	    !fabric_is_switch_port(fabric, b) || !fabric_node_of(fabric, a)->present ||
	    !fabric_node_of(fabric, b)->present)
		return;
	if (rng_chance(rng, 0.3))
		a = fabric_port_at(fabric, routes_add_node(fabric, 1 + rng_below(rng, 3), 4), 1);
	fabric_connect(fabric, a, b);
	fabric->ports[a].sidelined = fabric->ports[b].sidelined = false;
	set_vls(fabric, a, 1U << rng_below(rng, 4));
	routes_number(fabric, rng_below(rng, 2));
}

/* Makes a few changes, and takes them back if they split the fabric. */
static void disturb(struct fabric **fabric, const struct fabric *whole, struct rng *rng,
		    double rebuilding)
{
	struct fabric *changed = fabric_copy(*fabric);

	for (unsigned left = 1 + rng_below(rng, 3); left--;) {
		if (rng_chance(rng, rebuilding))
			rebuild(changed, rng);
		else
			fail_or_mend(changed, whole, rng);
	}
	if (!routes_connected(changed)) {
		fabric_destroy(changed);
		return;
	}
	fabric_destroy(*fabric);
	*fabric = changed;
}

static void routes_any_fabric_through_any_change(void **state)
{
	for (uint64_t seed = 0; seed < 120; seed++) {
		struct rng rng = { seed };
		struct fabric *whole =
			seed % 3 ? routes_tangle(&rng) : routes_shape("torus:1,5,4", 0);

		for (uint32_t port = 0; port < whole->port_count; port++)
			set_vls(whole, port, rng_chance(&rng, 0.2) ? 1 : 8);

		struct fabric *fabric = fabric_copy(whole);
		struct plan *plan = NULL;

		for (unsigned step = 0; step < 12; step++) {
			replan(fabric, &plan);
			assert_true(plan->turn_vl || routes_are_sound(fabric, plan));
			assert_multicast_is_on_lane_0(fabric, plan);
			disturb(&fabric, whole, &rng, 0.3);
		}
		plan_put(plan);
		fabric_destroy(fabric);
		fabric_destroy(whole);
	}
}

static void the_first_routes_return_after_a_thousand_events(void **state)
{
	static const char *const shapes[] = { "torus:1,5,5 --scramble", "dragonfly:1,3,2" };

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
		struct fabric *whole = routes_shape(shapes[i], 0), *fabric = fabric_copy(whole);
		struct plan *first = plan_for(whole, NULL), *plan = plan_get(first);
		struct rng rng = { i };

		for (unsigned step = 0; step < 500; step++) {
			disturb(&fabric, whole, &rng, 0);
			replan(fabric, &plan);
		}
		assert_int_not_equal(routes_count_changes(first, plan), 0);
		replan(whole, &plan);
		assert_int_equal(routes_count_changes(first, plan), 0);
		assert_memory_equal(plan->trees[0].toward_root, first->trees[0].toward_root,
				    plan->switch_count);
		plan_put(plan);
		plan_put(first);
		fabric_destroy(fabric);
		fabric_destroy(whole);
	}
}

/* Returns how many routes moved although the cable of `port` was not on them. */
static size_t count_needless_moves(const struct fabric *whole, const struct plan *before,
				   const struct plan *after, uint32_t port)
{
	size_t moves = 0;

	for (uint32_t sw = 0; sw < whole->switch_count; sw++) {
		for (uint32_t lid = 1; lid < before->lid_count; lid++) {
			uint32_t path[MAX_PATH];
			size_t length = routes_walk(whole, before, sw, lid, path);
			bool broke = false;

			for (size_t hop = 0; hop < length; hop++)
				broke |= path[hop] == port || path[hop] == whole->ports[port].peer;
			moves += !broke && plan_port(before, sw, lid) != plan_port(after, sw, lid);
			if (length < 3)
				continue;

			uint32_t in = whole->ports[path[0]].peer;

			assert_int_equal(lane_of(whole, before, in, path[1]),
					 lane_of(whole, after, in, path[1]));
		}
	}
	return moves;
}

static void a_failure_off_the_tree_moves_only_broken_routes_and_no_lane(void **state)
{
	struct fabric *whole = routes_shape("dragonfly:2,4,2 --scramble", 0);
	struct plan *first = plan_for(whole, NULL);
	size_t needless = 0, changes = 0;

	assert_int_equal(first->lane_count, 2);
	for (uint32_t port = 0; port < whole->port_count; port++) {
		if (!is_trunk(whole, port) || port > whole->ports[port].peer ||
		    is_in_tree(whole, first, port))
			continue;

		struct fabric *fabric = fabric_copy(whole);

		fabric_disconnect(fabric, port);

		struct plan *plan = plan_for(fabric, first);

		needless += count_needless_moves(whole, first, plan, port);
		changes += routes_count_changes(first, plan);
		plan_put(plan);
		fabric_destroy(fabric);
	}
	/* A switch that is left with no admissible turn takes its neighbours onto the tree. */
	assert_true(needless * 50 < changes);
	plan_put(first);
	fabric_destroy(whole);
}

/*
 * On a fabric with this many turns, only the part that is cut off the tree has its turns revoked.
 */
static void a_large_fabric_mends_its_tree_where_it_broke(void **state)
{
	struct fabric *whole = routes_shape("random:1,120,12", 0), *fabric = fabric_copy(whole);
	struct plan *first = plan_for(whole, NULL), *plan = plan_get(first);
	struct rng rng = { 1 };

	for (unsigned step = 0; step < 24; step++) {
		struct plan *before = plan_get(plan);
		uint32_t port = draw_trunk(fabric, &rng);

		while (!is_in_tree(fabric, plan, port))
			port = draw_trunk(fabric, &rng);
		if (step % 6 == 5)
			remove_node(fabric, fabric->ports[port].node);
		else
			fabric_disconnect(fabric, port);
		replan(fabric, &plan);
		assert_multicast_is_on_lane_0(fabric, plan);
		assert_true(step % 6 == 5 || routes_count_changes(before, plan) * 20 <
						     (size_t)plan->switch_count * plan->lid_count);
		plan_put(before);
	}
	replan(whole, &plan);
	assert_int_equal(routes_count_changes(first, plan), 0);
	plan_put(plan);
	plan_put(first);
	fabric_destroy(fabric);
	fabric_destroy(whole);
}

static void hosts_come_and_go_without_moving_a_route(void **state)
{
	struct fabric *fabric = routes_shape("torus:2,4,5", 1);
	struct plan *first = plan_for(fabric, NULL), *plan = plan_get(first);
	uint32_t node = routes_node(fabric, "h00007"), port = fabric_port_at(fabric, node, 1);

	remove_node(fabric, node);
	replan(fabric, &plan);
	assert_int_equal(routes_count_changes(first, plan), 0);
	fabric->nodes[node].present = true;
	fabric->nodes[node].description[0] = 'a';
	fabric_connect(fabric, port, fabric->ports[port].last_peer);
	replan(fabric, &plan);
	assert_int_equal(routes_count_changes(first, plan), 0);

	routes_cable(fabric, routes_add_node(fabric, NODE_ADAPTER, 1),
		     routes_node(fabric, "sw1-1"));
	routes_number(fabric, 0);
	replan(fabric, &plan);
	assert_int_equal(routes_count_changes(first, plan), fabric->switch_count);
	plan_put(plan);
	plan_put(first);
	fabric_destroy(fabric);
}

static void a_new_cable_is_taken_into_use(void **state)
{
	struct fabric *fabric = routes_shape("torus:2,6,6", 0);
	struct plan *first = plan_for(fabric, NULL);
	uint32_t port =
		routes_cable(fabric, routes_node(fabric, "sw0-0"), routes_node(fabric, "sw3-3"));
	struct plan *plan = plan_for(fabric, first);

	assert_true(count_entries(fabric, plan, port) >= 6);
	assert_true(count_entries(fabric, plan, fabric->ports[port].peer) >= 6);
	assert_true(routes_count_changes(first, plan) < (size_t)plan->switch_count * 6);
	plan_put(plan);
	plan_put(first);
	fabric_destroy(fabric);
}

static void a_slow_link_carries_half_at_most(void **state)
{
	struct fabric *fabric = routes_shape("torus:4,4,4", 0);
	struct plan *even = plan_for(fabric, NULL);
	struct rng rng = { 1 };
	uint32_t port = draw_trunk(fabric, &rng);

	fabric->ports[port].width = fabric->ports[fabric->ports[port].peer].width = 1;

	struct plan *plan = plan_for(fabric, NULL);

	assert_true(count_entries(fabric, plan, port) * 2 <= count_entries(fabric, even, port));
	plan_put(plan);
	plan_put(even);
	fabric_destroy(fabric);
}

static void the_lids_of_a_port_take_different_paths(void **state)
{
	struct fabric *fabric = routes_shape("dragonfly+:2,3,3,3", 1);
	struct plan *plan = plan_for(fabric, NULL);
	uint32_t lid = fabric_lid_of(fabric, routes_port(fabric, "h00000", "leaf0-0"));
	uint32_t sw = fabric->nodes[routes_node(fabric, "leaf2-1")].switch_index;

	assert_int_not_equal(plan_port(plan, sw, lid), plan_port(plan, sw, lid + 1));
	plan_put(plan);
	fabric_destroy(fabric);
}

static void the_order_of_discovery_does_not_matter(void **state)
{
	struct fabric *fabric = routes_shape("random:2,30,4 --scramble", 1),
		      *other = routes_reverse(fabric);
	struct plan *a = plan_for(fabric, NULL), *b = plan_for(other, NULL);

	assert_non_null(a->turn_vl);
	for (uint32_t sw = 0; sw < a->switch_count; sw++) {
		uint32_t counterpart = a->switch_count - 1 - sw;
		size_t ports = fabric_switch_node(fabric, sw)->port_count + 1;

		assert_memory_equal(a->lft[sw]->port, b->lft[counterpart]->port, a->lid_count);
		assert_memory_equal(a->turn_vl[sw], b->turn_vl[counterpart], ports * ports);
		assert_int_equal(a->trees[0].toward_root[sw], b->trees[0].toward_root[counterpart]);
	}
	plan_put(a);
	plan_put(b);
	fabric_destroy(other);
	fabric_destroy(fabric);
}

static void the_number_of_threads_does_not_matter(void **state)
{
	struct fabric *fabric = routes_shape("random:48,110,4", 0);
	struct plan *plans[2] = { NULL };
	int usual = omp_get_max_threads();
	struct rng rng = { 1 };

	for (unsigned step = 0; step < 3; step++) {
		for (int i = 0; i < 2; i++) {
			omp_set_num_threads(i ? 3 : 1);
			replan(fabric, &plans[i]);
		}
		assert_int_equal(routes_count_changes(plans[0], plans[1]), 0);
		assert_non_null(plans[0]->turn_vl);
		for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
			size_t ports = fabric_switch_node(fabric, sw)->port_count + 1;

			assert_memory_equal(plans[0]->turn_vl[sw], plans[1]->turn_vl[sw],
					    ports * ports);
		}
		fabric_disconnect(fabric, draw_trunk(fabric, &rng));
	}
	omp_set_num_threads(usual);
	plan_put(plans[0]);
	plan_put(plans[1]);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(balances_each_family_on_the_lanes_that_pay),
		cmocka_unit_test(routes_any_fabric_through_any_change),
		cmocka_unit_test(the_first_routes_return_after_a_thousand_events),
		cmocka_unit_test(a_failure_off_the_tree_moves_only_broken_routes_and_no_lane),
		cmocka_unit_test(a_large_fabric_mends_its_tree_where_it_broke),
		cmocka_unit_test(hosts_come_and_go_without_moving_a_route),
		cmocka_unit_test(a_new_cable_is_taken_into_use),
		cmocka_unit_test(a_slow_link_carries_half_at_most),
		cmocka_unit_test(the_lids_of_a_port_take_different_paths),
		cmocka_unit_test(the_order_of_discovery_does_not_matter),
		cmocka_unit_test(the_number_of_threads_does_not_matter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
