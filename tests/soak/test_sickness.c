/* Sick hardware is contained and named, while the rest of the fabric runs. */
#include "tests/soak/harness/scenario.h"

#include <malloc.h>

#include "mad/smp.h"
#include "sim/tables.h"
#include "tests/soak/faults/random_faults.h"
#include "tests/soak/faults/tenants.h"
#include "util/alloc.h"
#include "util/log.h"

static uint64_t lft_sets(struct world *world)
{
	return sim_stats(world->sim)->sets[UMAD_SM_ATTR_LINEAR_FT];
}

static uint32_t lid_of(const struct world *world, const char *name)
{
	return world_truth(world)->ports[scenario_port(world, name)].lid;
}

static bool is_active(const struct world *world, const char *name)
{
	return world_truth(world)->ports[scenario_port(world, name)].state == PORT_ACTIVE;
}

/* How many hosts' LIDs a switch sends out of that port. */
static unsigned routes_out_of(struct world *world, const char *name)
{
	const struct fabric *truth = world_truth(world);
	uint32_t port = scenario_port(world, name);
	unsigned count = 0;

	for (uint32_t host = 0; host < truth->port_count; host++)
		count += fabric_node_of(truth, host)->type == NODE_ADAPTER &&
			 truth->ports[host].lid &&
			 sim_lft_entry(world->sim, fabric_switch_of(truth, port),
				       truth->ports[host].lid) == truth->ports[port].number;
	return count;
}

static void assert_names(struct world *world, const char *kind, const char *a, const char *b)
{
	assert_contains(scenario_problem(world->harness, kind), a);
	assert_contains(scenario_problem(world->harness, kind), b);
	assert_true(manager_status(world->harness->manager)->subnet_up);
}

static void a_second_host_with_one_guid_is_set_aside(void **state)
{
	struct world *world = scenario_up(state, "tree:2,4,2", NULL);
	uint32_t lid = lid_of(world, "h00007"), incumbent = scenario_port(world, "h00007");
	uint32_t newcomer = scenario_port(world, "h00002");

	sim_duplicate_guid(world->sim, scenario_node(world, "h00002"),
			   scenario_node(world, "h00007"));
	world_run(world, SIM_S(30));
	assert_names(world, "duplicate-guid", "leaf3:2", "leaf1:1");
	assert_int_equal(sim_trace(world->sim, world->harness->port, lid, 0xffff, 0), incumbent);
	assert_int_equal(world_truth(world)->ports[newcomer].state, PORT_INIT);
	assert_int_equal(scenario_lost_pairs(world), 0);
}

static void a_second_switch_with_one_guid_is_set_aside(void **state)
{
	struct world *world = scenario_up(state, "tree:2,4,3", NULL);
	uint32_t newcomer = scenario_node(world, "spine0");

	sim_duplicate_guid(world->sim, newcomer, scenario_node(world, "spine2"));
	world_run(world, SIM_S(30));
	assert_names(world, "duplicate-guid", "leaf", "spine2");
	assert_true(is_active(world, "leaf1:5"));
	assert_false(is_active(world, "leaf1:3"));
	assert_int_equal(scenario_lost_pairs(world), 0);
	sim_duplicate_guid(world->sim, newcomer, newcomer);
	scenario_converge(world);
}

static void a_moved_cable_is_no_duplicate(void **state)
{
	struct world *world = scenario_up(state, "tree:2,4,2", NULL);
	uint32_t host = scenario_port(world, "h00007"), lid = lid_of(world, "h00007");

	sim_unlink(world->sim, scenario_port(world, "leaf1:1"));
	scenario_converge(world);
	/* Without traps, the new place may be seen before the old one is missed. */
	sim_impair(world->sim, scenario_node(world, "leaf3"),
		   &(struct sim_impairment){ 1, 1, .attribute = UMAD_ATTR_NOTICE });
	sim_unlink(world->sim, host);
	sim_link(world->sim, host, scenario_port(world, "leaf1:1"));
	for (int i = 0; i < 300; i++) {
		world_run(world, SIM_MS(10));
		assert_string_equal(scenario_problem(world->harness, "duplicate-guid"), "");
	}
	assert_int_equal(sim_trace(world->sim, world->harness->port, lid, 0xffff, 0), host);
}

struct reroutes {
	struct sim_observer observer;
	struct world *world;
	uint64_t last_ns;
	unsigned count;
};

/* Table writes with no pause between them are one reroute. */
static void count_reroutes(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			   uint32_t modifier)
{
	struct reroutes *reroutes = CONTAINER_OF(observer, struct reroutes, observer);

	if (attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	reroutes->count += world_now(reroutes->world) > reroutes->last_ns + SIM_MS(20);
	reroutes->last_ns = world_now(reroutes->world);
}

static void a_flapping_cable_is_held_out_and_then_comes_back(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,2", NULL);
	struct reroutes reroutes = { { count_reroutes }, world, 0, 0 };

	sim_observe(world->sim, &reroutes.observer);
	sim_flap(world->sim, scenario_port(world, "leaf2:5"), SIM_MS(200), 50);
	world_run(world, SIM_S(11));
	assert_names(world, "flapping-link", "leaf2:5", "spine0:3");
	assert_int_equal(routes_out_of(world, "leaf2:5"), 0);
	scenario_converge(world);
	sim_observe(world->sim, NULL);
	assert_in_range(reroutes.count, 2, 4);
	assert_true(routes_out_of(world, "leaf2:5") > 0);
}

static void a_flapping_cable_hides_no_other_on_its_switch(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,3", NULL);

	sim_flap(world->sim, scenario_port(world, "leaf2:5"), SIM_MS(20), 500);
	world_run(world, SIM_S(7));
	sim_unlink(world->sim, scenario_port(world, "leaf2:6"));
	world_run(world, SIM_MS(200));
	assert_int_equal(scenario_lost_pairs(world), 0);
}

static void the_only_link_to_a_switch_or_host_is_never_held_out(void **state)
{
	struct world *world = scenario_up(state, "tree:2,3,1", NULL);

	sim_flap(world->sim, scenario_port(world, "leaf2:3"), SIM_MS(400), 10);
	sim_flap(world->sim, scenario_port(world, "leaf1:1"), SIM_MS(400), 10);
	world_run(world, SIM_S(5));
	assert_contains(scenario_problem(world->harness, "flapping-link"), "leaf");
	assert_true(is_active(world, "h00002"));
	assert_true(is_active(world, "h00005"));
	assert_int_equal(scenario_lost_pairs(world), 0);
}

static void transit_traffic_moves_off_a_mute_spine_and_back(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,2", NULL);

	sim_mute(world->sim, scenario_node(world, "spine1"), true);
	world_run(world, SIM_S(30));
	assert_names(world, "mute-node", "spine1", "");
	assert_int_equal(routes_out_of(world, "leaf2:6"), 0);
	assert_int_equal(scenario_lost_pairs(world), 0);
	sim_mute(world->sim, scenario_node(world, "spine1"), false);
	scenario_converge(world);
	assert_true(routes_out_of(world, "leaf2:6") > 0);
}

static void no_traffic_goes_into_a_table_that_was_not_acknowledged(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,2", NULL);

	sim_impair(world->sim, scenario_node(world, "spine1"),
		   &(struct sim_impairment){ 1, .attribute = UMAD_SM_ATTR_LINEAR_FT,
					     .sets_only = true });
	sim_reboot(world->sim, scenario_node(world, "spine1"), SIM_S(1));
	world_run(world, SIM_MS(500));
	for (int i = 0; i < 300; i++) {
		world_run(world, SIM_MS(100));
		assert_int_equal(scenario_lost_pairs(world), 0);
	}
	assert_names(world, "table-not-written", "spine1", "");
	sim_impair(world->sim, scenario_node(world, "spine1"), &(struct sim_impairment){ 0 });
	scenario_converge(world);
}

static void a_few_lost_packets_move_no_route(void **state)
{
	struct world *world = scenario_up(state, "tree3:2,3,2,3,2", NULL);

	sim_impair(world->sim, NO_INDEX,
		   &(struct sim_impairment){ .request_loss = 0.05, .reply_loss = 0.05 });
	for (int i = 0; i < 30; i++) {
		manager_request_sweep(world->harness->manager);
		sm_harness_wake(world->harness);
		world_run(world, SIM_S(20));
	}
	assert_int_equal(lft_sets(world), 0);
	assert_int_equal(scenario_lost_pairs(world), 0);
}

static void a_trap_random_faults_is_named_and_hides_no_fault(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,2", NULL);

	for (int i = 0; i < 3000; i++) {
		sim_raise_trap(world->sim, scenario_port(world, "leaf2:1"), 129);
		world_run(world, SIM_MS(1));
	}
	assert_names(world, "trap-storm", "leaf2", "");
	sim_unlink(world->sim, scenario_port(world, "leaf2:5"));
	world_run(world, SIM_MS(200));
	assert_int_equal(scenario_lost_pairs(world), 0);
	scenario_converge(world);
}

static void a_narrow_link_is_named_until_it_is_whole(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,2", NULL);

	sim_degrade(world->sim, scenario_port(world, "leaf2:5"), 1);
	world_run(world, SIM_S(5));
	assert_names(world, "degraded-link", "leaf2:5", "runs at 1x");
	sim_degrade(world->sim, scenario_port(world, "leaf2:5"), 0);
	world_run(world, SIM_S(5));
	assert_string_equal(scenario_problem(world->harness, "degraded-link"), "");
}

static void a_switch_with_too_small_a_table_costs_no_host_its_lid(void **state)
{
	struct world *world = scenario_up(state, "tree:40,4,2", NULL);
	uint32_t lid = lid_of(world, "h00150");

	sim_set_capacity(world->sim, scenario_node(world, "spine1"), 64, 32);
	world_run(world, SIM_S(30));
	assert_names(world, "lid-space", "spine1", "");
	assert_int_equal(lid_of(world, "h00150"), lid);
	assert_int_equal(sim_hosts_stats(world->hosts).joined, 160);
	assert_int_equal(scenario_lost_pairs(world), 0);
}

static size_t heap_after(struct world *world, unsigned events)
{
	for (unsigned i = 0; i < events; i += 20) {
		random_faults_blow(
			world, RANDOM_FAULTS_CABLES | RANDOM_FAULTS_REBOOTS | RANDOM_FAULTS_TRAPS,
			20);
		random_faults_calm(world);
	}
	world_run(world, SIM_S(300));
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* The emulator is in the same heap, so it is held to this too. */
static void memory_stays_flat_over_10000_events(void **state)
{
#ifdef __SANITIZE_ADDRESS__
	skip(); /* It has an allocator of its own. */
#endif
	struct world *world =
		scenario_up(state, "tree:4,4,2", (const char *[]){ "ipoib_rate", "2.5", NULL });
	size_t warm = heap_after(world, 2000), later = heap_after(world, 10000);

	print_message("heap: %zu bytes, then %zu\n", warm, later);
	assert_in_range(later, 1, warm + warm / 20);
}

/* The second reboot meets each step of the way back from the first. */
static void a_host_that_reboots_twice_ends_with_its_keys(void **state)
{
	struct config *config = world_config((const char *[]){ "max_smps", "2", NULL });
	struct fabric *fabric = scenario_shape("tree:4,2,1");
	struct sim_options options = sim_default_options();

	options.agent_ns = SIM_MS(8);
	options.training_ns = SIM_US(100);
	tenants_configure(config, PARTITION_MGR_PARTITIONS, fabric, &(struct rng){ 1 });

	struct world *world = *state = world_create(fabric, &options, config);

	scenario_converge(world);
	for (uint64_t gap_ns = 0; gap_ns < SIM_MS(900); gap_ns += SIM_MS(7)) {
		for (int i = 0; i < 2; i++) {
			for (uint32_t host = 4; host < 8; host++)
				sim_reboot(world->sim, host, 0);
			world_run(world, gap_ns);
		}
		world_run(world, SIM_S(3));
		scenario_converge(world);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_second_host_with_one_guid_is_set_aside),
		SCENARIO(a_second_switch_with_one_guid_is_set_aside),
		SCENARIO(a_moved_cable_is_no_duplicate),
		SCENARIO(a_host_that_reboots_twice_ends_with_its_keys),
		SCENARIO(a_flapping_cable_is_held_out_and_then_comes_back),
		SCENARIO(a_flapping_cable_hides_no_other_on_its_switch),
		SCENARIO(the_only_link_to_a_switch_or_host_is_never_held_out),
		SCENARIO(transit_traffic_moves_off_a_mute_spine_and_back),
		SCENARIO(no_traffic_goes_into_a_table_that_was_not_acknowledged),
		SCENARIO(a_few_lost_packets_move_no_route),
		SCENARIO(a_trap_random_faults_is_named_and_hides_no_fault),
		SCENARIO(a_narrow_link_is_named_until_it_is_whole),
		SCENARIO(a_switch_with_too_small_a_table_costs_no_host_its_lid),
		SCENARIO(memory_stays_flat_over_10000_events),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
