/* A switch that refuses an attribute, lacks it or is slow to serve it holds up no other node. */
#include "tests/soak/harness/scenario.h"

#include "mad/smp.h"
#include "tests/soak/faults/tenants.h"
#include "tests/soak/harness/control_client.h"
#include "util/log.h"

#define TREE "tree:4,4,2"
#define TORUS "torus:1,5,5" /* `general` needs lanes on this torus. */
#define PROMPT_NS SIM_MS(500)

static const char *const with_lanes[] = { "routing", "general", NULL };

static struct config *config_with_qos(void)
{
	struct config *config = testbed_config(NULL);

	tenants_configure(config, TENANTS_QOS, NULL, &(struct rng){ 1 });
	return config;
}

static void refuse(struct testbed *testbed, const char *name, struct sim_refusal refusal)
{
	refusal.status = UMAD_STATUS_INVALID_ATTR_VALUE;
	sim_refuse_attribute(testbed->sim, scenario_node(testbed, name), &refusal);
}

/* Asserts that every host is Active, joined and reachable, and that no Set has made a loop. */
static void assert_serves_all(struct testbed *testbed)
{
	struct sim_host_stats hosts = sim_hosts_stats(testbed->hosts);
	struct error err;

	if (testbed->has_unsafe_write)
		fail_msg("%s", testbed->unsafe_write.text);
	if (sim_audit_loops(testbed->sim, 0, &err))
		fail_msg("%s", err.text);
	assert_int_equal(hosts.active, hosts.hosts);
	assert_int_equal(hosts.joined, hosts.hosts);
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	assert_true(manager_status(testbed->harness->manager)->subnet_up);
	assert_string_equal(scenario_problem(testbed->harness, "table-not-written"), "");
}

static void assert_still_repairs(struct testbed *testbed, const char *cable, const char *host)
{
	assert_serves_all(testbed);
	assert_int_equal(sim_unlink(testbed->sim, scenario_port(testbed, cable)), 0);
	assert_in_range(scenario_await_repair(testbed), 1, PROMPT_NS);
	sim_reboot(testbed->sim, scenario_node(testbed, host), SIM_S(1));
	testbed_run(testbed, SIM_S(4));
	assert_serves_all(testbed);
}

static void assert_recovers(struct testbed *testbed, const char *name)
{
	sim_refuse_attribute(testbed->sim, scenario_node(testbed, name),
			     &(struct sim_refusal){ 0 });
	scenario_converge(testbed);
}

static void one_refused_sl2vl_entry_is_reported_and_stops_nothing(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, TREE, NULL);

	testbed_audit_writes(testbed);
	refuse(testbed, "leaf1",
	       (struct sim_refusal){ UMAD_SM_ATTR_SLVL_TABLE, .one_modifier = true,
				     .modifier = 2 << 8 | 1 });
	sm_harness_configure(testbed->harness, config_with_qos());
	testbed_run(testbed, SIM_S(5));
	assert_contains(scenario_problem(testbed->harness, "sl2vl-refused"), "leaf1");
	assert_contains(scenario_problem(testbed->harness, "sl2vl-refused"),
			"from port 2 to port 1");
	assert_still_repairs(testbed, "leaf3:5", "h00009");
	assert_recovers(testbed, "leaf1");
}

static void sl2vl_refused_at_bring_up_makes_no_credit_loop(void **state)
{
	struct testbed *testbed = scenario_start_slow(state, TORUS, testbed_config(with_lanes));

	refuse(testbed, "sw2-2",
	       (struct sim_refusal){ UMAD_SM_ATTR_SLVL_TABLE, .sets_only = true });
	testbed_audit_writes(testbed);
	testbed_run(testbed, SIM_S(10));
	assert_true(manager_view(testbed->harness->manager)->plan->lane_count > 1);
	assert_contains(scenario_problem(testbed->harness, "sl2vl-refused"), "sw2-2");
	assert_still_repairs(testbed, "sw2-1:2", "h00009");
	assert_recovers(testbed, "sw2-2");
}

static void sl2vl_refused_after_a_reboot_makes_no_credit_loop(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, TORUS, with_lanes);

	assert_true(manager_view(testbed->harness->manager)->plan->lane_count > 1);
	refuse(testbed, "sw2-2",
	       (struct sim_refusal){ UMAD_SM_ATTR_SLVL_TABLE, .sets_only = true });
	testbed_audit_writes(testbed);
	sim_reboot(testbed->sim, scenario_node(testbed, "sw2-2"), SIM_S(1));
	testbed_run(testbed, SIM_S(10));
	assert_contains(scenario_problem(testbed->harness, "sl2vl-refused"), "sw2-2");
	assert_still_repairs(testbed, "sw2-2:2", "h00009");
	assert_recovers(testbed, "sw2-2");
}

static void refused_vlarb_is_reported_and_stops_nothing(void **state)
{
	struct testbed *testbed = scenario_start_slow(state, TREE, config_with_qos());

	refuse(testbed, "leaf1", (struct sim_refusal){ .attribute = UMAD_SM_ATTR_VL_ARB_TABLE });
	testbed_run(testbed, SIM_S(5));
	assert_contains(scenario_problem(testbed->harness, "qos-refused"), "leaf1");
	assert_contains(scenario_problem(testbed->harness, "qos-refused"), "VL arbitration");
	assert_still_repairs(testbed, "leaf1:5", "h00005");
	assert_recovers(testbed, "leaf1");
}

static void check_port_info(void **state, const char *name, struct sim_refusal refusal)
{
	struct testbed *testbed = scenario_up_slow(state, TREE, NULL);
	uint32_t links = fabric_census(testbed_truth(testbed)).links;

	refusal.attribute = UMAD_SM_ATTR_PORT_INFO;
	refuse(testbed, name, refusal);
	json_decref(client_ask(testbed, "sweep"));
	for (int i = 0; i < 200; i++) {
		testbed_run(testbed, SIM_MS(100));
		assert_int_equal(scenario_lost_pairs(testbed), 0);
		assert_int_equal(
			fabric_census(manager_view(testbed->harness->manager)->fabric).links,
			links);
	}
	assert_contains(scenario_problem(testbed->harness, "bad-reply"), name);
	assert_int_equal(
		problems_count_of(manager_problems(testbed->harness->manager), "bad-reply"), 1);
	assert_recovers(testbed, name);
	scenario_end(state);
}

static void a_port_in_service_that_refuses_port_info_keeps_its_routes(void **state)
{
	check_port_info(state, "leaf2", (struct sim_refusal){ 0 });
	check_port_info(state, "h00009", (struct sim_refusal){ 0 });
	for (unsigned number = 0; number <= 6; number += 3)
		check_port_info(state, "leaf2",
				(struct sim_refusal){ .one_modifier = true, .modifier = number });
}

static void a_cable_pulled_from_a_switch_that_refuses_port_info_is_routed_around(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, TREE, NULL);

	refuse(testbed, "leaf2", (struct sim_refusal){ .attribute = UMAD_SM_ATTR_PORT_INFO });
	json_decref(client_ask(testbed, "sweep"));
	assert_still_repairs(testbed, "leaf2:6", "h00005");
	assert_recovers(testbed, "leaf2");
}

static void a_new_host_that_refuses_port_info_is_not_reported_as_mute(void **state)
{
	struct testbed *testbed = scenario_start_slow(state, TREE, testbed_config(NULL));

	refuse(testbed, "h00009", (struct sim_refusal){ .attribute = UMAD_SM_ATTR_PORT_INFO });
	testbed_run(testbed, SIM_S(20));
	assert_contains(scenario_problem(testbed->harness, "bad-reply"), "link to leaf2:2");
	assert_string_equal(scenario_problem(testbed->harness, "mute-node"), "");
	assert_recovers(testbed, "h00009");
}

static void check_without_mapping(struct testbed *testbed, const char *name, const char *cable)
{
	sim_set_lacking(testbed->sim, scenario_node(testbed, name), SIM_SL2VL);
	testbed_audit_writes(testbed);
	testbed_run(testbed, SIM_S(10));
	scenario_converge(testbed);
	assert_int_equal(sim_stats(testbed->sim)->rejected_sets[SIM_REJECTED_VALUE], 0);
	assert_int_not_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_SLVL_TABLE], 0);
	assert_still_repairs(testbed, cable, "h00005");
}

static void a_switch_without_sl_mapping_gets_no_sl2vl_set(void **state)
{
	check_without_mapping(scenario_start_slow(state, TREE, config_with_qos()), "leaf1",
			      "leaf1:5");
	scenario_end(state);
	check_without_mapping(scenario_start_slow(state, TORUS, testbed_config(with_lanes)),
			      "sw2-2", "sw2-1:2");
}

static void switches_whose_port_0_takes_900_ms_come_up(void **state)
{
	for (int sets_only = 0; sets_only < 2; sets_only++) {
		struct testbed *testbed = scenario_start_slow(state, TREE, testbed_config(NULL));
		const struct fabric *truth = testbed_truth(testbed);

		for (uint32_t sw = 0; sw < truth->switch_count; sw++)
			sim_slow_port0(testbed->sim, truth->switches[sw].node, SIM_MS(900),
				       sets_only);
		for (int i = 0; i < 150; i++) {
			testbed_run(testbed, SIM_MS(100));
			assert_string_equal(scenario_problem(testbed->harness, "mute-node"), "");
		}
		assert_still_repairs(testbed, "leaf3:5", "h00009");
		scenario_converge(testbed);
		scenario_end(state);
	}
}

static void a_port_0_that_shows_down_gets_its_lid(void **state)
{
	struct testbed *testbed = scenario_start_slow(state, TREE, testbed_config(NULL));
	const struct port *port0 = &testbed_truth(testbed)->ports[scenario_port(testbed, "leaf1")];

	assert_int_equal(sim_port0_down(testbed->sim, port0->node, true), 0);
	testbed_run(testbed, SIM_S(5));
	assert_int_equal(port0->state, PORT_DOWN);
	assert_int_not_equal(fabric_lid_of(testbed_truth(testbed), scenario_port(testbed, "leaf1")),
			     0);
	assert_int_equal(sim_stats(testbed->sim)->rejected_sets[SIM_REJECTED_STATE], 0);
	/* Only leaf1 can report its host's reboot, and its trap needs a MasterSMLID. */
	assert_still_repairs(testbed, "leaf1:5", "h00005");
	sim_port0_down(testbed->sim, port0->node, false);
	scenario_converge(testbed);
	assert_int_equal(port0->state, PORT_ACTIVE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(one_refused_sl2vl_entry_is_reported_and_stops_nothing),
		SCENARIO(sl2vl_refused_at_bring_up_makes_no_credit_loop),
		SCENARIO(sl2vl_refused_after_a_reboot_makes_no_credit_loop),
		SCENARIO(refused_vlarb_is_reported_and_stops_nothing),
		SCENARIO(a_port_in_service_that_refuses_port_info_keeps_its_routes),
		SCENARIO(a_cable_pulled_from_a_switch_that_refuses_port_info_is_routed_around),
		SCENARIO(a_new_host_that_refuses_port_info_is_not_reported_as_mute),
		SCENARIO(a_switch_without_sl_mapping_gets_no_sl2vl_set),
		SCENARIO(switches_whose_port_0_takes_900_ms_come_up),
		SCENARIO(a_port_0_that_shows_down_gets_its_lid),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
