/* Restarts of an SM with a state directory: what is written again, and when hosts must rejoin. */
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "mad/smp.h"
#include "sim/hosts/sa_client.h"
#include "tests/soak/harness/scenario.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"

enum { GUID_INFO = 0x14, PORT_INFO = 0x15, LINEAR_TABLE = 0x19, MULTICAST_TABLE = 0x1b };
enum { HOSTS = 24, GROUPS_OF_HOST = 4 };

static void *scratch;
static unsigned syncs;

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

static void use_state(struct testbed *testbed, const char *directory)
{
	free(testbed->harness->config->state_dir);
	testbed->harness->config->state_dir = xstrdup(directory);
}

static void start(struct testbed *testbed)
{
	scenario_clear_stats(testbed);
	sm_harness_start(testbed->harness);
	/* One test corrupts the database on purpose. */
	problems_clear_kind(manager_problems(testbed->harness->manager), "store-lost");
	scenario_converge(testbed);
	testbed_run(testbed, SIM_S(5));
}

static int setup(void **state)
{
	struct sim_options options = sim_default_options();

	scratch_enter(&scratch);
	options.seed = 1; /* With an odd seed, hosts use IPv6 and so create groups. */
	*state = testbed_create(scenario_shape("tree:4,6,4"), &options, testbed_config(NULL));
	sm_harness_stop(((struct testbed *)*state)->harness);
	use_state(*state, "state");
	start(*state);
	return 0;
}

static int teardown(void **state)
{
	scenario_end(state);
	return scratch_leave(&scratch);
}

static uint64_t joins(const struct testbed *testbed)
{
	return sim_hosts_stats(testbed->hosts).joins;
}

static unsigned memberships(const struct testbed *testbed)
{
	const struct groups *groups = manager_groups(testbed->harness->manager);
	unsigned count = 0;

	for (uint32_t mlid_index = 0; mlid_index < groups->mlid_index_end; mlid_index++)
		for (const struct group *at = groups->by_mlid[mlid_index]; at;
		     at = at->next_on_mlid)
			count += at->member_count;
	return count;
}

/* Starts the manager, and returns whether hosts joined again. */
static bool start_costs_joins(struct testbed *testbed)
{
	uint64_t before = joins(testbed);

	start(testbed);
	assert_int_equal(memberships(testbed), GROUPS_OF_HOST * HOSTS);
	return joins(testbed) > before;
}

static void a_clean_restart_writes_no_table_and_causes_no_rejoin(void **state)
{
	struct testbed *testbed = *state;

	for (int round = 0; round < 2; round++) {
		sm_harness_stop(testbed->harness);
		assert_false(start_costs_joins(testbed));
		assert_in_range(testbed_sets(testbed), 0, 10);
	}
	testbed_run(testbed, SIM_S(120));
	scenario_converge(testbed);
	assert_int_equal(sim_stats(testbed->sim)->sets[MULTICAST_TABLE], 0);
}

static void naming_an_engine_keeps_lfts_that_it_would_not_improve(void **state)
{
	static const char *const engines[] = { "general", "fattree" };
	struct testbed *testbed = *state;

	for (size_t i = 0; i < ARRAY_SIZE(engines); i++) {
		struct config *config =
			testbed_config((const char *[]){ "routing", engines[i], NULL });

		sm_harness_stop(testbed->harness);
		config_destroy(testbed->harness->config);
		testbed->harness->config = config;
		start(testbed);
		assert_string_equal(manager_view(testbed->harness->manager)->plan->engine,
				    engines[i]);
		assert_int_equal(sim_stats(testbed->sim)->sets[LINEAR_TABLE], 0);
	}
}

static void on_alias(struct host_query *query, const uint8_t *reply)
{
	assert_non_null(reply);
	assert_int_equal(get16(reply + MAD_STATUS), 0);
}

static void alias_guids_are_written_only_if_they_are_missing(void **state)
{
	struct testbed *testbed = *state;
	uint32_t port = scenario_port(testbed, "h00009");
	const uint64_t *sets = &sim_stats(testbed->sim)->sets[GUID_INFO];
	struct host_client client;
	/* The mask selects the LID, block 0 and GUID 1. A GUID of 0 asks the SA to assign one. */
	struct host_query query = { on_alias, .method = UMAD_METHOD_SET,
				    .attribute = UMAD_SA_ATTR_GUID_INFO_REC, .mask = 0x23 };

	put16(query.record, fabric_lid_of(testbed_truth(testbed), port));
	host_client_open(&client, testbed->sim, testbed->kernel, port, 0);
	host_client_ask(&client, &query, 1000);
	testbed_run(testbed, SIM_S(1));
	host_client_close(&client);
	assert_int_equal(*sets, 1);
	sm_harness_stop(testbed->harness);
	start(testbed);
	assert_int_equal(*sets, 0);
	sim_reboot(testbed->sim, scenario_node(testbed, "h00009"), SIM_MS(100));
	testbed_run(testbed, SIM_S(5));
	assert_int_equal(*sets, 1);
}

static void without_the_clean_stop_file_hosts_reregister(void **state)
{
	struct testbed *testbed = *state;

	sm_harness_stop(testbed->harness);
	assert_int_equal(unlink("state/clean-stop"), 0);
	assert_true(start_costs_joins(testbed));
	assert_in_range(sim_stats(testbed->sim)->sets[PORT_INFO], HOSTS, UINT32_MAX);
	assert_int_equal(sim_stats(testbed->sim)->sets[LINEAR_TABLE], 0);
}

static void after_a_corrupt_database_hosts_reregister(void **state)
{
	struct testbed *testbed = *state;

	sm_harness_stop(testbed->harness);
	scratch_write("state/weft.db", "not a database, but long enough", 31);
	assert_true(start_costs_joins(testbed));
	assert_int_equal(access("state/weft.db.corrupt-1", F_OK), 0);
	assert_int_equal(sim_stats(testbed->sim)->sets[LINEAR_TABLE], 0);
}

static void after_another_master_hosts_reregister(void **state)
{
	struct testbed *testbed = *state;
	struct sm_harness *other =
		sm_harness_create(testbed->sim, testbed->kernel, scenario_port(testbed, "h00009"),
				  testbed_config(NULL), 2);

	sm_harness_stop(testbed->harness);
	sm_harness_start(other);
	testbed_run(testbed, SIM_S(20));
	assert_true(manager_status(other->manager)->subnet_up);
	sm_harness_destroy(other);
	assert_true(start_costs_joins(testbed));
	assert_true(manager_status(testbed->harness->manager)->succeeds_another);
	assert_int_equal(sim_stats(testbed->sim)->sets[LINEAR_TABLE], 0);
}

static void after_another_master_on_our_own_port_hosts_reregister(void **state)
{
	struct testbed *testbed = *state;
	uint32_t port = scenario_port(testbed, "h00009");

	sim_unlink(testbed->sim, port);
	testbed_run(testbed, SIM_S(5));
	sm_harness_stop(testbed->harness);
	sim_relink(testbed->sim, port);
	use_state(testbed, "");
	start(testbed);
	sm_harness_stop(testbed->harness);
	use_state(testbed, "state");
	assert_true(start_costs_joins(testbed));
}

static void a_stop_beside_a_standby_leaves_no_clean_stop_file(void **state)
{
	struct testbed *testbed = *state;
	struct sm_harness *other = sm_harness_create(
		testbed->sim, testbed->kernel, scenario_port(testbed, "h00009"),
		testbed_config((const char *[]){ "standby_only", "true", NULL }), 2);

	sm_harness_start(other);
	testbed_run(testbed, SIM_S(20));
	sm_harness_stop(testbed->harness);
	sm_harness_destroy(other);
	assert_int_equal(access("state/clean-stop", F_OK), -1);
}

static void a_full_disk_is_reported_and_joins_still_work(void **state)
{
	struct testbed *testbed = *state;
	uint64_t before = joins(testbed);
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	assert_true(signal(SIGXFSZ, SIG_IGN) != SIG_ERR);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, limit.rlim_max });
	sim_host_restart(testbed->hosts, scenario_port(testbed, "h00009"));
	testbed_run(testbed, SIM_S(2));
	setrlimit(RLIMIT_FSIZE, &limit);
	assert_int_equal(joins(testbed), before + GROUPS_OF_HOST);
	assert_contains(scenario_problem(testbed->harness, "store"), "not being saved");
	testbed_run(testbed, SIM_S(10));
	assert_null(strstr(scenario_problem(testbed->harness, "store"), "memberships"));
	sm_harness_stop(testbed->harness);
	assert_false(start_costs_joins(testbed));
}

static void (*queue_write)(struct sm_io *io, struct sm_job *job, bool is_bulk);
static void (*perform_write)(struct sm_job *job);
static unsigned syncs_in_jobs;

static void count_syncs(struct sm_job *job)
{
	unsigned before = syncs;

	perform_write(job);
	syncs_in_jobs += syncs - before;
}

static void queue_counted_write(struct sm_io *io, struct sm_job *job, bool is_bulk)
{
	perform_write = job->work;
	job->work = count_syncs;
	queue_write(io, job, is_bulk);
}

static void count_writes_of(struct sm_harness *harness)
{
	queue_write = harness->io.offload_write;
	harness->io.offload_write = queue_counted_write;
	harness->disk.max_job_ns = SIM_S(4);
}

static struct config *config_in(const char *directory, const char *const *settings)
{
	struct config *config = testbed_config(settings);

	free(config->state_dir);
	config->state_dir = xstrdup(directory);
	return config;
}

static void only_the_disk_worker_calls_fsync(void **state)
{
	struct testbed *testbed = *state;
	struct sm_harness *first = testbed->harness;
	struct sm_harness *second = sm_harness_create(
		testbed->sim, testbed->kernel, scenario_port(testbed, "h00009"),
		config_in("second", (const char *[]){ "standby_only", "true", NULL }), 2);
	const char *const keyed[] = { "m_key", "0x77", "partitions_file", "partitions.conf", NULL };
	const char file[] = "Default=0x7fff, ipoib: ALL=full; red=0x30: ALL=full;";
	struct partition_member all = { .kind = MEMBER_ALL, .membership = MEMBER_FULL };
	char name[] = "blue";
	struct edit_outcome outcome = { 0 };

	scratch_write("partitions.conf", file, strlen(file));
	count_writes_of(first);
	count_writes_of(second);
	sm_harness_start(second);
	syncs = 0;
	testbed_run(testbed, SIM_S(30));
	sm_harness_configure(first, config_in("state", keyed));
	sm_harness_configure(second, config_in("second", keyed));
	testbed_run(testbed, SIM_S(60));
	assert_true(partition_mgr_edit(
		manager_partition_mgr(first->manager),
		&(struct policy_edit){ EDIT_CREATE,
				       { name, 0x31, .members = &all, .member_count = 1 } },
		&outcome));
	sm_harness_wake(first);
	assert_false(outcome.is_done);
	testbed_run(testbed, SIM_S(30));
	assert_true(outcome.changed);
	sm_harness_freeze(first, true);
	testbed_run(testbed, SIM_S(60));
	assert_true(manager_status(second->manager)->subnet_up);
	assert_int_equal(partition_mgr_policy(manager_partition_mgr(second->manager))->count, 3);
	assert_true(syncs > 0);
	assert_int_equal(syncs, syncs_in_jobs);
	sm_harness_destroy(second);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_clean_restart_writes_no_table_and_causes_no_rejoin),
		TEST(naming_an_engine_keeps_lfts_that_it_would_not_improve),
		TEST(alias_guids_are_written_only_if_they_are_missing),
		TEST(without_the_clean_stop_file_hosts_reregister),
		TEST(after_a_corrupt_database_hosts_reregister),
		TEST(after_another_master_hosts_reregister),
		TEST(after_another_master_on_our_own_port_hosts_reregister),
		TEST(a_stop_beside_a_standby_leaves_no_clean_stop_file),
		TEST(a_full_disk_is_reported_and_joins_still_work),
		TEST(only_the_disk_worker_calls_fsync),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
