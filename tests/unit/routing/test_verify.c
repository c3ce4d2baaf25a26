/* The verifier finds planted faults, names them, and agrees with a walk of every path. */
#include <errno.h>
#include <stdlib.h>

#include "routing/verify/verify.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"

struct bench {
	struct fabric *fabric;
	struct plan *plan;
};

static int set_up(void **state)
{
	static struct bench b;

	b.fabric = routes_shape("tree:2,3,2", 0);
	b.plan = routes_plan(b.fabric, NULL);
	*state = &b;
	return 0;
}

static int tear_down(void **state)
{
	struct bench *b = *state;

	plan_put(b->plan);
	fabric_destroy(b->fabric);
	return 0;
}

static uint32_t switch_named(const struct bench *b, const char *name)
{
	return b->fabric->nodes[routes_node(b->fabric, name)].switch_index;
}

static uint8_t port_toward(const struct bench *b, const char *from, const char *to)
{
	return b->fabric->ports[routes_port(b->fabric, from, to)].number;
}

static uint8_t *entry(const struct bench *b, const char *at, const char *target)
{
	const struct node *node = &b->fabric->nodes[routes_node(b->fabric, target)];
	uint32_t lid = fabric_lid_of(b->fabric, node->first_port + (node->type != NODE_SWITCH));

	return &b->plan->lft[switch_named(b, at)]->port[lid];
}

static void steer(const struct bench *b, const char *target, const char *from, const char *to)
{
	*entry(b, from, target) = port_toward(b, from, to);
}

static void assert_fault(const struct bench *b, const char *what, const char *where)
{
	struct error err;

	assert_int_equal(verify_plan(b->fabric, b->plan, &err), -EINVAL);
	assert_contains(err.text, what);
	assert_contains(err.text, where);
}

static void holes_are_named(void **state)
{
	const struct bench *b = *state;
	static const struct {
		uint8_t port;
		const char *fault;
	} cases[] = {
		{ NO_ROUTE, "port 255, which means no route" },
		{ 0, "port 0, which leads to the wrong node" },
		{ 1, "port 1, which leads to the wrong node" },
		{ 5, "port 5, which has no link" },
		{ 6, "port 6, which it does not have" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		*entry(b, "leaf1", "h00005") = cases[i].port;
		assert_fault(b, cases[i].fault, "leaf1");
		assert_fault(b, cases[i].fault, "h00005:1");
	}
}

static void dead_and_sidelined_links_are_refused(void **state)
{
	const struct bench *b = *state;
	uint32_t port = routes_port(b->fabric, "leaf1", "spine0");

	b->fabric->ports[port].sidelined = true;
	b->fabric->ports[b->fabric->ports[port].peer].sidelined = true;
	assert_fault(b, "sidelined", "leaf1");
	fabric_disconnect(b->fabric, port);
	assert_fault(b, "has no link", "leaf1");
}

static void lids_must_be_unique_and_in_the_tables(void **state)
{
	const struct bench *b = *state;
	struct endpoint *endpoint =
		fabric_edit_endpoint(b->fabric, routes_port(b->fabric, "h00003", "leaf1"));

	endpoint->lid = 1;
	assert_fault(b, "have LID 1", "h00003");
	endpoint->lid = 64;
	assert_fault(b, "end before LID 64", "h00003");
}

static void forwarding_loops_are_named_even_for_absent_hosts(void **state)
{
	const struct bench *b = *state;

	steer(b, "h00005", "leaf1", "spine0");
	steer(b, "h00005", "spine0", "leaf1");
	assert_fault(b, "forwarding loop of 2 links for LID 6", "leaf1:3");
	fabric_disconnect(b->fabric, routes_port(b->fabric, "h00005", "leaf2"));
	assert_fault(b, "forwarding loop of 2 links for LID 6", "spine0:2");
}

static void a_credit_loop_is_found_though_every_packet_arrives(void **state)
{
	const struct bench *b = *state;

	steer(b, "spine1", "spine0", "leaf0");
	steer(b, "spine0", "spine1", "leaf1");
	steer(b, "leaf1", "leaf0", "spine1");
	steer(b, "leaf0", "leaf1", "spine0");
	assert_fault(b, "credit loop of 4 links", "spine1:2");
}

static void a_spanning_tree_can_close_a_credit_loop(void **state)
{
	const struct bench *b = *state;
	uint8_t *toward_root = b->plan->trees[0].toward_root;

	/* Unicast goes from spine to spine through leaf0, and this tree through leaf1. */
	assert_int_equal(*entry(b, "spine0", "spine1"), port_toward(b, "spine0", "leaf0"));
	toward_root[switch_named(b, "leaf1")] = 0;
	toward_root[switch_named(b, "spine0")] = port_toward(b, "spine0", "leaf1");
	toward_root[switch_named(b, "spine1")] = port_toward(b, "spine1", "leaf1");
	toward_root[switch_named(b, "leaf0")] = port_toward(b, "leaf0", "spine0");
	toward_root[switch_named(b, "leaf2")] = port_toward(b, "leaf2", "spine0");
	assert_fault(b, "credit loop", "leaf1:");
}

static void spanning_trees_must_be_trees_over_all_switches(void **state)
{
	const struct bench *b = *state;
	uint8_t *toward_root = b->plan->trees[1].toward_root;
	uint32_t leaf = switch_named(b, "leaf2");

	assert_int_not_equal(toward_root[leaf], 0);
	toward_root[leaf] = NO_ROUTE;
	assert_fault(b, "spanning tree 1 leaves", "leaf2");
	toward_root[leaf] = port_toward(b, "leaf2", "h00005");
	assert_fault(b, "spanning tree 1 leaves", "leaf2");
	toward_root[leaf] = 0;
	assert_fault(b, "spanning tree 1", "second root");
	toward_root[leaf] = port_toward(b, "leaf2", "spine0");
	toward_root[switch_named(b, "spine0")] = port_toward(b, "spine0", "leaf2");
	assert_fault(b, "spanning tree 1", "has a loop");
}

static void it_agrees_with_walking_every_path(void **state)
{
	unsigned verdicts[2] = { 0 };

	for (uint64_t seed = 0; seed < 100; seed++) {
		struct rng rng = { seed };
		struct fabric *fabric = routes_tangle(&rng);
		struct plan *plan = routes_plan(fabric, NULL);
		struct error err;

		for (unsigned round = 0; round < 30; round++) {
			uint32_t lid = fabric_lid_of(fabric, rng_below(&rng, fabric->port_count));
			uint8_t *port = &plan->lft[rng_below(&rng, plan->switch_count)]
						 ->port[lid ? lid : 1];
			uint8_t old = *port;

			*port = rng_below(&rng, 5);

			bool sound = routes_are_sound(fabric, plan);

			assert_int_equal(!verify_plan(fabric, plan, &err), sound);
			verdicts[sound]++;
			if (!sound)
				*port = old;
		}
		plan_put(plan);
		fabric_destroy(fabric);
	}
	assert_true(verdicts[false] > 300 && verdicts[true] > 300);
}

#define PLANTED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		PLANTED(holes_are_named),
		PLANTED(dead_and_sidelined_links_are_refused),
		PLANTED(lids_must_be_unique_and_in_the_tables),
		PLANTED(forwarding_loops_are_named_even_for_absent_hosts),
		PLANTED(a_credit_loop_is_found_though_every_packet_arrives),
		PLANTED(a_spanning_tree_can_close_a_credit_loop),
		PLANTED(spanning_trees_must_be_trees_over_all_switches),
		cmocka_unit_test(it_agrees_with_walking_every_path),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
