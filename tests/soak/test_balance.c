/*
 * A switch, cable or host that was out of use during a restart or a takeover gets its share of the
 * routes when it returns.
 */
#include <stdlib.h>

#include "daemon/record/record_drains.h"
#include "fabric/lookup.h"
#include "routing/quality/quality.h"
#include "tests/soak/harness/multi_sm.h"
#include "tests/soak/harness/scenario.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

enum fault { DRAINED, DEAD, MUTE, FLAPPING };

struct example {
	const char *shape, *engine;
	const char *a_switch, *a_cable;
	double least_load, least_bandwidth; /* As fractions of the values before the fault. */
};

struct figures {
	uint64_t load; /* Pairs of hosts that use the switch or cable. */
	double random_bandwidth, shift_bandwidth;
};

struct trial {
	const struct example *example;
	const char *part;
	struct testbed *testbed;
	struct multi_sm *multi_sm;
	struct sm_harness *master;
};

static uint32_t port_in_view(const struct trial *trial)
{
	const struct fabric *fabric = manager_view(trial->master->manager)->fabric;
	struct place place;
	struct error err;

	if (fabric_lookup(fabric, trial->part, &place, &err))
		fail_msg("%s", err.text);
	return place.port == NO_INDEX ? fabric->nodes[place.node].first_port : place.port;
}

/* Measures the master's plan, which the switches hold once the SMs have converged. */
static struct figures measure(const struct trial *trial)
{
	struct error err;

	if (multi_sm_converge(trial->multi_sm, &err))
		fail_msg("%s", err.text);

	const struct view *view = manager_view(trial->master->manager);
	uint32_t port = port_in_view(trial);
	const struct port *ports = view->fabric->ports;
	uint64_t *routes = quality_count_routes(view->fabric, view->plan), load = 0;
	struct quality quality;

	assert_string_equal(view->plan->engine, trial->example->engine);
	if (ports[port].number)
		load = routes[port] + routes[ports[port].peer];
	for (unsigned i = 1;
	     !ports[port].number && i <= fabric_node_of(view->fabric, port)->port_count; i++)
		load += routes[port + i];
	free(routes);
	quality_measure(view->fabric, view->plan, &quality);
	return (struct figures){ load, quality.random_bandwidth, quality.shift_bandwidth };
}

static void set_drained(const struct trial *trial, bool drained)
{
	const struct fabric *fabric = manager_view(trial->master->manager)->fabric;
	struct record_drains *drain_items = manager_record_drains(trial->master->manager);
	uint32_t port = port_in_view(trial);

	assert_int_equal(drain_items->drains.count, !drained);
	if (drained)
		record_drains_add(drain_items,
				  &(struct drain){ fabric_node_of(fabric, port)->guid,
						   .number = fabric->ports[port].number },
				  NULL, 1);
	else
		record_drains_remove(drain_items, drain_items->drains.list, 1);
	sm_harness_wake(trial->master);
}

static void set_unplugged(const struct trial *trial, bool unplugged)
{
	const struct fabric *truth = testbed_truth(trial->testbed);
	uint32_t port = scenario_port(trial->testbed, trial->part);
	unsigned last = truth->ports[port].number ? 0 : fabric_node_of(truth, port)->port_count;

	for (unsigned i = last > 0; i <= last; i++)
		(unplugged ? sim_unlink : sim_relink)(trial->testbed->sim, port + i);
}

static void set_fault(const struct trial *trial, enum fault fault, bool begins)
{
	struct testbed *testbed = trial->testbed;

	if (fault == DRAINED)
		set_drained(trial, begins);
	else if (fault == DEAD)
		set_unplugged(trial, begins);
	else if (fault == MUTE)
		sim_mute(testbed->sim, scenario_node(testbed, trial->part), begins);
	else if (begins)
		sim_flap(testbed->sim, scenario_port(testbed, trial->part), SIM_S(1), 50);
	testbed_run(testbed, SIM_S(30));
}

static struct config *config_for(const struct example *example, const char *priority)
{
	return testbed_config((const char *[]){ "routing", example->engine, "priority", priority,
						"isolate_bad_links", "false", NULL });
}

static void start(struct trial *trial, bool with_standby)
{
	struct sim_options options = sim_default_options();

	trial->testbed = testbed_create(scenario_shape(trial->example->shape), &options,
					config_for(trial->example, "9"));
	trial->multi_sm = multi_sm_create(trial->testbed);
	trial->master = trial->testbed->harness;
	if (with_standby) {
		multi_sm_add(trial->multi_sm, scenario_port(trial->testbed, "h00001"),
			     config_for(trial->example, "5"));
	} else {
		free(trial->master->config->state_dir);
		trial->master->config->state_dir = xstrdup("state");
	}
	for (size_t i = 0; i < trial->multi_sm->count; i++)
		instance_start(&trial->multi_sm->sms[i]);
}

static void check(const struct example *example, const char *part, enum fault fault,
		  bool by_takeover)
{
	struct trial trial = { example, .part = part };
	void *scratch;

	scratch_enter(&scratch);
	start(&trial, by_takeover);

	struct figures before = measure(&trial);

	set_fault(&trial, fault, true);
	sm_harness_stop(trial.master);
	trial.master = trial.multi_sm->sms[by_takeover].harness;
	if (!by_takeover)
		instance_start(trial.multi_sm->sms);
	testbed_run(trial.testbed, SIM_S(30));
	assert_true(manager_view(trial.master->manager)->plan->adopted);
	set_fault(&trial, fault, false);

	struct figures after = measure(&trial);

	if ((double)after.load < example->least_load * (double)before.load ||
	    after.random_bandwidth < example->least_bandwidth * before.random_bandwidth ||
	    after.shift_bandwidth < example->least_bandwidth * before.shift_bandwidth)
		fail_msg("%s, trouble %d, takeover %d: load %.0f of %.0f, bandwidth %.3f of %.3f, "
			 "and for shifts %.3f of %.3f",
			 part, fault, by_takeover, (double)after.load, (double)before.load,
			 after.random_bandwidth, before.random_bandwidth, after.shift_bandwidth,
			 before.shift_bandwidth);
	multi_sm_destroy(trial.multi_sm);
	testbed_destroy(trial.testbed);
	scratch_leave(&scratch);
}

static void check_all(const struct example *example)
{
	for (int by_takeover = 0; by_takeover < 2; by_takeover++) {
		check(example, example->a_switch, DRAINED, by_takeover);
		check(example, example->a_switch, DEAD, by_takeover);
		check(example, example->a_switch, MUTE, by_takeover);
		check(example, example->a_cable, DRAINED, by_takeover);
		check(example, example->a_cable, DEAD, by_takeover);
		check(example, example->a_cable, FLAPPING, by_takeover);
	}
}

static void fattree_regains_full_balance_on_two_levels(void **state)
{
	check_all(&(struct example){ "tree:4,6,4", "fattree", "spine2", "leaf3:6", 1, 1 });
}

static void fattree_regains_balance_on_three_levels(void **state)
{
	check_all(&(struct example){ "tree3:3,3,3,3,3", "fattree", "core1-1", "mid1-2:5", 0.9,
				     0.99 });
}

static void general_regains_balance_on_a_tree(void **state)
{
	check_all(&(struct example){ "tree:6,8,6", "general", "spine2", "leaf3:8", 0.8, 0.95 });
}

static void general_regains_balance_on_a_torus(void **state)
{
	check_all(&(struct example){ "torus:2,4,4", "general", "sw2-1", "sw1-2:4", 0.7, 0.95 });
}

/* Hosts that are off at a restart */

static void plug_hosts(struct testbed *testbed, unsigned first, unsigned step, bool on)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (uint32_t node = first; node < truth->node_count; node += step) {
		uint32_t port = fabric_port_at(truth, node, 1);

		if (truth->nodes[node].type == NODE_ADAPTER && port != testbed->harness->port)
			(on ? sim_relink : sim_unlink)(testbed->sim, port);
	}
}

static struct quality quality_of(struct testbed *testbed)
{
	struct quality quality;

	scenario_converge(testbed);
	testbed_run(testbed, SIM_S(10));

	const struct view *view = manager_view(testbed->harness->manager);

	quality_measure(view->fabric, view->plan, &quality);
	return quality;
}

enum outage { RESTART, POWER_CUT, DAMAGED_PLACES };

/* Returns the number of LFT blocks that were written when the hosts returned. */
static uint64_t power_on(const char *shape, const char *const *settings, enum outage outage)
{
	enum { BATCHES = 7 };
	static const char damaged[] = "0x1 0x2 300\nnonsense\n0x0002c9";
	void *scratch, *state;

	scratch_enter(&scratch);

	struct testbed *testbed = scenario_up(&state, shape, settings);
	const struct fabric *truth = testbed_truth(testbed);
	struct quality before = quality_of(testbed);

	sm_harness_stop(testbed->harness);
	free(testbed->harness->config->state_dir);
	testbed->harness->config->state_dir = xstrdup("state");
	sm_harness_start(testbed->harness);
	testbed_run(testbed, SIM_S(5));
	sm_harness_crash(testbed->harness);
	plug_hosts(testbed, 0, 1, false);
	for (uint32_t sw = 0; outage != RESTART && sw < truth->switch_count; sw++)
		sim_reboot(testbed->sim, truth->switches[sw].node, SIM_MS(100));
	if (outage == DAMAGED_PLACES)
		scratch_write("state/host-places", damaged, strlen(damaged));
	testbed_run(testbed, SIM_S(1));
	scenario_clear_stats(testbed);
	sm_harness_start(testbed->harness);
	quality_of(testbed);

	const uint64_t *blocks = &sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT];

	assert_true(outage != RESTART || !*blocks);
	assert_int_equal(manager_view(testbed->harness->manager)->fabric->node_count,
			 truth->switch_count + 1);
	assert_int_equal(manager_problems(testbed->harness->manager)->count, 0);
	scenario_clear_stats(testbed);
	for (unsigned batch = 0; batch < BATCHES; batch++) {
		plug_hosts(testbed, batch, BATCHES, true);
		testbed_run(testbed, SIM_MS(500));
	}

	uint64_t written = *blocks;

	assert_true(quality_of(testbed).random_bandwidth > 0.97 * before.random_bandwidth);
	scenario_end(&state);
	scratch_leave(&scratch);
	return written;
}

static void hosts_that_were_off_at_a_restart_return_without_an_lft_write(void **state)
{
	const char *const general[] = { "routing", "general", NULL };
	const char *const lmc[] = { "lmc", "2", NULL };

	for (enum outage outage = RESTART; outage <= POWER_CUT; outage++) {
		assert_int_equal(power_on("tree3:4,4,4,6,4", NULL, outage), 0);
		assert_int_equal(power_on("tree:4,6,4", lmc, outage), 0);
		assert_int_equal(power_on("torus:4,4,4", general, outage), 0);
	}
}

static void a_damaged_host_places_file_costs_only_lft_writes(void **state)
{
	assert_int_not_equal(power_on("tree:4,6,4", NULL, DAMAGED_PLACES), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(fattree_regains_full_balance_on_two_levels),
		cmocka_unit_test(fattree_regains_balance_on_three_levels),
		cmocka_unit_test(general_regains_balance_on_a_tree),
		cmocka_unit_test(general_regains_balance_on_a_torus),
		cmocka_unit_test(hosts_that_were_off_at_a_restart_return_without_an_lft_write),
		cmocka_unit_test(a_damaged_host_places_file_costs_only_lft_writes),
	};

	log_set_level(LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
