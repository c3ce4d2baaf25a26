/* The sweep against the strict emulator, one promise at a time. */
#include "tests/soak/harness/scenario.h"

#include <stdio.h>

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

static void cable(struct fabric *fabric, uint32_t a, uint32_t b, unsigned lanes,
		  enum link_speed speed)
{
	fabric_connect(fabric, a, b);
	for (int end = 0; end < 2; end++) {
		struct port *port = &fabric->ports[end ? a : b];

		port->width = lanes;
		port->speed = speed;
		port->state = PORT_INIT;
		port->mtu = 4096;
		port->data_vls = 8;
	}
}

static void every_width_and_speed_is_read_rightly(void **state)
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

	struct world *world = scenario_start(state, fabric, NULL);

	scenario_converge(world);

	struct fabric_census census = fabric_census(manager_view(world->harness->manager)->fabric);

	assert_int_equal(census.hosts, 2);
	assert_int_equal(census.routers, 1);
	assert_int_equal(census.links, 4);
}

static void routes_go_63_hops_and_no_further(void **state)
{
	struct fabric *fabric = fabric_create();
	uint32_t last = fabric->own_port = add_node(fabric, NODE_ADAPTER, 1, "manager") + 1;

	for (int hop = 1; hop <= DR_MAX_HOPS + 1; hop++) {
		uint32_t sw = add_node(fabric, NODE_SWITCH, 2, hop == DR_MAX_HOPS ? "last" : "sw");

		cable(fabric, last, sw + 1, 4, SPEED_EDR);
		last = sw + 2;
	}

	struct world *world = scenario_start(state, fabric, NULL);

	world_run(world, SIM_S(10));
	assert_true(manager_status(world->harness->manager)->subnet_up);
	assert_int_equal(fabric_census(manager_view(world->harness->manager)->fabric).switches, 63);
	assert_contains(scenario_problem(world->harness, "too-far"), "last:2");
	assert_int_equal(sim_stats(world->sim)->drops[SIM_DROP_MALFORMED], 0);
}

struct order_watch {
	struct sim_observer observer;
	struct world *world;
	unsigned late_blocks;
};

static void count_late_blocks(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			      uint32_t modifier)
{
	struct order_watch *watch = CONTAINER_OF(observer, struct order_watch, observer);
	const struct fabric *truth = world_truth(watch->world);

	for (uint32_t i = 0; attribute == UMAD_SM_ATTR_LINEAR_FT && i < truth->port_count; i++)
		watch->late_blocks += truth->ports[i].number && truth->ports[i].state > PORT_INIT;
}

static void tables_are_written_before_any_link_is_armed(void **state)
{
	struct world *world =
		scenario_start(state, scenario_shape("tree3:4,3,2,3,2 --scramble"), NULL);
	struct order_watch watch = { { count_late_blocks }, world, 0 };

	sim_observe(world->sim, &watch.observer);
	scenario_converge(world);
	sim_observe(world->sim, NULL);
	assert_true(sim_stats(world->sim)->sets[UMAD_SM_ATTR_LINEAR_FT] > 0);
	assert_int_equal(sim_stats(world->sim)->gets[UMAD_SM_ATTR_LINEAR_FT], 0);
	assert_int_equal(watch.late_blocks, 0);
}

static void a_cold_start_reads_a_switch_port_once(void **state)
{
	struct world *world = scenario_start(state, scenario_shape("tree:2,16,16"), NULL);

	scenario_converge(world);
	assert_in_range(sim_stats(world->sim)->gets[UMAD_SM_ATTR_PORT_INFO], 2 * 16 * 18,
			3 * 16 * 18);
}

static void swap_cables(struct world *world, const char *one, const char *other)
{
	uint32_t a = scenario_port(world, one), b = scenario_port(world, other);
	uint32_t far_a = world_truth(world)->ports[a].peer;
	uint32_t far_b = world_truth(world)->ports[b].peer;

	sim_unlink(world->sim, a);
	sim_unlink(world->sim, b);
	sim_link(world->sim, a, far_b);
	sim_link(world->sim, b, far_a);
}

/* The ports have been read by then, and no change bit has been cleared. */
static void recable_at_the_election(void **state, uint64_t training_ns)
{
	struct sim_options options = sim_default_options();

	options.training_ns = training_ns;

	struct world *world = *state =
		world_create(scenario_shape("tree:2,8,4"), &options, world_config(NULL));

	while (manager_status(world->harness->manager)->state != SM_MASTER)
		world_run(world, SIM_US(1));
	assert_int_equal(world_sets(world), 0);
	swap_cables(world, "leaf6:4", "leaf7:5");
	swap_cables(world, "leaf4:1", "leaf5:2");
	sim_unlink(world->sim, scenario_port(world, "leaf3:6"));
	sim_unlink(world->sim, scenario_port(world, "leaf2:1"));
	sim_degrade(world->sim, scenario_port(world, "leaf1:6"), 1);
	scenario_converge(world);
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
	struct world *world = scenario_up(state, "tree:8,16,8", NULL);
	struct error err;

	sim_unlink(world->sim, scenario_port(world, "leaf9:12"));
	world_run(world, SIM_MS(100));
	assert_int_equal(world_check(world, &err), 0);
	assert_in_range(scenario_gets(world), 1, 2 * (17 + 5));
	assert_int_equal(sim_stats(world->sim)->traps, sim_stats(world->sim)->represses);
}

/* Its own routes, and the trap of the switch at the far end, crossed that cable. */
static void losing_the_cable_under_the_directed_routes_costs_no_timeout(void **state)
{
	struct world *world = scenario_up(state, "tree:8,16,8", NULL);
	struct error err;

	sim_unlink(world->sim, scenario_port(world, "leaf0:9"));
	world_run(world, SIM_MS(100));
	assert_int_equal(world_check(world, &err), 0);
}

static void a_change_without_a_trap_is_found_by_the_light_sweep(void **state)
{
	struct world *world = scenario_up(state, "tree:2,4,2", NULL);

	sim_impair(world->sim, NO_INDEX,
		   &(struct sim_impairment){ 1, 1, .attribute = UMAD_ATTR_NOTICE });
	sim_unlink(world->sim, scenario_port(world, "leaf3:3"));
	scenario_converge(world);
	assert_int_equal(sim_stats(world->sim)->represses, 0);
}

static void every_trap_is_repressed_and_so_sent_once(void **state)
{
	static const unsigned numbers[] = { 128, 129, 130, 131, 144, 145, 256, 257, 258, 259 };
	struct world *world = scenario_up(state, "tree:2,4,2", NULL);

	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++) {
		assert_int_equal(
			sim_raise_trap(world->sim, scenario_port(world, "leaf2:1"), numbers[i]), 0);
		world_run(world, SIM_S(5));
	}
	assert_int_equal(sim_raise_trap(world->sim, world->harness->port, 144), 0);
	world_run(world, SIM_S(20));
	assert_int_equal(sim_stats(world->sim)->traps, ARRAY_SIZE(numbers) + 1);
	assert_int_equal(sim_stats(world->sim)->represses, ARRAY_SIZE(numbers) + 1);
	assert_int_equal(world_sets(world), 0);
}

static void a_host_that_reboots_gets_its_lid_back_and_costs_no_block(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,2", NULL);
	uint32_t host = scenario_port(world, "h00009"), lid = world_truth(world)->ports[host].lid;

	sim_reboot(world->sim, scenario_node(world, "h00009"), SIM_S(20));
	world_run(world, SIM_S(25));
	scenario_converge(world);
	assert_int_equal(world_truth(world)->ports[host].lid, lid);
	assert_int_equal(sim_stats(world->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 0);
}

static void a_join_edits_one_branch(void **state)
{
	struct world *world = scenario_up(state, "tree3:1,4,2,4,2", NULL);

	/* It leaves two groups and joins them again, each by three switches up to the root. */
	sim_host_restart(world->hosts, scenario_port(world, "h00009"));
	scenario_converge(world);
	assert_in_range(sim_stats(world->sim)->sets[UMAD_SM_ATTR_MCAST_FT], 1, 2 * 2 * 3);
	assert_int_equal(world_sets(world), sim_stats(world->sim)->sets[UMAD_SM_ATTR_MCAST_FT]);
}

struct traffic_watch {
	struct sim_observer observer;
	struct world *world;
	unsigned lost;
};

static void send_between_all_hosts(struct sim_observer *observer, uint32_t port, uint16_t attribute,
				   uint32_t modifier)
{
	struct traffic_watch *watch = CONTAINER_OF(observer, struct traffic_watch, observer);

	watch->lost += scenario_lost_pairs(watch->world);
}

static void routes_move_back_to_a_mended_cable_without_loss(void **state)
{
	struct world *world = scenario_up(state, "tree3:2,3,2,3,2 --scramble", NULL);
	struct traffic_watch watch = { { send_between_all_hosts }, world, 0 };
	uint32_t port = scenario_port(world, "leaf1-1:3");

	sim_unlink(world->sim, port);
	scenario_converge(world);
	scenario_clear_stats(world);
	sim_observe(world->sim, &watch.observer);
	sim_relink(world->sim, port);
	world_run(world, SIM_S(30));
	scenario_converge(world);
	sim_observe(world->sim, NULL);
	assert_true(sim_stats(world->sim)->sets[UMAD_SM_ATTR_LINEAR_FT] > 0);
	assert_int_equal(watch.lost, 0);
}

static void a_restart_keeps_lids_and_has_hosts_join_again_once(void **state)
{
	struct world *world = scenario_up(state, "tree:4,4,2", NULL);
	uint32_t host = scenario_port(world, "h00009"), lid = world_truth(world)->ports[host].lid;

	sm_harness_stop(world->harness);
	sm_harness_start(world->harness);
	scenario_converge(world);
	world_run(world, SIM_S(5));
	assert_int_equal(world_truth(world)->ports[host].lid, lid);
	assert_int_equal(sim_stats(world->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 0);

	/* Agents echo ClientReregister, so a careless copy would ask for it again. */
	uint64_t joins = sim_hosts_stats(world->hosts).joins;

	sm_harness_configure(world->harness,
			     world_config((const char *[]){ "subnet_timeout", "19", NULL }));
	world_run(world, SIM_S(10));
	assert_int_equal(sim_hosts_stats(world->hosts).joins, joins);
}

static void a_mute_switch_keeps_its_hosts(void **state)
{
	struct world *world = scenario_up(state, "tree:2,4,2", NULL);
	uint32_t host = scenario_port(world, "h00007"), lid = world_truth(world)->ports[host].lid;

	sim_mute(world->sim, scenario_node(world, "leaf3"), true);
	world_run(world, SIM_S(20));
	assert_contains(scenario_problem(world->harness, "mute-node"), "leaf3");
	assert_int_equal(sim_trace(world->sim, world->harness->port, lid, 0xffff, 0), host);
	sim_mute(world->sim, scenario_node(world, "leaf3"), false);
	scenario_converge(world);
}

static void a_switch_without_a_linear_table_is_left_out(void **state)
{
	struct world *world = scenario_up(state, "tree:2,4,2", NULL);

	sim_set_capacity(world->sim, scenario_node(world, "spine1"), 0, 32);
	world_run(world, SIM_S(20));
	assert_contains(scenario_problem(world->harness, "lid-space"), "spine1");
	assert_true(manager_status(world->harness->manager)->subnet_up);
	assert_int_equal(sim_hosts_stats(world->hosts).joined, 8);
}

static void a_second_manager_stands_by_and_writes_nothing(void **state)
{
	struct world *world = scenario_up(state, "tree:2,4,2", NULL);
	struct sm_harness *second = sm_harness_create(
		world->sim, world->kernel, scenario_port(world, "h00005"), world_config(NULL), 1);

	sm_harness_start(second);
	world_run(world, SIM_S(20));
	assert_int_equal(manager_status(second->manager)->state, SM_STANDBY);
	assert_int_equal(manager_status(second->manager)->smp_sets, 0);
	sm_harness_stop(world->harness);
	world_run(world, SIM_S(20));
	assert_true(manager_status(second->manager)->subnet_up);
	sm_harness_destroy(second);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(every_width_and_speed_is_read_rightly),
		SCENARIO(routers_second_ports_and_loopback_cables_come_up),
		SCENARIO(routes_go_63_hops_and_no_further),
		SCENARIO(tables_are_written_before_any_link_is_armed),
		SCENARIO(a_cold_start_reads_a_switch_port_once),
		SCENARIO(links_that_move_during_the_election_are_found),
		SCENARIO(links_that_go_down_during_the_election_are_found),
		SCENARIO(a_pulled_cable_has_only_its_two_switches_read),
		SCENARIO(losing_the_cable_under_the_directed_routes_costs_no_timeout),
		SCENARIO(a_change_without_a_trap_is_found_by_the_light_sweep),
		SCENARIO(every_trap_is_repressed_and_so_sent_once),
		SCENARIO(a_host_that_reboots_gets_its_lid_back_and_costs_no_block),
		SCENARIO(a_restart_keeps_lids_and_has_hosts_join_again_once),
		SCENARIO(a_join_edits_one_branch),
		SCENARIO(routes_move_back_to_a_mended_cable_without_loss),
		SCENARIO(a_mute_switch_keeps_its_hosts),
		SCENARIO(a_switch_without_a_linear_table_is_left_out),
		SCENARIO(a_second_manager_stands_by_and_writes_nothing),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
