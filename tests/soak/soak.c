/*
 * The manager and the emulator in one process, driven by a seed: a random fabric, random faults,
 * then calm. The fabric must converge and then be left alone.
 *
 *   soak [COUNT [FIRST]]    runs COUNT seeds from FIRST; a single seed prints its whole log
 */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>

#include "tests/soak/rivalry.h"
#include "tests/soak/storm.h"
#include "util/log.h"

enum { DEFAULT_SEEDS = 400, REPLAY_EVERY = 20, RIVALS_EVERY = 3, HANG_CPU_S = 3 };
#define PATIENCE_NS SIM_S(150)
#define QUIET_NS SIM_S(12)

static struct world *current;
static char running[64];

static void print_line(enum log_level level, const char *line)
{
	printf("%11.6f %s\n", current ? (double)world_now(current) / 1e9 : 0, line);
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
 * No Set may be refused, unless a fault sent it to the wrong node, or a fault or a port that turns
 * Active by itself has outdated it.
 */
static int check_rejections(struct world *world, unsigned kinds, struct error *err)
{
	const struct sim_stats *stats = sim_stats(world->sim);
	bool misdirected = kinds & (STORM_MOVES | STORM_DUPLICATES);

	if (stats->rejected_sets[SIM_REJECTED_VALUE] && !misdirected)
		return error_set(err, -EINVAL, "rejected: %s",
				 stats->last_rejection[SIM_REJECTED_VALUE]);
	if (stats->rejected_sets[SIM_REJECTED_STATE] && !(kinds & ~STORM_TRAPS) &&
	    !world->options.mixed_devices)
		return error_set(err, -EINVAL, "rejected: %s",
				 stats->last_rejection[SIM_REJECTED_STATE]);
	if (stats->drops[SIM_DROP_MALFORMED] && !misdirected)
		return error_set(err, -EINVAL, "a malformed packet was sent");
	return 0;
}

/* Once nothing has happened for a while, a correct fabric gets no Set, and hosts get true paths. */
static int check_quiet(struct world *world, struct error *err)
{
	world_run(world, QUIET_NS);

	struct sim_host_stats before = sim_hosts_stats(world->hosts);
	uint64_t sets = world_sets(world);

	sim_hosts_ask_paths(world->hosts);
	world_run(world, QUIET_NS);

	struct sim_host_stats after = sim_hosts_stats(world->hosts);

	if (after.wrong_answers != before.wrong_answers)
		return error_set(err, -EINVAL, "a wrong answer: %s", after.last_wrong_answer);
	if (world_sets(world) != sets)
		return error_set(err, -EINVAL, "Sets go on in a quiet fabric");
	return world_check(world, err);
}

static struct sim_options random_options(struct rng *rng, uint64_t seed)
{
	struct sim_options options = sim_default_options();

	options.seed = seed;
	options.mft_capacity = 128;
	options.mixed_devices = rng_chance(rng, 0.5);
	/* Without MulticastFDBTop, garbage for MLIDs that nobody has been given would count as
	 * loops. */
	options.blank_tables = options.mixed_devices;
	options.hop_ns = 100 + rng_below(rng, 2000);
	options.agent_ns = 1000 + rng_below(rng, 200000);
	options.training_ns = SIM_US(100) << rng_below(rng, 15);
	return options;
}

/* `digest` sums the run up, so that two runs can be compared. */
static int run_seed(uint64_t seed, uint64_t *digest, struct error *err)
{
	struct rng rng = { seed };
	struct fabric *fabric = storm_fabric(&rng);
	struct sim_options options = random_options(&rng, seed);
	unsigned tenancy = rng_chance(&rng, 0.6) ? 0 : rng_below(&rng, 8);
	struct world *world = current =
		world_create(fabric, &options, storm_config(&rng, tenancy, fabric));
	/* Few kinds at once find what many would hide. */
	unsigned kinds = rng_next(&rng) & STORM_ALL;
	int rc = 0;

	world->tenancy = tenancy;
	if (rng_chance(&rng, 0.5))
		kinds &= rng_next(&rng);
	/* Writes that go to the wrong switch, or that a switch will not take, are in no order. */
	if (!(kinds & (STORM_MOVES | STORM_DUPLICATES | STORM_SILENCE)))
		world_audit_writes(world);
	if (rng_chance(&rng, 0.6))
		rc = world_converge(world, PATIENCE_NS, err) ?: check_rejections(world, 0, err);
	if (!rc) {
		storm_blow(world, kinds, 1 + rng_below(&rng, 20));
		storm_calm(world);
		rc = world_converge(world, PATIENCE_NS, err)
			     ?: check_quiet(world, err) ?: check_rejections(world, kinds, err);
	}
	*digest = rng_mix(world_now(world)) + rng_mix(world_sets(world)) +
		  manager_status(world->rider->manager)->smp_gets;
	world_destroy(world);
	current = NULL;
	return rc;
}

static int run_rivals(uint64_t seed, uint64_t *digest, struct error *err)
{
	struct rng rng = { seed };
	struct fabric *fabric = storm_fabric(&rng);
	struct sim_options options = random_options(&rng, seed);
	struct rng config_rng = rng;
	struct world *world = current =
		world_create(fabric, &options, storm_config(&rng, 0, fabric));
	int rc = rivalry_run(world, config_rng, err);

	*digest = rng_mix(world_now(world)) + rng_mix(world_sets(world)) + rng_next(&world->rng);
	world_destroy(world);
	current = NULL;
	return rc;
}

static int run_and_replay(uint64_t seed, bool replay, struct error *err)
{
	int (*run)(uint64_t, uint64_t *, struct error *) =
		seed % RIVALS_EVERY ? run_seed : run_rivals;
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
	signal(SIGVTALRM, give_up);
	for (uint64_t seed = first; seed < first + count; seed++) {
		struct error err;

		/* A loop in which virtual time stands still must end the run too. */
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
