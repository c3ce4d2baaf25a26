/*
 * Seeded drains and undrains, with routes and multicast trees checked after every single Set.
 *
 *   test_drain [COUNT [FIRST]]    runs COUNT seeds from FIRST; a single seed prints its whole log
 */
#include "tests/soak/checks/write_audit.h"

#include <inttypes.h>
#include <stdlib.h>

#include "daemon/impact.h"
#include "daemon/record/record_drains.h"
#include "fabric/lookup.h"
#include "fabric/names.h"
#include "mad/smp.h"
#include "mad/wire.h"
#include "sweep/sweep.h"
#include "tests/soak/faults/random_faults.h"
#include "tests/soak/harness/control_client.h"
#include "tests/unit/joins.h"
#include "util/alloc.h"
#include "util/log.h"

enum { MOVES_PER_SEED = 6 };

static uint64_t seed_count = 60, first_seed = 1;

static void settle(struct testbed *testbed)
{
	scenario_converge(testbed);
	testbed_run(testbed, SIM_S(2));
}

static void restart(struct testbed *testbed)
{
	sm_harness_stop(testbed->harness);
	sm_harness_start(testbed->harness);
	settle(testbed);
}

static struct record_drains *drain_items_of(const struct testbed *testbed)
{
	return manager_record_drains(testbed->harness->manager);
}

static const struct fabric *model_of(const struct testbed *testbed)
{
	return manager_view(testbed->harness->manager)->fabric;
}

/* Runs the trial that `weftctl drain` runs first, and asserts that the trial changes nothing. */
static bool is_lossless(struct testbed *testbed, struct drain change, bool is_undrain)
{
	/* Static, because the sweep still holds it if an assertion fails. */
	static struct drain_trial trial;
	static struct drain tried;
	struct drains before = { 0 };
	struct plan *plan = plan_get(manager_view(testbed->harness->manager)->plan);
	uint64_t sets = testbed_sets(testbed);

	tried = change;
	trial = (struct drain_trial){ { &tried, 1, 1 }, .is_undrain = is_undrain };
	drains_copy(&before, &drain_items_of(testbed)->drains);
	assert_true(sweep_try_drain(manager_sweep(testbed->harness->manager), &trial));
	sm_harness_wake(testbed->harness);
	for (int i = 0; i < 3000 && trial.verdict == TRIAL_PENDING; i++)
		testbed_run(testbed, SIM_MS(10));
	if (trial.verdict != TRIAL_LOSSLESS) {
		assert_int_equal(trial.verdict, TRIAL_LOSSY);
		log_info("REFUSED");
		testbed_run(testbed, SIM_S(2));
		assert_int_equal(testbed_sets(testbed), sets);
		assert_true(plan_routes_alike(plan, manager_view(testbed->harness->manager)->plan));
	}
	assert_true(drains_equal(&before, &drain_items_of(testbed)->drains));
	free(before.list);
	plan_put(plan);
	return trial.verdict == TRIAL_LOSSLESS;
}

/* `port` is an index into the SM's model. */
static struct write_audit drain(struct testbed *testbed, uint32_t port)
{
	const struct fabric *model = model_of(testbed);
	struct drain change = { fabric_node_of(model, port)->guid,
				.number = model->ports[port].number };

	log_info("DRAIN: %s", port_label(model, port).text);
	if (!is_lossless(testbed, change, false))
		return (struct write_audit){ .was_refused = true };
	record_drains_add(drain_items_of(testbed), &change, NULL, 1);

	struct write_audit audit = write_audit_run(testbed);

	/* A mute switch keeps the routes of its own hosts. */
	assert_true(has_mute_switch(testbed) ||
		    !impact_carries_hosts(manager_view(testbed->harness->manager), port));
	return audit;
}

static struct write_audit undrain(struct testbed *testbed, size_t index)
{
	uint32_t port = drain_port(&drain_items_of(testbed)->drains.list[index], model_of(testbed));

	log_info("UNDRAIN: %s", port_label(model_of(testbed), port).text);
	if (!is_lossless(testbed, drain_items_of(testbed)->drains.list[index], true))
		return (struct write_audit){ .was_refused = true };
	record_drains_remove(drain_items_of(testbed), &drain_items_of(testbed)->drains.list[index],
			     1);
	return write_audit_run(testbed);
}

/* Whether `port` is a switch, or a cable between switches, that `weftctl drain` would accept. */
static bool is_drainable(const struct testbed *testbed, uint32_t port)
{
	const struct fabric *model = model_of(testbed);
	const struct drains *drains = &drain_items_of(testbed)->drains;
	uint32_t peer = model->ports[port].peer;

	return fabric_is_switch_port(model, port) &&
	       (!model->ports[port].number || fabric_is_switch_port(model, peer)) &&
	       drains_find(drains, model, port) == NO_INDEX &&
	       drains_find(drains, model, peer) == NO_INDEX &&
	       !impact_cut_off(model, drains, port).hosts;
}

/* Returns a random drainable switch or cable, or NO_INDEX if none turns up. */
static uint32_t any_drainable(struct testbed *testbed)
{
	const struct fabric *model = model_of(testbed);

	for (int tries = 0; model->switch_count && tries < 50; tries++) {
		const struct node *node =
			fabric_switch_node(model, rng_below(&testbed->rng, model->switch_count));
		unsigned number = rng_chance(&testbed->rng, 0.3)
					  ? 0
					  : rng_below(&testbed->rng, node->port_count + 1);

		if (is_drainable(testbed, node->first_port + number))
			return node->first_port + number;
	}
	return NO_INDEX;
}

static void assert_harmless(struct write_audit audit, uint64_t seed)
{
	if (audit.most_lost_pairs || audit.duplicates || audit.loops)
		fail_msg("seed %" PRIu64 ": %u lost routes, %u duplicates, %u states with a loop",
			 seed, audit.most_lost_pairs, audit.duplicates, audit.loops);
}

/* One seed in four restarts the SM, so that it works with adopted tables. */
static struct testbed *seeded_testbed(void **state, uint64_t seed)
{
	struct rng rng = { seed };
	struct fabric *fabric = random_faults_fabric(&rng);
	struct sim_options options = sim_default_options();

	options.seed = seed;
	options.mft_capacity = 128;

	struct testbed *testbed = *state =
		testbed_create(fabric, &options, random_faults_config(&rng, 0, fabric));

	/* These runs make every drain themselves. */
	testbed->harness->config->isolate_bad_links = false;
	settle(testbed);
	if (rng_chance(&rng, 0.25))
		restart(testbed);
	return testbed;
}

/* Makes a random drain or undrain. Several drains may be in force at once. */
static struct write_audit any_move(struct testbed *testbed)
{
	size_t count = drain_items_of(testbed)->drains.count;
	uint32_t port = count && rng_chance(&testbed->rng, 0.5) ? NO_INDEX : any_drainable(testbed);

	if (port != NO_INDEX)
		return drain(testbed, port);
	return count ? undrain(testbed, rng_below(&testbed->rng, count))
		     : (struct write_audit){ 0 };
}

static void drains_lose_no_route_between_hosts(void **state)
{
	unsigned writes = 0, moves = 0, gapped = 0, delayed = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		struct testbed *testbed = seeded_testbed(state, seed);

		for (int i = 0; i < MOVES_PER_SEED; i++) {
			struct write_audit audit = any_move(testbed);

			assert_harmless(audit, seed);
			assert_false(audit.was_refused);
			assert_int_equal(audit.second_gaps, 0);
			writes += audit.writes;
			moves += audit.writes > 0;
			gapped += audit.gaps > 0;
			delayed += audit.delays > 0;
		}
		scenario_end(state);
	}
	print_message(
		"%u writes in %u moves; %u with a multicast gap, %u with other writes in it\n",
		writes, moves, gapped, delayed);
	assert_true(seed_count == 1 || moves > seed_count);
}

/* Drains beside faulty hardware */

enum faults { SIDELINED_LINK = 1, MUTE_SWITCH = 2, ABSENT_HOST = 4, ALL_FAULTS = 7 };

/* Translates a port in the SM's model to the emulator's port. */
static uint32_t true_port(const struct testbed *testbed, uint32_t port)
{
	const struct fabric *model = model_of(testbed), *truth = testbed_truth(testbed);

	return fabric_port_at(truth, fabric_node_by_guid(truth, fabric_node_of(model, port)->guid),
			      model->ports[port].number);
}

/* Eight flaps get the link sidelined for a minute. */
static void sideline_a_link(struct testbed *testbed)
{
	for (int tries = 0; tries < 10; tries++) {
		uint32_t port = any_drainable(testbed);

		if (port != NO_INDEX && model_of(testbed)->ports[port].number) {
			sim_flap(testbed->sim, true_port(testbed, port), SIM_MS(300), 8);
			break;
		}
	}
	testbed_run(testbed, SIM_S(4));
}

/* Mutes a random switch, other than the one that the SM is attached to. */
static void mute_a_switch(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t own = testbed->harness->port;

	for (int tries = 0; truth->switch_count && tries < 10; tries++) {
		uint32_t sw = rng_below(&testbed->rng, truth->switch_count);

		if (sw != fabric_switch_of(truth, own) &&
		    sw != fabric_switch_of(truth, truth->ports[own].peer)) {
			sim_mute(testbed->sim, truth->switches[sw].node, true);
			break;
		}
	}
	testbed_run(testbed, SIM_S(20));
}

static void unplug_a_host(struct testbed *testbed)
{
	const struct fabric *truth = testbed_truth(testbed);
	uint32_t port = rng_below(&testbed->rng, truth->port_count);

	while (port < truth->port_count &&
	       (!is_active_host(truth, port) || port == testbed->harness->port))
		port++;
	if (port < truth->port_count && truth->switch_count)
		sim_unlink(testbed->sim, port);
	settle(testbed);
}

static void drains_lose_no_route_beside_sidelined_links_and_mute_switches(void **state)
{
	unsigned moves = 0, sick_moves = 0, forks = 0, refusing_seeds = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		struct testbed *testbed = seeded_testbed(state, seed);
		enum faults faults = 1 + seed % ALL_FAULTS;
		bool has_refused = false;

		if (faults & ABSENT_HOST)
			unplug_a_host(testbed);
		if (faults & MUTE_SWITCH)
			mute_a_switch(testbed);
		if (faults & SIDELINED_LINK)
			sideline_a_link(testbed);
		for (int i = 0; i < MOVES_PER_SEED; i++) {
			struct write_audit audit = any_move(testbed);

			assert_harmless(audit, seed);
			moves += audit.writes > 0;
			sick_moves += audit.writes && is_sick(testbed);
			has_refused |= audit.was_refused;
			forks += audit.writes && audit.fork != NO_INDEX;
		}
		refusing_seeds += has_refused;
		scenario_end(state);
	}
	print_message("%u moves, %u of them beside a sick link or switch, %u beside a mute fork\n",
		      moves, sick_moves, forks);
	print_message("%u seeds with a move that was refused\n", refusing_seeds);
	assert_true(refusing_seeds <= 1 + seed_count / 200);
	assert_true(seed_count == 1 || sick_moves > seed_count);
}

/* Drains and undrains each switch and cable in turn. Returns the number of multicast gaps. */
static unsigned drain_each_in_turn(struct testbed *testbed)
{
	unsigned gaps = 0;

	for (uint32_t port = 0; port < model_of(testbed)->port_count; port++) {
		if (!is_drainable(testbed, port) || port > model_of(testbed)->ports[port].peer)
			continue;

		struct write_audit out = drain(testbed, port);

		assert_false(out.was_refused);

		struct write_audit back = undrain(testbed, 0);

		assert_false(back.was_refused);
		assert_harmless(out, port);
		assert_harmless(back, port);
		assert_int_equal(out.delays, 0);
		assert_true(model_of(testbed)->ports[port].number || !out.waits);
		assert_int_equal(back.gaps, 0);
		gaps += out.gaps;
	}
	return gaps;
}

/* No order of MFT writes moves a branch between members without a gap; see doc/routing.md. */
static void on_a_tree_no_other_write_prolongs_a_multicast_gap(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:3,4,3", NULL);
	struct groups *groups = (struct groups *)manager_groups(testbed->harness->manager);
	const struct group *broadcast = groups->by_mlid[0];

	for (uint32_t mlid_index = MFT_BLOCK_SIZE; mlid_index < 4 * MFT_BLOCK_SIZE;
	     mlid_index += 11) {
		struct group_params params = broadcast->params;

		params.mgid[8] = mlid_index;

		struct group *group = groups_add(groups, &params, mlid_index);

		for (uint32_t i = 0; i < broadcast->member_count; i++)
			groups_set_join_state(groups, group, broadcast->members[i].port_guid,
					      JOIN_FULL);
	}
	sm_harness_wake(testbed->harness);
	settle(testbed);
	assert_int_not_equal(drain_each_in_turn(testbed), 0);
}

/* Makes a switch refuse one Set(LFT), by changing its block number to one that does not exist. */
struct write_breaker {
	struct sm_harness_tap tap;
	unsigned countdown;
};

enum { NO_SUCH_BLOCK = 1 << 20 };

static void break_write(struct sm_harness_tap *tap, uint8_t *mad)
{
	struct write_breaker *write_breaker = CONTAINER_OF(tap, struct write_breaker, tap);

	if (mad_is_smp(mad) && get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_LINEAR_FT &&
	    mad[MAD_METHOD] == UMAD_METHOD_SET && write_breaker->countdown &&
	    !--write_breaker->countdown)
		put32(mad + MAD_MODIFIER, get32(mad + MAD_MODIFIER) | NO_SUCH_BLOCK);
}

static void restore_modifier(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	if (mad_is_smp(mad) && get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_LINEAR_FT)
		put32(mad + MAD_MODIFIER, get32(mad + MAD_MODIFIER) & ~NO_SUCH_BLOCK);
}

/* One LID's move can depend on another's, so a failed write must delay all blocks' later waves. */
static void a_refused_lft_block_loses_no_route(void **state)
{
	const char *const settings[] = { "routing", "fattree", "lmc", "4", NULL };
	struct testbed *testbed = scenario_up(state, "torus:1,6", settings);
	struct write_breaker write_breaker = { .tap = { restore_modifier,
							.corrupt = break_write } };

	testbed->harness->tap = &write_breaker.tap;
	for (unsigned round = 0; round < 24; round++) {
		write_breaker.countdown = 1 + round % 8;
		assert_harmless(any_move(testbed), round);
	}
	testbed->harness->tap = NULL;
	assert_in_range(sim_stats(testbed->sim)->rejected_sets[SIM_REJECTED_VALUE], 12, 24);
}

static void adopted_multicast_trees_have_no_longer_gaps(void **state)
{
	struct testbed *testbed = scenario_up(state, "tree:3,4,3", NULL);

	for (uint32_t sw = 0; sw < model_of(testbed)->switch_count; sw++) {
		restart(testbed);

		uint32_t port = fabric_switch_node(model_of(testbed), sw)->first_port;

		if (!is_drainable(testbed, port))
			continue;

		struct write_audit audit = drain(testbed, port);

		assert_false(audit.was_refused);
		assert_harmless(audit, sw);
		assert_int_equal(audit.delays, 0);
		assert_false(undrain(testbed, 0).was_refused);
	}
}

/* With one core mute and a link of the other sidelined, this cable has no lossless order. */
static void a_lossy_drain_changes_nothing_unless_it_is_forced(void **state)
{
	struct testbed *testbed = scenario_up_slow(state, "tree3:1,2,2,3,1",
						   (const char *[]){ "routing", "fattree", NULL });

	sim_mute(testbed->sim, scenario_node(testbed, "core1-0"), true);
	testbed_run(testbed, SIM_S(20));
	sim_flap(testbed->sim, scenario_port(testbed, "mid0-0:3"), SIM_MS(300), 8);
	testbed_run(testbed, SIM_S(4));
	scenario_clear_stats(testbed);
	client_assert_refusal(client_ask(testbed, "drain mid2-1:1"), "--force takes the loss");
	testbed_run(testbed, SIM_S(5));
	assert_int_equal(testbed_sets(testbed), 0);
	assert_int_equal(drain_items_of(testbed)->drains.count, 0);

	uint64_t route_withdrawals = manager_status(testbed->harness->manager)->route_withdrawals;

	/* The drain takes effect, but is not called safe while a switch lacks the new routes. */
	testbed_audit_writes(testbed);
	client_assert_refusal(client_ask(testbed, "drain mid2-1:1 --force"),
			      "not safe to pull: core1-0");
	assert_int_equal(drain_items_of(testbed)->drains.count, 1);
	assert_int_equal(manager_status(testbed->harness->manager)->route_withdrawals,
			 route_withdrawals + 1);
	sim_mute(testbed->sim, scenario_node(testbed, "core1-0"), false);
	scenario_converge(testbed);
	client_assert_true(client_ask(testbed, "drain mid2-1:1"), "lossless");
	sim_unlink(testbed->sim, scenario_port(testbed, "mid2-1:1"));
	assert_int_equal(scenario_lost_pairs(testbed), 0);
}

/* The mute switch sends a LID down to leaf0-0, whose new route would send it back up. */
static void a_drain_makes_no_loop_through_a_mute_switch(void **state)
{
	struct fabric *fabric = scenario_shape("tree3:2,2,2,2,1");

	fabric->own_port = fabric->nodes[6].first_port + 1;

	struct testbed *testbed =
		scenario_start(state, fabric, (const char *[]){ "routing", "fattree", NULL });
	struct place place;
	struct error err;

	settle(testbed);
	restart(testbed);
	sim_mute(testbed->sim, scenario_node(testbed, "mid0-0"), true);
	testbed_run(testbed, SIM_S(20));
	sim_flap(testbed->sim, scenario_port(testbed, "core1-0:1"), SIM_MS(300), 8);
	testbed_run(testbed, SIM_S(4));
	assert_int_equal(sim_audit_loops(testbed->sim, 0, &err), 0);
	assert_int_equal(fabric_lookup(model_of(testbed), "mid0-0:1", &place, &err), 0);
	assert_harmless(drain(testbed, place.port), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(drains_lose_no_route_between_hosts),
		SCENARIO(drains_lose_no_route_beside_sidelined_links_and_mute_switches),
		SCENARIO(on_a_tree_no_other_write_prolongs_a_multicast_gap),
		SCENARIO(a_refused_lft_block_loses_no_route),
		SCENARIO(adopted_multicast_trees_have_no_longer_gaps),
		SCENARIO(a_drain_makes_no_loop_through_a_mute_switch),
		SCENARIO(a_lossy_drain_changes_nothing_unless_it_is_forced),
	};

	seed_count = argc > 1 ? strtoull(argv[1], NULL, 10) : seed_count;
	first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : first_seed;
	log_set_level(seed_count == 1 ? LEVEL_DEBUG : LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
