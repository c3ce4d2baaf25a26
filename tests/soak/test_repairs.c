/* Rerouting after a link failure waits for no other work, and neither does a host that is ready. */
#include "tests/soak/harness/scenario.h"

#include <stdio.h>

#include "daemon/impact.h"
#include "tests/soak/harness/control_client.h"
#include "util/alloc.h"
#include "util/log.h"

#define SHAPE "tree:8,8,4"
#define CABLE "leaf2:10"
enum { HOSTS = 64 };

/* Hosts come first among the nodes. */
static uint32_t host_port(const struct testbed *testbed, uint32_t host)
{
	return testbed_truth(testbed)->nodes[host].first_port + 1;
}

static bool is_active(const struct testbed *testbed, uint32_t host)
{
	return testbed_truth(testbed)->ports[host_port(testbed, host)].state == PORT_ACTIVE;
}

static uint64_t pull(struct testbed *testbed, const char *cable)
{
	assert_int_equal(sim_unlink(testbed->sim, scenario_port(testbed, cable)), 0);
	return scenario_await_repair(testbed);
}

/* The time allowed: three times a repair in a quiet fabric, plus 250 ms. */
static uint64_t bound_ns(void **state)
{
	uint64_t quiet_ns = pull(scenario_up_slow(state, SHAPE, NULL), CABLE);

	scenario_end(state);
	assert_in_range(quiet_ns, 1, SIM_MS(100));
	return 3 * quiet_ns + SIM_MS(250);
}

/* Pulls several cables in turn, so that each meets the flapping hosts at another moment. */
static void pull_cables(struct testbed *testbed, uint64_t within_ns)
{
	static const char *const cables[] = { CABLE, "leaf1:9", "leaf3:10", "leaf0:9", "leaf1:10" };

	for (size_t i = 0; i < ARRAY_SIZE(cables); i++) {
		testbed_run(testbed, SIM_MS(1130));
		assert_in_range(pull(testbed, cables[i]), 1, within_ns);
	}
}

static void a_cable_is_repaired_while_hosts_flap(void **state)
{
	uint64_t within_ns = bound_ns(state);
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	sim_set_agent_time(testbed->sim, scenario_node(testbed, "leaf7"), SIM_MS(20));
	for (uint32_t host = HOSTS / 2; host < HOSTS; host++)
		sim_flap(testbed->sim, host_port(testbed, host), SIM_MS(300 + 7 * host), 1000);
	pull_cables(testbed, within_ns);
}

static void a_cable_is_repaired_while_silent_hosts_flap(void **state)
{
	uint64_t within_ns = bound_ns(state);
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	for (uint32_t host = HOSTS / 2; host < HOSTS; host += 8) {
		sim_mute(testbed->sim, host, true);
		sim_flap(testbed->sim, host_port(testbed, host), SIM_S(2), 1000);
		testbed_run(testbed, SIM_MS(500));
	}
	pull_cables(testbed, within_ns);
}

static void a_host_that_hangs_holds_up_only_itself(void **state)
{
	uint64_t within_ns = bound_ns(state);
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	uint32_t hung = scenario_node(testbed, "h00017"),
		 healthy = scenario_node(testbed, "h00018");

	sim_reboot(testbed->sim, hung, SIM_S(1));
	sim_mute(testbed->sim, hung, true);
	sim_reboot(testbed->sim, healthy, SIM_S(1));
	testbed_run(testbed, SIM_MS(1100));
	assert_in_range(pull(testbed, CABLE), 1, within_ns);
	testbed_run(testbed, SIM_S(1));
	assert_true(is_active(testbed, healthy));
	assert_false(is_active(testbed, hung));
	sim_mute(testbed->sim, hung, false);
	scenario_converge(testbed);
}

/* Pulls a cable while the command's background job is suspended. Returns the command's answer. */
static json_t *repair_during_search(void **state, const char *command)
{
	uint64_t within_ns = bound_ns(state);
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	struct client *client = client_send(testbed, command);

	testbed_audit_writes(testbed);
	scenario_pause_background(testbed);
	assert_in_range(pull(testbed, CABLE), 1, within_ns);
	assert_false(client_has_answer(client));
	scenario_resume_background(testbed);
	for (int i = 0; i < 5000 && !client_has_answer(client); i++) {
		testbed_run(testbed, SIM_MS(2));
		/* A plan made before the fault would route into the dead cable. */
		if (!manager_status(testbed->harness->manager)->is_idle &&
		    !testbed->harness->background.count)
			assert_int_equal(scenario_lost_pairs(testbed), 0);
	}
	assert_true(client_has_answer(client));
	scenario_converge(testbed);
	return client_receive(client);
}

static void a_cable_is_repaired_during_a_drain(void **state)
{
	client_assert_true(repair_during_search(state, "drain spine3"), "lossless");

	struct testbed *testbed = *state;
	const struct view *view = manager_view(testbed->harness->manager);
	uint64_t guid = testbed_truth(testbed)->nodes[scenario_node(testbed, "spine3")].guid;
	uint32_t spine = fabric_node_by_guid(view->fabric, guid);

	assert_false(impact_carries_hosts(view, view->fabric->nodes[spine].first_port));
}

/* New hosts wait for a search that has had to start again, but the rest of a repair must not. */
static void a_failed_repair_is_retried_during_a_search(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	uint32_t leaf = testbed_truth(testbed)->ports[scenario_port(testbed, CABLE)].node;

	testbed->harness->background.max_job_ns = SIM_MS(5);

	struct client *client = client_send(testbed, "rebalance");

	scenario_pause_background(testbed);
	sim_refuse_attribute(testbed->sim, leaf,
			     &(struct sim_refusal){ UMAD_SM_ATTR_LINEAR_FT,
						    UMAD_STATUS_INVALID_ATTR_VALUE,
						    .sets_only = true });
	sim_unlink(testbed->sim, scenario_port(testbed, CABLE));
	while (!manager_status(testbed->harness->manager)->routes_broken)
		testbed_run(testbed, SIM_US(100));
	/* The outdated search returns during the repair, and the next one takes seconds. */
	testbed->harness->background.max_job_ns = SIM_S(10);
	scenario_resume_background(testbed);
	while (!sim_stats(testbed->sim)->refusals)
		testbed_run(testbed, SIM_US(100));
	sim_refuse_attribute(testbed->sim, leaf, &(struct sim_refusal){ 0 });
	assert_in_range(scenario_await_repair(testbed), 1, SIM_MS(250));
	assert_false(client_has_answer(client));
	client_assert_true(client_receive(client), "subnet_up");
}

static void a_cable_is_repaired_during_a_rebalance(void **state)
{
	client_assert_true(repair_during_search(state, "rebalance"), "subnet_up");
}

static void a_cable_is_repaired_during_a_verify(void **state)
{
	uint64_t within_ns = bound_ns(state);
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	/* Make reading all tables back take longer than a repair is allowed. */
	sim_set_agent_time(testbed->sim, scenario_node(testbed, "spine3"), SIM_MS(80));

	uint64_t began_ns = testbed_now(testbed);
	struct client *client = client_send(testbed, "verify");

	testbed_run(testbed, SIM_MS(10));
	assert_in_range(pull(testbed, CABLE), 1, within_ns);
	assert_false(client_has_answer(client));
	client_assert_true(client_receive(client), "verified");
	assert_true(testbed_now(testbed) - began_ns > within_ns);
}

/* One of the spines carries the SM's directed routes, and the traps of the other leaves. */
static void the_death_of_each_spine_is_repaired_within_a_second(void **state)
{
	for (unsigned spine = 0; spine < 3; spine++) {
		struct testbed *testbed = scenario_up_slow(state, "tree:2,24,3", NULL);
		char name[16];

		snprintf(name, sizeof(name), "spine%u", spine);
		sim_reboot(testbed->sim, scenario_node(testbed, name), SIM_S(60));
		assert_in_range(scenario_await_repair(testbed), 1, SIM_S(1));
		scenario_converge(testbed);
		scenario_end(state);
	}
}

static void hosts_turn_active_while_others_still_power_on(void **state)
{
	enum { COUNT = 256, GAP_MS = 25, WITHIN_MS = 3000 };
	struct testbed *testbed = scenario_start_slow(state, "tree:32,8,4", testbed_config(NULL));

	for (uint32_t host = 1; host < COUNT; host++)
		sim_unlink(testbed->sim, host_port(testbed, host));
	scenario_converge(testbed);
	for (uint32_t turn = 1; turn < COUNT + WITHIN_MS / GAP_MS; turn++) {
		/* The stride of 37 spreads consecutive hosts over all leaves. */
		if (turn < COUNT)
			sim_relink(testbed->sim, host_port(testbed, turn * 37 % COUNT));
		if (turn > WITHIN_MS / GAP_MS)
			assert_true(is_active(testbed, (turn - WITHIN_MS / GAP_MS) * 37 % COUNT));
		testbed_run(testbed, SIM_MS(GAP_MS));
	}
	scenario_converge(testbed);
}

/* A plan for only part of the fabric would have to be overwritten. */
static void a_slow_discovery_finishes_before_the_first_plan(void **state)
{
	struct testbed *testbed =
		scenario_start_slow(state, "tree3:8,8,8,16,8",
				    testbed_config((const char *[]){ "max_smps", "2", NULL }));
	const struct view *view;

	do {
		testbed_run(testbed, SIM_MS(20));
		view = manager_view(testbed->harness->manager);
	} while (!view->plan && testbed_now(testbed) < SIM_S(30));
	assert_int_equal(fabric_census(view->fabric).hosts, 1024);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_cable_is_repaired_while_hosts_flap),
		SCENARIO(a_cable_is_repaired_while_silent_hosts_flap),
		SCENARIO(a_host_that_hangs_holds_up_only_itself),
		SCENARIO(a_cable_is_repaired_during_a_drain),
		SCENARIO(a_cable_is_repaired_during_a_rebalance),
		SCENARIO(a_failed_repair_is_retried_during_a_search),
		SCENARIO(a_cable_is_repaired_during_a_verify),
		SCENARIO(the_death_of_each_spine_is_repaired_within_a_second),
		SCENARIO(hosts_turn_active_while_others_still_power_on),
		SCENARIO(a_slow_discovery_finishes_before_the_first_plan),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
