/*
 * Automatic isolation, and seeded runs with erroring and flapping cables.
 *
 *   test_isolation [COUNT [FIRST]]    runs COUNT seeds from FIRST; a single seed prints its log
 */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "daemon/impact.h"
#include "daemon/isolation/isolation.h"
#include "daemon/isolation/uplinks.h"
#include "fabric/problem_summary.h"
#include "mad/smp.h"

#include "tests/soak/harness/control_client.h"
#include "tests/soak/harness/multi_sm.h"
#include "tests/soak/harness/scenario.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

/* Six leaves, each with two hosts, and with ports 3 to 6 to the four spines. */
#define SHAPE "tree:2,6,4"
#define LOST "PortRcvErrors"

static uint64_t seed_count = 24, first_seed = 1;

static const struct drains *drains_of(const struct sm_harness *harness)
{
	return &manager_record_drains(harness->manager)->drains;
}

static size_t drain_count(const struct testbed *testbed)
{
	return drains_of(testbed->harness)->count;
}

static void count_errors(struct testbed *testbed, const char *place, const char *counter,
			 unsigned amount)
{
	assert_int_equal(
		sim_count_errors(testbed->sim, scenario_port(testbed, place), counter, amount), 0);
}

/* Counts errors, and runs until the next reading has been acted on. */
static void lose_packets(struct testbed *testbed, const char *place)
{
	count_errors(testbed, place, LOST, 2000);
	testbed_run(testbed, SIM_S(62));
}

/* Errors count only after the first reading, which comes 5 s after the start. */
static struct testbed *up(void **state, const char *shape, const char *const *settings)
{
	struct testbed *testbed = scenario_up(state, shape, settings);

	testbed_run(testbed, SIM_S(15));
	return testbed;
}

static void assert_only_problem(const struct sm_harness *harness, const char *kind,
				const char *part)
{
	struct problem_summary shown = problem_summary_of(manager_problems(harness->manager));

	for (size_t i = 0; i < shown.count; i++)
		if (strcmp(shown.list[i].problem.kind, kind) != 0)
			fail_msg("another problem: %s", shown.list[i].problem.message);
	assert_int_equal(shown.count, *kind != '\0');
	assert_contains(scenario_problem(harness, kind), part);
	problem_summary_release(&shown);
}

static const struct problem *problem_of(const struct sm_harness *harness, const char *kind)
{
	const struct problems *problems = manager_problems(harness->manager);

	for (size_t i = 0; i < problems->count; i++)
		if (!strcmp(problems->list[i].kind, kind))
			return &problems->list[i];
	fail_msg("no %s", kind);
	abort();
}

static size_t count_shown(const struct testbed *testbed)
{
	struct problem_summary shown =
		problem_summary_of(manager_problems(testbed->harness->manager));
	size_t count = shown.count;

	problem_summary_release(&shown);
	return count;
}

static bool carries_hosts(const struct testbed *testbed)
{
	const struct view *view = manager_view(testbed->harness->manager);

	assert_int_equal(drain_count(testbed), 1);
	return impact_carries_hosts(view,
				    drain_port(drains_of(testbed->harness)->list, view->fabric));
}

/* Checks after each write of an LFT that every host reaches every other. */
struct loss_watch {
	struct sim_observer observer;
	struct testbed *testbed;
	unsigned writes, losses;
};

static void check_write(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier)
{
	struct loss_watch *watch = CONTAINER_OF(observer, struct loss_watch, observer);

	if (attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	watch->writes++;
	watch->losses += scenario_lost_pairs(watch->testbed);
}

static void an_erroring_cable_is_drained_without_loss_and_stays_so(void **state)
{
	struct testbed *testbed = up(state, SHAPE, NULL);
	struct loss_watch watch = { { check_write }, .testbed = testbed };

	sim_observe(testbed->sim, &watch.observer);
	lose_packets(testbed, "leaf1:4");
	sim_observe(testbed->sim, NULL);
	assert_true(watch.writes && !watch.losses);
	assert_false(carries_hosts(testbed));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "leaf1:4 counted 2000 receive errors");

	/* Neither more errors, nor flaps, nor a long calm change that. */
	lose_packets(testbed, "leaf1:4");
	sim_flap(testbed->sim, scenario_port(testbed, "leaf1:4"), SIM_S(20), 5);
	testbed_run(testbed, SIM_S(120));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "2000 receive errors");
	testbed_run(testbed, SIM_S(4000));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "2000 receive errors");
	assert_false(carries_hosts(testbed));
}

static void only_lost_packets_between_switches_count(void **state)
{
	struct testbed *testbed = up(state, SHAPE, NULL);

	for (int minute = 0; minute < 6; minute++) {
		count_errors(testbed, "leaf0:3", "SymbolErrorCounter", 5000);
		count_errors(testbed, "leaf1:4", "PortRcvRemotePhysicalErrors", 2000);
		count_errors(testbed, "leaf1:4", "PortXmitDiscards", 2000);
		count_errors(testbed, "leaf2:1", LOST, 2000);
		count_errors(testbed, "leaf3:5", LOST, minute % 3 ? 2 : 0);
		testbed_run(testbed, SIM_S(60));
	}
	/* A switch that reboots, and a cable that is reseated, have a burst of errors. */
	sim_reboot(testbed->sim, scenario_node(testbed, "spine3"), SIM_S(2));
	sim_flap(testbed->sim, scenario_port(testbed, "leaf5:3"), SIM_S(4), 2);
	testbed_run(testbed, SIM_S(10));
	count_errors(testbed, "leaf5:3", LOST, 200);
	lose_packets(testbed, "spine3:5");
	assert_int_equal(drain_count(testbed), 0);

	for (int minute = 0; minute < 4; minute++) {
		assert_int_equal(drain_count(testbed), 0);
		count_errors(testbed, "leaf4:4", LOST, 1);
		testbed_run(testbed, SIM_S(60));
	}
	assert_contains(scenario_problem(testbed->harness, ISOLATED_LINK), "leaf4:4");
}

static void traps_bring_the_reading_forward(void **state)
{
	struct testbed *testbed = scenario_up(state, SHAPE, NULL);

	for (int i = 0; i < 6; i++) {
		sim_raise_trap(testbed->sim, scenario_port(testbed, "leaf2:3"), 129 + i % 3);
		testbed_run(testbed, SIM_S(1));
	}
	assert_only_problem(testbed->harness, "", "");
	for (int i = 0; i < 14; i++) {
		count_errors(testbed, "leaf1:4", "LocalLinkIntegrityErrors", 1);
		testbed_run(testbed, SIM_MS(500));
	}
	assert_only_problem(testbed->harness, ISOLATED_LINK, "link integrity errors");
}

static void an_undrain_is_undone_only_by_new_evidence(void **state)
{
	struct testbed *testbed = up(state, SHAPE, NULL);

	sim_flap(testbed->sim, scenario_port(testbed, "leaf1:4"), SIM_S(15), 4);
	testbed_run(testbed, SIM_S(70));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "it has gone down 4 times");
	lose_packets(testbed, "leaf1:4");
	count_errors(testbed, "leaf1:4", LOST, 2000);
	client_assert_true(client_ask(testbed, "undrain spine1:2"), "lossless");
	testbed_run(testbed, SIM_S(300));
	sim_flap(testbed->sim, scenario_port(testbed, "leaf1:4"), SIM_S(2), 1);
	testbed_run(testbed, SIM_S(130));
	assert_only_problem(testbed->harness, "", "");
	lose_packets(testbed, "leaf1:4");
	assert_only_problem(testbed->harness, ISOLATED_LINK, "loses packets");
}

static void a_replaced_cable_returns_after_its_probation(void **state)
{
	struct testbed *testbed = up(state, SHAPE, NULL);
	uint32_t port = scenario_port(testbed, "leaf1:4");

	lose_packets(testbed, "leaf1:4");
	/* Neither a short outage nor a long one of the switch is a replacement. */
	sim_flap(testbed->sim, port, SIM_S(80), 1);
	testbed_run(testbed, SIM_S(90));
	sim_reboot(testbed->sim, scenario_node(testbed, "spine1"), SIM_S(200));
	testbed_run(testbed, SIM_S(1000));
	assert_int_equal(drain_count(testbed), 1);

	sim_unlink(testbed->sim, port);
	testbed_run(testbed, SIM_S(90));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "seems to be replaced");
	sim_relink(testbed->sim, port);
	testbed_run(testbed, SIM_S(400));
	count_errors(testbed, "leaf1:4", "SymbolErrorCounter", 500);
	testbed_run(testbed, SIM_S(500));
	assert_int_equal(drain_count(testbed), 1);
	testbed_run(testbed, SIM_S(200));
	assert_int_equal(drain_count(testbed), 0);
	assert_only_problem(testbed->harness, "", "");
}

static void each_limit_says_that_it_holds_a_cable_back(void **state)
{
	struct testbed *testbed = up(state, SHAPE, NULL);

	sim_unlink(testbed->sim, scenario_port(testbed, "leaf1:3"));
	lose_packets(testbed, "leaf1:4");
	assert_contains(scenario_problem(testbed->harness, BAD_LINK_IN_USE),
			"leaf1 would then have 2 of its 4 uplinks out of service");
	sim_relink(testbed->sim, scenario_port(testbed, "leaf1:3"));
	testbed_run(testbed, SIM_S(5));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "leaf1:4");

	lose_packets(testbed, "leaf2:4");
	assert_contains(scenario_problem(testbed->harness, BAD_LINK_IN_USE),
			"spine1 would then have 2 of its 6 downlinks");
	/* Once the errors have stopped, the cable that was held back is no problem. */
	testbed_run(testbed, SIM_S(200));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "leaf1:4");

	count_errors(testbed, "leaf3:3", LOST, 2000);
	count_errors(testbed, "leaf4:5", LOST, 2000);
	lose_packets(testbed, "leaf5:6");
	assert_int_equal(drain_count(testbed), 2);
	assert_int_equal(count_shown(testbed), 3);
	assert_contains(scenario_problem(testbed->harness, BAD_LINK_IN_USE),
			"and 1 more are bad, and are not isolated, because 2 cables are isolated");
	scenario_end(state);

	testbed = up(state, "tree:2,3,1", NULL);
	lose_packets(testbed, "leaf1:3");
	assert_only_problem(testbed->harness, BAD_LINK_IN_USE, "it is the last way");
}

static void an_isolated_cable_that_becomes_the_last_way_is_used(void **state)
{
	struct testbed *testbed = up(state, SHAPE, NULL);
	const char *const others[] = { "leaf1:3", "leaf1:5", "leaf1:6" };

	lose_packets(testbed, "leaf1:4");
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		sim_unlink(testbed->sim, scenario_port(testbed, others[i]));
	assert_true(scenario_await_repair(testbed) < SIM_MS(500));
	testbed_run(testbed, SIM_S(3));
	assert_contains(scenario_problem(testbed->harness, BAD_LINK_IN_USE), "no other way");
	assert_string_equal(scenario_problem(testbed->harness, ISOLATED_LINK), "");
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		sim_relink(testbed->sim, scenario_port(testbed, others[i]));
	testbed_run(testbed, SIM_S(5));
	assert_false(carries_hosts(testbed));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "leaf1:4");
}

static void a_repair_does_not_wait_for_an_isolation(void **state)
{
	struct testbed *testbed = up(state, SHAPE, NULL);

	count_errors(testbed, "leaf1:4", "LocalLinkIntegrityErrors", 2);
	scenario_pause_background(testbed);
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf3:5"));
	assert_true(scenario_await_repair(testbed) < SIM_MS(100));
	assert_int_equal(drain_count(testbed), 0);
	scenario_resume_background(testbed);
	testbed_run(testbed, SIM_S(10));
	assert_false(carries_hosts(testbed));
}

static void the_setting_turns_isolation_off(void **state)
{
	struct testbed *testbed =
		up(state, SHAPE, (const char *[]){ "isolate_bad_links", "false", NULL });

	lose_packets(testbed, "leaf1:4");
	assert_only_problem(testbed->harness, "link-errors", "leaf1:4");
	assert_int_equal(drain_count(testbed), 0);
}

static void a_narrow_cable_is_isolated_beside_a_sound_one(void **state)
{
	struct testbed *testbed = up(state, "tree:2,4,2,2", NULL);
	uint32_t port = scenario_port(testbed, "leaf1:3");

	sim_degrade(testbed->sim, port, 1);
	testbed_run(testbed, SIM_S(10));
	assert_only_problem(testbed->harness, ISOLATED_LINK, "it runs at 1x");
	assert_false(carries_hosts(testbed));
	sim_degrade(testbed->sim, port, 0);
	testbed_run(testbed, SIM_S(620));
	assert_only_problem(testbed->harness, "", "");

	sim_degrade(testbed->sim, port, 1);
	testbed_run(testbed, SIM_S(10));
	client_assert_true(client_ask(testbed, "undrain leaf1:3"), "lossless");
	testbed_run(testbed, SIM_S(100));
	assert_only_problem(testbed->harness, "degraded-link", "leaf1:3");
}

static void an_isolation_outlasts_a_crash_and_a_takeover(void **state)
{
	void *scratch;
	struct error err;

	scratch_enter(&scratch);

	struct testbed *testbed = scenario_start(state, scenario_shape(SHAPE), NULL);
	struct multi_sm *multi_sm = multi_sm_create(testbed);
	struct sm_harness *first = testbed->harness;
	struct sm_harness *second =
		multi_sm_add(multi_sm, scenario_port(testbed, "h00009"), testbed_config(NULL))
			->harness;

	first->config->priority = 9;
	free(first->config->state_dir);
	first->config->state_dir = xstrdup("state");
	instance_start(&multi_sm->sms[0]);
	testbed_run(testbed, SIM_S(70));
	lose_packets(testbed, "leaf1:4");
	sm_harness_crash(first);
	instance_start(&multi_sm->sms[0]);
	testbed_run(testbed, SIM_S(10));
	assert_only_problem(first, ISOLATED_LINK, "2000 receive errors");

	int64_t since_us = problem_of(first, ISOLATED_LINK)->since_us;

	instance_start(&multi_sm->sms[1]);
	assert_int_equal(multi_sm_converge(multi_sm, &err), 0);
	testbed_run(testbed, SIM_S(10));
	assert_only_problem(second, "", "");
	sm_harness_crash(first);
	testbed_run(testbed, SIM_S(30));
	assert_contains(scenario_problem(second, ISOLATED_LINK), "2000 receive errors");

	const struct problems *problems = manager_problems(second->manager);
	const struct view *view = manager_view(second->manager);

	for (size_t i = 0; i < problems->count; i++)
		if (!strcmp(problems->list[i].kind, ISOLATED_LINK))
			assert_int_equal(problems->list[i].since_us, since_us);
	assert_false(impact_carries_hosts(view, drain_port(drains_of(second)->list, view->fabric)));
	multi_sm_destroy(multi_sm);
	scenario_end(state);
	scratch_leave(&scratch);
}

static void a_master_that_returns_after_flaps_takes_the_subnet_back(void **state)
{
	void *scratch;
	struct error err;

	scratch_enter(&scratch);

	struct testbed *testbed = scenario_start(state, scenario_shape(SHAPE), NULL);
	struct multi_sm *multi_sm = multi_sm_create(testbed);
	struct sm_harness *first = testbed->harness;

	multi_sm_add(multi_sm, scenario_port(testbed, "h00009"), testbed_config(NULL));
	first->config->priority = 9;
	free(first->config->state_dir);
	first->config->state_dir = xstrdup("state");
	instance_start(&multi_sm->sms[0]);
	instance_start(&multi_sm->sms[1]);
	testbed_run(testbed, SIM_S(70));
	sim_flap(testbed->sim, scenario_port(testbed, "leaf1:4"), SIM_S(1), 5);
	testbed_run(testbed, SIM_S(10));
	sm_harness_crash(first);
	testbed_run(testbed, SIM_S(30));
	instance_start(&multi_sm->sms[0]);
	assert_int_equal(multi_sm_converge(multi_sm, &err), 0);
	testbed_run(testbed, SIM_S(10));
	assert_contains(scenario_problem(first, ISOLATED_LINK), "has gone down");
	multi_sm_destroy(multi_sm);
	scenario_end(state);
	scratch_leave(&scratch);
}

static void errors_outlast_a_crash_and_a_takeover_until_readings_are_calm(void **state)
{
	void *scratch;

	scratch_enter(&scratch);

	struct testbed *testbed = scenario_start(state, scenario_shape("tree:2,3,1"), NULL);
	struct multi_sm *multi_sm = multi_sm_create(testbed);
	struct sm_harness *first = testbed->harness;
	struct sm_harness *second =
		multi_sm_add(multi_sm, scenario_port(testbed, "h00005"), testbed_config(NULL))
			->harness;

	first->config->priority = 9;
	free(first->config->state_dir);
	first->config->state_dir = xstrdup("state");
	instance_start(&multi_sm->sms[0]);
	testbed_run(testbed, SIM_S(10));
	count_errors(testbed, "leaf0:2", "SymbolErrorCounter", 2000);
	lose_packets(testbed, "leaf1:3");

	int64_t since_us = problem_of(first, BAD_LINK_IN_USE)->since_us;

	testbed_run(testbed, SIM_S(10));
	sm_harness_crash(first);
	instance_start(&multi_sm->sms[0]);
	testbed_run(testbed, SIM_S(3));
	assert_int_equal(problem_of(first, BAD_LINK_IN_USE)->since_us, since_us);
	instance_start(&multi_sm->sms[1]);
	testbed_run(testbed, SIM_S(10));
	sm_harness_crash(first);
	testbed_run(testbed, SIM_S(5));
	for (int minute = 0; minute < 3; minute++, testbed_run(testbed, SIM_S(65))) {
		assert_int_equal(problem_of(second, BAD_LINK_IN_USE)->since_us, since_us);
		assert_int_equal(problem_of(second, LINK_ERRORS)->since_us, since_us);
		assert_int_equal(problems_count_of(manager_problems(second->manager), LINK_ERRORS),
				 2);
	}
	assert_string_equal(scenario_problem(second, BAD_LINK_IN_USE), "");
	assert_string_equal(scenario_problem(second, LINK_ERRORS), "");
	multi_sm_destroy(multi_sm);
	scenario_end(state);
	scratch_leave(&scratch);
}

static void lose_packets_all_over(struct testbed *testbed, const char *name)
{
	const struct node *node = &testbed_truth(testbed)->nodes[scenario_node(testbed, name)];

	for (unsigned number = 1; number <= node->port_count; number++)
		sim_count_errors(testbed->sim, node->first_port + number, LOST, 2000);
	testbed_run(testbed, SIM_S(62));
}

/* The first shape meets the fabric's limit, and the second only the switch's. */
static void errors_all_over_a_switch_are_one_problem_and_a_notice_once_drained(void **state)
{
	static const struct {
		const char *shape;
		unsigned isolations;
	} cases[] = { { "tree:1,8,4,2", 2 }, { SHAPE, 1 } };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++, scenario_end(state)) {
		struct testbed *testbed = up(state, cases[i].shape, NULL);
		const struct problems *problems = manager_problems(testbed->harness->manager);

		lose_packets_all_over(testbed, "spine3");
		assert_int_equal(drain_count(testbed), cases[i].isolations);
		assert_int_equal(count_shown(testbed), 1 + cases[i].isolations);
		assert_contains(scenario_problem(testbed->harness, SWITCH_ERRORS), "switch spine3");
		client_assert_true(client_ask(testbed, "drain spine3"), "lossless");
		testbed_run(testbed, SIM_S(1));
		for (int round = 0; round < 2; round++, lose_packets_all_over(testbed, "spine3")) {
			assert_int_equal(count_shown(testbed), 1 + cases[i].isolations);
			for (size_t k = 0; k < problems->count; k++)
				if (strcmp(problems->list[k].kind, ISOLATED_LINK) != 0)
					assert_int_equal(problems->list[k].severity,
							 SEVERITY_NOTICE);
		}
		client_assert_true(client_ask(testbed, "undrain spine3"), "lossless");
		testbed_run(testbed, SIM_S(1));
		assert_int_equal(problem_of(testbed->harness, SWITCH_ERRORS)->severity,
				 SEVERITY_WARNING);
		testbed_run(testbed, SIM_S(200));
		assert_string_equal(scenario_problem(testbed->harness, SWITCH_ERRORS), "");
	}
}

/* Drains and disabled ports */

static void much_drained_capacity_is_a_warning(void **state)
{
	struct testbed *testbed = scenario_up(state, SHAPE, NULL);

	client_assert_true(client_ask(testbed, "drain spine[0-1]"), "lossless");
	assert_only_problem(testbed->harness, "", "");

	json_t *answer = client_ask(testbed, "drain spine2");

	assert_contains(json_string_value(json_array_get(json_object_get(answer, "warnings"), 0))
				?: "",
			"3 of the 4 uplinks");
	json_decref(answer);
	sim_reboot(testbed->sim, scenario_node(testbed, "spine2"), SIM_S(100));
	testbed_run(testbed, SIM_S(70));
	assert_only_problem(testbed->harness, MUCH_DRAINED, "and over half those of 5 more");
	client_assert_true(client_ask(testbed, "undrain spine[0-1]"), "lossless");
	assert_only_problem(testbed->harness, "", "");
}

static void a_disabled_port_gets_no_route_when_its_switch_reboots(void **state)
{
	struct testbed *testbed = scenario_up(state, SHAPE, NULL);
	uint32_t port = scenario_port(testbed, "spine1:2");
	struct loss_watch watch = { { check_write }, .testbed = testbed };

	client_assert_true(client_ask(testbed, "port disable spine1:2"), "confirmed");
	sim_reboot(testbed->sim, scenario_node(testbed, "spine1"), SIM_S(3));
	scenario_await_repair(testbed);
	testbed_run(testbed, SIM_S(1));
	sim_observe(testbed->sim, &watch.observer);
	for (int ms = 0; ms < 6000; ms++) {
		testbed_run(testbed, SIM_MS(1));
		assert_int_equal(scenario_lost_pairs(testbed), 0);
	}
	sim_observe(testbed->sim, NULL);
	assert_true(watch.writes && !watch.losses);
	assert_int_equal(testbed_truth(testbed)->ports[port].state, PORT_DOWN);
	assert_int_equal(testbed_truth(testbed)->ports[port + 1].state, PORT_ACTIVE);

	sim_unlink(testbed->sim, port);

	json_t *answer = client_ask(testbed, "port enable leaf1:4");

	assert_contains(json_string_value(json_object_get(answer, "still_down")) ?: "",
			"not trained");
	json_decref(answer);
}

/* The seeded runs */

struct run {
	struct testbed *testbed;
	uint64_t seed;
	unsigned isolations;
};

static bool is_drained(const struct testbed *testbed, uint32_t port)
{
	const struct fabric *truth = testbed_truth(testbed);
	const struct drains *drains = drains_of(testbed->harness);

	return drains_find(drains, truth, port) != NO_INDEX ||
	       drains_find(drains, truth, truth->ports[port].last_peer) != NO_INDEX;
}

/* The limit for a switch, from its name and the emulator's cables alone. */
static void check_switch(const struct run *run, uint32_t port)
{
	const struct fabric *truth = testbed_truth(run->testbed);
	const struct node *node = fabric_node_of(truth, port);
	unsigned total = 0, out = 1;

	for (uint32_t at = node->first_port + 1; at <= node->first_port + node->port_count; at++) {
		if (!fabric_is_switch_port(truth, truth->ports[at].last_peer))
			continue;
		total++;
		out += at != port &&
		       (truth->ports[at].peer == NO_INDEX || is_drained(run->testbed, at));
	}
	if (4 * out > total && (out > 1 || !strncmp((const char *)node->description, "leaf", 4)) &&
	    strncmp((const char *)node->description, "mid", 3) != 0)
		fail_msg("seed %" PRIu64 ": %s has %u of %u cables out", run->seed,
			 port_label(truth, port).text, out, total);
}

static void check_isolation(void *listener, const struct fabric_event *event)
{
	struct run *run = listener;

	if (event->kind != FABRIC_EVENT_ISOLATED)
		return;

	const struct fabric *truth = testbed_truth(run->testbed);
	struct drain drain = drain_at(event->fabric, event->port);
	uint32_t port = drain_port(&drain, truth), trunk_ends = 0;

	for (uint32_t at = 0; at < truth->port_count; at++)
		trunk_ends += fabric_is_switch_port(truth, at) &&
			      fabric_is_switch_port(truth, truth->ports[at].last_peer);
	run->isolations++;
	check_switch(run, port);
	check_switch(run, truth->ports[port].last_peer);
	assert_true(drain_count(run->testbed) < MAX(2, trunk_ends / 100));
}

static uint32_t any_trunk(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t port;

	do
		port = rng_below(&testbed->rng, truth->port_count);
	while (!fabric_is_trunk(truth, port));
	return port;
}

/* Whether an isolation, or a limit, accounts for the cable. */
static bool is_reported(const struct testbed *testbed, uint32_t port)
{
	struct problem_summary shown =
		problem_summary_of(manager_problems(testbed->harness->manager));
	struct drain end = drain_at(testbed_truth(testbed), port);
	unsigned count = 0;

	for (size_t index = 0; index < shown.count; index++) {
		const struct problem *at = &shown.list[index].problem;
		bool is_ours =
			!strcmp(at->kind, ISOLATED_LINK) || !strcmp(at->kind, BAD_LINK_IN_USE);

		for (size_t i = 0; i < at->places.count; i++) {
			struct problem_place place = at->places.list[i];

			if ((place.at.guid == end.guid && place.at.port == end.number) ||
			    (place.peer.guid == end.guid && place.peer.port == end.number))
				count += is_ours ? 1 : 2;
		}
	}
	problem_summary_release(&shown);
	return count == 1;
}

/* Some cables lose packets at once, as from one cause. No route may be lost meanwhile. */
static void inject_errors(struct run *run)
{
	struct testbed *testbed = run->testbed;
	struct loss_watch watch = { { check_write }, .testbed = testbed };
	uint32_t ports[6], count = 1 + rng_below(&testbed->rng, ARRAY_SIZE(ports));

	for (uint32_t i = 0; i < count; i++)
		ports[i] = any_trunk(testbed);
	sim_observe(testbed->sim, &watch.observer);
	for (int second = 0; second < 25; second++) {
		for (uint32_t i = 0; i < count; i++)
			sim_count_errors(testbed->sim, ports[i], LOST, 200);
		testbed_run(testbed, SIM_S(1));
	}
	sim_observe(testbed->sim, NULL);
	if (watch.losses)
		fail_msg("seed %" PRIu64 ": an isolation lost routes", run->seed);
	for (uint32_t i = 0; i < count; i++)
		if (!is_reported(testbed, ports[i]))
			fail_msg("seed %" PRIu64 ": %s is not one problem of isolation", run->seed,
				 port_label(testbed_truth(testbed), ports[i]).text);
}

static void inject(struct run *run)
{
	struct testbed *testbed = run->testbed;
	unsigned choice = rng_below(&testbed->rng, 6);

	if (choice == 0) {
		sim_unlink(testbed->sim, any_trunk(testbed));
	} else if (choice == 1) {
		sim_flap(testbed->sim, any_trunk(testbed),
			 SIM_MS(200 + rng_below(&testbed->rng, 2000)), 5);
	} else if (choice == 2) {
		sm_harness_stop(testbed->harness);
		sm_harness_start(testbed->harness);
		manager_set_observer(testbed->harness->manager,
				     (struct observer){ check_isolation, run });
	} else if (choice == 3 && drain_count(testbed)) {
		record_drains_remove(manager_record_drains(testbed->harness->manager),
				     drains_of(testbed->harness)->list, 1);
		sm_harness_wake(testbed->harness);
	} else {
		inject_errors(run);
	}
	testbed_run(testbed, SIM_S(40));
}

static void seeded_faults_keep_the_limits_and_lose_nothing(void **state)
{
	static const char *const shapes[] = { SHAPE,	      "tree:1,8,8",
					      "tree:2,4,3,2", "tree3:1,4,4,3,4",
					      "torus:1,4,4",  "torus:1,3,3,3" };
	const char *const settings[] = { "counters_interval_s", "5", NULL };
	unsigned isolations = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		struct sim_options options = sim_default_options();
		void *scratch;

		options.seed = seed;
		scratch_enter(&scratch);

		struct testbed *testbed = *state =
			testbed_create(scenario_shape(shapes[seed % ARRAY_SIZE(shapes)]), &options,
				       testbed_config(settings));
		struct run run = { testbed, .seed = seed };

		sm_harness_stop(testbed->harness);
		free(testbed->harness->config->state_dir);
		testbed->harness->config->state_dir = xstrdup("state");
		sm_harness_start(testbed->harness);
		manager_set_observer(testbed->harness->manager,
				     (struct observer){ check_isolation, &run });
		testbed_run(testbed, SIM_S(15));
		for (int i = 0; i < 5; i++)
			inject(&run);
		scenario_converge(testbed);
		isolations += run.isolations;
		scenario_end(state);
		scratch_leave(&scratch);
	}
	print_message("%u isolations\n", isolations);
	assert_true(seed_count == 1 || isolations > seed_count);
}

/* These replace libc's. No file here needs to survive a crash of the machine. */
int fsync(int fd)
{
	return 0;
}

int fdatasync(int fildes)
{
	return 0;
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(an_erroring_cable_is_drained_without_loss_and_stays_so),
		SCENARIO(only_lost_packets_between_switches_count),
		SCENARIO(traps_bring_the_reading_forward),
		SCENARIO(an_undrain_is_undone_only_by_new_evidence),
		SCENARIO(a_replaced_cable_returns_after_its_probation),
		SCENARIO(each_limit_says_that_it_holds_a_cable_back),
		SCENARIO(an_isolated_cable_that_becomes_the_last_way_is_used),
		SCENARIO(a_repair_does_not_wait_for_an_isolation),
		SCENARIO(the_setting_turns_isolation_off),
		SCENARIO(a_narrow_cable_is_isolated_beside_a_sound_one),
		SCENARIO(an_isolation_outlasts_a_crash_and_a_takeover),
		SCENARIO(a_master_that_returns_after_flaps_takes_the_subnet_back),
		SCENARIO(errors_outlast_a_crash_and_a_takeover_until_readings_are_calm),
		SCENARIO(errors_all_over_a_switch_are_one_problem_and_a_notice_once_drained),
		SCENARIO(much_drained_capacity_is_a_warning),
		SCENARIO(a_disabled_port_gets_no_route_when_its_switch_reboots),
		SCENARIO(seeded_faults_keep_the_limits_and_lose_nothing),
	};

	seed_count = argc > 1 ? strtoull(argv[1], NULL, 10) : seed_count;
	first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : first_seed;
	if (argc > 1)
		cmocka_set_test_filter("seeded_*");
	log_set_level(seed_count == 1 ? LEVEL_DEBUG : LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
