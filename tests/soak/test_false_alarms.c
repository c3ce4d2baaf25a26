/* A fabric that runs as it was built raises no alarm, and what is really odd in it does. */
#include "tests/soak/harness/scenario.h"

#include "sim/state.h"
#include "tests/soak/harness/control_client.h"
#include "util/alloc.h"
#include "util/log.h"

static unsigned warnings;
static char last_warning[2048];

static void count_warnings(enum log_level level, const char *line)
{
	if (level != LEVEL_WARNING)
		return;
	warnings++;
	snprintf(last_warning, sizeof(last_warning), "%s", line);
}

static const struct problems *problems_of(const struct testbed *testbed)
{
	return manager_problems(testbed->harness->manager);
}

/* Gives every node a device ID, so that the emulator knows its speed whatever its cables are. */
static struct fabric *shape_of(const char *shape, enum link_speed generation)
{
	struct fabric *fabric = scenario_shape(shape);

	for (struct node *node = fabric->nodes; node < fabric->nodes + fabric->node_count; node++) {
		bool is_switch = node->type == NODE_SWITCH;

		node->vendor_id = 0x2c9;
		node->device_id = generation == SPEED_FDR   ? (is_switch ? 0xc738 : 0x1003)
				  : generation == SPEED_EDR ? (is_switch ? 0xcb20 : 0x1013)
							    : (is_switch ? 0xd2f0 : 0x101b);
	}
	for (uint32_t port = 0; port < fabric->port_count; port++)
		fabric->ports[port].speed = generation;
	return fabric;
}

/* Changes the first `count` cables between switches, or to hosts. */
static void recable(struct fabric *fabric, bool trunks, unsigned count, unsigned width,
		    enum link_speed speed)
{
	for (uint32_t index = 0; count && index < fabric->port_count; index++) {
		struct port *port = &fabric->ports[index];

		if (port->peer == NO_INDEX || port->peer < index ||
		    fabric_is_trunk(fabric, index) != trunks)
			continue;
		port->width = fabric->ports[port->peer].width = width;
		port->speed = fabric->ports[port->peer].speed = speed;
		count--;
	}
}

static struct testbed *run(void **state, struct fabric *fabric)
{
	scenario_end(state);
	warnings = 0;

	struct testbed *testbed = scenario_start(state, fabric, NULL);

	scenario_converge(testbed);
	testbed_run(testbed, SIM_S(3));
	return testbed;
}

static const struct problem *only_problem(const struct testbed *testbed, const char *kind,
					  const char *words)
{
	assert_int_equal(problems_of(testbed)->count, 1);
	assert_string_equal(problems_of(testbed)->list->kind, kind);
	assert_contains(problems_of(testbed)->list->message, words);
	return problems_of(testbed)->list;
}

static void links_that_are_slow_alike_are_normal(void **state)
{
	struct fabric *fabric = shape_of("tree:4,4,2", SPEED_FDR);

	recable(fabric, false, 16, 4, SPEED_QDR);
	recable(fabric, true, 8, 4, SPEED_FDR10);
	assert_int_equal(problems_of(run(state, fabric))->count, 0);
	assert_int_equal(warnings, 0);

	/* A link that comes back shows QDR until its FDR10 has been read. */
	sim_flap(((struct testbed *)*state)->sim, scenario_port(*state, "leaf1:5"), SIM_S(1), 1);
	testbed_run(*state, SIM_S(5));
	assert_int_equal(warnings, 0);

	fabric = shape_of("tree:2,1,1", SPEED_FDR);
	recable(fabric, false, 2, 4, SPEED_QDR);
	recable(fabric, false, 1, 4, SPEED_FDR10);
	assert_int_equal(problems_of(run(state, fabric))->count, 0);
}

static void split_ports_and_planes_are_normal(void **state)
{
	struct fabric *fabric = shape_of("tree:4,4,2", SPEED_HDR);

	recable(fabric, false, 1, 2, SPEED_HDR);
	recable(fabric, true, 1, 1, SPEED_XDR);
	assert_int_equal(problems_of(run(state, fabric))->count, 0);
	assert_int_equal(testbed_truth(*state)->ports[scenario_port(*state, "h00000")].width, 2);
}

static void the_odd_one_among_slow_links_is_the_problem(void **state)
{
	struct fabric *fabric = shape_of("tree:4,4,2", SPEED_FDR);

	recable(fabric, false, 16, 4, SPEED_QDR);
	recable(fabric, false, 1, 4, SPEED_DDR);
	only_problem(run(state, fabric), "degraded-link",
		     "runs at 4xDDR, but both ends can do 4xFDR, and 15 such links are faster");

	/* The verdict does not depend on which hosts are switched on. */
	for (char name[] = "h00001"; name[5] <= '9'; name[5]++)
		sim_unlink(((struct testbed *)*state)->sim, scenario_port(*state, name));
	testbed_run(*state, SIM_S(5));
	assert_contains(scenario_problem(((struct testbed *)*state)->harness, "degraded-link"),
			"15 such links");
}

static void one_of_two_links_can_be_odd(void **state)
{
	struct fabric *fabric = shape_of("mesh:2,1", SPEED_EDR);

	assert_int_equal(fabric_census(fabric).links, 2);
	recable(fabric, false, 1, 4, SPEED_FDR);
	only_problem(run(state, fabric), "degraded-link", "and 1 such link is faster");

	fabric = shape_of("mesh:2,2", SPEED_EDR);
	recable(fabric, true, 1, 4, SPEED_FDR);
	only_problem(run(state, fabric), "degraded-link", "runs at 4xFDR");
}

static void set_cable(struct testbed *testbed, const char *name, enum link_speed speed)
{
	uint32_t port = scenario_port(testbed, name);

	testbed->sim->ports[port].cable_speed = speed;
	sim_flap(testbed->sim, port, SIM_S(1), 1);
	testbed_run(testbed, SIM_S(5));
}

static void a_link_that_was_faster_is_a_problem(void **state)
{
	struct fabric *fabric = shape_of("tree:4,4,2", SPEED_EDR);

	recable(fabric, false, 15, 4, SPEED_FDR);

	struct testbed *testbed = run(state, fabric);

	assert_int_equal(problems_of(testbed)->count, 0);
	set_cable(testbed, "h00015", SPEED_FDR);
	only_problem(testbed, "degraded-link", "and it ran at 4xEDR before");
	set_cable(testbed, "h00015", SPEED_EDR);
	assert_int_equal(problems_of(testbed)->count, 0);

	testbed = run(state, shape_of("pair", SPEED_EDR));
	set_cable(testbed, "h00001", SPEED_FDR);
	only_problem(testbed, "degraded-link", "and it ran at 4xEDR before");
}

static void a_whole_class_at_1x_is_one_notice(void **state)
{
	struct fabric *fabric = shape_of("tree:4,4,2", SPEED_EDR);

	recable(fabric, true, 8, 1, SPEED_EDR);
	recable(fabric, false, 16, 1, SPEED_EDR);

	const struct problem *problem = only_problem(
		run(state, fabric), "slow-links",
		"8 of the links between switches run at 1xEDR, but both ends can do 4xEDR");

	assert_int_equal(problem->severity, SEVERITY_NOTICE);
	assert_int_equal(problem->places.count, 24);
}

static void links_that_slow_down_together_are_one_warning(void **state)
{
	struct testbed *testbed = run(state, shape_of("tree:4,4,2", SPEED_EDR));

	for (char name[] = "spine1:1"; name[7] <= '4'; name[7]++)
		sim_degrade(testbed->sim, scenario_port(testbed, name), 1);
	testbed_run(testbed, SIM_S(5));
	assert_int_equal(only_problem(testbed, "slow-links",
				      "4 of the links between switches slowed down to 1xEDR")
				 ->severity,
			 SEVERITY_WARNING);
	for (char name[] = "spine1:1"; name[7] <= '3'; name[7]++)
		sim_degrade(testbed->sim, scenario_port(testbed, name), 0);
	testbed_run(testbed, SIM_S(200));
	assert_int_equal(problems_count_of(problems_of(testbed), "slow-links"), 0);
	assert_contains(scenario_problem(testbed->harness, "degraded-link"), "spine1:4");
}

static void acknowledge(struct testbed *testbed, const char *words)
{
	json_t *answer = client_ask(testbed, words);

	if (json_integer_value(json_object_get(answer, "count")) != 1)
		fail_msg("%s", json_dumps(answer, 0));
	json_decref(answer);
	assert_int_equal(problems_of(testbed)->count, 0);
}

static void an_accepted_rate_holds_until_it_changes(void **state)
{
	struct testbed *testbed = run(state, shape_of("tree:4,4,2", SPEED_EDR));

	set_cable(testbed, "h00005", SPEED_FDR);
	acknowledge(testbed, "acknowledge h00005");
	set_cable(testbed, "h00005", SPEED_FDR);
	assert_int_equal(problems_of(testbed)->count, 0);

	testbed_run(testbed, SIM_S(600)); /* So that the link does not count as flapping. */
	set_cable(testbed, "h00005", SPEED_DDR);
	only_problem(testbed, "degraded-link", "runs at 4xDDR");
	set_cable(testbed, "h00005", SPEED_FDR);
	assert_contains(scenario_problem(testbed->harness, "degraded-link"), "runs at 4xFDR");

	struct fabric *fabric = shape_of("tree:4,4,2", SPEED_EDR);

	recable(fabric, true, 8, 1, SPEED_EDR);
	acknowledge(run(state, fabric), "acknowledge --kind=slow-links");
}

static void a_repeated_trap_is_logged_once_and_then_counted(void **state)
{
	struct testbed *testbed = run(state, scenario_shape("tree:2,2,1"));

	for (int i = 0; i < 24; i++) {
		sim_raise_trap(testbed->sim, scenario_port(testbed, "leaf1:1"), 259);
		testbed_run(testbed, SIM_MS(100));
	}
	assert_int_equal(warnings, 1);
	sim_raise_trap(testbed->sim, scenario_port(testbed, "leaf1:2"), 259);
	testbed_run(testbed, SIM_S(15));
	assert_int_equal(warnings, 3);
	assert_contains(last_warning, "leaf1:1 ");
	assert_contains(last_warning, "a wrong P_Key (23 more times in 1");
	testbed_run(testbed, SIM_S(500));
	assert_int_equal(warnings, 3);
	sim_raise_trap(testbed->sim, scenario_port(testbed, "leaf1:1"), 259);
	testbed_run(testbed, SIM_S(1));
	assert_int_equal(warnings, 4);
}

static void a_mute_neighbour_is_not_taken_for_a_missing_link(void **state)
{
	struct testbed *testbed = scenario_start(state, scenario_shape("tree:2,2,1"), NULL);

	sim_mute(testbed->sim, scenario_node(testbed, "leaf0"), true);
	testbed_run(testbed, SIM_S(5));
	assert_contains(manager_status(testbed->harness->manager)->reason,
			"the node at its other end does not answer");
	assert_contains(only_problem(testbed, "mute-node", "our port h00000:1")->advice,
			"the cable's other end");
	sim_unlink(testbed->sim, scenario_port(testbed, "h00000"));
	testbed_run(testbed, SIM_S(5));
	assert_contains(manager_status(testbed->harness->manager)->reason, "waiting for a link");
}

static void a_mute_host_is_named(void **state)
{
	struct testbed *testbed = run(state, scenario_shape("tree:2,2,1"));

	sim_mute(testbed->sim, scenario_node(testbed, "h00003"), true);
	sim_flap(testbed->sim, scenario_port(testbed, "h00003"), SIM_S(1), 1);
	testbed_run(testbed, SIM_S(10));
	assert_string_equal(only_problem(testbed, "mute-node", "last cabled to h00003:1")
				    ->places.list->peer.name,
			    "h00003");
}

static uint64_t total_of(const struct testbed *testbed, enum counter kind)
{
	const struct counters *counters = manager_counters(testbed->harness->manager);
	uint64_t total = 0;

	for (uint32_t port = 0; port < counters->count; port++)
		total += counters->ports[port].totals[kind];
	return total;
}

static void the_discards_of_the_bring_up_are_not_counted(void **state)
{
	struct testbed *testbed = run(state, scenario_shape("tree:2,2,1"));
	uint16_t *errors = testbed->sim->ports[scenario_port(testbed, "leaf0:1")].set.errors;

	errors[SIM_TRANSMIT_DISCARDS] = errors[SIM_VL15_DROPPED] = errors[SIM_LINK_DOWNED] = 7;
	testbed_run(testbed, SIM_S(70));
	assert_int_equal(total_of(testbed, COUNTER_LINK_DOWNS), 7);
	assert_int_equal(total_of(testbed, COUNTER_TRANSMIT_DISCARDS), 0);
	assert_int_equal(total_of(testbed, COUNTER_VL15_DROPS), 0);
	errors[SIM_TRANSMIT_DISCARDS] += 2;
	testbed_run(testbed, SIM_S(60));
	assert_int_equal(total_of(testbed, COUNTER_TRANSMIT_DISCARDS), 2);
}

static void the_bring_up_discards_no_join_and_no_answer(void **state)
{
	static const char *const hosts[] = { "h00000", "h00037", "h00063" };

	for (size_t i = 0; i < ARRAY_SIZE(hosts); i++) {
		struct testbed *testbed =
			scenario_start_slow(state, "tree:16,4,4", testbed_config(NULL));
		uint32_t own = scenario_port(testbed, hosts[i]);

		sm_harness_stop(testbed->harness);
		testbed->harness->port = own;
		sm_harness_start(testbed->harness);
		scenario_converge(testbed);
		assert_int_equal(sim_stats(testbed->sim)->drops[SIM_DROP_LINK], 0);
		scenario_end(state);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(links_that_are_slow_alike_are_normal),
		SCENARIO(split_ports_and_planes_are_normal),
		SCENARIO(the_odd_one_among_slow_links_is_the_problem),
		SCENARIO(one_of_two_links_can_be_odd),
		SCENARIO(a_link_that_was_faster_is_a_problem),
		SCENARIO(a_whole_class_at_1x_is_one_notice),
		SCENARIO(links_that_slow_down_together_are_one_warning),
		SCENARIO(an_accepted_rate_holds_until_it_changes),
		SCENARIO(a_repeated_trap_is_logged_once_and_then_counted),
		SCENARIO(a_mute_neighbour_is_not_taken_for_a_missing_link),
		SCENARIO(a_mute_host_is_named),
		SCENARIO(the_bring_up_discards_no_join_and_no_answer),
		SCENARIO(the_discards_of_the_bring_up_are_not_counted),
	};

	log_set_sink(count_warnings);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
