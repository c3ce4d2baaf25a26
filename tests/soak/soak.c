/*
 * The seeded runs. Each seed runs the SM and the emulator in one process: a random fabric, then
 * random faults, then none. Repairs must be prompt throughout, and at the end the fabric must
 * converge and get no further Sets. Some seeds run several SMs instead; see doc/simulator.md.
 *
 *   soak [COUNT [FIRST]]    runs COUNT seeds from FIRST; a single seed prints its whole log
 */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/time.h>
#include <unistd.h>

#include "fabric/names.h"
#include "mad/smp.h"
#include "tests/soak/faults/admin_edits.h"
#include "tests/soak/faults/multi_sm_run.h"
#include "tests/soak/faults/random_faults.h"
#include "tests/unit/scratch.h"
#include "util/alloc.h"
#include "util/log.h"

enum { DEFAULT_SEEDS = 300, REPLAY_EVERY = 20, HANG_CPU_S = 10 };
enum { MULTI_SM_EVERY = 3, ADMIN_EDITS_EVERY = 7 };
#define PATIENCE_NS SIM_S(150)
#define LONGEST_WAIT_NS SIM_S(15)
#define TAKEOVER_NS SIM_S(3) /* From evidence that the master is gone. */
#define REJOIN_GRACE_NS SIM_S(60)
#define QUIET_NS SIM_S(12)

static struct testbed *current;
static char running[64];

static void print_line(enum log_level level, const char *line)
{
	printf("%11.6f %s\n", current ? (double)testbed_now(current) / 1e9 : 0, line);
}

static void drop_line(enum log_level level, const char *line)
{
}

static void give_up(int signal_number)
{
	abort();
}

static void name_the_seed(int signal_number)
{
	if (write(STDERR_FILENO, running, strlen(running)) < 0)
		_exit(EXIT_FAILURE);
}

/*
 * No Set may be rejected, with two exceptions: a fault has sent the Set to the wrong node, or the
 * port's state has changed meanwhile, through a fault or by turning Active on its own.
 */
static int check_rejections(struct testbed *testbed, unsigned kinds, struct error *err)
{
	const struct sim_stats *stats = sim_stats(testbed->sim);
	bool misdirected = kinds & (RANDOM_FAULTS_MOVES | RANDOM_FAULTS_DUPLICATES);

	if (stats->rejected_sets[SIM_REJECTED_VALUE] && !misdirected)
		return error_set(err, -EINVAL, "rejected: %s",
				 stats->last_rejection[SIM_REJECTED_VALUE]);
	if (stats->rejected_sets[SIM_REJECTED_STATE] &&
	    !(kinds & ~(RANDOM_FAULTS_TRAPS | RANDOM_FAULTS_COMMANDS)) &&
	    !testbed->options.mixed_devices)
		return error_set(err, -EINVAL, "rejected: %s",
				 stats->last_rejection[SIM_REJECTED_STATE]);
	if (stats->drops[SIM_DROP_MALFORMED] && !misdirected)
		return error_set(err, -EINVAL, "a malformed packet was sent");
	return 0;
}

/* When the faults have ended, the SM must send no more Sets, and its PathRecords must be right. */
static int check_quiet(struct testbed *testbed, struct error *err)
{
	testbed_run(testbed, QUIET_NS);

	struct sim_host_stats before = sim_hosts_stats(testbed->hosts);
	struct sim_stats stats = *sim_stats(testbed->sim);

	sim_hosts_ask_paths(testbed->hosts);
	testbed_run(testbed, QUIET_NS);
	/*
	 * A new master prunes the multicast trees that it inherited, once, a minute after it
	 * starts.
	 */
	if (sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_MCAST_FT] !=
	    stats.sets[UMAD_SM_ATTR_MCAST_FT]) {
		testbed_run(testbed, QUIET_NS);
		stats.sets[UMAD_SM_ATTR_MCAST_FT] =
			sim_stats(testbed->sim)->sets[UMAD_SM_ATTR_MCAST_FT];
		testbed_run(testbed, 2 * REJOIN_GRACE_NS);
	}

	struct sim_host_stats after = sim_hosts_stats(testbed->hosts);

	if (after.wrong_answers != before.wrong_answers)
		return error_set(err, -EINVAL, "a wrong answer: %s", after.last_wrong_answer);
	for (unsigned attribute = 0; attribute < SIM_COUNTED_ATTRIBUTES; attribute++)
		if (sim_stats(testbed->sim)->sets[attribute] != stats.sets[attribute])
			return error_set(err, -EINVAL, "Sets of %s go on in a quiet fabric",
					 sim_attribute_name(attribute) ?: "an unnamed attribute");
	return testbed_check(testbed, err);
}

static struct sim_options random_options(struct rng *rng, uint64_t seed)
{
	struct sim_options options = sim_default_options();

	options.seed = seed;
	options.mft_capacity = 128;
	options.mixed_devices = rng_chance(rng, 0.5);
	/*
	 * Some mixed devices lack MulticastFDBTop, so garbage for unused MLIDs would count as
	 * loops.
	 */
	options.blank_tables = options.mixed_devices;
	options.hop_ns = 100 + rng_below(rng, 2000);
	options.agent_ns = 1000 + rng_below(rng, 200000);
	options.training_ns = SIM_US(100) << rng_below(rng, 15);
	return options;
}

/* From 20 us to 20 ms, each order of magnitude as likely as the next. */
static uint32_t random_agent_ns(struct rng *rng)
{
	uint32_t least = SIM_US(20) << rng_below(rng, 10);

	return MIN(least + rng_below(rng, least), SIM_MS(20));
}

static unsigned random_kinds(struct rng *rng)
{
	unsigned kinds = rng_next(rng) & RANDOM_FAULTS_ALL;

	/* Often keep to a few kinds, because one fault can mask the effect of another. */
	if (rng_chance(rng, 0.6))
		kinds &= rng_next(rng);
	/* The deadlines are hardest to meet when a cable fails while hosts keep the SM busy. */
	if (rng_chance(rng, 0.4))
		kinds = (kinds | RANDOM_FAULTS_CABLES | RANDOM_FAULTS_CHURN) & ~RANDOM_FAULTS_LOSS;
	return kinds;
}

static int converge(struct testbed *testbed, struct bounds bounds, struct error *err)
{
	return testbed_converge(testbed, PATIENCE_NS + 2 * bounds.service_ns, err);
}

/* Runs until the last fault should have been dealt with, but not beyond LONGEST_WAIT_NS. */
static void await_deadlines(struct testbed *testbed, uint64_t more_ns)
{
	testbed_run(testbed, more_ns + MIN(deadlines_bounds(testbed->deadlines).service_ns,
					   LONGEST_WAIT_NS));
}

/* Another SM with the same settings brings the subnet up, and then stops during the churn. */
static void take_over(struct testbed *testbed, struct rng config_rng, struct bounds bounds)
{
	const struct fabric *truth = testbed_truth(testbed);
	struct config *config = random_faults_config(&config_rng, testbed->tenant_features, truth);
	uint32_t port;

	do
		port = rng_below(&testbed->rng, truth->port_count);
	while (!fabric_is_live_end_port(truth, port) || port == testbed->harness->port);
	deadlines_destroy(testbed->deadlines);
	testbed->deadlines = NULL;
	log_info("the first master is on %s", port_label(truth, port).text);
	config->priority = testbed->harness->config->priority + 1;
	testbed->predecessor = sm_harness_create(testbed->sim, testbed->kernel, port, config,
						 testbed->options.seed);
	sm_harness_start(testbed->predecessor);
	testbed_run(testbed, 2 * (bounds.service_ns + testbed->options.training_ns) + SIM_S(6));
	random_faults_inject(testbed, RANDOM_FAULTS_CHURN, 0);
	log_info("FAULT: the first master stops");
	sm_harness_destroy(testbed->predecessor);
	testbed->predecessor = NULL;
	sim_stats(testbed->sim)->most_outstanding = 0;
	testbed->deadlines = deadlines_create(testbed->harness);
	deadlines_excuse(testbed->deadlines, testbed_now(testbed) + TAKEOVER_NS);
	await_deadlines(testbed, TAKEOVER_NS + SIM_MS(500));
}

static int bring_up(struct testbed *testbed, struct bounds bounds, struct error *err)
{
	int rc = converge(testbed, bounds, err) ?: check_rejections(testbed, 0, err);

	/* Routes are checked only between hosts that are due, so wait until they are. */
	testbed_run(testbed, bounds.service_ns - MIN(bounds.service_ns, testbed_now(testbed)));
	return rc;
}

static int inject_and_heal(struct testbed *testbed, unsigned kinds, unsigned count,
			   struct error *err)
{
	uint64_t usual_write_ns = testbed->harness->disk.max_job_ns;

	/* From 1 ms to 4 s for a write. */
	testbed->harness->disk.max_job_ns = SIM_MS(1) << rng_below(&testbed->rng, 13);
	random_faults_inject(testbed, kinds, count);
	await_deadlines(testbed, SIM_MS(500));
	/*
	 * During a burst of faults few routes are due. So pull one more cable afterwards, when the
	 * lasting faults are still there.
	 */
	if (kinds & RANDOM_FAULTS_CABLES) {
		random_faults_pull_trunk(testbed);
		testbed_run(testbed,
			    SIM_MS(500) + MIN(deadlines_bounds(testbed->deadlines).route_ns,
					      LONGEST_WAIT_NS));
	}

	struct bounds bounds = deadlines_bounds(testbed->deadlines);
	int rc = deadlines_check(testbed->deadlines, err);

	deadlines_destroy(testbed->deadlines);
	testbed->deadlines = NULL;
	testbed->harness->disk.max_job_ns = usual_write_ns;
	random_faults_heal(testbed);
	return rc ?: converge(testbed, bounds, err) ?: check_quiet(testbed, err);
}

static int run_testbed(struct testbed *testbed, unsigned kinds, struct rng config_rng,
		       struct error *err)
{
	testbed->deadlines = deadlines_create(testbed->harness);

	struct bounds bounds = deadlines_bounds(testbed->deadlines);
	unsigned later_kinds = kinds;

	log_info("an agent takes %.3f ms; the bounds are %.3f s for a route and %.3f s for a host",
		 testbed->options.agent_ns / 1e6, (double)bounds.route_ns / 1e9,
		 (double)bounds.service_ns / 1e9);
	if (kinds & RANDOM_FAULTS_CHURN && !testbed->tenant_features &&
	    rng_chance(&testbed->rng, 0.15)) {
		take_over(testbed, config_rng, bounds);
		later_kinds &= ~RANDOM_FAULTS_CHURN;
	} else if (rng_chance(&testbed->rng, 0.7) && bring_up(testbed, bounds, err)) {
		return deadlines_check(testbed->deadlines, err) ?: -EINVAL;
	}
	return inject_and_heal(testbed, later_kinds, 1 + rng_below(&testbed->rng, 20), err)
		       ?: check_rejections(testbed, kinds, err);
}

static void keep_state(struct config *config, void **scratch)
{
	if (scratch_enter(scratch)) {
		perror("cannot make a state directory");
		exit(EXIT_FAILURE);
	}
	log_info("the manager has a state directory");
	free(config->state_dir);
	config->state_dir = xstrdup("state");
}

/* `digest` is a fingerprint of the run, for comparing a replay with it. */
static int run_single_sm(uint64_t seed, uint64_t *digest, struct error *err)
{
	struct rng rng = { seed };
	struct fabric *fabric = random_faults_fabric(&rng);
	struct sim_options options = random_options(&rng, seed);
	unsigned tenant_features = rng_chance(&rng, 0.6) ? 0 : rng_below(&rng, 8);
	unsigned kinds = random_kinds(&rng);

	options.agent_ns = random_agent_ns(&rng);

	struct rng config_rng = rng;
	struct config *config = random_faults_config(&rng, tenant_features, fabric);
	void *scratch = NULL;

	if (rng_chance(&rng, 0.1))
		keep_state(config, &scratch);

	struct testbed *testbed = current = testbed_create(fabric, &options, config);
	struct error fault;

	testbed->tenant_features = tenant_features;
	if (options.mixed_devices && rng_chance(&rng, 0.5))
		random_faults_strip_capabilities(testbed);
	/*
	 * The order of writes cannot be safe if a Set goes to the wrong switch, or is not applied.
	 */
	if (!(kinds & (RANDOM_FAULTS_MOVES | RANDOM_FAULTS_DUPLICATES | RANDOM_FAULTS_SILENCE |
		       RANDOM_FAULTS_REFUSALS)))
		testbed_audit_writes(testbed);

	int rc = run_testbed(testbed, kinds, config_rng, &fault);

	if (rc) {
		char *names = random_faults_describe(kinds);

		error_format(err, "[%s] %s", names, fault.text);
		free(names);
	}
	*digest = rng_mix(testbed_now(testbed)) + rng_mix(testbed_sets(testbed)) +
		  manager_status(testbed->harness->manager)->smp_gets;
	testbed_destroy(testbed);
	current = NULL;
	if (scratch)
		scratch_leave(&scratch);
	return rc;
}

static int run_multi_sm(uint64_t seed, uint64_t *digest, struct error *err)
{
	struct rng rng = { seed };
	struct fabric *fabric = random_faults_fabric(&rng);
	struct sim_options options = random_options(&rng, seed);
	struct rng config_rng = rng;
	struct testbed *testbed = current =
		testbed_create(fabric, &options, random_faults_config(&rng, 0, fabric));
	int rc = multi_sm_run(testbed, config_rng, err);

	*digest = rng_mix(testbed_now(testbed)) + rng_mix(testbed_sets(testbed)) +
		  rng_next(&testbed->rng);
	testbed_destroy(testbed);
	current = NULL;
	return rc;
}

static int run_admin_edits(uint64_t seed, uint64_t *digest, struct error *err)
{
	struct rng rng = { seed };
	struct sim_options options = random_options(&rng, seed);
	struct testbed *testbed = current =
		testbed_create(admin_edits_fabric(&rng), &options, testbed_config(NULL));
	int rc = admin_edits_run(testbed, err);

	*digest = rng_mix(testbed_now(testbed)) + rng_mix(testbed_sets(testbed)) +
		  rng_next(&testbed->rng);
	testbed_destroy(testbed);
	current = NULL;
	return rc;
}

static int run_and_replay(uint64_t seed, bool replay, struct error *err)
{
	int (*run)(uint64_t, uint64_t *, struct error *) = seed % ADMIN_EDITS_EVERY == 0
								   ? run_admin_edits
							   : seed % MULTI_SM_EVERY ? run_single_sm
										   : run_multi_sm;
	uint64_t digest, again;
	int rc = run(seed, &digest, err);

	if (rc || !replay)
		return rc;
	if (run(seed, &again, err) || again != digest)
		return error_set(err, -EINVAL, "a second run went differently");
	return 0;
}

int main(int argc, char **argv)
{
	uint64_t count = argc > 1 ? strtoull(argv[1], NULL, 10) : DEFAULT_SEEDS;
	uint64_t first = argc > 2 ? strtoull(argv[2], NULL, 10) : 1, failed = 0;

	if (!count || argc > 3) {
		fputs("usage: soak [COUNT [FIRST]]\n", stderr);
		return 2;
	}
	setlinebuf(stdout);
	log_set_sink(count == 1 ? print_line : drop_line);
	log_set_level(count == 1 ? LEVEL_DEBUG : LEVEL_ERROR);
	signal(SIGABRT, name_the_seed);
	sysv_signal(SIGSEGV, name_the_seed);
	signal(SIGVTALRM, give_up);
	for (uint64_t seed = first; seed < first + count; seed++) {
		struct error err;

		/*
		 * Limit the processor time, so that a loop that never advances the clock also ends.
		 */
		setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = HANG_CPU_S },
			  NULL);
		snprintf(running, sizeof(running), "seed %" PRIu64 " aborted\n", seed);
		if (run_and_replay(seed, count > 1 && seed % REPLAY_EVERY == 0, &err)) {
			printf("seed %" PRIu64 ": %s\n", seed, err.text);
			failed++;
		}
	}
	printf("seeds: %" PRIu64 " passed, %" PRIu64 " failed\n", count - failed, failed);
	if (failed && count > 1)
		puts("To see one: make soak SEEDS=1 FIRST=seed");
	return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
