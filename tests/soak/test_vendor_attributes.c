/*
 * Adaptive routing and virtual ports that NVIDIA's SM has left enabled, FDR10, and the settings
 * link_speeds and link_widths.
 */
#include "tests/soak/harness/scenario.h"

#include "mad/nvidia.h"
#include "mad/smp.h"
#include "sim/tables.h"
#include "util/alloc.h"
#include "util/log.h"

#define SHAPE "tree:3,4,2"
/* This fabric's LFTs have two blocks. */
#define LARGE_SHAPE "tree:16,5,2"

static const struct sweep_status *status_of(const struct sm_harness *harness)
{
	return manager_status(harness->manager);
}

static uint64_t vendor_gets(struct testbed *testbed)
{
	return sim_stats(testbed->sim)->gets[SIM_COUNTED_ATTRIBUTES - 1];
}

static void restart(struct testbed *testbed)
{
	sm_harness_stop(testbed->harness);
	scenario_clear_stats(testbed);
	sm_harness_start(testbed->harness);
	testbed_run(testbed, SIM_S(3));
}

static struct sm_harness *start_standby(struct testbed *testbed)
{
	struct sm_harness *standby = sm_harness_create(
		testbed->sim, testbed->kernel, scenario_port(testbed, "h00009"),
		testbed_config((const char *[]){ "standby_only", "true", NULL }), 1);

	sm_harness_start(standby);
	testbed_run(testbed, SIM_S(5));
	assert_int_equal(status_of(standby)->state, SM_STANDBY);
	return standby;
}

static unsigned announcements;

static void count_announcements(enum log_level level, const char *line)
{
	announcements += strstr(line, "ready to take over") != NULL;
}

static void a_standby_is_not_ready_until_adaptive_routing_and_vports_are_off(void **state)
{
	struct testbed *testbed = scenario_up(state, SHAPE, NULL);

	sim_set_adaptive(testbed->sim, scenario_node(testbed, "leaf1"), ADAPTIVE_SHIELD, true);
	sim_set_adaptive(testbed->sim, scenario_node(testbed, "spine1"), ADAPTIVE_PRIVATE_LFT,
			 true);
	sim_set_vports(testbed->sim, scenario_node(testbed, "h00004"), true, 100);
	sim_set_vports(testbed->sim, scenario_node(testbed, "h00005"), true, 0);
	log_set_level(LEVEL_INFO);

	struct sm_harness *standby = start_standby(testbed);

	assert_int_equal(problems_count_of(manager_problems(standby->manager), "adaptive-routing"),
			 2);
	assert_int_equal(problems_count_of(manager_problems(standby->manager), "virtual-ports"), 1);
	assert_contains(scenario_problem(standby, "virtual-ports"), "h00004");
	assert_contains(scenario_problem(standby, "virtual-ports"), "has 100 Active virtual ports");
	sim_set_adaptive(testbed->sim, scenario_node(testbed, "leaf1"), 0, false);
	testbed_run(testbed, SIM_S(12));
	assert_contains(scenario_problem(standby, "adaptive-routing"), "has private LFTs on");
	sim_set_adaptive(testbed->sim, scenario_node(testbed, "spine1"), 0, false);
	testbed_run(testbed, SIM_S(12));
	assert_string_equal(scenario_problem(standby, "adaptive-routing"), "");
	assert_int_equal(announcements, 0);
	sim_set_vports(testbed->sim, scenario_node(testbed, "h00004"), false, 0);
	testbed_run(testbed, SIM_S(12));
	assert_string_equal(scenario_problem(standby, "virtual-ports"), "");
	assert_int_equal(announcements, 1);

	sim_set_adaptive(testbed->sim, scenario_node(testbed, "leaf2"), ADAPTIVE_HASHING, true);
	testbed_run(testbed, SIM_S(61));
	assert_contains(scenario_problem(standby, "adaptive-routing"), "leaf2");
	assert_false(status_of(standby)->fabric_suits_us);
	sm_harness_destroy(standby);
}

/* The first Set(LFT) turns adaptive routing off, and leaves garbage in all other blocks. */
static void a_master_writes_the_whole_lft_of_an_adaptive_switch(void **state)
{
	struct testbed *testbed = scenario_up(state, LARGE_SHAPE, NULL);

	sim_set_adaptive(testbed->sim, scenario_node(testbed, "leaf1"), ADAPTIVE_ROUTING, false);
	restart(testbed);
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 2);
	testbed_run(testbed, SIM_S(6));
	assert_string_equal(scenario_problem(testbed->harness, "adaptive-routing"), "");
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf1:17"));
	scenario_converge(testbed);
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

static void routes_are_not_verified_while_adaptive_routing_stays_on(void **state)
{
	struct testbed *testbed = scenario_up(state, SHAPE, NULL);

	sim_set_adaptive(testbed->sim, scenario_node(testbed, "leaf1"), ADAPTIVE_ROUTING, true);
	sim_set_vports(testbed->sim, scenario_node(testbed, "h00004"), true, 1);
	restart(testbed);
	testbed_run(testbed, SIM_S(60));
	assert_true(status_of(testbed->harness)->has_adaptive_switch);
	assert_contains(scenario_problem(testbed->harness, "adaptive-routing"), "leaf1");
	assert_contains(scenario_problem(testbed->harness, "virtual-ports"),
			"1 Active virtual port,");
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 1);
	sim_reboot(testbed->sim, scenario_node(testbed, "leaf1"), SIM_S(1));
	sim_reboot(testbed->sim, scenario_node(testbed, "h00004"), SIM_S(1));
	testbed_run(testbed, SIM_S(12));
	scenario_converge(testbed);
	assert_false(status_of(testbed->harness)->has_adaptive_switch);
	assert_string_equal(scenario_problem(testbed->harness, "virtual-ports"), "");
}

static void a_full_sweep_finds_adaptive_routing_that_was_turned_on(void **state)
{
	struct testbed *testbed = scenario_up(state, SHAPE, NULL);

	sim_set_adaptive(testbed->sim, scenario_node(testbed, "leaf1"), ADAPTIVE_ROUTING, true);
	manager_request_sweep(testbed->harness->manager);
	sm_harness_wake(testbed->harness);
	testbed_run(testbed, SIM_S(1));
	assert_true(status_of(testbed->harness)->has_adaptive_switch);
}

static void a_problem_is_cleared_when_its_node_leaves(void **state)
{
	struct testbed *testbed = scenario_up(state, SHAPE, NULL);

	sim_set_adaptive(testbed->sim, scenario_node(testbed, "spine1"), ADAPTIVE_SHIELD, true);
	sim_set_vports(testbed->sim, scenario_node(testbed, "h00004"), true, 1);
	restart(testbed);
	assert_contains(scenario_problem(testbed->harness, "adaptive-routing"), "has SHIELD on");
	assert_contains(scenario_problem(testbed->harness, "virtual-ports"), "h00004");
	sim_reboot(testbed->sim, scenario_node(testbed, "spine1"), SIM_S(600));
	sim_unlink(testbed->sim, scenario_port(testbed, "h00004"));
	testbed_run(testbed, SIM_S(12));
	assert_true(status_of(testbed->harness)->fabric_suits_us);
}

static void a_lost_or_refused_vendor_get_raises_no_problem(void **state)
{
	struct testbed *testbed = scenario_up(state, LARGE_SHAPE, NULL);

	sim_impair(testbed->sim, NO_INDEX,
		   &(struct sim_impairment){ 1, .attribute = NVIDIA_GENERAL_INFO });
	sim_impair(testbed->sim, scenario_node(testbed, "leaf2"), &(struct sim_impairment){ 0 });
	sim_refuse_attribute(
		testbed->sim, scenario_node(testbed, "leaf2"),
		&(struct sim_refusal){ NVIDIA_AR_INFO, .status = UMAD_STATUS_ATTR_NOT_SUPPORTED });
	sm_harness_stop(testbed->harness);
	scenario_clear_stats(testbed);
	sm_harness_start(testbed->harness);
	testbed_run(testbed, SIM_MS(1000));
	assert_true(status_of(testbed->harness)->subnet_up);
	testbed_run(testbed, SIM_S(30));
	assert_int_equal(manager_problems(testbed->harness->manager)->count, 0);
	assert_true(status_of(testbed->harness)->fabric_suits_us);
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 0);
	/* Four tries for each of six switches, and for no more than 16 of the 80 hosts. */
	assert_in_range(status_of(testbed->harness)->smp_timeouts, 1, 4 * (6 + 16));
}

static struct testbed *up_at(void **state, enum link_speed speed, const char *const *settings)
{
	struct fabric *fabric = scenario_shape(SHAPE);

	for (uint32_t port = 0; port < fabric->port_count; port++)
		fabric->ports[port].speed = speed;

	struct testbed *testbed = scenario_start(state, fabric, settings);

	testbed_run(testbed, SIM_S(5));
	assert_true(status_of(testbed->harness)->subnet_up);
	return testbed;
}

static enum link_speed seen_speed(const struct testbed *testbed, const char *name)
{
	const struct fabric *truth = testbed_truth(testbed),
			    *seen = manager_view(testbed->harness->manager)->fabric;
	uint32_t port = scenario_port(testbed, name);

	return seen
		->ports[fabric_port_at(seen,
				       fabric_node_by_guid(seen, fabric_node_of(truth, port)->guid),
				       truth->ports[port].number)]
		.speed;
}

static void fdr10_is_detected_and_not_read_again_in_a_repair(void **state)
{
	struct testbed *testbed = up_at(state, SPEED_FDR10, NULL);
	const struct fabric *seen = manager_view(testbed->harness->manager)->fabric;

	for (uint32_t port = 0; port < seen->port_count; port++)
		if (seen->ports[port].peer != NO_INDEX)
			assert_int_equal(seen->ports[port].speed, SPEED_FDR10);
	scenario_clear_stats(testbed);
	sim_unlink(testbed->sim, scenario_port(testbed, "leaf1:4"));
	testbed_run(testbed, SIM_S(70));
	assert_int_equal(vendor_gets(testbed), 0);
	assert_int_equal(seen_speed(testbed, "leaf1:5"), SPEED_FDR10);
	sim_relink(testbed->sim, scenario_port(testbed, "leaf1:4"));
	testbed_run(testbed, SIM_S(2));
	assert_int_equal(seen_speed(testbed, "leaf1:4"), SPEED_FDR10);
}

static size_t awaiting(const struct testbed *testbed)
{
	return problems_count_of(manager_problems(testbed->harness->manager),
				 "link-awaits-restart");
}

static void configure(struct testbed *testbed, const char *key, const char *value)
{
	sm_harness_configure(testbed->harness,
			     testbed_config((const char *[]){ key, value, NULL }));
	testbed_run(testbed, SIM_S(3));
}

static const struct port *retrain(struct testbed *testbed, const char *name)
{
	sim_flap(testbed->sim, scenario_port(testbed, name), SIM_S(1), 1);
	testbed_run(testbed, SIM_S(70));
	return &testbed_truth(testbed)->ports[scenario_port(testbed, name)];
}

static void link_speeds_takes_effect_when_a_link_retrains(void **state)
{
	static const struct {
		const char *word;
		enum link_speed speed;
	} ceilings[] = { { "ndr", SPEED_NDR },
			 { "edr", SPEED_EDR },
			 { "fdr10", SPEED_FDR10 },
			 { "qdr", SPEED_QDR },
			 { "sdr", SPEED_SDR } };
	struct testbed *testbed = up_at(state, SPEED_XDR, NULL);
	uint32_t links = fabric_census(testbed_truth(testbed)).links;

	for (size_t i = 0; i < ARRAY_SIZE(ceilings); i++) {
		configure(testbed, "link_speeds", ceilings[i].word);
		assert_int_equal(awaiting(testbed), links);
		assert_int_equal(retrain(testbed, "leaf1:4")->speed, ceilings[i].speed);
		assert_int_equal(awaiting(testbed), links - 1);
	}
	assert_contains(scenario_problem(testbed->harness, "link-awaits-restart"),
			"runs at 4xXDR, but its ends are set to 4xSDR");
	configure(testbed, "link_speeds", "keep");
	assert_int_equal(retrain(testbed, "leaf1:4")->speed, SPEED_SDR);
	configure(testbed, "link_speeds", "all");
	assert_int_equal(awaiting(testbed), 1);
	assert_string_equal(scenario_problem(testbed->harness, "degraded-link"), "");
	assert_int_equal(retrain(testbed, "leaf1:4")->speed, SPEED_XDR);
	assert_int_equal(awaiting(testbed), 0);
	assert_int_equal(sim_stats(testbed->sim)->rejected_sets[SIM_REJECTED_VALUE], 0);
	scenario_clear_stats(testbed);
	testbed_run(testbed, SIM_S(60));
	assert_int_equal(testbed_sets(testbed), 0);
}

static void link_widths_is_written_at_a_cold_start(void **state)
{
	struct testbed *testbed =
		up_at(state, SPEED_HDR, (const char *[]){ "link_widths", "2x", NULL });

	assert_int_equal(awaiting(testbed), fabric_census(testbed_truth(testbed)).links);
	assert_int_equal(retrain(testbed, "h00007")->width, 2);
	assert_int_equal(awaiting(testbed), fabric_census(testbed_truth(testbed)).links - 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_standby_is_not_ready_until_adaptive_routing_and_vports_are_off),
		SCENARIO(a_master_writes_the_whole_lft_of_an_adaptive_switch),
		SCENARIO(routes_are_not_verified_while_adaptive_routing_stays_on),
		SCENARIO(a_full_sweep_finds_adaptive_routing_that_was_turned_on),
		SCENARIO(a_problem_is_cleared_when_its_node_leaves),
		SCENARIO(a_lost_or_refused_vendor_get_raises_no_problem),
		SCENARIO(fdr10_is_detected_and_not_read_again_in_a_repair),
		SCENARIO(link_speeds_takes_effect_when_a_link_retrains),
		SCENARIO(link_widths_is_written_at_a_cold_start),
	};

	log_set_sink(count_announcements);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
