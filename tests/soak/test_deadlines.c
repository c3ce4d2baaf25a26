/* The judge of the storms, on faults that are planted where no manager can see them. */
#include "tests/soak/harness/scenario.h"

#include "mad/smp.h"
#include "sim/tables.h"

static struct world *judged(void **state, const char *shape)
{
	struct world *world = scenario_up(state, shape, NULL);

	world->deadlines = deadlines_create(world->harness);
	world_run(world, SIM_S(2));
	return world;
}

static const char *verdict_after(struct world *world, uint64_t ns)
{
	static struct error err;

	world_run(world, ns);
	return deadlines_check(world->deadlines, &err) ? err.text : "";
}

static void wipe_table(struct world *world, const char *name)
{
	uint8_t block[SIM_LFT_BLOCK_SIZE];

	memset(block, SIM_NO_PORT, sizeof(block));
	sim_lft_write(world->sim, fabric_switch_of(world_truth(world), scenario_port(world, name)),
		      0, block);
}

static void a_route_that_stays_broken_is_late(void **state)
{
	struct world *world = judged(state, "tree:2,2,1");
	uint64_t bound_ns = deadlines_bounds(world->deadlines).route_ns;

	assert_in_range(bound_ns, SIM_MS(250), SIM_MS(500));
	wipe_table(world, "spine0");
	assert_string_equal(verdict_after(world, bound_ns), "");
	assert_contains(verdict_after(world, SIM_MS(300)), "late route");
	assert_contains(verdict_after(world, 0), "lost at spine0");
}

static void a_host_that_stays_in_init_is_late(void **state)
{
	struct world *world = judged(state, "tree:2,2,1");

	world->sim->fabric->ports[scenario_port(world, "h00003")].state = PORT_INIT;
	assert_contains(verdict_after(world, SIM_MS(100)), "late host");
	assert_contains(verdict_after(world, SIM_S(1)), "h00003");
}

static void a_sick_switch_on_the_only_way_excuses_a_route(void **state)
{
	struct world *world = judged(state, "tree:2,2,1");

	sim_mute(world->sim, scenario_node(world, "spine0"), true);
	wipe_table(world, "spine0");
	assert_string_equal(verdict_after(world, SIM_S(20)), "");
	assert_true(scenario_lost_pairs(world));
}

static void a_sick_host_excuses_no_other(void **state)
{
	struct world *world = judged(state, "tree:2,2,1");

	sim_mute(world->sim, scenario_node(world, "h00003"), true);
	wipe_table(world, "spine0");
	assert_contains(verdict_after(world, SIM_S(1)), "late route");
}

static void a_stopped_manager_is_excused(void **state)
{
	struct world *world = judged(state, "tree:2,2,2");

	sm_harness_stop(world->harness);
	sim_unlink(world->sim, scenario_port(world, "leaf1:3"));
	assert_string_equal(verdict_after(world, SIM_S(20)), "");
	assert_true(scenario_lost_pairs(world));
	sm_harness_start(world->harness);
	assert_string_equal(verdict_after(world, SIM_S(20)), "");
	assert_int_equal(scenario_lost_pairs(world), 0);
}

static void a_fault_without_a_trap_may_wait_for_the_light_sweep(void **state)
{
	struct world *world = judged(state, "tree:2,2,2");
	uint64_t lost_ms = 0;

	sim_set_lacking(world->sim, scenario_node(world, "leaf1"), SIM_TRAPS);
	sim_set_lacking(world->sim, scenario_node(world, "spine0"), SIM_TRAPS);
	for (unsigned pull = 0; pull < 3; pull++) {
		world_run(world, SIM_S(131));
		sim_unlink(world->sim, scenario_port(world, "leaf1:3"));
		for (; scenario_lost_pairs(world) && lost_ms < 20000; lost_ms += 100)
			world_run(world, SIM_MS(100));
		sim_relink(world->sim, scenario_port(world, "leaf1:3"));
	}
	assert_in_range(lost_ms, 3000, 16000);
	assert_string_equal(verdict_after(world, 0), "");
}

static void smps_beyond_the_limit_are_seen(void **state)
{
	struct world *world = judged(state, "tree:2,2,1");
	uint8_t mad[MAD_SIZE];

	for (unsigned tid = 0; tid <= world->harness->config->max_smps; tid++) {
		smp_build(mad, UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0, 0x7f000000 + tid,
			  &(struct dr_path){ 0 });
		world->harness->io.send(
			&world->harness->io,
			&(struct mad_packet){
				{ .lid = PERMISSIVE_LID }, mad, MAD_SIZE, .timeout_ms = 100 });
	}
	assert_contains(verdict_after(world, SIM_MS(100)), "too many SMPs");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_route_that_stays_broken_is_late),
		SCENARIO(a_host_that_stays_in_init_is_late),
		SCENARIO(a_sick_switch_on_the_only_way_excuses_a_route),
		SCENARIO(a_sick_host_excuses_no_other),
		SCENARIO(a_stopped_manager_is_excused),
		SCENARIO(a_fault_without_a_trap_may_wait_for_the_light_sweep),
		SCENARIO(smps_beyond_the_limit_are_seen),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
