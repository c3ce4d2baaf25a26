#include "routing/router.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"

static const struct {
	const char *shape, *engine;
	unsigned lmc;
} cases[] = {
	{ "tree:6,8,4 --scramble", "fattree", 0 },
	{ "tree3:3,3,3,4,3 --scramble", "fattree", 1 },
	{ "tree3:3,3,3,4,3 --scramble", "auto", 0 },
	{ "torus:2,5,5", "general", 1 },
	{ "torus:2,5,5", "auto", 0 },
};

#define FOREACH_CASE(i) for (size_t i = 0; (i) < sizeof(cases) / sizeof(*cases); (i)++)

static struct plan *route(struct route_request request)
{
	struct error err;
	struct plan *plan = router_plan(&request, &err);

	if (!plan || plan->refusal)
		fail_msg("%s", plan ? plan->refusal : err.text);
	return plan;
}

static struct plan *restart(const struct fabric *fabric, const char *engine,
			    const struct plan *before)
{
	struct plan *held = plan_copy(before, fabric);
	struct plan *plan = route((struct route_request){ fabric, engine, .held = held });

	plan_put(held);
	return plan;
}

static uint32_t any_trunk(const struct fabric *fabric, struct rng *rng)
{
	for (;;) {
		uint32_t port = rng_below(rng, fabric->port_count);

		if (fabric_is_switch_port(fabric, port) &&
		    fabric_is_switch_port(fabric, fabric->ports[port].peer))
			return port;
	}
}

static void replan(struct plan **plan, const struct fabric *fabric, const char *engine)
{
	struct plan *next = route((struct route_request){ fabric, engine, .previous = *plan });

	plan_put(*plan);
	*plan = next;
}

static void forget_a_host(struct fabric *fabric)
{
	uint32_t port = 0;

	while (fabric_is_switch_port(fabric, port) || !fabric_lid_of(fabric, port))
		port++;
	fabric_disconnect(fabric, port);
	fabric_edit_endpoint(fabric, port)->lid = 0;
}

static void assert_same_lanes(const struct fabric *fabric, const struct plan *a,
			      const struct plan *b)
{
	assert_int_equal(a->lane_count, b->lane_count);
	for (uint32_t sw = 0; a->turn_vl && sw < a->switch_count; sw++) {
		size_t side = fabric_switch_node(fabric, sw)->port_count + 1;
		const struct port *ports =
			fabric->ports + fabric_switch_node(fabric, sw)->first_port;

		for (size_t turn = 0; turn < side * side; turn++)
			if (ports[turn / side].peer != NO_INDEX &&
			    ports[turn % side].peer != NO_INDEX)
				assert_int_equal(a->turn_vl[sw][turn], b->turn_vl[sw][turn]);
	}
}

static void a_restart_changes_nothing_and_repairs_stay_small(void **state)
{
	FOREACH_CASE(i)
	{
		size_t usual = 0, after_restart = 0, unattended = 0;

		for (uint64_t seed = 0; seed < 6; seed++) {
			const char *engine = cases[i].engine;
			struct fabric *fabric = routes_shape(cases[i].shape, cases[i].lmc);
			struct plan *old =
				route((struct route_request){ fabric, .engine = engine });
			struct rng rng = { seed };

			if (seed) {
				fabric_disconnect(fabric, any_trunk(fabric, &rng));
				replan(&old, fabric, engine);
			}
			if (seed == 1)
				forget_a_host(fabric);

			struct plan *kept = restart(fabric, engine, old), *base = plan_get(old);

			assert_int_equal(routes_count_changes(kept, old), 0);
			assert_same_lanes(fabric, kept, old);
			assert_string_equal(kept->engine, old->engine);
			assert_contains(kept->reason, "adopted");
			fabric_disconnect(fabric, any_trunk(fabric, &rng));

			struct plan *late = restart(fabric, engine, base);

			replan(&old, fabric, engine);
			replan(&kept, fabric, engine);
			usual += routes_count_changes(old, base);
			after_restart += routes_count_changes(kept, base);
			unattended += routes_count_changes(late, base);
			plan_put(late);
			plan_put(base);
			plan_put(kept);
			plan_put(old);
			fabric_destroy(fabric);
		}
		assert_in_range(after_restart, 1, usual * 3 / 2);
		assert_in_range(unattended, 1, usual * 2);
	}
}

static void safe_tables_are_kept_whoever_made_them(void **state)
{
	for (uint64_t seed = 0; seed < 120; seed++) {
		const char *engine = seed % 2 ? "general" : "fattree";
		struct rng rng = { seed };
		struct fabric *fabric =
			seed % 4 ? routes_tangle(&rng) : routes_shape(cases[1].shape, 0);
		struct plan *old = route((struct route_request){ fabric, .engine = engine });

		for (int left = seed % 4 ? 0 : 8; left--;) {
			uint32_t port = any_trunk(fabric, &rng), peer = fabric->ports[port].peer;

			fabric_disconnect(fabric, port);
			if (!routes_connected(fabric))
				fabric_connect(fabric, port, peer);
			replan(&old, fabric, engine);
		}

		struct plan *plan = restart(fabric, seed % 8 ? "auto" : engine, old);

		assert_int_equal(routes_count_changes(plan, old), 0);
		plan_put(plan);
		plan_put(old);
		fabric_destroy(fabric);
	}
}

/* Leaves out the switches at the ends of the branches, as an MFT does where there is no member. */
static void prune_tree(const struct fabric *fabric, uint8_t *toward_root)
{
	bool is_parent[UINT8_MAX] = { 0 };

	assert_true(fabric->switch_count <= sizeof(is_parent));
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		uint32_t port = fabric_switch_node(fabric, sw)->first_port + toward_root[sw];

		if (toward_root[sw])
			is_parent[fabric_switch_of(fabric, fabric->ports[port].peer)] = true;
	}
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (!is_parent[sw])
			toward_root[sw] = NO_ROUTE;
}

static bool tree_has_port(const struct fabric *fabric, const struct plan *plan, uint32_t port)
{
	return plan->trees->toward_root[fabric_switch_of(fabric, port)] ==
	       fabric->ports[port].number;
}

static void a_held_tree_that_lacks_some_switches_is_kept(void **state)
{
	/* After these losses of cables, only some links can join the missing switches to the tree.
	 */
	static const uint64_t seeds[] = { 257, 296 };

	for (size_t at = 0; at < sizeof(seeds) / sizeof(*seeds); at++) {
		struct rng rng = { seeds[at] };
		struct fabric *fabric = routes_shape("tree:3,5,3,2 --scramble", 0);
		struct plan *old = route((struct route_request){ fabric, .engine = "general" });

		for (int i = 0; i < 6; i++) {
			fabric_disconnect(fabric, any_trunk(fabric, &rng));
			replan(&old, fabric, "general");
		}

		struct plan *held = plan_copy(old, fabric);

		prune_tree(fabric, held->trees->toward_root);

		struct plan *plan =
			route((struct route_request){ fabric, "general", .held = held });

		assert_int_equal(routes_count_changes(plan, old), 0);
		assert_int_equal(plan->lane_count, old->lane_count);
		for (uint32_t port = 0; port < fabric->port_count; port++)
			if (fabric_is_trunk(fabric, port) && tree_has_port(fabric, held, port))
				assert_true(tree_has_port(fabric, plan, port) ||
					    tree_has_port(fabric, plan, fabric->ports[port].peer));
		plan_put(plan);
		plan_put(held);
		plan_put(old);
		fabric_destroy(fabric);
	}
}

static void a_blank_switch_costs_the_others_nothing(void **state)
{
	struct fabric *fabric = routes_shape(cases[1].shape, 0);
	struct plan *old = routes_plan(fabric, NULL);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		struct plan *held = plan_copy(old, fabric);

		lft_put(held->lft[sw]);
		held->lft[sw] = NULL;

		struct plan *plan = route((struct route_request){ fabric, .held = held });

		held->lft[sw] = lft_get(plan->lft[sw]);
		assert_int_equal(routes_count_changes(plan, held), 0);
		plan_put(plan);
		plan_put(held);
	}
	plan_put(old);
	fabric_destroy(fabric);
}

static void fattree_replaces_tables_that_it_cannot_carry_on_from(void **state)
{
	struct fabric *fabric = routes_shape("torus:2,5,5", 0);
	struct plan *old = route((struct route_request){ fabric, .engine = "general" });
	struct plan *fresh = route((struct route_request){ fabric, .engine = "fattree" });
	struct plan *plan = restart(fabric, "fattree", old);

	assert_int_equal(routes_count_changes(plan, fresh), 0);
	plan_put(plan);
	plan_put(fresh);
	plan_put(old);
	fabric_destroy(fabric);
}

/* On these fabrics `general` often changes fewer entries, and would then rewrite SL2VL tables. */
static void a_repair_at_a_restart_does_not_change_the_chosen_engine(void **state)
{
	unsigned general_would_win = 0;

	for (uint64_t seed = 0; seed < 40; seed++) {
		struct rng rng = { seed };
		struct fabric *fabric = routes_shape("torus:2,5,5", 0);
		struct plan *old = route((struct route_request){ fabric, .engine = "fattree" });

		fabric_disconnect(fabric, any_trunk(fabric, &rng));

		struct plan *open = route((struct route_request){ fabric, .held = old });
		struct plan *kept =
			route((struct route_request){ fabric, .held = old, .chosen = "fattree" });

		assert_string_equal(kept->engine, "fattree");
		assert_true(routes_count_changes(open, old) <= routes_count_changes(kept, old));
		general_would_win += !strcmp(open->engine, "general");
		plan_put(kept);
		plan_put(open);
		plan_put(old);
		fabric_destroy(fabric);
	}
	assert_true(general_would_win > 0);
}

static void no_review_replaces_adopted_tables(void **state)
{
	static const char *const engines[] = { "auto", "fattree", "general" };
	struct fabric *fabric = routes_shape("torus:2,5,5", 0);
	struct plan *old = route((struct route_request){ fabric, .engine = "fattree" });

	for (int i = 0; i < 3; i++) {
		struct plan *plan = restart(fabric, engines[i], old);
		struct route_request request = { fabric, engines[i], .previous = plan };
		struct route_review review;
		struct error err;

		assert_int_equal(routes_count_changes(plan, old), 0);
		assert_true(plan->adopted && plan->review_is_due);
		assert_null(router_review(&request, &review, &err));
		assert_true(review.was_made);
		if (strcmp(engines[i], "fattree") != 0)
			assert_true(review.fresh_bandwidth > 1.05 * review.bandwidth);
		plan_put(plan);
	}
	plan_put(old);
	fabric_destroy(fabric);
}

static void any_tables_give_a_verified_plan(void **state)
{
	static const char *const engines[] = { "auto", "fattree", "general" };

	for (uint64_t seed = 0; seed < 90; seed++) {
		struct rng rng = { seed };
		struct fabric *fabric = routes_tangle(&rng);
		struct plan *old =
			route((struct route_request){ fabric, .engine = engines[seed / 3 % 3] });

		for (uint32_t left = 1U << rng_below(&rng, 11); left--;)
			old->lft[rng_below(&rng, old->switch_count)]
				->port[rng_below(&rng, old->lid_count)] =
				rng_below(&rng, left % 4 ? 8 : 256);

		struct plan *plan = restart(fabric, engines[seed % 3], old);

		fabric->switches[rng_below(&rng, fabric->switch_count)].frozen = true;
		fabric->switches[rng_below(&rng, fabric->switch_count)].avoided = true;
		fabric->ports[rng_below(&rng, fabric->port_count)].avoided = true;
		replan(&plan, fabric, engines[seed % 3]);
		assert_true(plan->turn_vl || routes_are_sound(fabric, plan));
		plan_put(plan);
		plan_put(old);
		fabric_destroy(fabric);
	}
}

/* Counts the entries and tree links that use a port, and with `transit` only those that go on. */
static size_t count_uses(const struct fabric *fabric, const struct plan *plan, uint32_t port,
			 bool transit)
{
	uint32_t sw = fabric_switch_of(fabric, port), peer = fabric->ports[port].peer;
	uint32_t far = fabric_switch_of(fabric, peer);
	size_t count = 0;

	for (uint32_t lid = 0; lid < plan->lid_count; lid++) {
		uint32_t next =
			fabric_node_of(fabric, peer)->first_port + plan_port(plan, far, lid);

		count += plan_port(plan, sw, lid) == fabric->ports[port].number &&
			 (!transit || fabric_is_switch_port(fabric, fabric->ports[next].peer));
	}
	for (uint32_t i = 0; !transit && i < plan->tree_count; i++)
		count += plan->trees[i].toward_root[sw] == fabric->ports[port].number;
	return count;
}

static void assert_no_transit(const struct fabric *fabric, const struct plan *plan, uint32_t sw)
{
	size_t branches = 0;

	for (uint32_t port = 0; port < fabric->port_count; port++) {
		uint32_t near = fabric_switch_of(fabric, port), peer = fabric->ports[port].peer;

		if (near == NO_INDEX || fabric_switch_of(fabric, peer) != sw)
			continue;
		assert_int_equal(count_uses(fabric, plan, port, true), 0);
		for (uint32_t i = 0; i < plan->tree_count; i++)
			branches +=
				plan->trees[i].toward_root[near] == fabric->ports[port].number ||
				plan->trees[i].toward_root[sw] == fabric->ports[peer].number;
	}
	assert_int_equal(branches, plan->tree_count);
}

static void what_is_avoided_is_left_and_taken_back(void **state)
{
	FOREACH_CASE(i)
	{
		const char *engine = cases[i].engine;
		struct fabric *fabric = routes_shape(cases[i].shape, cases[i].lmc);
		struct plan *first = route((struct route_request){ fabric, .engine = engine });
		struct rng rng = { i };

		for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
			struct plan *plan = plan_get(first);
			uint32_t port = any_trunk(fabric, &rng);

			fabric->switches[sw].avoided = fabric->switches[sw].frozen = true;
			replan(&plan, fabric, engine);
			assert_no_transit(fabric, plan, sw);
			assert_memory_equal(plan->lft[sw]->port, first->lft[sw]->port,
					    plan->lid_count);
			fabric->switches[sw].avoided = fabric->switches[sw].frozen = false;
			fabric->ports[port].avoided = true;
			replan(&plan, fabric, engine);
			assert_int_equal(count_uses(fabric, plan, port, false), 0);
			assert_int_equal(count_uses(fabric, plan, fabric->ports[port].peer, false),
					 0);
			fabric->ports[port].avoided = false;
			replan(&plan, fabric, engine);
			assert_int_equal(routes_count_changes(plan, first), 0);
			plan_put(plan);
		}
		plan_put(first);
		fabric_destroy(fabric);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_restart_changes_nothing_and_repairs_stay_small),
		cmocka_unit_test(safe_tables_are_kept_whoever_made_them),
		cmocka_unit_test(a_held_tree_that_lacks_some_switches_is_kept),
		cmocka_unit_test(a_blank_switch_costs_the_others_nothing),
		cmocka_unit_test(fattree_replaces_tables_that_it_cannot_carry_on_from),
		cmocka_unit_test(a_repair_at_a_restart_does_not_change_the_chosen_engine),
		cmocka_unit_test(no_review_replaces_adopted_tables),
		cmocka_unit_test(any_tables_give_a_verified_plan),
		cmocka_unit_test(what_is_avoided_is_left_and_taken_back),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
