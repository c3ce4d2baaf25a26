/*
 * Jobs that start and end on running managers. The seeded runs mix them with faults, drains,
 * restarts and takeovers, and follow every route after each single write to an LFT.
 *
 *   test_jobs [COUNT [FIRST]]    runs COUNT seeds from FIRST; a single seed prints its whole log
 */
#include "tests/soak/checks/write_audit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/record/record_jobs.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "routing/quality/quality.h"
#include "sim/tables.h"
#include "sweep/internal.h"
#include "tests/soak/faults/random_faults.h"
#include "tests/soak/harness/control_client.h"
#include "tests/soak/harness/multi_sm.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

enum { CHANGES_PER_SEED = 50, MAX_IDS = 6, MAX_LIDS = 1024 };

static uint64_t seed_count = 20, first_seed = 1;

struct run {
	uint64_t seed;
	struct testbed *testbed;
	struct multi_sm *multi_sm;
	struct sim_observer observer;
	uint8_t *first; /* The tables before any job. */
	bool is_audited; /* No fault is being repaired, so no write may lose a route. */
	unsigned lost_pairs, loops;
	uint32_t pulled; /* A port whose cable is out, or NO_INDEX. */
	char *undrain; /* The command that ends the drain in force, or NULL. */
};

static struct {
	unsigned changes, writes, faults, drains, hosts_off, takeovers, restarts;
} totals;

/* Tables */

/* Returns the emulated switches' entries, by switch and then LID, for the caller to free. */
static uint8_t *read_tables(const struct testbed *testbed)
{
	uint32_t count = testbed_truth(testbed)->switch_count;
	uint8_t *tables = xcalloc(count, MAX_LIDS);
	const struct fabric *truth = testbed_truth(testbed);

	for (uint32_t port = 0; port < truth->port_count; port++) {
		const struct endpoint *end = fabric_endpoint_of(truth, port);

		for (uint32_t lid = end->lid; end->lid && lid < end->lid + (1U << end->lmc);
		     lid++) {
			assert_in_range(lid, 1, MAX_LIDS - 1);
			for (uint32_t sw = 0; sw < count; sw++)
				tables[sw * MAX_LIDS + lid] = sim_lft_entry(testbed->sim, sw, lid);
		}
	}
	return tables;
}

static void mark_lids(const struct fabric *truth, const struct job *job, bool *lids)
{
	for (uint32_t i = 0; i < job->port_count; i++)
		lids[fabric_lid_of(truth, fabric_port_by_guid(truth, job->guids[i]))] = true;
}

/* Counts the entries that differ from `tables`, but for the LIDs of `job`, which may be NULL. */
static unsigned count_changes(const struct testbed *testbed, const uint8_t *tables,
			      const struct job *job)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint8_t *now = read_tables(testbed);
	bool is_excused[MAX_LIDS] = { false };
	unsigned changes = 0;

	if (job)
		mark_lids(truth, job, is_excused);
	for (size_t i = 0; i < (size_t)truth->switch_count * MAX_LIDS; i++)
		changes += now[i] != tables[i] && !is_excused[i % MAX_LIDS];
	free(now);
	return changes;
}

static void check_write(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier)
{
	struct run *run = CONTAINER_OF(observer, struct run, observer);
	struct error err;

	run->multi_sm->observer.applied(&run->multi_sm->observer, port, attribute, modifier);
	if (attribute != UMAD_SM_ATTR_LINEAR_FT)
		return;
	if (sim_audit_loops(run->testbed->sim, 0, &err)) {
		log_info("LOOP: %s", err.text);
		run->loops++;
	}
	totals.writes += run->is_audited;
	if (run->is_audited && scenario_lost_pairs(run->testbed)) {
		log_info("LOST: after a write to %s",
			 port_label(testbed_truth(run->testbed), port).text);
		run->lost_pairs++;
	}
}

/* The managers */

static struct sm_instance *master_of(const struct run *run)
{
	for (size_t i = 0; i < run->multi_sm->count; i++)
		if (instance_is_master(&run->multi_sm->sms[i]))
			return &run->multi_sm->sms[i];
	fail_msg("seed %" PRIu64 ": there is no master", run->seed);
	return NULL;
}

static const struct job_list *jobs_of(const struct sm_harness *harness)
{
	return manager_record_jobs(harness->manager)->latest.list;
}

static json_t *ask(struct run *run, const char *words)
{
	log_info("COMMAND: %s", words);
	return client_receive(client_send_to(run->testbed, master_of(run)->harness, words));
}

static void settle(struct run *run)
{
	struct error err;

	if (multi_sm_converge(run->multi_sm, &err))
		fail_msg("seed %" PRIu64 ": %s", run->seed, err.text);
}

/* Jobs */

/* Returns "job start ID HOSTS", with a random set of the SM's hosts in a random order. */
static char *random_start(struct rng *rng, const struct fabric *fabric, unsigned id)
{
	uint32_t *ports = xcalloc(fabric->port_count, sizeof(*ports)), count = 0;
	char *words = xasprintf("job start j%u%s", id, rng_chance(rng, 0.5) ? " --replace" : "");

	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric_node_of(fabric, port)->type == NODE_ADAPTER &&
		    fabric_is_live_end_port(fabric, port))
			ports[count++] = port;
	for (uint32_t size = 2 + rng_below(rng, count / 2 + 1); size && count; size--) {
		uint32_t pick = rng_below(rng, count);
		char *longer =
			xasprintf("%s 0x%" PRIx64, words, fabric_guid_of(fabric, ports[pick]));

		ports[pick] = ports[--count];
		free(words);
		words = longer;
	}
	free(ports);
	return words;
}

/* Returns the command that ends a random job, or else starts it. */
static char *random_change(struct rng *rng, const struct sm_harness *harness)
{
	unsigned id = rng_below(rng, MAX_IDS);
	char *end = xasprintf("job end j%u", id);

	if (job_list_find(jobs_of(harness), end + strlen("job end ")) != NO_INDEX)
		return end;
	free(end);
	return random_start(rng, manager_view(harness->manager)->fabric, id);
}

static void assert_done(const struct run *run, json_t *answer)
{
	if (json_object_get(answer, "error") || json_is_false(json_object_get(answer, "placed")))
		fail_msg("seed %" PRIu64 ": %s", run->seed, json_dumps(answer, 0));
	json_decref(answer);
	totals.changes++;
}

/* A start that ends no other job may move only routes to its own hosts. */
static void change_one_job(struct run *run)
{
	struct sm_harness *harness = master_of(run)->harness;

	testbed_run(run->testbed, SIM_MS(300));

	char *words = random_change(&run->testbed->rng, harness);
	uint8_t *before = read_tables(run->testbed);
	json_t *answer = ask(run, words);
	const struct job_list *jobs = jobs_of(harness);

	if (json_object_get(answer, "id") && !json_array_size(json_object_get(answer, "ended")) &&
	    count_changes(run->testbed, before, jobs->jobs[jobs->count - 1]))
		fail_msg("seed %" PRIu64 ": \"%s\" has moved other routes", run->seed, words);
	assert_done(run, answer);
	free(before);
	free(words);
}

static void change_jobs_at_once(struct run *run)
{
	struct sm_harness *harness = master_of(run)->harness;
	struct client *clients[4];

	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		char *words = random_change(&run->testbed->rng, harness);

		log_info("COMMAND: %s", words);
		clients[i] = client_send_to(run->testbed, harness, words);
		testbed_run(run->testbed, SIM_US(100) << rng_below(&run->testbed->rng, 8));
		free(words);
	}
	for (size_t i = 0; i < ARRAY_SIZE(clients); i++) {
		json_t *answer = client_receive(clients[i]);

		/* A later command may have ended the job before it was placed. */
		json_object_del(answer, "placed");
		assert_done(run, answer);
	}
}

/* Changes a job as a client does that hangs up at once, and runs for a moment. */
static void begin_change(struct rng *rng, struct testbed *testbed, struct sm_harness *harness)
{
	char *words = random_change(rng, harness);

	log_info("COMMAND, not awaited: %s", words);
	client_hang_up(client_send_to(testbed, harness, words));
	free(words);
}

/* Faults */

static uint32_t random_trunk(const struct run *run)
{
	const struct fabric *truth = testbed_truth(run->testbed);

	for (uint32_t tries = 0; tries < truth->port_count; tries++) {
		uint32_t port = rng_below(&run->testbed->rng, truth->port_count);

		if (fabric_is_trunk(truth, port))
			return port;
	}
	return NO_INDEX;
}

static void begin_change_and_pause(struct run *run)
{
	begin_change(&run->testbed->rng, run->testbed, master_of(run)->harness);
	testbed_run(run->testbed, SIM_US(100) << rng_below(&run->testbed->rng, 9));
	totals.changes++;
}

/* Waits for long enough that the link does not count as flapping. */
static void mend(struct run *run)
{
	if (run->pulled == NO_INDEX)
		return;
	log_info("FAULT: the cable is back");
	run->is_audited = false;
	sim_relink(run->testbed->sim, run->pulled);
	run->pulled = NO_INDEX;
	testbed_run(run->testbed, SIM_S(70));
	settle(run);
	run->is_audited = true;
}

/* The cable is pulled while a job's routes are being worked out or written. */
static void pull_or_mend(struct run *run)
{
	uint32_t port = run->pulled == NO_INDEX && !run->undrain ? random_trunk(run) : NO_INDEX;

	if (port == NO_INDEX) {
		mend(run);
		return;
	}

	const struct fabric *truth = testbed_truth(run->testbed);
	uint32_t peer = truth->ports[port].peer;

	begin_change_and_pause(run);
	log_info("FAULT: unlink %s", port_label(truth, port).text);
	run->is_audited = false;
	run->pulled = port;
	totals.faults++;
	sim_unlink(run->testbed->sim, port);
	if (!multi_sm_connects(run->multi_sm, fabric_end_port_of(truth, port),
			       fabric_end_port_of(truth, peer))) {
		mend(run);
		return;
	}
	testbed_run(run->testbed, SIM_S(1));
	settle(run);
	run->is_audited = true;
}

static void undrain(struct run *run)
{
	if (run->undrain)
		client_assert_true(ask(run, run->undrain), "lossless");
	free(run->undrain);
	run->undrain = NULL;
}

static void drain_or_undrain(struct run *run)
{
	const struct fabric *truth = testbed_truth(run->testbed);
	uint32_t port = run->pulled == NO_INDEX && !run->undrain ? random_trunk(run) : NO_INDEX;

	begin_change_and_pause(run);
	if (port == NO_INDEX) {
		undrain(run);
		return;
	}

	char *words = xasprintf("undrain 0x%" PRIx64 ":%u", fabric_node_of(truth, port)->guid,
				truth->ports[port].number);
	json_t *answer = ask(run, words + strlen("un"));

	/* A cable that hosts depend on cannot be drained. */
	run->undrain = json_object_get(answer, "error") ? NULL : xstrdup(words);
	totals.drains += run->undrain != NULL;
	json_decref(answer);
	free(words);
}

/* A new master may move only routes of jobs, and only those that were still the general ones. */
static void assert_routes_stay(const struct run *run, const uint8_t *before,
			       const struct plan *plan)
{
	const struct fabric *truth = testbed_truth(run->testbed);
	const struct job_list *jobs = jobs_of(master_of(run)->harness);
	uint8_t *now = read_tables(run->testbed);
	bool may_move[MAX_LIDS] = { false };

	for (uint32_t i = 0; i < jobs->count; i++)
		mark_lids(truth, jobs->jobs[i], may_move);
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		for (uint32_t lid = 0; lid < MAX_LIDS; lid++)
			may_move[lid] &=
				plan_port(plan, sw, lid) == plan_port(plan_general(plan), sw, lid);
	for (size_t i = 0; i < (size_t)truth->switch_count * MAX_LIDS; i++)
		if (now[i] != before[i] && !may_move[i % MAX_LIDS])
			fail_msg("seed %" PRIu64 ": the new master has moved routes", run->seed);
	free(now);
}

static void replace_master(struct run *run)
{
	struct sm_instance *master = master_of(run);

	log_info("FAULT: the master is killed");
	sm_harness_crash(master->harness);
	if (run->multi_sm->count > 1)
		settle(run);
	instance_start(master);
	settle(run);
	*(run->multi_sm->count > 1 ? &totals.takeovers : &totals.restarts) += 1;
}

static void replace_idle_master(struct run *run)
{
	struct sm_harness *harness = master_of(run)->harness;
	uint32_t count = jobs_of(harness)->count;
	uint8_t *before = read_tables(run->testbed);
	struct plan *plan = plan_get(manager_view(harness->manager)->plan);

	replace_master(run);
	assert_int_equal(jobs_of(master_of(run)->harness)->count, count);
	assert_routes_stay(run, before, plan);
	plan_put(plan);
	free(before);
}

/*
 * The master goes, in half the cases while it changes a job. The fabric is whole, since a master
 * takes a cable that it has never seen for a new one, with or without jobs.
 */
static void lose_master(struct run *run)
{
	bool is_idle = rng_chance(&run->testbed->rng, 0.5);

	mend(run);
	undrain(run);
	change_one_job(run);
	if (is_idle) {
		replace_idle_master(run);
		return;
	}
	begin_change_and_pause(run);
	replace_master(run);
}

static bool is_plain_host(const struct run *run, uint32_t port)
{
	const struct fabric *truth = testbed_truth(run->testbed);

	for (size_t i = 0; i < run->multi_sm->count; i++)
		if (run->multi_sm->sms[i].harness->port == port)
			return false;
	return fabric_node_of(truth, port)->type == NODE_ADAPTER &&
	       fabric_is_live_end_port(truth, port) &&
	       fabric_is_switch_port(truth, truth->ports[port].peer);
}

/* Unplugs a host that runs no manager, if it finds one. */
static void switch_host_off(struct run *run)
{
	const struct fabric *truth = testbed_truth(run->testbed);
	uint32_t port = 0;

	for (uint32_t tries = 0; !tries || !is_plain_host(run, port); tries++) {
		if (tries == truth->port_count)
			return;
		port = rng_below(&run->testbed->rng, truth->port_count);
	}
	log_info("FAULT: unlink %s", port_label(truth, port).text);
	run->is_audited = false;
	run->pulled = port;
	totals.hosts_off++;
	sim_unlink(run->testbed->sim, port);
	testbed_run(run->testbed, SIM_S(1));
	settle(run);
	run->is_audited = true;
}

static struct quality quality_of(const struct sm_harness *harness)
{
	const struct view *view = manager_view(harness->manager);
	struct quality quality;

	quality_measure(view->fabric, view->plan, &quality);
	return quality;
}

static void end_all_jobs(struct run *run)
{
	mend(run);
	undrain(run);
	json_decref(ask(run, "job sync"));
	testbed_run(run->testbed, SIM_S(3));
	settle(run);
}

/* The new master must move no route, and the tables must be about as good as before in the end. */
static void lose_master_beside_a_fault(struct run *run)
{
	static void (*const faults[])(struct run *) = { switch_host_off, pull_or_mend,
							drain_or_undrain };
	double first = quality_of(master_of(run)->harness).random_bandwidth;

	for (int i = 0; i < MAX_IDS; i++)
		change_one_job(run);
	faults[run->seed % ARRAY_SIZE(faults)](run);
	testbed_run(run->testbed, SIM_S(5));
	settle(run);
	replace_idle_master(run);
	for (int i = 0; i < MAX_IDS; i++)
		change_one_job(run);
	end_all_jobs(run);

	double last = quality_of(master_of(run)->harness).random_bandwidth;

	if (last < 0.9 * first)
		fail_msg("seed %" PRIu64 ": the bandwidth has fallen from %.3f to %.3f", run->seed,
			 first, last);
}

/* A master that goes while it writes, and beside a fault, leaves tables that lose no route. */
static void lose_busy_master_beside_a_fault(struct run *run)
{
	for (int i = 0; i < MAX_IDS; i++)
		change_one_job(run);
	pull_or_mend(run);
	begin_change_and_pause(run);
	replace_master(run);
	for (int i = 0; i < MAX_IDS; i++)
		change_one_job(run);
	mend(run);
	change_one_job(run);
}

/* The runs */

static void set_state_dir(struct config *config, const char *path)
{
	free(config->state_dir);
	config->state_dir = xstrdup(path);
}

static struct sim_options options_for(uint64_t seed)
{
	struct sim_options options = sim_default_options();

	options.seed = seed;
	options.mft_capacity = 128;
	return options;
}

/* One manager with a state directory, or two that have none. */
static void start_managers(struct run *run)
{
	struct rng rng = { run->seed };
	struct fabric *fabric = random_faults_fabric(&rng);
	struct sim_options options = options_for(run->seed);
	struct rng config_rng = rng;

	run->testbed = testbed_create(fabric, &options, random_faults_config(&rng, 0, fabric));
	run->multi_sm = multi_sm_create(run->testbed);

	const struct fabric *truth = testbed_truth(run->testbed);
	uint32_t own = run->testbed->harness->port, port = 0;

	while (!fabric_is_live_end_port(truth, port) ||
	       truth->ports[port].node == truth->ports[own].node)
		port++;
	if (rng_chance(&rng, 0.75))
		multi_sm_add(run->multi_sm, port, random_faults_config(&config_rng, 0, truth));
	else
		set_state_dir(run->testbed->harness->config, "state");
	for (size_t i = 0; i < run->multi_sm->count; i++) {
		/* Which cables are isolated depends on the drains before, and so would the tables.
		 */
		run->multi_sm->sms[i].harness->config->isolate_bad_links = false;
		instance_start(&run->multi_sm->sms[i]);
	}
	run->observer.applied = check_write;
	sim_observe(run->testbed->sim, &run->observer);
	settle(run);
	testbed_run(run->testbed, SIM_S(5));
	json_decref(ask(run, "rebalance"));
	settle(run);
}

static void run_seed(uint64_t seed)
{
	static void (*const steps[])(struct run *) = {
		change_one_job,	  change_one_job, change_one_job,      change_one_job,
		change_one_job,	  change_one_job, change_jobs_at_once, pull_or_mend,
		drain_or_undrain, lose_master,
	};
	struct run run = { seed, .pulled = NO_INDEX };

	start_managers(&run);

	run.first = read_tables(run.testbed);

	run.is_audited = true;
	for (unsigned end = totals.changes + CHANGES_PER_SEED; totals.changes < end;)
		steps[rng_below(&run.testbed->rng, ARRAY_SIZE(steps))](&run);
	end_all_jobs(&run);
	for (size_t i = 0; i < run.multi_sm->count; i++)
		assert_int_equal(jobs_of(run.multi_sm->sms[i].harness)->ended_count, 0);

	unsigned changes = count_changes(run.testbed, run.first, NULL);

	lose_master_beside_a_fault(&run);
	lose_busy_master_beside_a_fault(&run);
	if (run.lost_pairs || run.loops || changes)
		fail_msg("seed %" PRIu64 ": %u writes lost a route, %u made a loop, and %u entries "
			 "are not the first ones",
			 seed, run.lost_pairs, run.loops, changes);
	free(run.first);
	multi_sm_destroy(run.multi_sm);
	testbed_destroy(run.testbed);
}

static void jobs_lose_no_route_and_leave_the_first_tables(void **state)
{
	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		void *scratch;

		assert_int_equal(scratch_enter(&scratch), 0);
		run_seed(seed);
		scratch_leave(&scratch);
	}
	print_message("%u starts and ends, %u audited writes, %u pulled cables, %u drains, %u "
		      "hosts off, %u takeovers, %u restarts\n",
		      totals.changes, totals.writes, totals.faults, totals.drains, totals.hosts_off,
		      totals.takeovers, totals.restarts);
	assert_true(seed_count < 10 || (totals.writes && totals.faults && totals.takeovers));
}

/* A scheduler that changes a job 20 times a second, whatever happens. */
struct scheduler {
	struct sim_timer timer;
	struct testbed *testbed;
	struct rng rng;
};

static void schedule(struct sim_timer *timer)
{
	struct scheduler *scheduler = CONTAINER_OF(timer, struct scheduler, timer);
	struct testbed *testbed = scheduler->testbed;

	if (testbed->harness->manager)
		begin_change(&scheduler->rng, testbed, testbed->harness);
	sim_timer_set(sim_clock(testbed->sim), timer, testbed_now(testbed) + SIM_MS(50));
}

static void assert_all_placed(struct testbed *testbed, uint64_t seed)
{
	json_t *answer = client_ask(testbed, "job list"), *job;
	size_t i;

	json_array_foreach (json_object_get(answer, "jobs"), i, job)
		if (!json_is_true(json_object_get(job, "placed")))
			fail_msg("seed %" PRIu64 ": %s", seed, json_dumps(job, 0));
	json_decref(answer);
}

/* The deadlines are those of the seeded runs without jobs. */
static void a_busy_scheduler_delays_no_repair(void **state)
{
	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		struct rng rng = { seed };
		struct fabric *fabric = random_faults_fabric(&rng);
		struct sim_options options = options_for(seed);
		unsigned kinds = rng_next(&rng) & RANDOM_FAULTS_ALL;

		kinds = (kinds & rng_next(&rng)) | RANDOM_FAULTS_CABLES;

		struct testbed *testbed = *state =
			testbed_create(fabric, &options, random_faults_config(&rng, 0, fabric));
		struct scheduler scheduler = { { .fire = schedule }, testbed, rng };
		struct error err;

		if (!(kinds & (RANDOM_FAULTS_MOVES | RANDOM_FAULTS_DUPLICATES |
			       RANDOM_FAULTS_SILENCE | RANDOM_FAULTS_REFUSALS)))
			testbed_audit_writes(testbed);
		testbed->deadlines = deadlines_create(testbed->harness);
		scenario_converge(testbed);
		schedule(&scheduler.timer);
		testbed_run(testbed, SIM_S(1));
		random_faults_inject(testbed, kinds, 1 + rng_below(&rng, 8));
		testbed_run(testbed, SIM_S(2));
		random_faults_pull_trunk(testbed);
		testbed_run(testbed, SIM_S(3));
		sim_timer_stop(sim_clock(testbed->sim), &scheduler.timer);

		int rc = deadlines_check(testbed->deadlines, &err);

		deadlines_destroy(testbed->deadlines);
		testbed->deadlines = NULL;
		random_faults_heal(testbed);
		if (rc || testbed_converge(testbed, SIM_S(200), &err))
			fail_msg("seed %" PRIu64 ": %s", seed, err.text);
		testbed_run(testbed, SIM_S(2));
		assert_all_placed(testbed, seed);
		scenario_end(state);
	}
}

/* Single cases */

#define TREE "tree:4,4,4"

static void assert_ids(const json_t *answer, const char *key, const char *expected)
{
	char *ids = json_dumps(json_object_get(answer, key), JSON_COMPACT);

	assert_non_null(ids);
	assert_string_equal(ids, expected);
	free(ids);
}

static void assert_change(json_t *answer, const char *started, const char *ended)
{
	assert_ids(answer, "started", started);
	assert_ids(answer, "ended", ended);
	json_decref(answer);
}

static double bandwidth_of(struct testbed *testbed, const char *id, const char *routes,
			   const char *pattern)
{
	char *words = xasprintf("job show %s", id);
	json_t *answer = client_ask(testbed, words);
	double share = json_number_value(json_object_get(json_object_get(answer, routes), pattern));

	json_decref(answer);
	free(words);
	return share;
}

/* On the general routes, h00004 and h00008 are reached over the same spine. */
#define CLASHING_JOB "job start a h00000,h00004,h00001,h00008"

static void a_start_answers_when_its_ring_is_free(void **state)
{
	struct testbed *testbed = scenario_up(state, TREE, NULL);
	uint8_t *first = read_tables(testbed);
	uint64_t repairs = manager_status(testbed->harness->manager)->repair_times.count;
	json_t *answer = client_ask(testbed, CLASHING_JOB);

	assert_true(json_integer_value(json_object_get(answer, "blocks")) > 0);
	assert_int_equal(json_integer_value(json_object_get(answer, "blocks")),
			 sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT]);
	client_assert_true(answer, "placed");
	assert_true(bandwidth_of(testbed, "a", "general_bandwidth", "ring") == 0.5);
	assert_true(bandwidth_of(testbed, "a", "bandwidth", "ring") == 1);
	assert_true(bandwidth_of(testbed, "a", "bandwidth", "reverse_ring") == 1);
	assert_change(client_ask(testbed, "job end a"), "[]", "[\"a\"]");
	assert_int_equal(count_changes(testbed, first, NULL), 0);
	assert_int_equal(testbed_sets(testbed),
			 sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT]);
	assert_int_equal(manager_status(testbed->harness->manager)->repair_times.count, repairs);
	free(first);
}

static void a_lost_end_is_made_up_for(void **state)
{
	struct testbed *testbed = scenario_up(state, TREE, NULL);

	assert_change(client_ask(testbed, "job start a h0000[0-5]"), "[\"a\"]", "[]");
	assert_change(client_ask(testbed, "job start a h0000[0-5]"), "[]", "[]");
	assert_change(client_ask(testbed, "job start b h0000[5-8]"), "[\"b\"]", "[]");
	client_assert_refusal(client_ask(testbed, "job start b h0000[6-9]"), "--replace");
	assert_change(client_ask(testbed, "job start c h00000 h00012 --replace"), "[\"c\"]",
		      "[\"a\"]");
	assert_change(client_ask(testbed, "job sync"), "[]", "[\"b\",\"c\"]");
	client_assert_refusal(client_ask(testbed, "job end b"), "no running job");
}

static void bad_hosts_are_refused_by_name(void **state)
{
	struct testbed *testbed = scenario_up(state, TREE, NULL);

	client_assert_refusal(client_ask(testbed, "job start a h00001,h00099"), "\"h00099\"");
	client_assert_refusal(client_ask(testbed, "job start a h0000[1-3],h00002"),
			      "\"h00002\" is named twice");
	client_assert_refusal(client_ask(testbed, "job start a h00001,leaf1"), "is not a host");
	client_assert_refusal(client_ask(testbed, "job start a;b h00001"), "a job's ID");
	assert_int_equal(jobs_of(testbed->harness)->count, 0);
	assert_int_equal(testbed_sets(testbed), 0);
}

static void a_ring_keeps_off_a_link_with_errors(void **state)
{
	struct testbed *testbed =
		scenario_up(state, TREE, (const char *[]){ "counters_interval_s", "1", NULL });
	uint32_t bad = scenario_port(testbed, "leaf0:5");
	uint32_t sw = fabric_switch_of(testbed_truth(testbed), bad);
	uint32_t lid = fabric_lid_of(testbed_truth(testbed), scenario_port(testbed, "h00004"));

	bad += sim_lft_entry(testbed->sim, sw, lid) - 5;
	for (int i = 0; i < 5; i++) {
		sim_count_errors(testbed->sim, bad, "SymbolErrorCounter", 1000);
		testbed_run(testbed, SIM_S(1));
	}
	assert_string_not_equal(scenario_problem(testbed->harness, "link-errors"), "");
	client_assert_true(client_ask(testbed, "job start a h00000,h00004"), "placed");
	assert_int_not_equal(sim_lft_entry(testbed->sim, sw, lid),
			     testbed_truth(testbed)->ports[bad].number);
}

static void a_ring_keeps_off_a_link_that_has_flapped(void **state)
{
	struct testbed *testbed =
		scenario_up(state, TREE, (const char *[]){ "isolate_bad_links", "false", NULL });
	uint32_t bad = scenario_port(testbed, "leaf0:5");
	uint32_t sw = fabric_switch_of(testbed_truth(testbed), bad);
	uint32_t lid = fabric_lid_of(testbed_truth(testbed), scenario_port(testbed, "h00004"));
	uint8_t number = sim_lft_entry(testbed->sim, sw, lid);

	sim_flap(testbed->sim, bad + number - 5, SIM_S(15), 3);
	testbed_run(testbed, SIM_S(90));
	assert_string_not_equal(scenario_problem(testbed->harness, "flapping-link"), "");
	assert_int_equal(sim_lft_entry(testbed->sim, sw, lid), number);
	client_assert_true(client_ask(testbed, "job start a h00000,h00004"), "placed");
	assert_int_not_equal(sim_lft_entry(testbed->sim, sw, lid), number);
}

static void a_drain_and_a_review_finish_beside_a_busy_scheduler(void **state)
{
	struct testbed *testbed = scenario_up(state, TREE, NULL);
	struct scheduler scheduler = { { .fire = schedule }, testbed, { 1 } };

	testbed->harness->background.max_job_ns = SIM_S(4);
	schedule(&scheduler.timer);
	testbed_run(testbed, SIM_S(1));
	client_assert_true(client_ask(testbed, "drain spine1"), "lossless");
	client_assert_true(client_ask(testbed, "undrain spine1"), "lossless");
	sm_harness_stop(testbed->harness);
	sm_harness_start(testbed->harness);
	testbed->harness->background.max_job_ns = SIM_S(4);
	testbed_run(testbed, SIM_S(15));
	assert_true(manager_view(testbed->harness->manager)->plan->adopted);
	assert_true(manager_sweep(testbed->harness->manager)->planner.reviewed);
	sim_timer_stop(sim_clock(testbed->sim), &scheduler.timer);
}

/* Deals the hosts out to the jobs at random, and starts those. */
static void start_scattered_jobs(struct testbed *testbed, unsigned host_count, unsigned job_count)
{
	for (unsigned job = 0; job < job_count; job++) {
		char words[1024];
		int length = snprintf(words, sizeof(words), "job start j%u", job);

		for (unsigned host = 0; host < host_count; host++)
			if (rng_mix(host + 1) % job_count == job)
				length += snprintf(words + length, sizeof(words) - length, " h%05u",
						   host);
		client_assert_true(client_ask(testbed, words), "placed");
	}
}

static void restart_with_state_dir(struct testbed *testbed)
{
	sm_harness_stop(testbed->harness);
	set_state_dir(testbed->harness->config, "state");
	sm_harness_start(testbed->harness);
	scenario_converge(testbed);
}

static void a_restart_beside_a_fault_writes_nothing(void **state)
{
	static const struct {
		const char *shape, *unplugged, *drained;
		unsigned busy_hosts, jobs;
		bool returns_exactly;
	} cases[] = {
		{ "tree3:4,4,4,4,4", "h00063", NULL, 60, 8, true },
		{ "tree3:4,4,4,4,4", "h00033", NULL, 64, 2, true },
		{ "tree3:4,4,4,4,4", NULL, "leaf1-1:5", 64, 4, true },
		{ "tree3:4,4,4,4,4", "leaf1-1:5", NULL, 64, 8, false },
		{ "tree3:4,4,4,4,4", "mid1-1:6", NULL, 64, 8, false },
		{ "tree:8,12,8", "leaf3:10", NULL, 96, 8, false },
		{ "tree:8,12,8 --scramble", "h00033", NULL, 96, 8, false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct testbed *testbed = scenario_up(state, cases[i].shape, NULL);
		uint32_t port = scenario_port(testbed, cases[i].unplugged ?: cases[i].drained);
		char words[64];
		void *scratch;

		assert_int_equal(scratch_enter(&scratch), 0);
		restart_with_state_dir(testbed);

		uint8_t *first = read_tables(testbed);

		start_scattered_jobs(testbed, cases[i].busy_hosts, cases[i].jobs);
		snprintf(words, sizeof(words), "undrain %s", cases[i].drained ?: "");
		if (cases[i].drained)
			client_assert_true(client_ask(testbed, words + strlen("un")), "lossless");
		else
			sim_unlink(testbed->sim, port);
		testbed_run(testbed, SIM_S(5));

		uint64_t writes = sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT];

		sm_harness_stop(testbed->harness);
		sm_harness_start(testbed->harness);
		testbed_run(testbed, SIM_S(15));
		assert_int_equal(jobs_of(testbed->harness)->count, cases[i].jobs);
		assert_int_equal(sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_LINEAR_FT], writes);
		if (cases[i].drained)
			client_assert_true(client_ask(testbed, words), "lossless");
		else
			sim_relink(testbed->sim, port);
		testbed_run(testbed, SIM_S(15));
		json_decref(client_ask(testbed, "job sync"));
		assert_true(quality_of(testbed->harness).shift_bandwidth >= 0.98);
		if (cases[i].returns_exactly)
			assert_int_equal(count_changes(testbed, first, NULL), 0);
		free(first);
		scenario_end(state);
		scratch_leave(&scratch);
	}
}

static void rings_are_freed_when_a_restart_changes_the_lids(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:8,12,8", NULL);
	void *scratch;

	assert_int_equal(scratch_enter(&scratch), 0);
	restart_with_state_dir(testbed);
	start_scattered_jobs(testbed, 96, 4);
	sm_harness_stop(testbed->harness);
	testbed->harness->config->lmc = 1;
	sm_harness_start(testbed->harness);
	testbed_run(testbed, SIM_S(15));
	for (char id[] = "j0"; id[1] < '4'; id[1]++) {
		assert_true(bandwidth_of(testbed, id, "bandwidth", "ring") == 1);
		assert_true(bandwidth_of(testbed, id, "bandwidth", "reverse_ring") == 1);
	}
	scenario_end(state);
	scratch_leave(&scratch);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(jobs_lose_no_route_and_leave_the_first_tables),
		SCENARIO(a_busy_scheduler_delays_no_repair),
		SCENARIO(a_start_answers_when_its_ring_is_free),
		SCENARIO(a_restart_beside_a_fault_writes_nothing),
		SCENARIO(rings_are_freed_when_a_restart_changes_the_lids),
		SCENARIO(a_lost_end_is_made_up_for),
		SCENARIO(bad_hosts_are_refused_by_name),
		SCENARIO(a_ring_keeps_off_a_link_with_errors),
		SCENARIO(a_ring_keeps_off_a_link_that_has_flapped),
		SCENARIO(a_drain_and_a_review_finish_beside_a_busy_scheduler),
	};

	seed_count = argc > 1 ? strtoull(argv[1], NULL, 10) : seed_count;
	first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : first_seed;
	log_set_level(seed_count == 1 ? LEVEL_DEBUG : LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
