/* Multicast beside a mute switch: one whose SMA is silent, but which keeps forwarding. */
#include "tests/soak/checks/write_audit.h"

#include <stdlib.h>

#include "mad/smp.h"
#include "tests/unit/joins.h"
#include "util/alloc.h"
#include "util/log.h"

enum { FIRST_TEST_MLID_INDEX = 8, TEST_GROUPS = 4 };

static void set_member(struct testbed *testbed, uint32_t mlid_index, uint32_t host, bool joins)
{
	struct groups *groups = (struct groups *)manager_groups(testbed->harness->manager);
	struct group_params params = groups->by_mlid[0]->params;

	params.mgid[8] = mlid_index;
	groups_set_join_state(
		groups, groups->by_mlid[mlid_index] ?: groups_add(groups, &params, mlid_index),
		fabric_guid_of(testbed_truth(testbed), host), joins ? JOIN_FULL : 0);
	sm_harness_wake(testbed->harness);
}

/* Joins or leaves the test groups for each host on that port of a leaf other than `skipped`. */
static void set_members(struct testbed *testbed, uint32_t first_mlid_index, unsigned number,
			uint32_t skipped, bool joins)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (uint32_t host = 0; host < truth->port_count; host++) {
		uint32_t at = truth->ports[host].peer;

		if (!is_active_host(truth, host) || truth->ports[at].number != number ||
		    truth->ports[at].node == skipped)
			continue;
		for (uint32_t i = 0; i < TEST_GROUPS; i++)
			set_member(testbed, first_mlid_index + i, host, joins);
	}
}

/* The mute switch's own hosts are left alone, because its MFT cannot be changed for them. */
static void check_mute_switch(struct testbed *testbed, uint32_t node)
{
	set_members(testbed, FIRST_TEST_MLID_INDEX, 1, NO_INDEX, true);
	assert_each_hears_each_once(testbed, SIM_S(1));
	testbed_audit_writes(testbed);
	sim_mute(testbed->sim, node, true);
	assert_each_hears_each_once(testbed, SIM_S(20));
	assert_true(has_mute_switch(testbed));
	set_members(testbed, FIRST_TEST_MLID_INDEX, 2, node, true);
	set_members(testbed, FIRST_TEST_MLID_INDEX + MFT_BLOCK_SIZE, 2, node, true);
	assert_each_hears_each_once(testbed, SIM_S(1));
	set_members(testbed, FIRST_TEST_MLID_INDEX, 1, node, false);
	manager_request_sweep(testbed->harness->manager);
	assert_each_hears_each_once(testbed, SIM_S(5));
	sim_mute(testbed->sim, node, false);
	set_members(testbed, FIRST_TEST_MLID_INDEX, 1, NO_INDEX, true);
	assert_each_hears_each_once(testbed, SIM_S(20));
	assert_false(has_mute_switch(testbed));
}

static void multicast_works_beside_any_mute_switch_of_a_tree(void **state)
{
	static const char *const shapes[] = { "tree:2,4,2", "tree:3,4,3", "tree3:2,2,2,3,2" };

	for (size_t i = 0; i < 2 * ARRAY_SIZE(shapes); i++) {
		const char *const settings[] = { "routing", i % 2 ? "general" : "auto", NULL };

		for (uint32_t sw = 0, count = 1; sw < count; sw++) {
			struct testbed *testbed = scenario_up(state, shapes[i / 2], settings);
			const struct fabric *truth = testbed_truth(testbed);

			count = truth->switch_count;
			log_info("MUTE: switch %u of %s, %s", sw, shapes[i / 2], settings[1]);
			if (sw !=
			    fabric_switch_of(truth, truth->ports[testbed->harness->port].peer))
				check_mute_switch(testbed, truth->switches[sw].node);
			scenario_end(state);
		}
	}
}

/*
 * If the tree branched at the mute switch, only that switch's hosts are affected, and no lane has a
 * credit loop.
 */
static void a_mute_switch_where_the_tree_branches_affects_only_its_own_hosts(void **state)
{
	const char *const settings[] = { "routing", "general", NULL };
	struct testbed *testbed = scenario_up(state, "random:1,16,3", settings);
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t own = testbed->harness->port,
		 *copies = xcalloc(truth->port_count, sizeof(*copies));
	unsigned forks = 0;
	struct error err;

	assert_non_null(manager_view(testbed->harness->manager)->plan->turn_vl);
	for (uint32_t sw = 0; sw < truth->switch_count; sw++) {
		if (sw == fabric_switch_of(truth, truth->ports[own].peer))
			continue;
		sim_mute(testbed->sim, truth->switches[sw].node, true);
		testbed_run(testbed, SIM_S(20));
		forks += find_mute_fork(testbed) == sw;
		if (sim_audit_loops_excusing(testbed->sim, 0, find_mute_fork(testbed), &err))
			fail_msg("%s", err.text);
		memset(copies, 0, truth->port_count * sizeof(*copies));
		sim_trace_multicast(testbed->sim, own, FIRST_MLID, DEFAULT_PKEY, 0, copies);
		for (uint32_t to = 0; to < truth->port_count; to++)
			if (to != own && is_active_host(truth, to) &&
			    fabric_switch_of(truth, truth->ports[to].peer) !=
				    find_mute_fork(testbed))
				assert_int_equal(copies[to], 1);
		sim_mute(testbed->sim, truth->switches[sw].node, false);
		assert_each_hears_each_once(testbed, SIM_S(5));
	}
	assert_int_not_equal(forks, 0);
	free(copies);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(multicast_works_beside_any_mute_switch_of_a_tree),
		SCENARIO(a_mute_switch_where_the_tree_branches_affects_only_its_own_hosts),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
