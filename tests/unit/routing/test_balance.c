/*
 * Routes stay balanced while a cluster boots, beside storage, after changes of rate, and over time.
 */
#include <stdio.h>
#include <stdlib.h>

#include "routing/fattree/state.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/routing/traffic.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

static void replan(const struct fabric *fabric, struct plan **plan)
{
	struct plan *next = routes_plan(fabric, *plan);

	plan_put(*plan);
	*plan = next;
}

static void set_lanes(struct fabric *fabric, uint32_t port, unsigned lanes)
{
	fabric->ports[port].width = fabric->ports[fabric->ports[port].peer].width = lanes;
}

static void set_present(struct fabric *fabric, uint32_t node, bool present)
{
	fabric->nodes[node].present = present;
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++) {
		uint32_t port = fabric_port_at(fabric, node, number);
		uint32_t peer = fabric->ports[port].last_peer;

		if (!present)
			fabric_disconnect(fabric, port);
		else if (peer != NO_INDEX && fabric_node_of(fabric, peer)->present)
			fabric_connect(fabric, port, peer);
	}
}

/* Hosts appear in a random order, and each leaf with its first. Counts plans that moved routes. */
static struct plan *boot(struct fabric *fabric, uint32_t hosts, uint64_t seed, unsigned *upheavals)
{
	uint32_t *order = xcalloc(hosts, sizeof(*order));
	struct rng rng = { seed };
	struct plan *plan = NULL;

	for (uint32_t host = 0; host < hosts; host++) {
		struct port *port = &fabric->ports[fabric_port_at(fabric, host, 1)];
		uint32_t other = rng_below(&rng, host + 1);

		order[host] = order[other];
		order[other] = host;
		fabric_edit_endpoint(fabric, fabric_port_at(fabric, host, 1))->lid = 0;
		set_present(fabric, fabric->ports[port->last_peer].node, false);
	}
	for (uint32_t i = 0; i < hosts; i++) {
		struct port *port = &fabric->ports[fabric_port_at(fabric, order[i], 1)];
		uint32_t leaf = fabric->ports[port->last_peer].node;
		struct plan *before = fabric->nodes[leaf].present ? plan_get(plan) : NULL;

		set_present(fabric, leaf, true);
		fabric_edit_endpoint(fabric, fabric_port_at(fabric, order[i], 1))->lid =
			1 + order[i];
		if (routes_connected(fabric))
			replan(fabric, &plan);
		*upheavals += before && routes_count_changes(before, plan) > fabric->switch_count;
		plan_put(before);
	}
	free(order);
	return plan;
}

static void a_tree_that_boots_in_any_order_ends_free_of_contention(void **state)
{
	static const char *const shapes[] = { "tree:8,16,8 --scramble",
					      "tree3:3,3,3,6,3 --scramble" };

	for (uint64_t seed = 0; seed < 6; seed++) {
		struct fabric *fabric = routes_shape(shapes[seed % 2], 0);
		uint32_t hosts = fabric_census(fabric).hosts;
		unsigned upheavals = 0;
		struct plan *plan = boot(fabric, hosts, seed, &upheavals);

		assert_int_equal(worst_shift(fabric, plan, hosts, 0), 1);
		assert_in_range(upheavals, 0, hosts / 2);
		plan_put(plan);
		fabric_destroy(fabric);
	}
}

static void a_damaged_tree_that_boots_ends_near_a_fresh_solution(void **state)
{
	struct fabric *fabric = routes_shape("tree:12,12,6 --scramble --fail 0.05", 0);
	unsigned upheavals = 0;
	struct plan *fresh = routes_plan(fabric, NULL), *plan = boot(fabric, 144, 1, &upheavals);

	assert_in_range(busiest_link(fabric, plan, 144), 1,
			busiest_link(fabric, fresh, 144) * 9 / 8);
	plan_put(plan);
	plan_put(fresh);
	fabric_destroy(fabric);
}

static void storage_moves_no_route_between_compute_hosts(void **state)
{
	static const char *const homes[] = { "leaf2-1", "leaf0-2", "leaf1-1", "leaf3-0" };
	struct fabric *fabric = routes_shape("tree3:3,3,3,4,3 --scramble", 0);
	struct plan *without = routes_plan(fabric, NULL), *plan = plan_get(without);

	for (size_t i = 0; i < ARRAY_SIZE(homes); i++) {
		uint32_t node = routes_add_node(fabric, NODE_ADAPTER, 1);

		routes_cable(fabric, node, routes_node(fabric, homes[i]));
		if (i % 2)
			fabric->ports[fabric_port_at(fabric, node, 1)].capabilities = 1 << 19;
		else
			snprintf((char *)fabric->nodes[node].description, NODE_DESCRIPTION_SIZE,
				 "a-OSS%zu mlx5_0", i);
	}
	routes_number(fabric, 0);
	replan(fabric, &plan);

	struct plan *fresh = routes_plan(fabric, NULL);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		assert_memory_equal(plan->lft[sw]->port, without->lft[sw]->port, 1 + 36);
	assert_int_equal(worst_shift(fabric, fresh, 36, 0), 1);
	assert_true(routes_are_sound(fabric, fresh));
	plan_put(fresh);
	plan_put(plan);
	plan_put(without);
	fabric_destroy(fabric);
}

static void storage_that_boots_first_is_not_taken_for_compute_hosts(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,6,4 --scramble", 0);
	uint32_t node = routes_add_node(fabric, NODE_ADAPTER, 1);
	struct plan *plan = NULL;

	routes_cable(fabric, node, routes_node(fabric, "leaf2"));
	snprintf((char *)fabric->nodes[node].description, NODE_DESCRIPTION_SIZE, "nfs1");
	routes_number(fabric, 0);
	for (uint32_t host = 0; host < 24; host++)
		fabric_edit_endpoint(fabric, fabric_port_at(fabric, host, 1))->lid = 0;
	for (uint32_t i = 0; i < 24; i++) {
		uint32_t host = i * 7 % 24;

		replan(fabric, &plan);
		fabric_edit_endpoint(fabric, fabric_port_at(fabric, host, 1))->lid = 1 + host;
	}
	replan(fabric, &plan);
	assert_int_equal(worst_shift(fabric, plan, 24, 0), 1);
	plan_put(plan);
	fabric_destroy(fabric);
}

/* A link carries its share of the leaf's 24 * 168 routes over 6 links, within a fifth each way. */
static void assert_proportional(const struct fabric *fabric, const struct plan *plan, uint32_t port)
{
	unsigned *routes = count_routes(fabric, plan, 192), lanes = fabric->ports[port].width;
	unsigned due = 24 * 168 * lanes / (5 * 4 + lanes);

	assert_in_range(routes[port], due * 4 / 5, due * 6 / 5);
	assert_in_range(routes[fabric->ports[port].peer], due * 4 / 5, due * 6 / 5);
	free(routes);
}

static void load_follows_a_links_rate(void **state)
{
	static const unsigned widths[] = { 1, 2, 1, 4 };

	for (unsigned start = 1; start <= 4; start += 3) {
		struct fabric *fabric = routes_shape("tree:24,8,6 --scramble", 0);
		uint32_t port = routes_port(fabric, "leaf2", "spine1");

		set_lanes(fabric, port, start);

		struct plan *first = routes_plan(fabric, NULL), *plan = plan_get(first);

		for (size_t i = 0; i < ARRAY_SIZE(widths); i++) {
			set_lanes(fabric, port, widths[i]);
			replan(fabric, &plan);
			assert_proportional(fabric, plan, port);
		}
		assert_int_equal(!routes_count_changes(first, plan), start == 4);
		plan_put(plan);
		plan_put(first);
		fabric_destroy(fabric);
	}
}

static void a_ports_lids_stay_apart_after_a_failure(void **state)
{
	struct fabric *fabric = routes_shape("tree:5,4,5 --scramble", 2);
	struct plan *plan = routes_plan(fabric, NULL);
	uint32_t path[MAX_PATH];

	fabric_disconnect(fabric, routes_port(fabric, "leaf0", "spine3"));
	replan(fabric, &plan);
	for (uint32_t other = 5; other < 20; other++) {
		unsigned there = 0, back = 0;

		for (unsigned offset = 0; offset < 4; offset++) {
			walk_hosts(fabric, plan, 0, other, offset, path);
			there |= 1U << fabric_node_of(fabric, path[1])->switch_index;
			walk_hosts(fabric, plan, other, other % 5, offset, path);
			back |= 1U << fabric_node_of(fabric, path[1])->switch_index;
		}
		assert_int_equal(__builtin_popcount(there), 4);
		assert_int_equal(__builtin_popcount(back), 4);
	}
	plan_put(plan);
	fabric_destroy(fabric);
}

static void flows_to_a_choked_leaf_keep_to_few_links(void **state)
{
	struct fabric *fabric = routes_shape("tree:8,4,8", 0);
	uint32_t path[MAX_PATH], annex = routes_add_node(fabric, NODE_SWITCH, 25), spines = 0;

	routes_cable(fabric, annex, routes_node(fabric, "leaf3"));
	for (unsigned i = 0; i < 24; i++)
		routes_cable(fabric, routes_add_node(fabric, NODE_ADAPTER, 1), annex);
	routes_number(fabric, 0);

	struct plan *plan = routes_plan(fabric, NULL);

	for (uint32_t to = annex + 1; to <= annex + 24; to++) {
		walk_hosts(fabric, plan, 0, to, 0, path);
		spines |= 1U << fabric_node_of(fabric, path[1])->switch_index;
	}
	assert_in_range(__builtin_popcount(spines), 1, 5);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void assert_remembered_load_is_true(const struct fabric *fabric, const struct plan *plan,
					   uint32_t hosts)
{
	const struct fattree_state *engine_state = plan->engine_state;
	const struct graph *graph = &engine_state->graph;
	unsigned *routes = count_routes(fabric, plan, hosts);

	for (uint32_t v = 0; v < graph->count; v++)
		FOREACH_LINK (link, graph, v)
			assert_int_equal(
				engine_state->traffic[ROLE_COMPUTE].load[link - graph->links],
				routes[graph->vertices[v].first_port + link->port]);
	free(routes);
}

static uint32_t draw_cable(const struct fabric *fabric, struct rng *rng)
{
	for (;;) {
		uint32_t port = rng_below(rng, fabric->port_count);

		if (fabric_is_switch_port(fabric, port) &&
		    fabric_is_switch_port(fabric, fabric->ports[port].peer))
			return port;
	}
}

static void mend(struct fabric *fabric, uint32_t port)
{
	fabric_connect(fabric, port, fabric->ports[port].last_peer);
	set_lanes(fabric, port, 4);
}

static void balance_does_not_drift_over_a_thousand_events(void **state)
{
	enum { HOSTS = 64, FAULTS = 3, EVENTS = 1000 };
	struct fabric *fabric = routes_shape("tree3:4,4,4,4,4 --scramble", 0);
	struct plan *first = routes_plan(fabric, NULL), *plan = plan_get(first);
	struct rng rng = { 1 };
	uint32_t faulty[FAULTS];
	unsigned busiest[2] = { 0 };

	for (unsigned i = 0; i < FAULTS; i++)
		faulty[i] = draw_cable(fabric, &rng);
	for (unsigned event = 0; event < EVENTS; event++) {
		uint32_t *port = &faulty[rng_below(&rng, FAULTS)];

		mend(fabric, *port);
		*port = draw_cable(fabric, &rng);
		if (rng_chance(&rng, 0.3))
			set_lanes(fabric, *port, 1);
		else
			fabric_disconnect(fabric, *port);
		replan(fabric, &plan);
		if (event % 10)
			continue;
		assert_remembered_load_is_true(fabric, plan, HOSTS);
		busiest[event >= EVENTS / 2] += busiest_link(fabric, plan, HOSTS);
	}
	assert_in_range(busiest[1], 1, busiest[0] * 21 / 20);
	for (unsigned i = 0; i < FAULTS; i++)
		mend(fabric, faulty[i]);
	replan(fabric, &plan);
	assert_int_equal(routes_count_changes(first, plan), 0);
	plan_put(plan);
	plan_put(first);
	fabric_destroy(fabric);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_tree_that_boots_in_any_order_ends_free_of_contention),
		cmocka_unit_test(a_damaged_tree_that_boots_ends_near_a_fresh_solution),
		cmocka_unit_test(storage_moves_no_route_between_compute_hosts),
		cmocka_unit_test(storage_that_boots_first_is_not_taken_for_compute_hosts),
		cmocka_unit_test(load_follows_a_links_rate),
		cmocka_unit_test(a_ports_lids_stay_apart_after_a_failure),
		cmocka_unit_test(flows_to_a_choked_leaf_keep_to_few_links),
		cmocka_unit_test(balance_does_not_drift_over_a_thousand_events),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
