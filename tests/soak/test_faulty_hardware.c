/* The SM contains and reports faulty hardware, while the rest of the fabric keeps running. */
#include "tests/soak/harness/scenario.h"

#include <malloc.h>

#include "mad/smp.h"
#include "sim/state.h"
#include "sim/tables.h"
#include "tests/soak/faults/random_faults.h"
#include "tests/soak/faults/tenants.h"
#include "util/alloc.h"
#include "util/log.h"

static uint64_t lft_sets(struct testbed *testbed)
{
	return sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT];
}

static uint32_t lid_of(const struct testbed *testbed, const char *name)
{
	return fabric_lid_of(testbed_truth(testbed), scenario_port(testbed, name));
}

static bool is_active(const struct testbed *testbed, const char *name)
{
	return testbed_truth(testbed)->ports[scenario_port(testbed, name)].state == PORT_ACTIVE;
}

/* How many hosts' LIDs a switch sends out of that port. */
static unsigned routes_out_of(struct testbed *testbed, const char *name)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t port = scenario_port(testbed, name);
	unsigned count = 0;

	for (uint32_t host = 0; host < truth->port_count; host++)
		count += fabric_node_of(truth, host)->type == NODE_ADAPTER &&
			 fabric_lid_of(truth, host) &&
			 sim_lft_entry(testbed->sim, fabric_switch_of(truth, port),
				       fabric_lid_of(truth, host)) == truth->ports[port].number;
	return count;
}

static void assert_names(struct testbed *testbed, const char *kind, const char *a, const char *b)
{
	assert_contains(scenario_problem(testbed->harness, kind), a);
	assert_contains(scenario_problem(testbed->harness, kind), b);
	assert_true(manager_status(testbed->harness->manager)->subnet_up);
}

static void a_host_with_a_duplicate_guid_stays_in_init(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);
	uint32_t lid = lid_of(testbed, "h00007"), original = scenario_port(testbed, "h00007");
	uint32_t newcomer = scenario_port(testbed, "h00002");

	sim_duplicate_guid(testbed->sim, scenario_node(testbed, "h00002"),
			   scenario_node(testbed, "h00007"));
	testbed_run(testbed, SIM_S(30));
	assert_names(testbed, "duplicate-guid", "leaf3:2", "leaf1:1");
	assert_int_equal(sim_trace(testbed->sim, testbed->harness->port, lid, 0xffff, 0), original);
	assert_int_equal(testbed_truth(testbed)->ports[newcomer].state, PORT_INIT);
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void a_switch_with_a_duplicate_guid_is_left_out(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,3", NULL);
	uint32_t newcomer = scenario_node(testbed, "spine0");

	sim_duplicate_guid(testbed->sim, newcomer, scenario_node(testbed, "spine2"));
	testbed_run(testbed, SIM_S(30));
	assert_names(testbed, "duplicate-guid", "leaf", "spine2");
	assert_true(is_active(testbed, "leaf1:5"));
	assert_false(is_active(testbed, "leaf1:3"));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	sim_duplicate_guid(testbed->sim, newcomer, newcomer);
	scenario_converge(testbed);
}

static void a_moved_host_is_not_a_duplicate_guid(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);
	uint32_t host = scenario_port(testbed, "h00007"), lid = lid_of(testbed, "h00007");

	sim_unlink(testbed->sim, scenario_port(testbed, "leaf1:1"));
	scenario_converge(testbed);
	/* Without traps, the SM may see the host's new port before it misses the old one. */
	sim_impair(testbed->sim, scenario_node(testbed, "leaf3"),
		   &(struct sim_impairment){ 1, 1, .attribute = UMAD_ATTR_NOTICE });
	sim_unlink(testbed->sim, host);
	sim_link(testbed->sim, host, scenario_port(testbed, "leaf1:1"));
	for (int i = 0; i < 300; i++) {
		testbed_run(testbed, SIM_MS(10));
		assert_string_equal(scenario_problem(testbed->harness, "duplicate-guid"), "");
	}
	assert_int_equal(sim_trace(testbed->sim, testbed->harness->port, lid, 0xffff, 0), host);
}

/* A Set that crosses a moved cable can give a switch port the MTU that was meant for a host. */
static void a_full_sweep_mends_an_mtu_that_a_stray_set_has_changed(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);
	struct port *ports = testbed->sim->fabric->ports;
	uint32_t port = scenario_port(testbed, "leaf1:1");

	ports[port].mtu = 1024;
	manager_request_sweep(testbed->harness->manager);
	sm_harness_wake(testbed->harness);
	scenario_converge(testbed);
	assert_int_equal(ports[port].mtu, ports[ports[port].peer].mtu);
}

struct misreading {
	struct sm_harness_tap tap;
	struct manager *manager;
	bool is_done;
};

/* Spoils one NodeDescription, and asks for a full sweep, as the discovery of a moved cable does. */
static void misread_description(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	struct misreading *misreading = CONTAINER_OF(tap, struct misreading, tap);

	if (misreading->is_done || get16(mad + MAD_ATTRIBUTE) != UMAD_SM_ATTR_NODE_DESC)
		return;
	mad[SMP_DATA] = 'X';
	misreading->is_done = true;
	manager_request_sweep(misreading->manager);
}

static void a_full_sweep_reads_a_switch_that_awaits_admission(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);
	struct misreading misreading = { { .receive = misread_description },
					 .manager = testbed->harness->manager };
	uint32_t spine = scenario_node(testbed, "spine1");

	testbed->harness->tap = &misreading.tap;
	sim_reboot(testbed->sim, spine, SIM_S(2));
	testbed_run(testbed, SIM_S(10));
	testbed->harness->tap = NULL;
	assert_true(misreading.is_done);

	const struct fabric *model = manager_view(testbed->harness->manager)->fabric;
	uint32_t node = fabric_node_by_guid(model, testbed_truth(testbed)->nodes[spine].guid);

	assert_string_equal((const char *)model->nodes[node].description, "spine1");
}

struct reroutes {
	struct sim_observer observer;
	struct testbed *testbed;
	uint64_t last_ns;
	unsigned count;
};

/* LFT writes less than 20 ms apart count as one reroute. */
static void count_reroutes(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			   uint32_t modifier)
{
	struct reroutes *reroutes = CONTAINER_OF(observer, struct reroutes, observer);

	if (attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	reroutes->count += testbed_now(reroutes->testbed) > reroutes->last_ns + SIM_MS(20);
	reroutes->last_ns = testbed_now(reroutes->testbed);
}

static void a_flapping_link_is_sidelined_and_later_used_again(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,2", NULL);
	struct reroutes reroutes = { { count_reroutes }, testbed, 0, 0 };

	sim_observe(testbed->sim, &reroutes.observer);
	sim_flap(testbed->sim, scenario_port(testbed, "leaf2:5"), SIM_MS(200), 50);
	testbed_run(testbed, SIM_S(11));
	assert_names(testbed, "flapping-link", "leaf2:5", "spine0:3");
	assert_int_equal(routes_out_of(testbed, "leaf2:5"), 0);
	scenario_converge(testbed);
	sim_observe(testbed->sim, NULL);
	assert_in_range(reroutes.count, 2, 4);
	assert_true(routes_out_of(testbed, "leaf2:5") > 0);
}

static void a_flapping_link_delays_no_repair_on_its_switch(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,3", NULL);

	sim_flap(testbed->sim, scenario_port(testbed, "leaf2:5"), SIM_MS(20), 500);
	testbed_run(testbed, SIM_S(7));
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:6"));
	testbed_run(testbed, SIM_MS(200));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void the_only_link_to_a_switch_or_host_is_never_sidelined(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,3,1", NULL);

	sim_flap(testbed->sim, scenario_port(testbed, "leaf2:3"), SIM_MS(400), 10);
	sim_flap(testbed->sim, scenario_port(testbed, "leaf1:1"), SIM_MS(400), 10);
	testbed_run(testbed, SIM_S(5));
	assert_contains(scenario_problem(testbed->harness, "flapping-link"), "leaf");
	assert_true(is_active(testbed, "h00002"));
	assert_true(is_active(testbed, "h00005"));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void transit_traffic_moves_off_a_mute_spine_and_back(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,2", NULL);

	sim_mute(testbed->sim, scenario_node(testbed, "spine1"), true);
	testbed_run(testbed, SIM_S(30));
	assert_names(testbed, "mute-node", "spine1", "");
	assert_int_equal(routes_out_of(testbed, "leaf2:6"), 0);
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	sim_mute(testbed->sim, scenario_node(testbed, "spine1"), false);
	scenario_converge(testbed);
	assert_true(routes_out_of(testbed, "leaf2:6") > 0);
}

static void no_route_uses_a_switch_whose_lft_was_not_acknowledged(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,2", NULL);

	sim_impair(testbed->sim, scenario_node(testbed, "spine1"),
		   &(struct sim_impairment){ 1, .attribute = UMAD_SM_ATTR_LINEAR_FT,
					     .sets_only = true });
	sim_reboot(testbed->sim, scenario_node(testbed, "spine1"), SIM_S(1));
	testbed_run(testbed, SIM_MS(500));
	for (int i = 0; i < 300; i++) {
		testbed_run(testbed, SIM_MS(100));
		assert_int_equal(scenario_lost_pairs(testbed), 0);
	}
	assert_names(testbed, "table-not-written", "spine1", "");
	sim_impair(testbed->sim, scenario_node(testbed, "spine1"), &(struct sim_impairment){ 0 });
	scenario_converge(testbed);
}

static void a_few_lost_smps_move_no_route(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree3:2,3,2,3,2", NULL);

	sim_impair(testbed->sim, NO_INDEX,
		   &(struct sim_impairment){ .request_loss = 0.05, .reply_loss = 0.05 });
	for (int i = 0; i < 30; i++) {
		manager_request_sweep(testbed->harness->manager);
		sm_harness_wake(testbed->harness);
		testbed_run(testbed, SIM_S(20));
	}
	assert_int_equal(lft_sets(testbed), 0);
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void a_trap_storm_is_reported_and_delays_no_repair(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,2", NULL);

	for (int i = 0; i < 3000; i++) {
		sim_raise_trap(testbed->sim, scenario_port(testbed, "leaf2:1"), 129);
		testbed_run(testbed, SIM_MS(1));
	}
	assert_names(testbed, "trap-storm", "leaf2", "");
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:5"));
	testbed_run(testbed, SIM_MS(200));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	scenario_converge(testbed);
}

static void a_degraded_link_is_reported_until_it_has_its_full_width(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,2", NULL);

	sim_degrade(testbed->sim, scenario_port(testbed, "leaf2:5"), 1);
	testbed_run(testbed, SIM_S(5));
	assert_names(testbed, "degraded-link", "leaf2:5", "runs at 1x");
	sim_degrade(testbed->sim, scenario_port(testbed, "leaf2:5"), 0);
	testbed_run(testbed, SIM_S(5));
	assert_string_equal(scenario_problem(testbed->harness, "degraded-link"), "");
}

static void a_switch_with_too_small_an_lft_costs_no_host_its_lid(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:40,4,2", NULL);
	uint32_t lid = lid_of(testbed, "h00150");

	sim_set_capacity(testbed->sim, scenario_node(testbed, "spine1"), 64, 32);
	testbed_run(testbed, SIM_S(30));
	assert_names(testbed, "lid-space", "spine1", "");
	assert_int_equal(lid_of(testbed, "h00150"), lid);
	assert_int_equal(sim_hosts_stats(testbed->hosts).joined, 160);
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static size_t heap_after(struct testbed *testbed, unsigned events)
{
	for (unsigned i = 0; i < events; i += 20) {
		random_faults_inject(
			testbed, RANDOM_FAULTS_CABLES | RANDOM_FAULTS_REBOOTS | RANDOM_FAULTS_TRAPS,
			20);
		random_faults_heal(testbed);
	}
	testbed_run(testbed, SIM_S(300));
	return mallinfo2().uordblks + mallinfo2().hblkhd;
}

/* The emulator shares the heap, so this also checks the emulator for leaks. */
static void memory_stays_flat_over_10000_events(void **state)
{
#ifdef __SANITIZE_ADDRESS__
	skip(); /* mallinfo2() does not see ASan's allocator. */
#endif
	struct testbed *testbed =
		scenario_up(state, "tree:4,4,2", (const char *[]){ "ipoib_rate", "2.5", NULL });
	size_t warm = heap_after(testbed, 2000), later = heap_after(testbed, 10000);

	print_message("heap: %zu bytes, then %zu\n", warm, later);
	assert_in_range(later, 1, warm + warm / 20);
}

/* The second reboot comes at each step, in turn, of the SM's recovery from the first. */
static void a_host_that_reboots_twice_ends_with_its_pkeys(void **state)
{
	struct config *config = testbed_config((const char *[]){ "max_smps", "2", NULL });
	struct fabric *fabric = scenario_shape("tree:4,2,1");
	struct sim_options options = sim_default_options();

	options.agent_ns = SIM_MS(8);
	options.training_ns = SIM_US(100);
	tenants_configure(config, TENANTS_PARTITIONS, fabric, &(struct rng){ 1 });

	struct testbed *testbed = *state = testbed_create(fabric, &options, config);

	scenario_converge(testbed);
	for (uint64_t gap_ns = 0; gap_ns < SIM_MS(900); gap_ns += SIM_MS(7)) {
		for (int i = 0; i < 2; i++) {
			for (uint32_t host = 4; host < 8; host++)
				sim_reboot(testbed->sim, host, 0);
			testbed_run(testbed, gap_ns);
		}
		testbed_run(testbed, SIM_S(3));
		scenario_converge(testbed);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_host_with_a_duplicate_guid_stays_in_init),
		SCENARIO(a_switch_with_a_duplicate_guid_is_left_out),
		SCENARIO(a_moved_host_is_not_a_duplicate_guid),
		SCENARIO(a_full_sweep_mends_an_mtu_that_a_stray_set_has_changed),
		SCENARIO(a_full_sweep_reads_a_switch_that_awaits_admission),
		SCENARIO(a_host_that_reboots_twice_ends_with_its_pkeys),
		SCENARIO(a_flapping_link_is_sidelined_and_later_used_again),
		SCENARIO(a_flapping_link_delays_no_repair_on_its_switch),
		SCENARIO(the_only_link_to_a_switch_or_host_is_never_sidelined),
		SCENARIO(transit_traffic_moves_off_a_mute_spine_and_back),
		SCENARIO(no_route_uses_a_switch_whose_lft_was_not_acknowledged),
		SCENARIO(a_few_lost_smps_move_no_route),
		SCENARIO(a_trap_storm_is_reported_and_delays_no_repair),
		SCENARIO(a_degraded_link_is_reported_until_it_has_its_full_width),
		SCENARIO(a_switch_with_too_small_an_lft_costs_no_host_its_lid),
		SCENARIO(memory_stays_flat_over_10000_events),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
