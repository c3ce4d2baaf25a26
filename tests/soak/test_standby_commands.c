/* A standby answers `verify`, `path`, `diff`, `export` and `groups` as the master does. */
#include "tests/soak/harness/scenario.h"

#include <stdlib.h>

#include "mad/nvidia.h"
#include "mad/smp.h"
#include "sim/tables.h"
#include "tests/soak/faults/m_key_rotation.h"
#include "tests/soak/harness/control_client.h"
#include "util/alloc.h"
#include "util/log.h"

/* A leaf's ports 4 and 5 lead to spine0 and spine1, and a spine's port N to leaf N - 1. */
#define TREE "tree:3,4,2"

static struct testbed *testbed;
static struct sm_instance *master, *standby;

static void converge(void)
{
	struct error fault;

	if (multi_sm_converge(master->multi_sm, &fault))
		fail_msg("%s", fault.text);
	testbed_run(testbed, SIM_S(2));
}

static void start(void **state, const char *shape)
{
	testbed = scenario_start_slow(state, shape, testbed_config(NULL));
	testbed->harness->port = scenario_port(testbed, "h00000");
	master = multi_sm_create(testbed)->sms;
	master->harness->config->priority = 9;
	standby = multi_sm_add(master->multi_sm, scenario_port(testbed, "h00009"),
			       testbed_config(NULL));
	instance_start(master);
	instance_start(standby);
	converge();
	standby->writes = 0;
}

static int stop(void **state)
{
	multi_sm_destroy(master->multi_sm);
	return scenario_end(state);
}

static struct client *send_to(const struct sm_instance *sm, const char *words)
{
	return client_send_to(testbed, sm->harness, words);
}

static json_t *ask(const struct sm_instance *sm, const char *words)
{
	return client_receive(send_to(sm, words));
}

static const char *text_at(const json_t *answer, const char *key)
{
	return json_string_value(json_object_get(answer, key)) ?: "";
}

/* Releases `answer`. */
static void assert_says(json_t *answer, const char *key, const char *part)
{
	char *text = json_dumps(json_object_get(answer, key) ?: answer, JSON_ENCODE_ANY);

	assert_contains(text, part);
	assert_non_null(json_object_get(answer, key));
	free(text);
	json_decref(answer);
}

/* Whether the ports' SL2VL tables were written by us is known only to the master. */
static json_t *without_authorship(json_t *answer)
{
	const json_t *hops = json_object_get(answer, "hops");

	for (size_t i = 0; i < json_array_size(hops); i++)
		json_object_del(json_array_get(hops, i), "vl_programmed");
	return answer;
}

static void assert_same(const char *words, const char *key)
{
	json_t *ours = without_authorship(ask(standby, words));
	json_t *theirs = without_authorship(ask(master, words));

	if (!json_equal(json_object_get(ours, key), json_object_get(theirs, key)))
		fail_msg("%s: %s differs in %s and %s", words, key, json_dumps(ours, 0),
			 json_dumps(theirs, 0));
	json_decref(ours);
	json_decref(theirs);
}

/* Changes an LFT entry without the master's knowledge, and returns what it was. */
static uint8_t set_route(const char *name, const char *host, uint8_t exit)
{
	uint32_t sw = fabric_switch_of(testbed_truth(testbed), scenario_port(testbed, name));
	unsigned lid = fabric_lid_of(testbed_truth(testbed), scenario_port(testbed, host));
	unsigned block = lid / SIM_LFT_BLOCK_SIZE, old = sim_lft_entry(testbed->sim, sw, lid);
	uint8_t ports[SIM_LFT_BLOCK_SIZE];

	for (unsigned i = 0; i < SIM_LFT_BLOCK_SIZE; i++)
		ports[i] = sim_lft_entry(testbed->sim, sw, block * SIM_LFT_BLOCK_SIZE + i);
	ports[lid % SIM_LFT_BLOCK_SIZE] = exit;
	sim_lft_write(testbed->sim, sw, block, ports);
	return old;
}

static void sound_tables_verify_and_nothing_is_written(void **state)
{
	start(state, TREE);
	client_assert_true(ask(standby, "verify"), "verified");
	assert_same("verify", "random_bandwidth");
	assert_same("verify", "hops");
	assert_same("path h00001 h00007", "hops");
	assert_same("path spine1 h00011", "hops");
	client_assert_true(ask(standby, "path h0000[1-4] h0001[0-1]"), "found");
	assert_same("path h00001 h00007", "partition");
	assert_int_equal(standby->writes, 0);
	assert_int_equal(manager_problems(standby->harness->manager)->count, 0);
}

static void tables_that_are_safe_only_on_their_lanes_verify(void **state)
{
	start(state, "torus:1,5,5");
	assert_true(manager_view(master->harness->manager)->plan->lane_count > 1);
	scenario_clear_stats(testbed);
	client_assert_true(ask(standby, "verify"), "verified");
	assert_int_not_equal(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_SLVL_TABLE], 0);

	unsigned on_other_lanes = 0;

	for (unsigned host = 1; host < 25; host++) {
		char *words = xasprintf("path h%05u h%05u", host, (host + 12) % 25);
		json_t *answer = ask(standby, words);
		char *text = json_dumps(answer, 0);

		on_other_lanes += strstr(text, "\"vl\": 1") != NULL;
		assert_same(words, "hops");
		json_decref(answer);
		free(text);
		free(words);
	}
	assert_int_not_equal(on_other_lanes, 0);
}

static void verify_and_path_find_a_hole(void **state)
{
	start(state, TREE);
	client_assert_true(ask(standby, "path h00003 h00007"), "found");

	uint8_t exit = set_route("leaf1", "h00007", SIM_NO_PORT);
	json_t *report = ask(standby, "verify");

	assert_true(json_is_false(json_object_get(report, "verified")));
	assert_int_equal(json_integer_value(json_object_get(report, "lost_pairs")), 3);
	assert_contains(text_at(report, "fault"), "leaf1");
	assert_says(report, "fault", "means no route");
	assert_says(ask(standby, "path h00003 h00007"), "reason", "has no route to LID");
	set_route("leaf1", "h00007", exit);
	client_assert_true(ask(standby, "verify"), "verified");
}

static void verify_finds_a_credit_loop_and_path_follows_it(void **state)
{
	static const char *const switches[] = { "leaf0", "spine0", "leaf1", "spine1" };
	static const uint8_t to_h00006[] = { 4, 2, 5, 3 }, to_h00010[] = { 4, 4, 5, 1 };

	start(state, TREE);
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++) {
		set_route(switches[i], "h00006", to_h00006[i]);
		set_route(switches[i], "h00010", to_h00010[i]);
	}
	assert_int_equal(scenario_lost_pairs(testbed), 0);
	assert_says(ask(standby, "verify"), "fault", "credit loop of 4 links");
	assert_says(ask(standby, "path h00001 h00006"), "hops", "leaf1");
}

static void a_hole_that_the_master_mends_meanwhile_is_no_fault(void **state)
{
	start(state, TREE);

	uint8_t exit = set_route("leaf1", "h00007", SIM_NO_PORT);
	struct client *client = send_to(standby, "verify");

	testbed_run(testbed, SIM_MS(900));
	set_route("leaf1", "h00007", exit);
	client_assert_true(client_receive(client), "verified");
}

static void answers_follow_changes_of_which_no_trap_told_the_standby(void **state)
{
	start(state, TREE);
	assert_says(ask(standby, "capture"), "records", "h00004");
	sim_unlink(testbed->sim, scenario_port(testbed, "h00004"));
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf2:4"));
	converge();

	json_t *capture = ask(standby, "capture");

	/* The switches, the hosts that are left, and the two lost cables. */
	assert_int_equal(json_array_size(json_object_get(capture, "records")), 6 + 11 + 2);
	assert_null(json_object_get(capture, "warnings"));
	json_decref(capture);
	assert_same("path h00001 h00007", "hops");
	client_assert_refusal(ask(standby, "path h00001 h00004"), "only nodes that are up");
	client_assert_true(ask(standby, "verify"), "verified");
}

static void path_goes_by_the_p_keys_that_the_ports_hold(void **state)
{
	start(state, TREE);
	sim_pkey_table(testbed->sim, scenario_port(testbed, "h00001"))[0] = 0x7fff;
	sim_pkey_table(testbed->sim, scenario_port(testbed, "h00007"))[0] = 0x7fff;
	assert_says(ask(standby, "path h00001 h00007"), "reason", "no partition joins them");
	sim_pkey_table(testbed->sim, scenario_port(testbed, "h00001"))[100] = 0x8044;
	sim_pkey_table(testbed->sim, scenario_port(testbed, "h00007"))[1] = 0x0044;
	assert_says(ask(standby, "path h00001 h00007"), "partition", "0x8044");
	sim_refuse_attribute(testbed->sim, scenario_node(testbed, "h00007"),
			     &(struct sim_refusal){ UMAD_SM_ATTR_PKEY_TABLE,
						    .status = UMAD_STATUS_INVALID_ATTR_VALUE });
	client_assert_refusal(ask(standby, "path h00001 h00007"), "P_Key table of h00007");
}

static void what_could_not_be_read_is_never_called_verified(void **state)
{
	start(state, TREE);
	sim_mute(testbed->sim, scenario_node(testbed, "h00004"), true);
	client_assert_refusal(ask(standby, "verify"), "not verified, as leaf1:2");
	assert_says(ask(standby, "capture"), "warnings", "leaf1:2");
	assert_says(ask(standby, "opensm"), "warnings", "leaf1:2");
	assert_same("path h00001 h00007", "hops");
	sim_mute(testbed->sim, scenario_node(testbed, "h00004"), false);

	uint32_t leaf = scenario_node(testbed, "leaf2");

	sim_impair(testbed->sim, leaf,
		   &(struct sim_impairment){ 1, .attribute = UMAD_SM_ATTR_LINEAR_FT });
	client_assert_refusal(ask(standby, "verify"), "the tables of leaf2");
	assert_says(ask(standby, "path h00001 h00007"), "reason", "could not be read");
	sim_impair(testbed->sim, leaf, &(struct sim_impairment){ 0 });
	assert_int_equal(sim_set_adaptive(testbed->sim, leaf, ADAPTIVE_ROUTING, true), 0);
	client_assert_refusal(ask(standby, "verify"), "adaptive routing");
}

static void slow_and_lossy_agents_are_read(void **state)
{
	start(state, TREE);
	sim_set_agent_time(testbed->sim, scenario_node(testbed, "leaf1"), SIM_MS(80));
	sim_impair(testbed->sim, scenario_node(testbed, "spine0"),
		   &(struct sim_impairment){ 0.1, .reply_loss = 0.1 });
	client_assert_true(ask(standby, "verify"), "verified");
}

static void commands_that_wait_together_share_a_reading(void **state)
{
	struct client *clients[20];

	start(state, TREE);
	scenario_clear_stats(testbed);
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		clients[i] = send_to(standby, i % 2 ? "verify" : "path h00001 h00007");
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++)
		client_assert_true(client_receive(clients[i]), i % 2 ? "verified" : "found");
	assert_int_equal(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_NODE_DESC], 6 + 12);
	assert_int_equal(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_LINEAR_FT], 6);
	/* Besides the reading's, the standby has its polls of its own port and of the master. */
	assert_in_range(sim_stats(testbed->sim)->most_outstanding, 2, 8 + 2);
}

static void readings_that_follow_one_another_are_spaced(void **state)
{
	start(state, TREE);
	for (uint32_t node = 0; node < testbed_truth(testbed)->node_count; node++)
		sim_set_agent_time(testbed->sim, node, SIM_US(10));
	scenario_clear_stats(testbed);

	uint64_t began_ns = testbed_now(testbed);

	while (testbed_now(testbed) < began_ns + SIM_S(1))
		json_decref(ask(standby, "capture"));
	assert_in_range(scenario_gets(testbed), 9000, 10500);
}

static void path_reads_only_the_lft_blocks_of_its_ends(void **state)
{
	start(state, "tree:50,4,2");
	scenario_clear_stats(testbed);
	client_assert_true(ask(standby, "path h00001 h00199"), "found");
	assert_int_equal(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_LINEAR_FT], 2 * 6);
	assert_int_equal(sim_stats(testbed->sim)->gets[UMAD_SM_ATTR_MCAST_FT], 0);
}

static uint64_t time_takeover(bool is_reading)
{
	/* This reading would take many seconds. */
	sim_impair(testbed->sim, scenario_node(testbed, "leaf1"),
		   &(struct sim_impairment){ 1, .attribute = UMAD_SM_ATTR_LINEAR_FT });

	struct client *client = is_reading ? send_to(standby, "verify") : NULL;

	testbed_run(testbed, SIM_MS(300));
	assert_true(!client || !client_has_answer(client));
	sm_harness_crash(master->harness);

	uint64_t began_ns = testbed_now(testbed);

	while (!instance_is_master(standby))
		testbed_run(testbed, SIM_MS(1));
	if (client) {
		assert_true(client_has_answer(client));
		client_assert_refusal(client_receive(client), "ceased to stand by");
	}
	return testbed_now(testbed) - began_ns;
}

static void a_reading_does_not_delay_a_takeover(void **state)
{
	start(state, TREE);

	uint64_t usual_ns = time_takeover(false);

	stop(state);
	start(state, TREE);
	assert_true(time_takeover(true) <= usual_ns + SIM_MS(5));
}

static void a_reading_outlasts_a_reload_and_uses_the_m_key(void **state)
{
	start(state, TREE);
	m_key_rotation_give_key(standby, 0x1111, 2);
	m_key_rotation_give_key(master, 0x1111, 2);
	converge();

	struct client *client = send_to(standby, "verify");

	testbed_run(testbed, SIM_MS(10));
	m_key_rotation_give_key(standby, 0x1111, 2);
	client_assert_true(client_receive(client), "verified");
	m_key_rotation_give_key(master, 0x2222, 2);
	testbed_run(testbed, SIM_S(30));
	client_assert_refusal(ask(standby, "verify"), "locked out");
}

/* Groups that share an MLID are listed in no particular order. */
static void assert_same_groups(void)
{
	json_t *ours = ask(standby, "groups"), *theirs = ask(master, "groups");
	const json_t *wanted = json_object_get(theirs, "groups");

	assert_int_equal(json_array_size(json_object_get(ours, "groups")), json_array_size(wanted));
	for (size_t i = 0; i < json_array_size(wanted); i++) {
		char *text = json_dumps(json_array_get(wanted, i), 0);

		assert_says(json_incref(ours), "groups", text);
		free(text);
	}
	json_decref(ours);
	json_decref(theirs);
}

static void groups_are_the_masters_also_after_a_split(void **state)
{
	start(state, TREE);
	assert_says(ask(standby, "groups"), "groups", "\"member_count\": 12");
	assert_same_groups();
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf3:4"));
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf3:5"));
	converge();
	assert_says(ask(standby, "groups"), "groups", "\"member_count\": 3");
	multi_sm_mend_cables(master->multi_sm);
	converge();
	assert_same_groups();
	assert_same("groups 0xc000", "group");
	instance_freeze(master, true);
	testbed_run(testbed, SIM_S(4));
	client_assert_refusal(ask(standby, "groups"), "no current copy");
}

static void refusals_name_the_master_and_counts_are_not_made_up(void **state)
{
	static const char *const changes[] = { "drain spine0", "port disable leaf0:4",
					       "rebalance",    "partition add Default all=limited",
					       "handover",     "forget h00000" };

	start(state, TREE);
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++)
		client_assert_refusal(ask(standby, changes[i]), "h00000:1");
	assert_says(ask(standby, "partition list"), "partitions", "\"full\": null");
	assert_says(ask(master, "partition list"), "partitions", "\"full\": 18");
}

/* What status lists */

static void hand_over(void)
{
	instance_yield(master, true);
	testbed_run(testbed, SIM_S(15));
	assert_true(instance_is_master(standby));
	assert_false(instance_is_master(master));
}

static bool lists(const struct sm_instance *sm, const char *kind)
{
	return *scenario_problem(sm->harness, kind);
}

static void a_new_master_does_not_vouch_for_a_table_that_it_cannot_read(void **state)
{
	start(state, TREE);
	sim_mute(testbed->sim, scenario_node(testbed, "leaf1"), true);
	testbed_run(testbed, SIM_S(20));
	sm_harness_crash(master->harness);
	testbed_run(testbed, SIM_S(30));
	assert_true(instance_is_master(standby));
	assert_says(ask(standby, "status"), "routing", "\"verified\": false");
	assert_says(ask(standby, "path h00003 h00009"), "found", "false");
	assert_says(ask(standby, "path h00003 h00009"), "unknown", "true");
	assert_says(ask(standby, "path h00003 h00009"), "reason", "leaf1");
	assert_says(ask(standby, "path h00006 h00009"), "found", "true");
	assert_says(ask(standby, "why h00003 h00009"), "routes", "\"unknown_lids\": 2");
	assert_says(ask(standby, "why h00006 h00009"), "routes", "\"unknown_lids\": 0");
	sim_mute(testbed->sim, scenario_node(testbed, "leaf1"), false);
	testbed_run(testbed, SIM_S(10));
	assert_says(ask(standby, "status"), "routing", "\"verified\": true");
	assert_says(ask(standby, "path h00003 h00009"), "found", "true");
}

static void a_standby_lists_a_fault_for_as_long_as_it_lasts(void **state)
{
	start(state, TREE);
	sim_degrade(testbed->sim, scenario_port(testbed, "leaf1:2"), 1);
	sim_mute(testbed->sim, scenario_node(testbed, "h00007"), true);
	testbed_run(testbed, SIM_S(80));
	hand_over();
	master->writes = 0;
	for (int second = 0; second < 300; second++) {
		testbed_run(testbed, SIM_S(1));
		assert_true(lists(master, "degraded-link"));
		assert_true(lists(master, "mute-node"));
	}
	sim_degrade(testbed->sim, scenario_port(testbed, "leaf1:2"), 0);
	sim_mute(testbed->sim, scenario_node(testbed, "h00007"), false);
	testbed_run(testbed, SIM_S(120));
	assert_int_equal(manager_problems(master->harness->manager)->count, 0);
	assert_int_equal(master->writes, 0);

	/* With nothing listed, the standby reads no more. */
	uint64_t sweeps = instance_status(master)->sweeps;

	testbed_run(testbed, SIM_S(120));
	assert_int_equal(instance_status(master)->sweeps, sweeps);
}

static void a_former_master_drops_what_only_writing_can_end(void **state)
{
	const struct sim_refusal refusal = { UMAD_SM_ATTR_PORT_INFO, UMAD_STATUS_INVALID_ATTR_VALUE,
					     .sets_only = true };

	start(state, TREE);
	sim_refuse_attribute(testbed->sim, scenario_node(testbed, "h00004"), &refusal);
	sim_reboot(testbed->sim, scenario_node(testbed, "h00004"), SIM_S(1));
	testbed_run(testbed, SIM_S(20));
	assert_true(lists(master, "stuck-port"));
	hand_over();
	assert_false(lists(master, "stuck-port"));
	assert_true(lists(standby, "stuck-port"));
	instance_yield(master, false);
	instance_yield(standby, true);
	testbed_run(testbed, SIM_S(30));
	assert_true(lists(master, "stuck-port"));
	assert_false(lists(standby, "stuck-port"));
}

static void a_refresh_does_not_delay_a_handover(void **state)
{
	start(state, TREE);
	sim_degrade(testbed->sim, scenario_port(testbed, "leaf1:2"), 1);
	testbed_run(testbed, SIM_S(10));
	hand_over();
	/* The refresh now waits for seconds, until this host's reads have failed. */
	sim_mute(testbed->sim, scenario_node(testbed, "h00007"), true);
	for (int i = 0; i < 6000 && instance_status(master)->is_idle; i++)
		testbed_run(testbed, SIM_MS(10));
	testbed_run(testbed, SIM_MS(100));
	assert_false(instance_status(master)->is_idle);
	instance_yield(master, false);
	instance_yield(standby, true);
	testbed_run(testbed, SIM_S(3));
	assert_true(instance_is_master(master));
}

int main(void)
{
#define TEST(test) cmocka_unit_test_teardown(test, stop)
	const struct CMUnitTest tests[] = {
		TEST(sound_tables_verify_and_nothing_is_written),
		TEST(tables_that_are_safe_only_on_their_lanes_verify),
		TEST(verify_and_path_find_a_hole),
		TEST(verify_finds_a_credit_loop_and_path_follows_it),
		TEST(a_hole_that_the_master_mends_meanwhile_is_no_fault),
		TEST(answers_follow_changes_of_which_no_trap_told_the_standby),
		TEST(path_goes_by_the_p_keys_that_the_ports_hold),
		TEST(what_could_not_be_read_is_never_called_verified),
		TEST(slow_and_lossy_agents_are_read),
		TEST(commands_that_wait_together_share_a_reading),
		TEST(readings_that_follow_one_another_are_spaced),
		TEST(path_reads_only_the_lft_blocks_of_its_ends),
		TEST(a_reading_does_not_delay_a_takeover),
		TEST(a_reading_outlasts_a_reload_and_uses_the_m_key),
		TEST(groups_are_the_masters_also_after_a_split),
		TEST(refusals_name_the_master_and_counts_are_not_made_up),
		TEST(a_new_master_does_not_vouch_for_a_table_that_it_cannot_read),
		TEST(a_standby_lists_a_fault_for_as_long_as_it_lasts),
		TEST(a_former_master_drops_what_only_writing_can_end),
		TEST(a_refresh_does_not_delay_a_handover),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
