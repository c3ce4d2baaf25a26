/*
 * Tests the deadline checks themselves, with faults planted in the emulator where no SM sees them.
 */
#include "tests/soak/harness/scenario.h"

#include "mad/smp.h"
#include "sim/tables.h"

static struct testbed *start_checks(void **state, const char *shape)
{
	struct testbed *testbed = scenario_up(state, shape, NULL);

	testbed->deadlines = deadlines_create(testbed->harness);
	testbed_run(testbed, SIM_S(2));
	return testbed;
}

static const char *verdict_after(struct testbed *testbed, uint64_t ns)
{
	static struct error err;

	testbed_run(testbed, ns);
	return deadlines_check(testbed->deadlines, &err) ? err.text : "";
}

static void wipe_table(struct testbed *testbed, const char *name)
{
	uint8_t block[SIM_LFT_BLOCK_SIZE];

	memset(block, SIM_NO_PORT, sizeof(block));
	sim_lft_write(testbed->sim,
		      fabric_switch_of(testbed_truth(testbed), scenario_port(testbed, name)), 0,
		      block);
}

static void a_route_that_stays_broken_is_late(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,2,1");
	uint64_t bound_ns = deadlines_bounds(testbed->deadlines).route_ns;

	assert_in_range(bound_ns, SIM_MS(250), SIM_MS(500));
	wipe_table(testbed, "spine0");
	assert_string_equal(verdict_after(testbed, bound_ns), "");
	assert_contains(verdict_after(testbed, SIM_MS(300)), "late route");
	assert_contains(verdict_after(testbed, 0), "lost at spine0");
}

static void a_host_that_stays_in_init_is_late(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,2,1");

	testbed->sim->fabric->ports[scenario_port(testbed, "h00003")].state = PORT_INIT;
	assert_contains(verdict_after(testbed, SIM_MS(100)), "late host");
	assert_contains(verdict_after(testbed, SIM_S(1)), "h00003");
}

static void a_mute_switch_on_the_only_route_excuses_the_sm(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,2,1");

	sim_mute(testbed->sim, scenario_node(testbed, "spine0"), true);
	wipe_table(testbed, "spine0");
	assert_string_equal(verdict_after(testbed, SIM_S(20)), "");
	assert_true(scenario_lost_pairs(testbed));
}

static void a_mute_host_excuses_no_route_between_other_hosts(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,2,1");

	sim_mute(testbed->sim, scenario_node(testbed, "h00003"), true);
	wipe_table(testbed, "spine0");
	assert_contains(verdict_after(testbed, SIM_S(1)), "late route");
}

static void a_stopped_manager_is_excused(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,2,2");

	sm_harness_stop(testbed->harness);
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf1:3"));
	assert_string_equal(verdict_after(testbed, SIM_S(20)), "");
	assert_true(scenario_lost_pairs(testbed));
	sm_harness_start(testbed->harness);
	assert_string_equal(verdict_after(testbed, SIM_S(20)), "");
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void a_fault_without_a_trap_may_wait_for_the_light_sweep(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,2,2");
	uint64_t lost_ms = 0;

	sim_set_lacking(testbed->sim, scenario_node(testbed, "leaf1"), SIM_TRAPS);
	sim_set_lacking(testbed->sim, scenario_node(testbed, "spine0"), SIM_TRAPS);
	for (unsigned pull = 0; pull < 3; pull++) {
		testbed_run(testbed, SIM_S(131));
		sim_unlink(testbed->sim, scenario_port(testbed, "leaf1:3"));
		for (; scenario_lost_pairs(testbed) && lost_ms < 20000; lost_ms += 100)
			testbed_run(testbed, SIM_MS(100));
		sim_relink(testbed->sim, scenario_port(testbed, "leaf1:3"));
	}
	assert_in_range(lost_ms, 3000, 16000);
	assert_string_equal(verdict_after(testbed, 0), "");
}

static void a_trap_from_the_far_end_of_an_untrained_cable_shows_nothing(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,3,2");
	uint32_t uplink = scenario_port(testbed, "leaf1:3"),
		 other = scenario_port(testbed, "leaf2:1");

	sim_set_lacking(testbed->sim, scenario_node(testbed, "leaf1"), SIM_TRAPS);
	sim_set_lacking(testbed->sim, scenario_node(testbed, "spine0"), SIM_TRAPS);
	testbed_run(testbed, SIM_S(131));
	testbed->sim->options.training_ns = SIM_S(60);
	sim_unlink(testbed->sim, uplink);
	sim_unlink(testbed->sim, other);
	sim_link(testbed->sim, uplink, other);
	assert_string_equal(verdict_after(testbed, SIM_S(1)), "");
	assert_true(scenario_lost_pairs(testbed));
	assert_string_equal(verdict_after(testbed, SIM_S(10)), "");
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void more_smps_than_max_smps_are_detected(void **state)
{
	struct testbed *testbed = start_checks(state, "tree:2,2,1");
	uint8_t mad[MAD_SIZE];

	for (unsigned tid = 0; tid <= testbed->harness->config->max_smps; tid++) {
		smp_build(mad, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, 0x7f000000 + tid,
			  &(struct dr_path){ 0 });
		testbed->harness->io.send(
			&testbed->harness->io,
			&(struct mad_packet){
				{ .lid = PERMISSIVE_LID }, mad, MAD_SIZE, .timeout_ms = 100 });
	}
	assert_contains(verdict_after(testbed, SIM_MS(100)), "too many SMPs");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_route_that_stays_broken_is_late),
		SCENARIO(a_host_that_stays_in_init_is_late),
		SCENARIO(a_mute_switch_on_the_only_route_excuses_the_sm),
		SCENARIO(a_mute_host_excuses_no_route_between_other_hosts),
		SCENARIO(a_stopped_manager_is_excused),
		SCENARIO(a_fault_without_a_trap_may_wait_for_the_light_sweep),
		SCENARIO(a_trap_from_the_far_end_of_an_untrained_cable_shows_nothing),
		SCENARIO(more_smps_than_max_smps_are_detected),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
