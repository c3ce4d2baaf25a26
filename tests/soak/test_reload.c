/* Reloads that change the routing engine or the LMC while the subnet is in use. */
#include "tests/soak/harness/scenario.h"

#include <infiniband/umad_sa.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "mad/sa_records.h"
#include "mad/smp.h"
#include "mad/wire.h"
#include "routing/external/loader.h"
#include "tests/soak/harness/control_client.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

static const struct plan *plan_of(const struct testbed *testbed)
{
	return manager_view(testbed->harness->manager)->plan;
}

static void write_tables(const struct view *view, const char *path)
{
	const struct fabric *fabric = view->fabric;
	FILE *out = fopen(path, "w");

	assert_non_null(out);
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		fprintf(out, "Unicast lids [0-9] of switch Lid 1 guid 0x%016" PRIx64 " ('x'):\n",
			fabric_switch_node(fabric, sw)->guid);
		for (uint32_t port = 0; port < fabric->port_count; port++)
			if (fabric_lid_of(fabric, port))
				fprintf(out, "0x%04x %03u\n", fabric_lid_of(fabric, port),
					view->plan->lft[sw]->port[fabric_lid_of(fabric, port)]);
	}
	assert_int_equal(fclose(out), 0);
}

/* Reloads with a routing file that holds the current tables, so that no route moves. */
static void reload_with_file(struct testbed *testbed, const char *name)
{
	struct error err;

	write_tables(manager_view(testbed->harness->manager), name);

	char *path = realpath(name, NULL);
	struct config *config = testbed_config(
		(const char *[]){ "routing", FILE_ENGINE, "routing_file", path, NULL });

	config->put_external_engine = external_engine_put;
	if (external_engine_load(FILE_ENGINE, path, &config->external_engine, &err))
		fail_msg("%s", err.text);
	sm_harness_configure(testbed->harness, config);
	free(path);
	testbed_run(testbed, SIM_S(1));
	assert_null(testbed->harness->next_config);
}

/* With `has_read`, the reload comes between the background job's work() and its done(). */
static void check_restart(void **state, const char *next_name, bool has_read)
{
	struct testbed *testbed = scenario_up_slow(state, "tree:4,4,2", NULL);
	struct sm_harness_worker *background = &testbed->harness->background;

	reload_with_file(testbed, "tables");

	struct client *client = client_send(testbed, "rebalance");

	scenario_pause_background(testbed);
	if (has_read) {
		scenario_resume_background(testbed);
		while (background->count && !background->worked)
			testbed_run(testbed, SIM_US(100));
		assert_int_equal(background->worked, 1);
		sim_timer_stop(sim_clock(testbed->sim), &background->timer);
	}
	reload_with_file(testbed, next_name);
	scenario_resume_background(testbed);
	for (int i = 0; i < 10000 && !client_has_answer(client); i++) {
		testbed_run(testbed, SIM_MS(1));
		has_read &= background->worked == background->count;
		assert_string_equal(plan_of(testbed)->engine, FILE_ENGINE);
		assert_null(plan_of(testbed)->refusal);
	}
	assert_false(has_read); /* Another job has begun since. */
	client_assert_true(client_receive(client), "subnet_up");
	scenario_converge(testbed);
	assert_contains(plan_of(testbed)->reason, next_name);
	assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], 0);
}

static void a_rebalance_does_not_use_a_routing_file_that_was_replaced(void **state)
{
	check_restart(state, "other-tables", false);
}

static void a_rebalance_restarts_when_its_routing_file_is_reloaded(void **state)
{
	check_restart(state, "tables", true);
}

static void a_drain_is_planned_again_after_a_change_of_engine(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, "tree:4,4,3",
						   (const char *[]){ "routing", "fattree", NULL });
	struct client *client = client_send(testbed, "drain spine1");

	testbed_audit_writes(testbed);
	scenario_pause_background(testbed);
	sm_harness_configure(testbed->harness,
			     testbed_config((const char *[]){ "routing", "general", NULL }));
	testbed_run(testbed, SIM_S(2));
	assert_string_equal(plan_of(testbed)->engine, "general");
	scenario_resume_background(testbed);
	for (int i = 0; i < 10000 && !client_has_answer(client); i++) {
		testbed_run(testbed, SIM_MS(1));
		assert_string_equal(plan_of(testbed)->engine, "general");
	}
	client_assert_true(client_receive(client), "lossless");
	scenario_converge(testbed);
}

/* LMC */

struct path_watch {
	struct sm_harness_tap tap;
	struct testbed *testbed;
	unsigned answers, wrong_answers;
};

static void ignore(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
}

static uint32_t port_named_by(const struct testbed *testbed, const uint8_t *record,
			      unsigned gid_field)
{
	return fabric_port_by_guid(testbed_truth(testbed),
				   get64(record + sa_field_at(&path_layout, gid_field) + 8));
}

static bool has_lid(const struct endpoint *endpoint, unsigned lid)
{
	return lid >= endpoint->lid && lid < endpoint->lid + (1u << endpoint->lmc);
}

/* Checks a PathRecord as it leaves the SA, against the emulator's LIDs and LFTs at that moment. */
static void check_answer(struct sm_harness_tap *tap, const uint8_t *mad)
{
	struct path_watch *watch = CONTAINER_OF(tap, struct path_watch, tap);
	const struct fabric *truth = testbed_truth(watch->testbed);
	const uint8_t *record = mad + SA_DATA;

	if (mad[MAD_CLASS] != UMAD_CLASS_SUBN_ADM || get16(mad + MAD_STATUS) ||
	    get16(mad + MAD_ATTRIBUTE) != UMAD_SA_ATTR_PATH_REC)
		return;

	uint32_t from = port_named_by(watch->testbed, record, PATH_SGID);
	uint32_t to = port_named_by(watch->testbed, record, PATH_DGID);
	unsigned dlid = sa_field_get(&path_layout, record, PATH_DLID);
	uint32_t reached = sim_trace(watch->testbed->sim, from, dlid, 0xffff, 0);

	watch->answers++;
	watch->wrong_answers += !has_lid(fabric_endpoint_of(truth, from),
					 sa_field_get(&path_layout, record, PATH_SLID)) ||
				!has_lid(fabric_endpoint_of(truth, to), dlid) ||
				(reached != to && reached != NO_INDEX);
}

static void no_path_record_leads_to_a_wrong_port_while_lmc_changes(void **state)
{
	static const char *const lmcs[] = { "2", "1", "3", "0" };
	static struct path_watch watch = { .tap = { ignore, .send = check_answer } };
	struct testbed *testbed = watch.testbed = scenario_up_slow(state, "tree:8,8,4", NULL);

	/* These slow nodes keep their old LIDs for longer than the rest. */
	sim_set_agent_time(testbed->sim, scenario_node(testbed, "h00009"), SIM_MS(150));
	sim_set_agent_time(testbed->sim, scenario_node(testbed, "leaf5"), SIM_MS(10));
	testbed->harness->tap = &watch.tap;
	for (size_t i = 0; i < ARRAY_SIZE(lmcs); i++) {
		watch.answers = 0;
		sm_harness_configure(testbed->harness,
				     testbed_config((const char *[]){ "lmc", lmcs[i], NULL }));
		for (int turn = 0; turn < 200; turn++) {
			sim_hosts_ask_paths(testbed->hosts);
			testbed_run(testbed, SIM_MS(5));
		}
		scenario_converge(testbed);
		assert_int_equal(
			fabric_endpoint_of(testbed_truth(testbed), scenario_port(testbed, "h00009"))
				->lmc,
			*lmcs[i] - '0');
		assert_true(watch.answers > 1000);
		assert_int_equal(watch.wrong_answers, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(a_rebalance_does_not_use_a_routing_file_that_was_replaced),
		SCENARIO(a_rebalance_restarts_when_its_routing_file_is_reloaded),
		SCENARIO(a_drain_is_planned_again_after_a_change_of_engine),
		SCENARIO(no_path_record_leads_to_a_wrong_port_while_lmc_changes),
	};
	void *scratch;

	log_set_level(LEVEL_ERROR);
	if (scratch_enter(&scratch))
		return 1;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	return scratch_leave(&scratch) || failures;
}
