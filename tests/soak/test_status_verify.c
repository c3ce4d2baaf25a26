/* `weftctl status` and `verify` tell the truth, even while routes are broken or badly balanced. */
#include "tests/soak/harness/scenario.h"

#include "mad/smp.h"
#include "sa/records/route_walk.h"
#include "sim/tables.h"
#include "tests/soak/harness/control_client.h"
#include "util/alloc.h"
#include "util/log.h"

#define SHAPE "tree:4,4,4"
#define OVERDUE "repair-overdue"

static void assert_status(struct testbed *testbed, bool is_broken)
{
	json_t *status = client_ask(testbed, "status");
	int up, verified, broken;

	assert_int_equal(json_unpack(status, "{s:b, s:{s:b, s:b}}", "subnet_up", &up, "routing",
				     "verified", &verified, "broken", &broken),
			 0);
	json_decref(status);
	assert_int_equal(broken, is_broken);
	assert_int_equal(up, !is_broken);
	assert_int_equal(verified, !is_broken);
}

static void assert_broken_for(struct testbed *testbed, unsigned duration_ms)
{
	for (unsigned ms = 0; ms < duration_ms; ms += 50) {
		testbed_run(testbed, SIM_MS(50));
		assert_int_not_equal(scenario_lost_pairs(testbed), 0);
		assert_status(testbed, true);
	}
}

/* Only leaf2's own LFT can move its hosts' packets off its dead cable. */
static void check_overdue(struct testbed *testbed, const char *cause)
{
	assert_status(testbed, false);
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:6"));
	assert_broken_for(testbed, 1950);
	assert_string_equal(scenario_problem(testbed->harness, OVERDUE), "");
	assert_broken_for(testbed, 150);
	assert_contains(scenario_problem(testbed->harness, OVERDUE), "broken for 2 s");
	assert_contains(scenario_problem(testbed->harness, OVERDUE), "waits for leaf2");
	assert_broken_for(testbed, 20000);
	assert_contains(scenario_problem(testbed->harness, OVERDUE), "broken for 22 s");
	assert_contains(scenario_problem(testbed->harness, OVERDUE), "waits for leaf2");
	assert_contains(scenario_problem(testbed->harness, OVERDUE), cause);
}

static void assert_repaired(struct testbed *testbed)
{
	scenario_converge(testbed);
	assert_string_equal(scenario_problem(testbed->harness, OVERDUE), "");
	assert_status(testbed, false);
}

static void an_overdue_repair_names_the_switch_that_refuses(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	uint32_t leaf = scenario_node(testbed, "leaf2");

	sim_refuse_attribute(testbed->sim, leaf,
			     &(struct sim_refusal){ UMAD_SM_ATTR_LINEAR_FT,
						    UMAD_STATUS_INVALID_ATTR_VALUE,
						    .sets_only = true });
	check_overdue(testbed, "has not taken its table");
	client_assert_refusal(client_ask(testbed, "verify"), "does not take what is written");
	sim_refuse_attribute(testbed->sim, leaf, &(struct sim_refusal){ 0 });
	assert_repaired(testbed);
}

static void an_overdue_repair_names_the_switch_that_is_silent(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	sim_mute(testbed->sim, scenario_node(testbed, "leaf2"), true);
	check_overdue(testbed, "does not answer");
	sim_mute(testbed->sim, scenario_node(testbed, "leaf2"), false);
	assert_repaired(testbed);
}

static void status_shows_broken_routes_only_until_they_are_repaired(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:6"));
	testbed_run(testbed, SIM_MS(12)); /* Time for trap 128 and the Gets of PortInfo. */
	assert_int_not_equal(scenario_lost_pairs(testbed), 0);
	for (int i = 0; i < 500 && scenario_lost_pairs(testbed); i++) {
		assert_status(testbed, true);
		testbed_run(testbed, SIM_MS(1));
	}
	testbed_run(testbed, SIM_MS(50));
	assert_status(testbed, false);
}

/* Switches that cannot be written */

/* The hosts of leaf2 are h00008 to h00011. */
static void cut_uplink_of_mute_leaf(struct testbed *testbed)
{
	sim_mute(testbed->sim, scenario_node(testbed, "leaf2"), true);
	testbed_run(testbed, SIM_S(20));
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:6"));
	testbed_run(testbed, SIM_S(20));
	assert_int_not_equal(scenario_lost_pairs(testbed), 0);
}

static json_int_t routes_field(struct testbed *testbed, const char *words, const char *key)
{
	json_t *answer = client_ask(testbed, words);
	json_t *field = json_object_get(json_object_get(answer, "routes"), key);
	json_int_t value = json_integer_value(field);

	assert_true(json_is_integer(field));
	json_decref(answer);
	return value;
}

/* `path` must find the routes that arrive, and no others. Returns of how many it cannot tell. */
static unsigned check_paths_from(struct testbed *testbed, const char *from)
{
	uint32_t source = scenario_port(testbed, from);
	unsigned unknown = 0;

	for (unsigned host = 0; host < 16; host++) {
		char to[16], words[64];

		snprintf(to, sizeof(to), "h%05u", host);
		snprintf(words, sizeof(words), "path %s %s", from, to);
		if (!strcmp(from, to))
			continue;

		uint32_t port = scenario_port(testbed, to);
		unsigned lid = fabric_lid_of(testbed_truth(testbed), port);
		bool arrives = sim_trace(testbed->sim, source, lid, 0xffff, 0) == port;
		json_t *answer = client_ask(testbed, words);
		bool is_unknown = json_is_true(json_object_get(answer, "unknown"));
		struct capacity capacity = CAPACITY_UNLIMITED;

		assert_int_equal(json_is_true(json_object_get(answer, "found")),
				 arrives && !is_unknown);
		json_decref(answer);
		unknown += is_unknown;

		/* The SA refuses only the paths that are known to lose their packets. */
		const struct view *view = manager_view(testbed->harness->manager);

		assert_int_equal(
			route_walk(view,
				   view_port_by_lid(view,
						    fabric_lid_of(testbed_truth(testbed), source)),
				   lid, &capacity),
			arrives || is_unknown);
	}
	return unknown;
}

static void assert_all_routes_known(struct testbed *testbed)
{
	sim_mute(testbed->sim, scenario_node(testbed, "leaf2"), false);
	assert_repaired(testbed);
	assert_int_equal(check_paths_from(testbed, "h00008"), 0);
	assert_int_equal(routes_field(testbed, "why h000[00-15]", "unreached_lids"), 0);
	assert_int_equal(routes_field(testbed, "why h000[00-15]", "unknown_lids"), 0);
}

static void routes_are_followed_by_the_table_that_a_mute_switch_holds(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	cut_uplink_of_mute_leaf(testbed);
	assert_status(testbed, true);
	assert_int_equal(check_paths_from(testbed, "h00008"), 0);
	assert_int_equal(check_paths_from(testbed, "h00001"), 0);
	/* Each of the four hosts of leaf2 loses the same LIDs. */
	assert_int_equal(4 * routes_field(testbed, "why h000[00-15]", "unreached_lids"),
			 scenario_lost_pairs(testbed));
	assert_int_equal(routes_field(testbed, "why h000[00-07]", "unreached_lids"), 0);
	assert_all_routes_known(testbed);
}

static void a_block_that_is_neither_written_nor_read_is_unknown(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	sim_refuse_attribute(testbed->sim, scenario_node(testbed, "leaf2"),
			     &(struct sim_refusal){ UMAD_SM_ATTR_LINEAR_FT,
						    UMAD_STATUS_INVALID_ATTR_VALUE,
						    .sets_only = false });
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:6"));
	testbed_run(testbed, SIM_S(20));
	assert_int_equal(check_paths_from(testbed, "h00008"), 15);
	sim_refuse_attribute(testbed->sim, scenario_node(testbed, "leaf2"),
			     &(struct sim_refusal){ 0 });
	assert_all_routes_known(testbed);
}

static void an_adapter_that_hangs_is_mute_within_a_counters_interval(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	uint32_t host = scenario_node(testbed, "h00005");

	testbed_run(testbed, SIM_S(70));
	assert_int_equal(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_NODE_INFO], 0);
	sim_mute(testbed->sim, host, true);
	testbed_run(testbed, SIM_S(60));
	assert_contains(scenario_problem(testbed->harness, "mute-node"), "h00005");
	sim_mute(testbed->sim, host, false);
	testbed_run(testbed, SIM_S(5));
	assert_string_equal(scenario_problem(testbed->harness, "mute-node"), "");

	/* Once its counters can be read again, the pings end. */
	uint64_t sweeps = manager_status(testbed->harness->manager)->sweeps;

	scenario_clear_stats(testbed);
	testbed_run(testbed, SIM_S(600));
	assert_in_range(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_NODE_INFO], 0, 1);
	assert_int_equal(manager_status(testbed->harness->manager)->sweeps, sweeps);
}

/* Verify */

static uint32_t switch_of(const struct testbed *testbed, const char *name)
{
	return fabric_switch_of(testbed_truth(testbed), scenario_port(testbed, name));
}

/* Changes an LFT entry without the SM's knowledge. */
static void set_route(struct testbed *testbed, uint32_t sw, unsigned lid, uint8_t exit)
{
	unsigned block = lid / SIM_LFT_BLOCK_SIZE;
	uint8_t ports[SIM_LFT_BLOCK_SIZE];

	for (unsigned i = 0; i < SIM_LFT_BLOCK_SIZE; i++)
		ports[i] = sim_lft_entry(testbed->sim, sw, block * SIM_LFT_BLOCK_SIZE + i);
	ports[lid % SIM_LFT_BLOCK_SIZE] = exit;
	sim_lft_write(testbed->sim, sw, block, ports);
}

static void verify_finds_an_lft_that_changed_since_the_last_verify(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	unsigned lid = fabric_lid_of(testbed_truth(testbed), scenario_port(testbed, "h00013"));

	client_assert_true(client_ask(testbed, "verify"), "verified");
	set_route(testbed, switch_of(testbed, "leaf1"), lid, SIM_NO_PORT);
	assert_int_equal(scenario_lost_pairs(testbed), 4);

	json_t *report = client_ask(testbed, "verify");

	assert_true(json_is_false(json_object_get(report, "verified")));
	assert_contains(json_string_value(json_object_get(report, "fault")), "leaf1");
	assert_int_equal(json_integer_value(json_object_get(report, "differing_blocks")), 1);
	assert_int_equal(json_integer_value(json_object_get(report, "lost_pairs")), 4);
	json_decref(report);
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	client_assert_true(client_ask(testbed, "verify"), "verified");
}

static void verify_does_not_reuse_a_read_back_that_is_under_way(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	unsigned lid = fabric_lid_of(testbed_truth(testbed), scenario_port(testbed, "h00013"));

	sim_set_agent_time(testbed->sim, scenario_node(testbed, "h00015"), SIM_MS(150));

	struct client *first = client_send(testbed, "verify");

	testbed_run(testbed, SIM_MS(100));
	assert_false(client_has_answer(first));
	set_route(testbed, switch_of(testbed, "leaf0"), lid, SIM_NO_PORT);

	json_t *report = client_ask(testbed, "verify");

	assert_true(json_is_false(json_object_get(report, "verified")));
	json_decref(report);
	client_assert_true(client_receive(first), "verified");
}

static void verify_without_a_link_uses_no_earlier_read_back(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	client_assert_true(client_ask(testbed, "sweep"), "subnet_up");
	sim_unlink(testbed->sim, testbed->harness->port);
	client_assert_refusal(client_ask(testbed, "verify"), "not verified");
	testbed_run(testbed, SIM_S(10));
	client_assert_refusal(client_ask(testbed, "verify"), "not verified");
}

static void verify_names_a_switch_that_it_could_not_read(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	client_assert_true(client_ask(testbed, "verify"), "verified");
	sim_mute(testbed->sim, scenario_node(testbed, "leaf2"), true);
	client_assert_refusal(client_ask(testbed, "verify"), "leaf2");
}

static void a_mute_switch_is_one_problem_however_many_links_it_has(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, "tree:1,24,2", NULL);
	const struct problems *problems = manager_problems(testbed->harness->manager);

	sim_mute(testbed->sim, scenario_node(testbed, "spine1"), true);

	struct client *verify = client_send(testbed, "verify");

	for (int tenths = 0; tenths < 600; tenths++) {
		testbed_run(testbed, SIM_MS(100));
		assert_in_range(problems_count_of(problems, "mute-node"), tenths >= 100, 1);
		assert_true(tenths < 100 || client_has_answer(verify));
	}
	client_assert_refusal(client_receive(verify), "spine1");
	assert_contains(scenario_problem(testbed->harness, "mute-node"), "spine1");
	sim_mute(testbed->sim, scenario_node(testbed, "spine1"), false);
	for (int i = 0; i < 500; i++) {
		testbed_run(testbed, SIM_MS(10));
		assert_in_range(problems_count_of(problems, "mute-node"), 0, 1);
	}
	scenario_converge(testbed);
}

static void a_drain_names_the_mute_switch_that_holds_it_up(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);

	sim_mute(testbed->sim, scenario_node(testbed, "leaf2"), true);
	testbed_run(testbed, SIM_S(20));
	client_assert_refusal(client_ask(testbed, "drain leaf2:7"), "still use it, and leaf2");
	json_decref(client_ask(testbed, "undrain leaf2:7"));
	client_assert_refusal(client_ask(testbed, "drain spine2"), "still use it, and leaf2");
}

/* Balance */

static json_t *balance_of(json_t *status)
{
	return json_object_get(json_object_get(status, "routing"), "unbalanced");
}

static void assert_balanced(json_t *status)
{
	assert_true(json_is_null(balance_of(status)));
	json_decref(status);
}

static double measured_bandwidth(struct testbed *testbed)
{
	json_t *report = client_ask(testbed, "verify");
	double bandwidth = json_real_value(json_object_get(report, "random_bandwidth"));

	client_assert_true(report, "verified");
	return bandwidth;
}

/* Ports 5 to 8 of a leaf lead to the spines. */
static void use_two_spines_only(struct testbed *testbed)
{
	static const char *const leaves[] = { "leaf0", "leaf1", "leaf2", "leaf3" };

	for (size_t i = 0; i < ARRAY_SIZE(leaves); i++) {
		uint32_t sw = switch_of(testbed, leaves[i]);

		for (uint32_t host = 0; host < 16; host++) {
			const struct fabric *truth = testbed_truth(testbed);
			unsigned lid = fabric_lid_of(truth, truth->nodes[host].first_port + 1);
			unsigned exit = sim_lft_entry(testbed->sim, sw, lid);

			if (exit > 6)
				set_route(testbed, sw, lid, exit - 2);
		}
	}
}

static void restart(struct testbed *testbed, void (*meanwhile)(struct testbed *testbed))
{
	sm_harness_stop(testbed->harness);
	if (meanwhile)
		meanwhile(testbed);
	sm_harness_start(testbed->harness);
	testbed_run(testbed, SIM_S(10));
	scenario_converge(testbed);
	assert_true(manager_view(testbed->harness->manager)->plan->adopted);
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 0);
}

static void badly_balanced_tables_are_reported_until_a_rebalance(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, SHAPE, NULL);
	double adopted, fresh;
	const char *advice;

	restart(testbed, NULL);
	assert_balanced(client_ask(testbed, "status"));
	restart(testbed, use_two_spines_only);

	json_t *status = client_ask(testbed, "status");

	assert_int_equal(json_unpack(balance_of(status), "{s:f, s:f, s:s}", "bandwidth", &adopted,
				     "fresh_bandwidth", &fresh, "advice", &advice),
			 0);
	assert_contains(advice, "rebalance");
	json_decref(status);
	assert_true(adopted < 0.95 * fresh);
	assert_float_equal(measured_bandwidth(testbed), adopted, 0.001);
	assert_balanced(client_ask(testbed, "rebalance"));
	assert_float_equal(measured_bandwidth(testbed), fresh, 0.001);
	testbed_run(testbed, SIM_S(10));
	assert_balanced(client_ask(testbed, "status"));
}

/*
 * `fattree` is chosen while only a third of the dragonfly is cabled, and no lossless order of
 * writes leads from those routes to good ones for the whole.
 */
static void only_a_rebalance_may_lose_packets_and_it_says_so(void **state)
{
	struct testbed *testbed =
		scenario_start_slow(state, "dragonfly:2,4,2", testbed_config(NULL));
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t first = fabric_switch_node(truth, truth->switch_count / 3)->first_port;

	for (uint32_t port = first; port < truth->port_count; port++)
		sim_unlink(testbed->sim, port);
	testbed_run(testbed, SIM_S(5));
	for (uint32_t port = first; port < truth->port_count; port++)
		if (truth->ports[port].peer == NO_INDEX && truth->ports[port].last_peer != NO_INDEX)
			sim_link(testbed->sim, port, truth->ports[port].last_peer);
	testbed_run(testbed, SIM_MS(500));
	for (int i = 0; i < 300; i++) {
		testbed_run(testbed, SIM_MS(10));
		assert_int_equal(scenario_lost_pairs(testbed), 0);
	}
	scenario_converge(testbed);

	json_t *answer = client_ask(testbed, "status");

	assert_true(json_is_object(balance_of(answer)));
	json_decref(answer);
	answer = client_ask(testbed, "rebalance");
	assert_true(json_is_false(json_object_get(answer, "lossless")));
	assert_balanced(answer);
	client_assert_true(client_ask(testbed, "rebalance"), "lossless");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(an_overdue_repair_names_the_switch_that_refuses),
		SCENARIO(an_overdue_repair_names_the_switch_that_is_silent),
		SCENARIO(status_shows_broken_routes_only_until_they_are_repaired),
		SCENARIO(routes_are_followed_by_the_table_that_a_mute_switch_holds),
		SCENARIO(a_block_that_is_neither_written_nor_read_is_unknown),
		SCENARIO(an_adapter_that_hangs_is_mute_within_a_counters_interval),
		SCENARIO(verify_finds_an_lft_that_changed_since_the_last_verify),
		SCENARIO(verify_does_not_reuse_a_read_back_that_is_under_way),
		SCENARIO(verify_without_a_link_uses_no_earlier_read_back),
		SCENARIO(verify_names_a_switch_that_it_could_not_read),
		SCENARIO(a_mute_switch_is_one_problem_however_many_links_it_has),
		SCENARIO(a_drain_names_the_mute_switch_that_holds_it_up),
		SCENARIO(badly_balanced_tables_are_reported_until_a_rebalance),
		SCENARIO(only_a_rebalance_may_lose_packets_and_it_says_so),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
