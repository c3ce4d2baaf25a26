/* The sweep of a single SM: discovery, bring-up, traps, the light sweep and simple repairs. */
#include "tests/soak/harness/scenario.h"

#include <stdio.h>

#include "mad/capabilities.h"
#include "mad/smp.h"
#include "util/alloc.h"
#include "util/log.h"

static uint32_t add_node(struct fabric *fabric, enum node_type type, unsigned ports,
			 const char *name)
{
	uint64_t guid = UINT64_C(0x0011220000000000) + 256 * fabric->node_count;
	uint32_t node = fabric_add_node(fabric, guid, type, ports);

	snprintf((char *)fabric->nodes[node].description, NODE_DESCRIPTION_SIZE, "%s", name);
	for (unsigned n = type != NODE_SWITCH; n <= (type == NODE_SWITCH ? 0 : ports); n++)
		fabric_set_port_guid(fabric, fabric_port_at(fabric, node, n), guid + n);
	return fabric->nodes[node].first_port;
}

static void cable(struct fabric *fabric, uint32_t a, uint32_t b, unsigned width,
		  enum link_speed speed)
{
	fabric_connect(fabric, a, b);
	for (int end = 0; end < 2; end++) {
		struct port *port = &fabric->ports[end ? a : b];

		port->width = width;
		port->speed = speed;
		port->state = PORT_INIT;
		port->mtu = 4096;
		port->data_vls = 8;
	}
}

static void every_width_and_speed_is_decoded(void **state)
{
	static const unsigned widths[] = { 4, 1, 2, 8, 12 };
	struct fabric *fabric = fabric_create();
	uint32_t sw = add_node(fabric, NODE_SWITCH, NODE_MAX_PORTS, "big");
	uint32_t port = sw + NODE_MAX_PORTS;

	for (enum link_speed speed = SPEED_SDR; speed <= SPEED_XDR; speed++)
		for (size_t i = 0; i < ARRAY_SIZE(widths); i++)
			cable(fabric, port--, add_node(fabric, NODE_ADAPTER, 1, "host") + 1,
			      widths[i], speed);
	fabric->own_port = fabric->port_count - 1;
	scenario_converge(
		scenario_start(state, fabric, (const char *[]){ "ipoib_rate", "2.5", NULL }));
}

static void routers_second_ports_and_loopback_cables_come_up(void **state)
{
	struct fabric *fabric = fabric_create();
	uint32_t sw = add_node(fabric, NODE_SWITCH, 8, "switch");
	uint32_t own = add_node(fabric, NODE_ADAPTER, 2, "manager");
	uint32_t router = add_node(fabric, NODE_ROUTER, 2, "router");

	cable(fabric, sw + 1, own + 2, 4, SPEED_EDR);
	cable(fabric, sw + 2, own + 1, 4, SPEED_EDR);
	cable(fabric, sw + 3, router + 2, 4, SPEED_EDR);
	cable(fabric, sw + 7, sw + 8, 4, SPEED_EDR);
	fabric->own_port = own + 2;

	struct testbed *testbed = scenario_start(state, fabric, NULL);

	scenario_converge(testbed);

	struct fabric_census census =
		fabric_census(manager_view(testbed->harness->manager)->fabric);

	assert_int_equal(census.hosts, 2);
	assert_int_equal(census.routers, 1);
	assert_int_equal(census.links, 4);
}

static void directed_routes_go_63_hops_and_no_further(void **state)
{
	struct fabric *fabric = fabric_create();
	uint32_t last = fabric->own_port = add_node(fabric, NODE_ADAPTER, 1, "manager") + 1;

	for (int hop = 1; hop <= DR_MAX_HOPS + 1; hop++) {
		uint32_t sw = add_node(fabric, NODE_SWITCH, 2, hop == DR_MAX_HOPS ? "last" : "sw");

		cable(fabric, last, sw + 1, 4, SPEED_EDR);
		last = sw + 2;
	}

	struct testbed *testbed = scenario_start(state, fabric, NULL);

	testbed_run(testbed, SIM_S(10));
	assert_true(manager_status(testbed->harness->manager)->subnet_up);
	assert_int_equal(fabric_census(manager_view(testbed->harness->manager)->fabric).switches,
			 63);
	assert_contains(scenario_problem(testbed->harness, "too-far"), "last:2");
	assert_int_equal(sim_stats(testbed->sim)->drops[SIM_DROP_MALFORMED], 0);
}

struct order_watch {
	struct sim_observer observer;
	struct testbed *testbed;
	unsigned late_blocks;
};

static void count_late_blocks(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			      uint32_t modifier)
{
	struct order_watch *watch = CONTAINER_OF(observer, struct order_watch, observer);
	const struct fabric *truth = testbed_truth(watch->testbed);

	for (uint32_t i = 0; attribute == UMAD_SM_ATTR_LINEAR_FT && i < truth->port_count; i++)
		watch->late_blocks += truth->ports[i].number && truth->ports[i].state > PORT_INIT;
}

static void lfts_are_written_before_any_link_is_armed(void **state)
{
	struct testbed *testbed =
		scenario_start(state, scenario_shape("tree3:4,3,2,3,2 --scramble"), NULL);
	struct order_watch watch = { { count_late_blocks }, testbed, 0 };

	sim_observe(testbed->sim, &watch.observer);
	scenario_converge(testbed);
	sim_observe(testbed->sim, NULL);
	assert_true(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT] > 0);
	assert_int_equal(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_LINEAR_FT], 0);
	assert_int_equal(watch.late_blocks, 0);
}

static void a_cold_start_reads_a_switch_port_once(void **state)
{
	struct testbed *testbed = scenario_start(state, scenario_shape("tree:2,16,16"), NULL);

	scenario_converge(testbed);
	assert_in_range(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_PORT_INFO], 2 * 16 * 18,
			3 * 16 * 18);
}

static void swap_cables(struct testbed *testbed, const char *one, const char *other)
{
	uint32_t a = scenario_port(testbed, one), b = scenario_port(testbed, other);
	uint32_t far_a = testbed_truth(testbed)->ports[a].peer;
	uint32_t far_b = testbed_truth(testbed)->ports[b].peer;

	sim_unlink(testbed->sim, a);
	sim_unlink(testbed->sim, b);
	sim_link(testbed->sim, a, far_b);
	sim_link(testbed->sim, b, far_a);
}

/*
 * Recables just after the election, when the SM has read all ports but has not yet cleared any
 * PortStateChange.
 */
static void recable_at_the_election(void **state, uint64_t training_ns)
{
	struct sim_options options = sim_default_options();

	options.training_ns = training_ns;

	struct testbed *testbed = *state =
		testbed_create(scenario_shape("tree:2,8,4"), &options, testbed_config(NULL));

	while (manager_status(testbed->harness->manager)->state != SM_MASTER)
		testbed_run(testbed, SIM_US(1));
	assert_int_equal(testbed_sets(testbed), 0);
	swap_cables(testbed, "leaf6:4", "leaf7:5");
	swap_cables(testbed, "leaf4:1", "leaf5:2");
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf3:6"));
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:1"));
	sim_degrade(testbed->sim, scenario_port(testbed, "leaf1:6"), 1);
	scenario_converge(testbed);
}

static void links_that_move_during_the_election_are_found(void **state)
{
	recable_at_the_election(state, SIM_US(1));
}

static void links_that_go_down_during_the_election_are_found(void **state)
{
	recable_at_the_election(state, SIM_S(2));
}

static void a_pulled_cable_has_only_its_two_switches_read(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:8,16,8", NULL);
	struct error err;

	sim_unlink(testbed->sim, scenario_port(testbed, "leaf9:12"));
	testbed_run(testbed, SIM_MS(100));
	assert_int_equal(testbed_check(testbed, &err), 0);
	assert_in_range(scenario_gets(testbed), 1, 2 * (17 + 5));
	assert_int_equal(sim_stats(testbed->sim)->traps, sim_stats(testbed->sim)->represses);
}

/* The SM's directed routes use that cable, and so do the traps of the switch at its far end. */
static void losing_the_cable_under_the_directed_routes_costs_no_timeout(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:8,16,8", NULL);
	struct error err;

	sim_unlink(testbed->sim, scenario_port(testbed, "leaf0:9"));
	testbed_run(testbed, SIM_MS(100));
	assert_int_equal(testbed_check(testbed, &err), 0);
}

static void a_change_without_a_trap_is_found_by_the_light_sweep(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);

	sim_impair(testbed->sim, NO_INDEX,
		   &(struct sim_impairment){ 1, 1, .attribute = UMAD_ATTR_NOTICE });
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf3:3"));
	scenario_converge(testbed);
	assert_int_equal(sim_stats(testbed->sim)->represses, 0);
}

static void every_trap_is_repressed(void **state)
{
	static const unsigned numbers[] = { 128, 129, 130, 131, 144, 145, 256, 257, 258, 259 };
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		assert_int_equal(
			sim_raise_trap(testbed->sim, scenario_port(testbed, "leaf2:1"), numbers[i]),
			0);
		testbed_run(testbed, SIM_S(5));
	}
	assert_int_equal(sim_raise_trap(testbed->sim, scenario_port(testbed, "h00003"), 144), 0);
	testbed_run(testbed, SIM_S(20));
	assert_int_equal(sim_stats(testbed->sim)->traps, ARRAY_SIZE(numbers) + 1);
	assert_int_equal(sim_stats(testbed->sim)->represses, ARRAY_SIZE(numbers) + 1);
	assert_int_equal(testbed_sets(testbed), 0);
}

static void a_new_description_of_our_own_adapter_is_found_without_a_trap(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);
	uint32_t node = testbed_truth(testbed)->ports[testbed->harness->port].node;

	sim_set_description(testbed->sim, node, "renamed");
	testbed_run(testbed, SIM_S(6));

	const struct fabric *model = manager_view(testbed->harness->manager)->fabric;

	assert_string_equal((const char *)fabric_node_of(model, model->own_port)->description,
			    "renamed");
	assert_int_equal(testbed_sets(testbed), 0);
}

static void a_new_capability_of_our_own_port_is_found_without_a_trap(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);

	sim_modify_capabilities(testbed->sim, testbed->harness->port, CAP_DEVICE_MANAGEMENT, 0);
	testbed_run(testbed, SIM_S(2));

	const struct fabric *model = manager_view(testbed->harness->manager)->fabric;

	assert_true(model->ports[model->own_port].capabilities & CAP_DEVICE_MANAGEMENT);
	scenario_converge(testbed);
}

static void a_host_that_reboots_gets_its_lid_back_without_an_lft_write(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,2", NULL);
	uint32_t host = scenario_port(testbed, "h00009"),
		 lid = fabric_lid_of(testbed_truth(testbed), host);

	sim_reboot(testbed->sim, scenario_node(testbed, "h00009"), SIM_S(20));
	testbed_run(testbed, SIM_S(25));
	scenario_converge(testbed);
	assert_int_equal(fabric_lid_of(testbed_truth(testbed), host), lid);
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 0);
}

static void a_join_writes_only_the_mfts_of_one_branch(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree3:1,4,2,4,2", NULL);

	/* The host leaves and rejoins two groups, each through three switches up to the root. */
	sim_host_restart(testbed->hosts, scenario_port(testbed, "h00009"));
	scenario_converge(testbed);
	assert_in_range(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_MCAST_FT], 1, 2 * 2 * 3);
	assert_int_equal(testbed_sets(testbed),
			 sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_MCAST_FT]);
}

struct traffic_watch {
	struct sim_observer observer;
	struct testbed *testbed;
	unsigned lost;
};

static void send_between_all_hosts(struct sim_observer *observer, uint32_t port, uint16_t attribute,
				   uint32_t modifier)
{
	struct traffic_watch *watch = CONTAINER_OF(observer, struct traffic_watch, observer);

	watch->lost += scenario_lost_pairs(watch->testbed);
}

static void routes_move_back_to_a_restored_cable_without_loss(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree3:2,3,2,3,2 --scramble", NULL);
	struct traffic_watch watch = { { send_between_all_hosts }, testbed, 0 };
	uint32_t port = scenario_port(testbed, "leaf1-1:3");

	sim_unlink(testbed->sim, port);
	scenario_converge(testbed);
	scenario_clear_stats(testbed);
	sim_observe(testbed->sim, &watch.observer);
	sim_relink(testbed->sim, port);
	testbed_run(testbed, SIM_S(30));
	scenario_converge(testbed);
	sim_observe(testbed->sim, NULL);
	assert_true(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT] > 0);
	assert_int_equal(watch.lost, 0);
}

static void a_restart_keeps_lids_and_has_hosts_join_again_once(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:4,4,2", NULL);
	uint32_t host = scenario_port(testbed, "h00009"),
		 lid = fabric_lid_of(testbed_truth(testbed), host);

	sm_harness_stop(testbed->harness);
	sm_harness_start(testbed->harness);
	scenario_converge(testbed);
	testbed_run(testbed, SIM_S(5));
	assert_int_equal(fabric_lid_of(testbed_truth(testbed), host), lid);
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 0);

	/* An SMA echoes ClientReregister, so an SM that reuses the response would set it again. */
	uint64_t joins = sim_hosts_stats(testbed->hosts).joins;

	sm_harness_configure(testbed->harness,
			     testbed_config((const char *[]){ "subnet_timeout", "19", NULL }));
	testbed_run(testbed, SIM_S(10));
	assert_int_equal(sim_hosts_stats(testbed->hosts).joins, joins);
}

static void a_mute_switch_keeps_its_hosts(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);
	uint32_t host = scenario_port(testbed, "h00007"),
		 lid = fabric_lid_of(testbed_truth(testbed), host);

	sim_mute(testbed->sim, scenario_node(testbed, "leaf3"), true);
	testbed_run(testbed, SIM_S(20));
	assert_contains(scenario_problem(testbed->harness, "mute-node"), "leaf3");
	assert_int_equal(sim_trace(testbed->sim, testbed->harness->port, lid, 0xffff, 0), host);
	sim_mute(testbed->sim, scenario_node(testbed, "leaf3"), false);
	scenario_converge(testbed);
}

static void a_switch_without_an_lft_is_left_out(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);

	sim_set_capacity(testbed->sim, scenario_node(testbed, "spine1"), 0, 32);
	testbed_run(testbed, SIM_S(20));
	assert_contains(scenario_problem(testbed->harness, "lid-space"), "spine1");
	assert_true(manager_status(testbed->harness->manager)->subnet_up);
	assert_int_equal(sim_hosts_stats(testbed->hosts).joined, 8);
}

static void a_second_manager_stands_by_and_writes_nothing(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:2,4,2", NULL);
	struct sm_harness *second =
		sm_harness_create(testbed->sim, testbed->kernel, scenario_port(testbed, "h00005"),
				  testbed_config(NULL), 1);

	sm_harness_start(second);
	testbed_run(testbed, SIM_S(20));
	assert_int_equal(manager_status(second->manager)->state, SM_STANDBY);
	assert_int_equal(manager_status(second->manager)->smp_sets, 0);
	sm_harness_stop(testbed->harness);
	testbed_run(testbed, SIM_S(20));
	assert_true(manager_status(second->manager)->subnet_up);
	sm_harness_destroy(second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(every_width_and_speed_is_decoded),
		SCENARIO(routers_second_ports_and_loopback_cables_come_up),
		SCENARIO(directed_routes_go_63_hops_and_no_further),
		SCENARIO(lfts_are_written_before_any_link_is_armed),
		SCENARIO(a_cold_start_reads_a_switch_port_once),
		SCENARIO(links_that_move_during_the_election_are_found),
		SCENARIO(links_that_go_down_during_the_election_are_found),
		SCENARIO(a_pulled_cable_has_only_its_two_switches_read),
		SCENARIO(losing_the_cable_under_the_directed_routes_costs_no_timeout),
		SCENARIO(a_change_without_a_trap_is_found_by_the_light_sweep),
		SCENARIO(every_trap_is_repressed),
		SCENARIO(a_new_description_of_our_own_adapter_is_found_without_a_trap),
		SCENARIO(a_new_capability_of_our_own_port_is_found_without_a_trap),
		SCENARIO(a_host_that_reboots_gets_its_lid_back_without_an_lft_write),
		SCENARIO(a_restart_keeps_lids_and_has_hosts_join_again_once),
		SCENARIO(a_join_writes_only_the_mfts_of_one_branch),
		SCENARIO(routes_move_back_to_a_restored_cable_without_loss),
		SCENARIO(a_mute_switch_keeps_its_hosts),
		SCENARIO(a_switch_without_an_lft_is_left_out),
		SCENARIO(a_second_manager_stands_by_and_writes_nothing),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
