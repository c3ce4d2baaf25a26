/* Lost switches, cables, adapters and standbys, flapping links, and the expected cabling. */
#include "tests/soak/harness/scenario.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/cabling/acknowledged.h"
#include "daemon/cabling/faults.h"
#include "daemon/record/record_keeper.h"
#include "fabric/cabling/known_cabling.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "fabric/problem_summary.h"
#include "fabric/topology/cabling.h"
#include "tests/soak/checks/lasting_problems.h"
#include "tests/soak/harness/control_client.h"
#include "tests/soak/harness/multi_sm.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

/* Longer than any grace. */
#define SETTLE_NS SIM_S(40)
#define SPARE_GUID UINT64_C(0x5a00000000000000)

static void *scratch;
static struct multi_sm *multi_sm;
static struct testbed *testbed;
static struct sm_harness *first, *second;
static unsigned syncs, seed_count = 25;

/* These replace libc's, to count the calls. No file here needs to survive a crash. */
int fsync(int fd)
{
	syncs++;
	return 0;
}

int fdatasync(int fildes)
{
	return fsync(fildes);
}

/* The fabric */

static void describe(struct fabric *fabric, uint32_t node, const char *description)
{
	memset(fabric->nodes[node].description, 0, NODE_DESCRIPTION_SIZE);
	memcpy(fabric->nodes[node].description, description, strlen(description));
}

static void add_spare(struct fabric *fabric, enum node_type type, const char *description)
{
	uint64_t guid = SPARE_GUID + 16 * (uint64_t)fabric->node_count;
	uint32_t node = cabling_add_node(fabric, guid, type, type == NODE_SWITCH ? 7 : 1);

	fabric_set_port_guid(fabric, fabric_port_at(fabric, node, type != NODE_SWITCH),
			     guid + (type != NODE_SWITCH));
	describe(fabric, node, description);
}

/*
 * Each of four leaves has hosts on ports 1 to 4, spine0 on port 5, spine1 on port 6, and port 7
 * free. A spine's port 5 is free. The hosts gpu1 and gpu2 have an adapter on each of leaf1 to
 * leaf3.
 */
static struct fabric *cluster(void)
{
	struct fabric *fabric = scenario_shape("tree:4,4,2");

	for (unsigned i = 0; i < 6; i++) {
		char name[32];

		snprintf(name, sizeof(name), "gpu%u HCA-%u", 1 + i % 2, 1 + i / 2);
		describe(fabric, 4 + i / 2 * 4 + i % 2, name);
	}
	describe(fabric, 6, "MT4129 ConnectX7 Mellanox Technologies");
	describe(fabric, 10, "MT4129 ConnectX7 Mellanox Technologies");
	add_spare(fabric, NODE_SWITCH, "spare");
	add_spare(fabric, NODE_ADAPTER, "new HCA-1");
	return fabric;
}

static uint32_t port(const char *name)
{
	return scenario_port(testbed, name);
}

static void pull(const char *name)
{
	assert_int_equal(sim_unlink(testbed->sim, port(name)), 0);
}

static void put_back(const char *name)
{
	assert_int_equal(sim_relink(testbed->sim, port(name)), 0);
}

static void plug(const char *a, const char *b)
{
	assert_int_equal(sim_link(testbed->sim, port(a), port(b)), 0);
}

static void power(const char *name, bool is_on)
{
	const struct node *node = &testbed_truth(testbed)->nodes[scenario_node(testbed, name)];

	for (unsigned number = 1; number <= node->port_count; number++)
		(is_on ? sim_relink : sim_unlink)(testbed->sim, node->first_port + number);
}

/* Moves the cables of the old switch to the spare, up to that port. */
static void replace_switch(const char *name, unsigned last)
{
	const struct fabric *truth = testbed_truth(testbed);

	for (unsigned number = 1; number <= last; number++)
		assert_int_equal(sim_link(testbed->sim, port("spare") + number,
					  truth->ports[port(name) + number].last_peer),
				 0);
}

/* The managers */

static void run(unsigned seconds)
{
	testbed_run(testbed, SIM_S(seconds));
}

static void create(const char *first_state, const char *second_state)
{
	void *state;

	testbed = scenario_start(
		&state, cluster(),
		(const char *[]){ "priority", "9", "isolate_bad_links", "false", NULL });
	multi_sm = multi_sm_create(testbed);
	first = testbed->harness;
	second = multi_sm_add(multi_sm, port("h00015"), testbed_config(NULL))->harness;
	free(first->config->state_dir);
	first->config->state_dir = xstrdup(first_state);
	free(second->config->state_dir);
	second->config->state_dir = xstrdup(second_state);
	sm_harness_start(first);
	scenario_converge(testbed);
	run(3);
}

static void destroy(void)
{
	testbed->harness = first;
	multi_sm_destroy(multi_sm);
	testbed_destroy(testbed);
}

static int setup(void **state)
{
	scratch_enter(&scratch);
	create("first", "second");
	return 0;
}

static int teardown(void **state)
{
	destroy();
	return scratch_leave(&scratch);
}

static void start_standby(void)
{
	sm_harness_start(second);
	run(5);
	assert_int_equal(manager_status(second->manager)->state, SM_STANDBY);
}

/* Commands and checks go to the second manager from now on. */
static void take_over(void)
{
	sm_harness_crash(first);
	testbed->harness = second;
	run(5);
	assert_int_equal(manager_status(second->manager)->state, SM_MASTER);
}

static void restart(void)
{
	sm_harness_crash(testbed->harness);
	sm_harness_start(testbed->harness);
	run(3);
}

static void expect_topology(struct fabric *fabric)
{
	struct config *config = testbed_config(
		(const char *[]){ "expected_topology", fabric ? "/cluster.topo" : "", NULL });

	config->expected_cabling = fabric;
	config->destroy_cabling = fabric_destroy;
	sm_harness_configure(testbed->harness, config);
	run(1);
}

/* Checks */

static int by_text(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The kinds of the problems that are not acknowledged, sorted, with a space between them. */
static const char *kinds(void)
{
	const struct problems *problems = manager_problems(testbed->harness->manager);
	static struct error words;
	const char *list[64];
	size_t count = 0;

	assert_in_range(problems->count, 0, ARRAY_SIZE(list));
	for (size_t i = 0; i < problems->count; i++)
		if (strcmp(problems->list[i].kind, ACKNOWLEDGED) != 0)
			list[count++] = problems->list[i].kind;
	qsort(list, count, sizeof(*list), by_text);
	*words.text = '\0';
	for (size_t i = 0; i < count; i++)
		error_format(&words, "%s%s%s", words.text, i ? " " : "", list[i]);
	return words.text;
}

#define assert_kinds(expected) assert_string_equal(kinds(), expected)

static const struct problem *problem_of(const char *kind)
{
	const struct problems *problems = manager_problems(testbed->harness->manager);

	for (size_t i = 0; i < problems->count; i++)
		if (!strcmp(problems->list[i].kind, kind))
			return &problems->list[i];
	fail_msg("no %s among: %s", kind, kinds());
	abort();
}

static bool covers(const struct problem *problem, const char *name)
{
	for (size_t i = 0; i < problem->places.count; i++)
		if (!strcmp(problem->places.list[i].at.name, name) ||
		    !strcmp(problem->places.list[i].peer.name ?: "", name))
			return true;
	return false;
}

static uint64_t problems_ever(void)
{
	return manager_problems(testbed->harness->manager)->serial;
}

static size_t count_shown(void)
{
	struct problem_summary shown =
		problem_summary_of(manager_problems(testbed->harness->manager));
	size_t count = shown.count;

	problem_summary_release(&shown);
	return count;
}

static unsigned count_sidelined(void)
{
	const struct fabric *live = manager_view(testbed->harness->manager)->fabric;
	unsigned count = 0;

	for (uint32_t index = 0; index < live->port_count; index++)
		count += live->ports[index].sidelined && index < live->ports[index].peer;
	return count;
}

/* Renames the adapter in that port of a leaf. */
static void rename_at(const char *leaf_port, const char *description)
{
	const struct fabric *truth = testbed_truth(testbed);

	sim_set_description(testbed->sim,
			    truth->ports[truth->ports[port(leaf_port)].last_peer].node,
			    description);
	run(2);
}

static void succeed(const char *words)
{
	json_t *answer = client_ask(testbed, words);

	if (json_object_get(answer, "error"))
		fail_msg("%s: %s", words, json_dumps(answer, 0));
	json_decref(answer);
}

static void acknowledge(const char *words, int count)
{
	char *line = xasprintf("acknowledge %s", words);
	json_t *answer = client_ask(testbed, line);

	if (json_integer_value(json_object_get(answer, "count")) != count)
		fail_msg("%s: %s", line, json_dumps(answer, 0));
	assert_int_equal(json_array_size(json_object_get(answer, "acknowledged")), count);
	json_decref(answer);
	free(line);
}

/* Switches and cables */

static void a_dead_leaf_is_one_critical_problem_that_covers_its_hosts(void **state)
{
	uint64_t before = problems_ever();

	power("leaf1", false);
	run(1);
	assert_kinds("lost-switch");
	testbed_run(testbed, SETTLE_NS);

	const struct problem *problem = problem_of(LOST_SWITCH);

	assert_int_equal(problem->severity, SEVERITY_CRITICAL);
	assert_contains(problem->message, "6 cables, 4 of them to hosts");
	assert_string_equal(problem->places.list->at.name, "leaf1");
	assert_int_equal(problem->places.count, 7);
	assert_true(covers(problem, "gpu1 HCA-1") && covers(problem, "spine1"));

	/* Its links come back seconds apart. */
	put_back("leaf1:5");
	run(10);
	power("leaf1", true);
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
	assert_int_equal(problems_ever(), before + 1);
}

static void a_dead_spine_is_a_warning_and_a_dead_leaf_beside_it_another_problem(void **state)
{
	power("spine1", false);
	run(3);
	assert_int_equal(problem_of(LOST_SWITCH)->severity, SEVERITY_WARNING);
	power("leaf2", false);
	run(3);
	assert_kinds("lost-switch lost-switch");
}

static void switches_that_are_cut_off_are_part_of_the_problem(void **state)
{
	plug("leaf2:7", "spare:1");
	plug("spare:2", "new");
	run(3);
	power("leaf2", false);
	run(3);
	assert_kinds("lost-switch");
	assert_contains(problem_of(LOST_SWITCH)->message, "1 more switch: spare");
	assert_true(covers(problem_of(LOST_SWITCH), "new HCA-1"));
	power("leaf2", true);
	pull("leaf0:5");
	pull("leaf0:6");
	run(3);
	assert_kinds("lost-switch");
	assert_contains(problem_of(LOST_SWITCH)->message, "5 more switches");
}

static void a_lost_cable_keeps_its_start_time_through_a_crash_and_a_takeover(void **state)
{
	pull("leaf2:5");
	run(4);
	assert_kinds("lost-cable");

	int64_t since_us = problem_of(LOST_CABLE)->since_us;

	restart();
	assert_int_equal(problem_of(LOST_CABLE)->since_us, since_us);
	start_standby();
	assert_int_equal(manager_problems(second->manager)->count, 0);
	take_over();
	assert_int_equal(problem_of(LOST_CABLE)->since_us, since_us);
	restart();
	assert_int_equal(problem_of(LOST_CABLE)->since_us, since_us);
	put_back("leaf2:5");
	run(3);
	assert_kinds("lost-standby");
}

static void what_is_lost_while_no_manager_runs_is_found_and_named(void **state)
{
	struct place place;
	struct error err;

	sm_harness_stop(first);
	power("leaf1", false);
	pull("leaf2:5");
	pull("gpu2 HCA-3");
	pull("h00011");
	sm_harness_start(first);
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("lost-adapter lost-cable lost-switch");
	assert_contains(problem_of(LOST_ADAPTER)->message, "gpu2 has 1 link up and 1 down");

	const struct fabric *known = manager_evidence(first->manager).known_cabling;

	assert_int_equal(fabric_lookup(known, "h00011:1", &place, &err), 0);
	assert_contains(port_label(known, known->ports[place.port].peer).text, "leaf2:4");
}

static void a_master_that_dies_with_its_leaf_is_one_problem(void **state)
{
	start_standby();
	power("leaf0", false);
	sm_harness_crash(first);
	testbed->harness = second;
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("lost-switch");
	assert_contains(problem_of(LOST_SWITCH)->message, "the manager on h00000");
}

static void what_is_drained_or_disabled_may_be_unplugged(void **state)
{
	uint64_t before = problems_ever();

	succeed("drain spine1");
	power("spine1", false);
	run(5);
	restart();
	assert_int_equal(problems_ever(), before);
	power("spine1", true);
	testbed_run(testbed, SETTLE_NS);
	succeed("undrain spine1");
	succeed("drain leaf1:5");
	pull("leaf1:5");
	succeed("port disable leaf2:6");
	succeed("port disable leaf3:1");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
	succeed("undrain leaf1:5");
	run(3);
	assert_kinds("lost-cable");
}

static void a_replaced_switch_mends_the_problem_and_inherits_the_cables(void **state)
{
	power("leaf1", false);
	run(3);
	restart();
	replace_switch("leaf1", 5);
	run(3);
	assert_kinds("");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("lost-cable");
	assert_contains(problem_of(LOST_CABLE)->message, "spare:6");
	plug("spare:6", "spine1:2");
	run(3);
	assert_kinds("");
}

static void a_cable_in_other_ports_of_the_same_switches_mends_the_problem(void **state)
{
	pull("leaf2:5");
	pull("leaf3:5");
	run(3);
	plug("leaf2:7", "spine0:5");
	run(3);
	assert_kinds("lost-cable");
	assert_contains(problem_of(LOST_CABLE)->message, "leaf3:5");
}

/* Hosts */

static void a_host_that_reboots_or_is_off_is_no_problem(void **state)
{
	static const char *const adapters[] = { "gpu1 HCA-1", "gpu1 HCA-2", "gpu1 HCA-3" };
	uint64_t before = problems_ever();

	for (size_t i = 0; i < ARRAY_SIZE(adapters); i++, run(5))
		pull(adapters[i]);
	pull("leaf1:3"); /* One of two adapters with the same factory description. */
	run(300);
	for (size_t i = 0; i < ARRAY_SIZE(adapters); i++, run(10))
		put_back(adapters[i]);
	testbed_run(testbed, SETTLE_NS);
	assert_int_equal(problems_ever(), before);
	/* It is no longer taken to be booting. */
	pull(adapters[0]);
	run(7);
	assert_kinds("lost-adapter");
}

static void a_host_with_an_adapter_down_is_a_problem_until_that_is_replaced(void **state)
{
	/* The adapter has gone back to its factory description, and then dies. */
	sim_set_description(testbed->sim, scenario_node(testbed, "gpu1 HCA-2"),
			    "MT4129 ConnectX7 Mellanox Technologies");
	run(3);
	pull("leaf2:1");
	run(7);
	assert_kinds("lost-adapter");
	assert_contains(problem_of(LOST_ADAPTER)->message, "2 links up and 1 down: gpu1 HCA-2:1");
	restart();
	assert_kinds("lost-adapter");
	plug("leaf2:1", "new");
	run(3);
	assert_kinds("");
}

static void machines_that_share_a_name_are_not_one_host(void **state)
{
	sim_set_description(testbed->sim, scenario_node(testbed, "h00001"), "ubuntu mlx5_0");
	sim_set_description(testbed->sim, scenario_node(testbed, "h00002"), "ubuntu mlx5_0");
	run(3);
	pull("leaf0:2");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
}

static void machines_that_were_always_namesakes_are_not_one_host(void **state)
{
	sm_harness_stop(first);
	scratch_remove("first");
	rename_at("leaf0:2", "ubuntu mlx5_0");
	rename_at("leaf0:3", "ubuntu mlx5_0");
	sm_harness_start(first);
	run(3);
	pull("leaf0:2");
	restart();
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
}

static void a_dead_adapter_stays_lost_when_its_host_renumbers_the_others(void **state)
{
	start_standby();
	pull("leaf1:1");
	pull("leaf2:1");
	pull("leaf3:1");
	rename_at("leaf2:1", "gpu1 HCA-1");
	rename_at("leaf3:1", "gpu1 HCA-2");
	put_back("leaf2:1");
	put_back("leaf3:1");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("lost-adapter");
	take_over();
	succeed("forget h00000");
	restart();
	assert_contains(problem_of(LOST_ADAPTER)->message, "2 links up and 1 down: gpu1 HCA-1:1");
	pull("leaf2:1");
	run(7);
	assert_contains(problem_of(LOST_ADAPTER)->message, "1 link up and 2 down");
}

static void a_dead_adapter_stays_lost_when_another_host_takes_its_name(void **state)
{
	rename_at("leaf0:2", "gpu1 HCA-1");
	pull("leaf1:1");
	pull("leaf2:2");
	rename_at("leaf0:3", "gpu2 HCA-2");
	restart();
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("lost-adapter lost-adapter");
}

static void a_new_adapter_of_the_same_name_replaces_a_dead_one_in_any_port(void **state)
{
	uint32_t node = scenario_node(testbed, "new");

	pull("gpu1 HCA-2");
	run(7);
	sim_set_description(testbed->sim, node, "MT4129 ConnectX7 Mellanox Technologies");
	assert_int_equal(sim_link(testbed->sim, port("leaf2:7"),
				  fabric_port_at(testbed_truth(testbed), node, 1)),
			 0);
	run(3);
	restart();
	assert_kinds("lost-adapter");
	rename_at("leaf2:7", "gpu1 HCA-2");
	assert_kinds("");

	const struct fabric *known = manager_evidence(first->manager).known_cabling;
	uint64_t leaf = fabric_node_of(testbed_truth(testbed), port("leaf2:1"))->guid;

	assert_int_equal(known->ports[cabling_port(known, leaf, 1)].peer, NO_INDEX);
}

static void replacing_one_adapter_does_not_mend_another_whose_number_it_gets(void **state)
{
	pull("leaf1:1");
	pull("leaf2:1");
	run(7);
	plug("leaf2:1", "new");
	pull("leaf2:1");
	rename_at("leaf2:1", "MT4129 ConnectX7 Mellanox Technologies");
	put_back("leaf2:1");
	run(3);
	rename_at("leaf2:1", "gpu1 HCA-1");
	testbed_run(testbed, SETTLE_NS);
	assert_contains(problem_of(LOST_ADAPTER)->message, "2 links up and 1 down: gpu1 HCA-1:1");
}

static void names_with_different_domains_are_different_hosts(void **state)
{
	rename_at("leaf0:2", "node.a.com mlx5_0");
	rename_at("leaf0:3", "node.b.com mlx5_0");
	rename_at("leaf0:4", "node.b.com mlx5_1");
	pull("leaf0:2");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
	pull("leaf0:3");
	run(7);
	assert_contains(problem_of(LOST_ADAPTER)->message, "1 link up and 1 down: node.b.com");
	put_back("leaf0:3");

	/* The only domain that a name has makes no difference. */
	rename_at("leaf1:1", "gpu1.a.com HCA-1");
	pull("leaf1:1");
	run(7);
	assert_contains(problem_of(LOST_ADAPTER)->message, "2 links up and 1 down: gpu1.a.com");
}

static void a_power_cut_of_hosts_writes_nothing(void **state)
{
	struct stat before[3], after;
	static const char *const files[] = { "first/cabling", "first/faults", "first/record" };

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		assert_int_equal(stat(files[i], &before[i]), 0);
	for (int is_on = 0; is_on <= 1; is_on++, testbed_run(testbed, SETTLE_NS))
		for (uint32_t node = 1; node < 16; node++)
			(is_on ? sim_relink : sim_unlink)(
				testbed->sim, fabric_port_at(testbed_truth(testbed), node, 1));
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		assert_int_equal(stat(files[i], &after), 0);
		assert_memory_equal(&after.st_mtim, &before[i].st_mtim, sizeof(after.st_mtim));
	}
}

/* Standbys */

static void a_standby_that_hangs_is_a_warning(void **state)
{
	start_standby();
	sm_harness_freeze(second, true);
	run(7);
	assert_int_equal(problem_of(LOST_STANDBY)->severity, SEVERITY_WARNING);
	assert_contains(problem_of(LOST_STANDBY)->message, "does not answer");
	sm_harness_freeze(second, false);
	run(5);
	assert_kinds("");
}

static void a_standby_that_stops_is_a_notice_at_first(void **state)
{
	start_standby();
	sm_harness_stop(second);
	run(20);
	assert_int_equal(problem_of(LOST_STANDBY)->severity, SEVERITY_NOTICE);
	run(20);
	assert_int_equal(problem_of(LOST_STANDBY)->severity, SEVERITY_WARNING);
	restart();
	assert_int_equal(problem_of(LOST_STANDBY)->severity, SEVERITY_WARNING);
	acknowledge("h00015", 1);
	start_standby();
	sm_harness_stop(second);
	run(5);
	assert_kinds("lost-standby");
	succeed("forget h00015");
	run(1);
	assert_kinds("");
}

/* Flapping links */

static void a_flapping_link_is_one_problem_that_outlasts_its_flaps(void **state)
{
	sim_flap(testbed->sim, port("leaf1:1"), SIM_S(15), 8);
	run(50);
	assert_kinds("flapping-link");

	uint64_t before = problems_ever();

	run(600);
	assert_int_equal(problems_ever(), before);
	assert_contains(problem_of(FLAPPING_LINK)->message, "8 times");
	restart();
	start_standby();
	take_over();
	assert_contains(problem_of(FLAPPING_LINK)->message, "8 times");
	succeed("forget h00000");
	run(3100);
	assert_kinds("");
}

static void an_acknowledged_link_that_flaps_again_is_a_problem_again(void **state)
{
	sim_flap(testbed->sim, port("leaf2:5"), SIM_S(4), 5);
	run(30);
	assert_kinds("flapping-link");
	acknowledge("spine0:3", 1);
	restart();
	assert_kinds("");
	sim_flap(testbed->sim, port("leaf2:5"), SIM_S(4), 2);
	run(30);
	assert_contains(problem_of(FLAPPING_LINK)->message, "2 times");
	run(120);
	assert_kinds("");
}

static void reboot(const char *name, unsigned times)
{
	for (unsigned i = 0; i < times; i++) {
		sim_reboot(testbed->sim, scenario_node(testbed, name), SIM_S(3));
		run(5);
		assert_int_equal(count_sidelined(), 0);
		run(5);
	}
}

static void a_switch_that_keeps_rebooting_is_one_problem_and_sidelines_nothing(void **state)
{
	start_standby();
	succeed("drain spine1");
	reboot("spine1", 4);
	reboot("leaf2", 2);
	assert_kinds("");
	succeed("undrain spine1");
	reboot("leaf2", 4);
	assert_kinds("flapping-switch");
	assert_contains(problem_of(FLAPPING_SWITCH)->message, "6 times");

	int64_t since_us = problem_of(FLAPPING_SWITCH)->since_us;

	sim_reboot(testbed->sim, scenario_node(testbed, "leaf2"), SIM_S(5));
	run(3);
	assert_kinds("flapping-switch lost-switch");
	assert_int_equal(count_shown(), 1);
	run(600);
	take_over();
	succeed("forget h00000");
	assert_int_equal(problem_of(FLAPPING_SWITCH)->since_us, since_us);
	acknowledge("leaf2", 1);
	reboot("leaf2", 2);
	assert_kinds("");
	reboot("leaf2", 1);
	assert_kinds("flapping-switch");
	run(3600);
	assert_kinds("");
}

static void a_host_that_keeps_rebooting_is_one_problem(void **state)
{
	uint64_t before = problems_ever();

	sim_flap(testbed->sim, port("leaf1:1"), SIM_S(4), 4);
	sim_flap(testbed->sim, port("leaf2:1"), SIM_S(4), 4);
	sim_flap(testbed->sim, port("leaf3:1"), SIM_S(4), 4);
	run(20);
	assert_kinds("flapping-link");
	assert_contains(problem_of(FLAPPING_LINK)->message, "3 links of the host gpu1");
	assert_int_equal(problems_ever(), before + 1);
	acknowledge("gpu1", 1);
	assert_kinds("");
}

static void an_acknowledged_link_is_not_left_sidelined(void **state)
{
	sim_flap(testbed->sim, port("leaf2:5"), SIM_S(1), 8);
	run(10);
	assert_int_equal(count_sidelined(), 1);
	acknowledge("leaf2:5", 1);
	run(2);
	assert_int_equal(count_sidelined(), 0);
	sim_flap(testbed->sim, port("leaf2:5"), SIM_S(1), 1);
	run(3);
	assert_kinds("");
	assert_int_equal(count_sidelined(), 0);
}

static void a_flap_storm_writes_little_and_leaves_the_record_alone(void **state)
{
	uint64_t serial = manager_record_keeper(first->manager)->serial;

	sim_flap(testbed->sim, port("leaf1:5"), SIM_MS(200), 1500);
	sim_flap(testbed->sim, port("leaf2:5"), SIM_MS(300), 1000);
	run(60);
	syncs = 0;
	run(240);
	assert_kinds("flapping-link flapping-link");
	assert_in_range(syncs, 1, 20);
	assert_int_equal(manager_record_keeper(first->manager)->serial, serial);
}

static void a_new_problem_reaches_the_standby_at_once_during_a_flap_storm(void **state)
{
	start_standby();
	sim_flap(testbed->sim, port("leaf1:5"), SIM_MS(500), 300);
	run(70);
	sim_flap(testbed->sim, port("leaf2:5"), SIM_S(1), 2);
	run(7);
	take_over();
	assert_int_equal(problems_count_of(manager_problems(second->manager), FLAPPING_LINK), 2);
}

/* Acknowledging */

static void an_acknowledgement_lasts_until_the_thing_has_come_back(void **state)
{
	start_standby();
	power("leaf1", false);
	pull("leaf2:5");
	pull("gpu1 HCA-3");
	pull("gpu2 HCA-3");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("lost-adapter lost-adapter lost-cable lost-switch");
	client_assert_refusal(client_ask(testbed, "acknowledge"), "--all");
	client_assert_refusal(client_ask(testbed, "acknowledge leaf1 nobody"), "nobody");
	client_assert_refusal(client_ask(testbed, "acknowledge leaf2:6"),
			      "nothing was acknowledged");
	client_assert_refusal(client_ask(testbed, "acknowledge h00007"), "whole switch");
	acknowledge("gpu[1-2]", 2);
	acknowledge("--kind=lost-cable", 1);
	acknowledge("leaf1", 1);
	assert_kinds("");
	take_over();
	acknowledge("--all", 1);
	restart();

	/* The host reboots, and its acknowledged adapter stays down. */
	pull("gpu1 HCA-2");
	testbed_run(testbed, SETTLE_NS);
	put_back("gpu1 HCA-2");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
	power("leaf1", true);
	put_back("leaf2:5");
	run(3);
	power("leaf1", false);
	pull("leaf2:5");
	run(3);
	assert_kinds("lost-cable lost-switch");
}

static void what_is_acknowledged_stays_listed_as_a_notice(void **state)
{
	start_standby();
	pull("leaf2:5");
	pull("leaf3:5");
	power("leaf1", false);
	run(3);
	acknowledge("--kind=lost-cable --reason=ticket7", 2);
	take_over();
	succeed("forget h00000");
	assert_int_equal(count_shown(), 2);

	const struct problem *notice = problem_of(ACKNOWLEDGED);

	assert_int_equal(notice->severity, SEVERITY_NOTICE);
	assert_false(notice->is_logged);
	assert_contains(notice->message, ": ticket7");
	assert_true(covers(notice, "leaf2") && covers(notice, "leaf3"));
	acknowledge("--all", 1);
	put_back("leaf2:5");
	put_back("leaf3:5");
	run(3);
	assert_int_equal(count_shown(), 1);
	assert_true(covers(problem_of(ACKNOWLEDGED), "gpu1 HCA-1"));
	succeed("accept-cabling");
	assert_int_equal(count_shown(), 0);
}

/* The expected cabling */

static void swap(const char *a, const char *b)
{
	uint32_t a_peer = testbed_truth(testbed)->ports[port(a)].peer;
	uint32_t b_peer = testbed_truth(testbed)->ports[port(b)].peer;

	pull(a);
	pull(b);
	assert_int_equal(sim_link(testbed->sim, port(a), b_peer), 0);
	assert_int_equal(sim_link(testbed->sim, port(b), a_peer), 0);
	run(3);
}

static void a_swap_is_one_problem_that_says_which_cable_belongs_where(void **state)
{
	start_standby();
	succeed("accept-cabling");
	take_over();
	succeed("forget h00000");
	swap("gpu1 HCA-1", "gpu1 HCA-2");
	restart();
	assert_kinds("miswired-cable");

	const char *message = problem_of(MISWIRED_CABLE)->message;

	assert_contains(strstr(message, "gpu1 HCA-1:1"), "is in leaf2:1");
	assert_contains(message, "belongs in leaf1:1");
	assert_contains(message, "belongs in leaf2:1");
	swap("gpu1 HCA-1", "gpu1 HCA-2");
	assert_kinds("");
	swap("leaf1:5", "leaf1:6");
	assert_kinds("miswired-cable");
	succeed("accept-cabling");
	assert_kinds("");
	swap("leaf1:5", "leaf1:6");
	succeed("accept-cabling --drop");
	assert_kinds("");
	client_assert_refusal(client_ask(testbed, "accept-cabling --drop"), "no cabling");
}

static void an_extra_cable_is_mended_by_pulling_it(void **state)
{
	succeed("accept-cabling");
	plug("leaf1:7", "leaf2:7");
	run(3);
	assert_kinds("extra-cable");
	pull("leaf1:7");
	run(3);
	assert_kinds("");
	plug("leaf2:7", "spare:1");
	plug("spare:2", "new");
	run(3);
	assert_kinds("extra-cable");
	acknowledge("spare", 1);
	restart();
	assert_kinds("");
}

static void a_moved_cable_is_miswired_and_not_also_lost(void **state)
{
	succeed("accept-cabling");
	pull("leaf2:5");
	run(3);
	assert_kinds("lost-cable");
	plug("leaf2:7", "spine0:5");
	run(3);
	assert_kinds("miswired-cable");
	pull("leaf2:7");
	run(3);
	assert_kinds("missing-cable");
	plug("leaf2:5", "spine0:3");
	run(3);
	assert_kinds("");
}

static void replacements_and_hosts_that_are_off_are_no_difference(void **state)
{
	pull("h00011");
	run(3);
	succeed("accept-cabling");
	put_back("h00011");
	pull("h00014");
	power("leaf1", false);
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("lost-switch");
	replace_switch("leaf1", 6);
	pull("gpu1 HCA-2");
	sim_set_description(testbed->sim, scenario_node(testbed, "new"), "gpu1 mlx5_1");
	plug("leaf2:1", "gpu1 mlx5_1");
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
}

static void a_file_is_compared_by_name_and_finds_what_was_never_there(void **state)
{
	struct fabric *plan = cluster(), *renumbered = fabric_create();

	sm_harness_stop(first);
	scratch_remove("first");
	power("spine1", false);
	pull("h00011");
	pull("gpu2 HCA-1");
	swap("gpu1 HCA-2", "gpu1 HCA-3");
	sm_harness_start(first);
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("");
	for (uint32_t node = 0; node < plan->node_count; node++) {
		fabric_add_node(renumbered, 1 + node, plan->nodes[node].type,
				plan->nodes[node].port_count);
		describe(renumbered, node, (const char *)plan->nodes[node].description);
	}
	for (uint32_t index = 0; index < plan->port_count; index++)
		if (plan->ports[index].peer < index)
			fabric_connect(renumbered, index, plan->ports[index].peer);
	fabric_destroy(plan);
	expect_topology(renumbered);
	testbed_run(testbed, SETTLE_NS);
	assert_kinds("missing-cable missing-cable miswired-cable");
	client_assert_refusal(client_ask(testbed, "accept-cabling"), "expected_topology");
	acknowledge("spine1", 1);
	assert_contains(problem_of(MISSING_CABLE)->message, "gpu2 HCA-1:1");
	expect_topology(NULL);
	assert_kinds("");
}

/* Stored state */

static void damaged_files_cost_only_what_they_held(void **state)
{
	pull("leaf2:5");
	run(3);
	sm_harness_stop(first);
	scratch_write("first/faults", "weft-faults 1\n0 1 2", 19);
	sm_harness_start(first);
	run(3);
	assert_kinds("lost-cable");
	sm_harness_stop(first);
	assert_int_equal(truncate("first/cabling", 300), 0);
	sm_harness_start(first);
	run(3);
	assert_kinds("");
	pull("leaf3:5");
	run(3);
	assert_kinds("lost-cable");
}

/* Seeded runs */

static void inject(struct rng *rng)
{
	static const char *const switches[] = { "leaf0", "leaf1",  "leaf2",
						"leaf3", "spine0", "spine1" };
	struct sm_harness *harness = rng_chance(rng, 0.5) ? first : second;
	uint32_t index = rng_below(rng, testbed_truth(testbed)->port_count);
	unsigned pick = rng_below(rng, 8);

	if (pick < 2)
		power(switches[rng_below(rng, ARRAY_SIZE(switches))], pick);
	else if (pick < 5 && sim_unlink(testbed->sim, index) < 0)
		sim_relink(testbed->sim, index);
	else if (pick >= 5 && !harness->manager)
		sm_harness_start(harness);
	else if (pick >= 5)
		(pick == 5 ? sm_harness_stop : sm_harness_crash)(harness);
}

/* Unlike testbed_check(), this goes by the cabling as it was built. */
static unsigned check_masters(const struct fabric *built, uint64_t seed)
{
	unsigned problems = 0;
	struct error err;

	testbed_run(testbed, 2 * SETTLE_NS);
	for (size_t i = 0; i < multi_sm->count; i++) {
		if (!instance_is_live(&multi_sm->sms[i]) || !instance_is_master(&multi_sm->sms[i]))
			continue;
		testbed->harness = multi_sm->sms[i].harness;
		if (lasting_problems_check(testbed, built, &err) < 0)
			fail_msg("seed %lu: %s", (unsigned long)seed, err.text);
		problems += manager_problems(testbed->harness->manager)->count;
	}
	return problems;
}

static void the_list_matches_what_is_lost_after_faults_restarts_and_takeovers(void **state)
{
	struct fabric *built = cluster();
	unsigned problems = 0;

	for (uint64_t seed = 1; seed <= seed_count; seed++) {
		struct rng rng = { seed };

		start_standby();
		if (seed % 2)
			succeed("accept-cabling");
		for (int round = 0; round < 3; round++) {
			for (unsigned count = 1 + rng_below(&rng, 8); count--;) {
				inject(&rng);
				testbed_run(testbed, SIM_MS(1) << rng_below(&rng, 14));
			}
			problems += check_masters(built, seed);
		}
		multi_sm_mend_cables(multi_sm);
		for (size_t i = 0; i < multi_sm->count; i++)
			if (!multi_sm->sms[i].harness->manager)
				instance_start(&multi_sm->sms[i]);
		check_masters(built, seed);
		json_decref(client_ask(testbed, "acknowledge --kind=flapping-link"));
		json_decref(client_ask(testbed, "acknowledge --kind=flapping-switch"));
		assert_kinds("");
		teardown(state);
		setup(state);
	}
	assert_true(problems > 2 * seed_count);
	fabric_destroy(built);
}

/* Pulls a random cable other than the manager's, and plugs one of its ends into a free port. */
static void move_a_cable(struct rng *rng)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t from, to;

	do
		from = rng_below(rng, truth->port_count);
	while (truth->ports[from].peer == NO_INDEX || from == first->port ||
	       truth->ports[from].peer == first->port);
	sim_unlink(testbed->sim, from);
	testbed_run(testbed, SIM_MS(1) << rng_below(rng, 13));
	do
		to = rng_below(rng, truth->port_count);
	while (!fabric_is_switch_port(truth, to) || !truth->ports[to].number ||
	       truth->ports[to].peer != NO_INDEX || to == from);
	assert_int_equal(sim_link(testbed->sim, from, to), 0);
}

static unsigned count_problems_at(uint64_t guid, unsigned number)
{
	const struct problems *problems = manager_problems(first->manager);
	unsigned count = 0;

	for (const struct problem *at = problems->list; at < problems->list + problems->count;
	     at++) {
		bool is_there = false;

		for (size_t i = 0; i < at->places.count; i++) {
			const struct problem_place *place = &at->places.list[i];

			is_there |= (place->at.guid == guid && place->at.port == number) ||
				    (place->peer.guid == guid && place->peer.port == number);
		}
		count += is_there &&
			 (!strcmp(at->kind, MISWIRED_CABLE) || !strcmp(at->kind, EXTRA_CABLE));
	}
	return count;
}

/* Each cable in the view is part of one problem if it is not as built, and otherwise of none. */
static unsigned check_wiring(const struct fabric *built, uint64_t seed)
{
	const struct fabric *live = manager_view(first->manager)->fabric;
	unsigned wrong = 0;

	for (uint32_t index = 0; index < live->port_count; index++) {
		uint64_t guid = fabric_node_of(live, index)->guid;
		uint32_t real = cabling_port(built, guid, live->ports[index].number);
		bool is_wrong = testbed_truth(testbed)->ports[real].peer != built->ports[real].peer;

		if (live->ports[index].peer == NO_INDEX)
			continue;
		if (count_problems_at(guid, live->ports[index].number) != is_wrong)
			fail_msg("seed %lu: at %s, with %s", (unsigned long)seed,
				 port_label(live, index).text, kinds());
		wrong += is_wrong;
	}
	return wrong;
}

static void every_moved_cable_is_reported_once_and_until_it_is_back(void **state)
{
	struct fabric *built = cluster();
	unsigned wrong = 0;

	for (uint64_t seed = 1; seed <= seed_count; seed++) {
		const struct fabric *truth = testbed_truth(testbed);
		struct rng rng = { seed };

		succeed("accept-cabling");
		for (unsigned count = 1 + rng_below(&rng, 5); count--;) {
			move_a_cable(&rng);
			if (rng_chance(&rng, 0.2))
				restart();
		}
		testbed_run(testbed, SETTLE_NS);
		wrong += check_wiring(built, seed);
		for (uint32_t index = 0; index < truth->port_count; index++)
			if (truth->ports[index].peer != built->ports[index].peer)
				sim_unlink(testbed->sim, index);
		for (uint32_t index = 0; index < truth->port_count; index++)
			if (built->ports[index].peer < index)
				sim_link(testbed->sim, index, built->ports[index].peer);
		testbed_run(testbed, SETTLE_NS);
		json_decref(client_ask(testbed, "acknowledge --kind=flapping-link"));
		/* The spare switch is no part of the cabling, but has been in service. */
		json_decref(client_ask(testbed, "acknowledge spare"));
		if (*kinds())
			fail_msg("seed %lu: %s", (unsigned long)seed,
				 manager_problems(first->manager)->list->message);
		teardown(state);
		setup(state);
	}
	assert_true(wrong > 2 * seed_count);
	fabric_destroy(built);
}

static void drop_line(enum log_level level, const char *line)
{
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

/* The one argument, if any, is the number of seeds. */
int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		TEST(a_dead_leaf_is_one_critical_problem_that_covers_its_hosts),
		TEST(a_dead_spine_is_a_warning_and_a_dead_leaf_beside_it_another_problem),
		TEST(switches_that_are_cut_off_are_part_of_the_problem),
		TEST(a_lost_cable_keeps_its_start_time_through_a_crash_and_a_takeover),
		TEST(what_is_lost_while_no_manager_runs_is_found_and_named),
		TEST(a_master_that_dies_with_its_leaf_is_one_problem),
		TEST(what_is_drained_or_disabled_may_be_unplugged),
		TEST(a_replaced_switch_mends_the_problem_and_inherits_the_cables),
		TEST(a_cable_in_other_ports_of_the_same_switches_mends_the_problem),
		TEST(a_host_that_reboots_or_is_off_is_no_problem),
		TEST(a_host_with_an_adapter_down_is_a_problem_until_that_is_replaced),
		TEST(machines_that_share_a_name_are_not_one_host),
		TEST(machines_that_were_always_namesakes_are_not_one_host),
		TEST(a_dead_adapter_stays_lost_when_its_host_renumbers_the_others),
		TEST(a_dead_adapter_stays_lost_when_another_host_takes_its_name),
		TEST(a_new_adapter_of_the_same_name_replaces_a_dead_one_in_any_port),
		TEST(replacing_one_adapter_does_not_mend_another_whose_number_it_gets),
		TEST(names_with_different_domains_are_different_hosts),
		TEST(a_power_cut_of_hosts_writes_nothing),
		TEST(a_standby_that_hangs_is_a_warning),
		TEST(a_standby_that_stops_is_a_notice_at_first),
		TEST(a_flapping_link_is_one_problem_that_outlasts_its_flaps),
		TEST(an_acknowledged_link_that_flaps_again_is_a_problem_again),
		TEST(a_switch_that_keeps_rebooting_is_one_problem_and_sidelines_nothing),
		TEST(a_host_that_keeps_rebooting_is_one_problem),
		TEST(an_acknowledged_link_is_not_left_sidelined),
		TEST(a_flap_storm_writes_little_and_leaves_the_record_alone),
		TEST(a_new_problem_reaches_the_standby_at_once_during_a_flap_storm),
		TEST(an_acknowledgement_lasts_until_the_thing_has_come_back),
		TEST(what_is_acknowledged_stays_listed_as_a_notice),
		TEST(a_swap_is_one_problem_that_says_which_cable_belongs_where),
		TEST(an_extra_cable_is_mended_by_pulling_it),
		TEST(a_moved_cable_is_miswired_and_not_also_lost),
		TEST(replacements_and_hosts_that_are_off_are_no_difference),
		TEST(a_file_is_compared_by_name_and_finds_what_was_never_there),
		TEST(damaged_files_cost_only_what_they_held),
		TEST(the_list_matches_what_is_lost_after_faults_restarts_and_takeovers),
		TEST(every_moved_cable_is_reported_once_and_until_it_is_back),
	};

	if (argc > 1)
		seed_count = strtoul(argv[1], NULL, 10);
	log_set_sink(drop_line);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
