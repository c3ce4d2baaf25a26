/* Plans that follow a previous one: as safe as the first, and as little changed as can be. */
#include <stdio.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#include "routing/engine.h"
#include "routing/verify/verify.h"
#include "tests/unit/routing/routes.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

static const char tree3[] = "tree3:3,3,3,4,3 --scramble";

static void replan(const struct fabric *fabric, struct plan **plan)
{
	struct plan *next = routes_plan(fabric, *plan);

	assert_true(routes_are_sound(fabric, next));
	plan_put(*plan);
	*plan = next;
}

static void assert_shares_everything(const struct fabric *fabric, const struct plan *plan)
{
	struct plan *next = routes_plan(fabric, plan);

	assert_memory_equal(next->lft, plan->lft, plan->switch_count * sizeof(*plan->lft));
	for (uint32_t tree = 0; tree < plan->tree_count; tree++)
		assert_memory_equal(next->trees[tree].toward_root, plan->trees[tree].toward_root,
				    plan->switch_count);
	plan_put(next);
}

static void remove_node(struct fabric *fabric, uint32_t node)
{
	fabric->nodes[node].present = false;
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++)
		fabric_disconnect(fabric, fabric_port_at(fabric, node, number));
}

static void mend_port(struct fabric *fabric, uint32_t port)
{
	uint32_t peer = fabric->ports[port].last_peer;

	if (peer != NO_INDEX && fabric_node_of(fabric, port)->present &&
	    fabric_node_of(fabric, peer)->present)
		fabric_connect(fabric, port, peer);
}

static void restore_node(struct fabric *fabric, uint32_t node)
{
	fabric->nodes[node].present = true;
	for (unsigned number = 1; number <= fabric->nodes[node].port_count; number++)
		mend_port(fabric, fabric_port_at(fabric, node, number));
}

static uint32_t draw_port(const struct fabric *fabric, struct rng *rng)
{
	for (;;) {
		uint32_t port = rng_below(rng, fabric->port_count);

		if (fabric->ports[port].number &&
		    (fabric->ports[port].last_peer != NO_INDEX || rng_chance(rng, 0.02)))
			return port;
	}
}

static void fail_or_mend(struct fabric *fabric, struct rng *rng)
{
	uint32_t port = draw_port(fabric, rng), peer = fabric->ports[port].peer;
	uint32_t node = fabric->ports[port].node;

	if (!fabric->nodes[node].present)
		restore_node(fabric, node);
	else if (peer == NO_INDEX || fabric->ports[port].sidelined)
		mend_port(fabric, port);
	else if (rng_chance(rng, 0.2))
		remove_node(fabric, node);
	else if (rng_chance(rng, 0.3))
		fabric->ports[port].sidelined = fabric->ports[peer].sidelined = true;
	else
		fabric_disconnect(fabric, port);
}

static void rebuild(struct fabric *fabric, struct rng *rng)
{
	uint32_t a = draw_port(fabric, rng), b = draw_port(fabric, rng);
	const struct node *far = fabric_node_of(fabric, b);

	if (a == b || !fabric_node_of(fabric, a)->present || !far->present ||
	    far->type != NODE_SWITCH)
		return;
	if (rng_chance(rng, 0.3))
		a = fabric_port_at(fabric, routes_add_node(fabric, 1 + rng_below(rng, 3), 4), 1);
	fabric_connect(fabric, a, b);

	uint32_t renumbered = draw_port(fabric, rng);

	if (fabric_is_end_port(fabric, renumbered))
		fabric_edit_endpoint(fabric, renumbered)->lid = 0;
	routes_number(fabric, rng_below(rng, 2));
}

/* Makes a few changes, and takes them back if they split the fabric. */
static void disturb(struct fabric **fabric, struct rng *rng, double rebuilding)
{
	struct fabric *changed = fabric_copy(*fabric);

	for (unsigned left = 1 + rng_below(rng, 3); left--;)
		(rng_chance(rng, rebuilding) ? rebuild : fail_or_mend)(changed, rng);
	if (!routes_connected(changed)) {
		fabric_destroy(changed);
		return;
	}
	fabric_destroy(*fabric);
	*fabric = changed;
}

static void any_series_of_changes_stays_safe(void **state)
{
	for (uint64_t seed = 0; seed < 60; seed++) {
		struct rng rng = { seed };
		struct fabric *fabric = seed % 6 ? routes_tangle(&rng) : routes_shape(tree3, 0);
		struct plan *plan = NULL;

		for (unsigned step = 0; step < 20; step++) {
			replan(fabric, &plan);
			assert_shares_everything(fabric, plan);
			disturb(&fabric, &rng, 0.3);
		}
		plan_put(plan);
		fabric_destroy(fabric);
	}
}

/* Returns whether the verifier accepts the plan. */
static bool judge_both_ways(const struct fabric *fabric, const struct plan *plan,
			    struct turn_counts *turn_counts)
{
	struct error of_fresh = { 0 }, of_kept = { 0 };
	struct channels *fresh = verify_prove(fabric, plan, NULL, &of_fresh);
	struct channels *kept = verify_prove(fabric, plan, turn_counts, &of_kept);
	bool safe = fresh != NULL;

	assert_int_equal(kept != NULL, safe);
	assert_string_equal(of_kept.text, of_fresh.text);
	if (fresh && kept)
		assert_memory_equal(kept->next, fresh->next,
				    fresh->count * fresh->words * sizeof(*fresh->next));
	channels_destroy(fresh);
	channels_destroy(kept);
	return safe;
}

static struct plan *spoil(const struct fabric *fabric, const struct plan *plan, struct rng *rng)
{
	struct plan *spoilt = plan_copy(plan, fabric);
	uint32_t sw = rng_below(rng, plan->switch_count);

	if (spoilt->lft[sw])
		engine_set_port(spoilt, sw, rng_below(rng, plan->lid_count),
				rng_chance(rng, 0.1) ? NO_ROUTE : rng_below(rng, 9));
	return spoilt;
}

static void a_kept_turn_counts_judges_like_a_fresh_one(void **state)
{
	struct turn_counts *turn_counts = turn_counts_create();
	unsigned verdicts[2] = { 0 };

	for (uint64_t seed = 0; seed < 12; seed++) {
		struct rng rng = { seed };
		struct fabric *fabric = seed % 3 ? routes_shape(tree3, 4) : routes_tangle(&rng);
		struct plan *plan = routes_plan(fabric, NULL);

		for (unsigned round = 0; round < 25; round++) {
			struct plan *spoilt = spoil(fabric, plan, &rng);

			verdicts[judge_both_ways(fabric, spoilt, turn_counts)]++;
			plan_put(spoilt);
			disturb(&fabric, &rng, 0.1);
			verdicts[judge_both_ways(fabric, plan, turn_counts)]++;
			replan(fabric, &plan);
			assert_true(judge_both_ways(fabric, plan, turn_counts));
		}
		plan_put(plan);
		fabric_destroy(fabric);
	}
	assert_true(verdicts[false] > 100 && verdicts[true] > 50);
	turn_counts_destroy(turn_counts);
}

static void mending_everything_restores_the_first_tables(void **state)
{
	for (uint64_t seed = 0; seed < 40; seed++) {
		struct rng rng = { seed };
		struct fabric *whole =
			seed % 4 ? routes_tangle(&rng) : routes_shape(tree3, seed % 8 / 4);
		struct fabric *fabric = fabric_copy(whole);
		struct plan *first = routes_plan(whole, NULL), *plan = plan_get(first);

		for (unsigned step = 0; step < 15; step++) {
			disturb(&fabric, &rng, 0);
			replan(fabric, &plan);
		}
		replan(whole, &plan);
		assert_int_equal(routes_count_changes(first, plan), 0);
		plan_put(plan);
		plan_put(first);
		fabric_destroy(fabric);
		fabric_destroy(whole);
	}
}

static void hosts_and_names_come_and_go_unnoticed(void **state)
{
	struct fabric *fabric = routes_shape(tree3, 1);
	struct plan *plan = routes_plan(fabric, NULL);

	for (uint32_t host = 0; host < 36; host++) {
		snprintf((char *)fabric->nodes[host].description, NODE_DESCRIPTION_SIZE, "n%u",
			 host * 7 % 36);
		if (host < 20)
			remove_node(fabric, host);
		else
			restore_node(fabric, host - 20);
		assert_shares_everything(fabric, plan);
	}
	plan_put(plan);
	fabric_destroy(fabric);
}

static void a_new_host_adds_only_its_own_entries(void **state)
{
	struct fabric *fabric = routes_shape(tree3, 0);
	struct plan *first = routes_plan(fabric, NULL), *plan = plan_get(first);

	routes_cable(fabric, routes_add_node(fabric, NODE_ADAPTER, 1),
		     routes_node(fabric, "leaf2-1"));
	routes_number(fabric, 0);
	replan(fabric, &plan);
	assert_int_equal(routes_count_changes(first, plan), fabric->switch_count);
	plan_put(plan);
	plan_put(first);
	fabric_destroy(fabric);
}

static void assert_only_broken_routes_moved(const struct fabric *fabric, const struct plan *before,
					    const struct plan *after, uint32_t lid)
{
	uint32_t path[16];

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		size_t count = routes_walk(fabric, before, sw, lid, path);

		if (fabric->ports[path[count - 1]].peer != NO_INDEX)
			assert_int_equal(plan_port(after, sw, lid), plan_port(before, sw, lid));
	}
}

static void a_pulled_cable_moves_only_the_host_routes_on_it(void **state)
{
	struct fabric *fabric = routes_shape(tree3, 0);
	struct plan *first = routes_plan(fabric, NULL);
	unsigned cables = 0;

	for (uint32_t port = fabric->nodes[36].first_port; port < fabric->port_count; port++) {
		if (fabric->ports[port].peer == NO_INDEX || fabric->ports[port].peer < port)
			continue;
		fabric_disconnect(fabric, port);

		struct plan *plan = routes_plan(fabric, first);

		for (uint32_t lid = 1; lid <= 36; lid++)
			assert_only_broken_routes_moved(fabric, first, plan, lid);
		cables++;
		plan_put(plan);
		mend_port(fabric, port);
	}
	assert_int_equal(cables, 72);
	plan_put(first);
	fabric_destroy(fabric);
}

static void a_leaf_that_reboots_keeps_its_hosts_routes(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,6,4", 0);
	struct plan *first = routes_plan(fabric, NULL), *plan = plan_get(first);
	uint32_t leaf = routes_node(fabric, "leaf5");

	remove_node(fabric, leaf);
	replan(fabric, &plan);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		assert_ptr_equal(plan->lft[sw],
				 fabric->switches[sw].node == leaf ? NULL : first->lft[sw]);
	plan_put(plan);
	plan_put(first);
	fabric_destroy(fabric);
}

static void a_pulled_cable_moves_one_branch_of_one_spanning_tree(void **state)
{
	struct fabric *fabric = routes_shape("tree:4,6,4", 0);
	struct plan *first = routes_plan(fabric, NULL), *plan = plan_get(first);
	unsigned changes = 0;

	fabric_disconnect(fabric, routes_port(fabric, "leaf3", "spine1"));
	replan(fabric, &plan);
	for (uint32_t tree = 0; tree < plan->tree_count; tree++)
		for (uint32_t sw = 0; sw < plan->switch_count; sw++)
			changes += plan->trees[tree].toward_root[sw] !=
				   first->trees[tree].toward_root[sw];
	assert_int_equal(changes, 1);
	plan_put(plan);
	plan_put(first);
	fabric_destroy(fabric);
}

static void a_new_spine_takes_its_share(void **state)
{
	struct fabric *fabric = routes_shape("tree:6,4,2", 0);
	struct plan *plan = routes_plan(fabric, NULL);
	uint32_t spine = routes_add_node(fabric, NODE_SWITCH, 4), uplinks[4];

	for (uint32_t leaf = 0; leaf < 4; leaf++)
		uplinks[leaf] = routes_cable(fabric, 24 + leaf, spine);
	routes_number(fabric, 0);
	replan(fabric, &plan);
	for (uint32_t leaf = 0; leaf < 4; leaf++) {
		unsigned hosts = 0;

		for (uint32_t lid = 1; lid <= 24; lid++)
			hosts += plan_port(plan, fabric_switch_of(fabric, uplinks[leaf]), lid) ==
				 fabric->ports[uplinks[leaf]].number;
		assert_in_range(hosts, 5, 7); /* A third of the 18 on other leaves. */
	}
	plan_put(plan);
	fabric_destroy(fabric);
}

static void a_host_that_came_during_a_failure_loses_its_detour(void **state)
{
	struct fabric *fabric = routes_shape("hyperx:1,3", 0);
	struct plan *plan = routes_plan(fabric, NULL);
	uint32_t direct = routes_port(fabric, "sw0", "sw1"), path[4];
	uint32_t host = routes_add_node(fabric, NODE_ADAPTER, 1);

	fabric_disconnect(fabric, direct);
	replan(fabric, &plan);
	routes_cable(fabric, host, routes_node(fabric, "sw1"));
	routes_number(fabric, 0);
	replan(fabric, &plan);
	mend_port(fabric, direct);
	replan(fabric, &plan);
	assert_int_equal(routes_walk(fabric, plan, fabric_switch_of(fabric, direct),
				     fabric_lid_of(fabric, fabric_port_at(fabric, host, 1)), path),
			 2);
	plan_put(plan);
	fabric_destroy(fabric);
}

static void the_thread_count_does_not_matter(void **state)
{
#ifdef _OPENMP
	/* Enough entries for threads to be used, once a new host has the load counted again. */
	struct fabric *fabric = routes_shape("tree3:12,16,2,36,1", 0);
	struct plan *firsts[2], *plans[2];

	for (int i = 0; i < 2; i++) {
		omp_set_num_threads(1 + 2 * i);
		firsts[i] = routes_plan(fabric, NULL);
	}
	assert_int_equal(routes_count_changes(firsts[0], firsts[1]), 0);
	fabric_disconnect(fabric, routes_port(fabric, "leaf9-1", "mid9-1"));
	routes_cable(fabric, routes_add_node(fabric, NODE_ADAPTER, 1),
		     routes_node(fabric, "leaf3-1"));
	routes_number(fabric, 0);
	for (int i = 0; i < 2; i++) {
		omp_set_num_threads(1 + 2 * i);
		plans[i] = routes_plan(fabric, firsts[i]);
	}
	assert_int_equal(routes_count_changes(plans[0], plans[1]), 0);
	plan_put(plans[0]);
	plan_put(plans[1]);
	plan_put(firsts[0]);
	plan_put(firsts[1]);
	fabric_destroy(fabric);
#else
	skip();
#endif
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_series_of_changes_stays_safe),
		cmocka_unit_test(a_kept_turn_counts_judges_like_a_fresh_one),
		cmocka_unit_test(mending_everything_restores_the_first_tables),
		cmocka_unit_test(hosts_and_names_come_and_go_unnoticed),
		cmocka_unit_test(a_new_host_adds_only_its_own_entries),
		cmocka_unit_test(a_pulled_cable_moves_only_the_host_routes_on_it),
		cmocka_unit_test(a_leaf_that_reboots_keeps_its_hosts_routes),
		cmocka_unit_test(a_pulled_cable_moves_one_branch_of_one_spanning_tree),
		cmocka_unit_test(a_new_spine_takes_its_share),
		cmocka_unit_test(a_host_that_came_during_a_failure_loses_its_detour),
		cmocka_unit_test(the_thread_count_does_not_matter),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
