/*
 * Seeded drains and undrains, judged by the emulator after every single write.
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
#include "tests/soak/harness/client.h"
#include "tests/unit/joins.h"
#include "util/alloc.h"
#include "util/log.h"

enum { MOVES_PER_SEED = 6 };

static uint64_t seed_count = 60, first_seed = 1;

static void settle(struct world *world)
{
	scenario_converge(world);
	world_run(world, SIM_S(2));
}

static void restart(struct world *world)
{
	sm_harness_stop(world->harness);
	sm_harness_start(world->harness);
	settle(world);
}

static struct record_drains *drain_items_of(const struct world *world)
{
	return manager_record_drains(world->harness->manager);
}

static const struct fabric *model_of(const struct world *world)
{
	return manager_view(world->harness->manager)->fabric;
}

/* Tries a change as `weftctl drain` does. A trial changes nothing, whatever its verdict. */
static bool is_lossless(struct world *world, struct drain change, bool is_undrain)
{
	static struct drain_trial trial; /* The sweep still borrows it after a failed assertion. */
	struct drains before = { 0 };
	struct plan *plan = plan_get(manager_view(world->harness->manager)->plan);
	uint64_t sets = world_sets(world);

	trial = (struct drain_trial){ change, .is_undrain = is_undrain };
	drains_copy(&before, &drain_items_of(world)->drains);
	assert_true(sweep_try_drain(manager_sweep(world->harness->manager), &trial));
	sm_harness_wake(world->harness);
	for (int i = 0; i < 3000 && trial.verdict == TRIAL_PENDING; i++)
		world_run(world, SIM_MS(10));
	if (trial.verdict != TRIAL_LOSSLESS) {
		assert_int_equal(trial.verdict, TRIAL_LOSSY);
		log_info("REFUSED");
		world_run(world, SIM_S(2));
		assert_int_equal(world_sets(world), sets);
		assert_true(plan_routes_alike(plan, manager_view(world->harness->manager)->plan));
	}
	assert_true(drains_equal(&before, &drain_items_of(world)->drains));
	free(before.list);
	plan_put(plan);
	return trial.verdict == TRIAL_LOSSLESS;
}

/* `port` is the manager's. */
static struct watch drain(struct world *world, uint32_t port)
{
	const struct fabric *model = model_of(world);
	struct drain change = { fabric_node_of(model, port)->guid,
				.number = model->ports[port].number };

	log_info("DRAIN: %s", port_label(model, port).text);
	if (!is_lossless(world, change, false))
		return (struct watch){ .was_refused = true };
	record_drains_add(drain_items_of(world), &change);

	struct watch watch = watch_steering(world);

	/* A mute switch keeps the routes of its own hosts. */
	assert_true(has_mute_switch(world) ||
		    !impact_carries_hosts(manager_view(world->harness->manager), port));
	return watch;
}

static struct watch undrain(struct world *world, size_t index)
{
	uint32_t port = drain_port(&drain_items_of(world)->drains.list[index], model_of(world));

	log_info("UNDRAIN: %s", port_label(model_of(world), port).text);
	if (!is_lossless(world, drain_items_of(world)->drains.list[index], true))
		return (struct watch){ .was_refused = true };
	record_drains_remove(drain_items_of(world), index);
	return watch_steering(world);
}

/* Whether it is a switch, or a cable between switches, that `weftctl drain` would take. */
static bool is_drainable(const struct world *world, uint32_t port)
{
	const struct fabric *model = model_of(world);
	const struct drains *drains = &drain_items_of(world)->drains;
	uint32_t peer = model->ports[port].peer;

	return fabric_is_switch_port(model, port) &&
	       (!model->ports[port].number || fabric_is_switch_port(model, peer)) &&
	       drains_find(drains, model, port) == NO_INDEX &&
	       drains_find(drains, model, peer) == NO_INDEX &&
	       !impact_casualties(model, drains, port).hosts;
}

/* NO_INDEX if a few tries find none. */
static uint32_t any_drainable(struct world *world)
{
	const struct fabric *model = model_of(world);

	for (int tries = 0; model->switch_count && tries < 50; tries++) {
		const struct node *node =
			fabric_switch_node(model, rng_below(&world->rng, model->switch_count));
		unsigned number = rng_chance(&world->rng, 0.3)
					  ? 0
					  : rng_below(&world->rng, node->port_count + 1);

		if (is_drainable(world, node->first_port + number))
			return node->first_port + number;
	}
	return NO_INDEX;
}

static void assert_harmless(struct watch watch, uint64_t seed)
{
	if (watch.most_lost_pairs || watch.duplicates || watch.loops)
		fail_msg("seed %" PRIu64 ": %u lost routes, %u duplicates, %u states with a loop",
			 seed, watch.most_lost_pairs, watch.duplicates, watch.loops);
}

/* Now and then, the tables are ones that the manager has adopted. */
static struct world *seeded_world(void **state, uint64_t seed)
{
	struct rng rng = { seed };
	struct fabric *fabric = random_faults_fabric(&rng);
	struct sim_options options = sim_default_options();

	options.seed = seed;
	options.mft_capacity = 128;

	struct world *world = *state =
		world_create(fabric, &options, random_faults_config(&rng, 0, fabric));

	settle(world);
	if (rng_chance(&rng, 0.25))
		restart(world);
	return world;
}

/* Several drains may be in force at once. */
static struct watch any_move(struct world *world)
{
	size_t count = drain_items_of(world)->drains.count;
	uint32_t port = count && rng_chance(&world->rng, 0.5) ? NO_INDEX : any_drainable(world);

	if (port != NO_INDEX)
		return drain(world, port);
	return count ? undrain(world, rng_below(&world->rng, count)) : (struct watch){ 0 };
}

static void no_route_between_hosts_is_ever_lost(void **state)
{
	unsigned writes = 0, moves = 0, gapped = 0, delayed = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		struct world *world = seeded_world(state, seed);

		for (int i = 0; i < MOVES_PER_SEED; i++) {
			struct watch watch = any_move(world);

			assert_harmless(watch, seed);
			assert_false(watch.was_refused);
			assert_int_equal(watch.second_gaps, 0);
			writes += watch.writes;
			moves += watch.writes > 0;
			gapped += watch.gaps > 0;
			delayed += watch.delays > 0;
		}
		scenario_end(state);
	}
	print_message(
		"%u writes in %u moves; %u with a multicast gap, %u with other writes in it\n",
		writes, moves, gapped, delayed);
	assert_true(seed_count == 1 || moves > seed_count);
}

/* Sick fabrics */

enum sickness { HELD_DOWN_LINK = 1, MUTE_SWITCH = 2, ABSENT_HOST = 4, ALL_SICKNESSES = 7 };

/* The emulator's port for one of the manager's. */
static uint32_t true_port(const struct world *world, uint32_t port)
{
	const struct fabric *model = model_of(world), *truth = world_truth(world);

	return fabric_port_at(truth, fabric_node_by_guid(truth, fabric_node_of(model, port)->guid),
			      model->ports[port].number);
}

/* So many flaps have it held down for a minute. */
static void hold_down_a_link(struct world *world)
{
	for (int tries = 0; tries < 10; tries++) {
		uint32_t port = any_drainable(world);

		if (port != NO_INDEX && model_of(world)->ports[port].number) {
			sim_flap(world->sim, true_port(world, port), SIM_MS(300), 8);
			break;
		}
	}
	world_run(world, SIM_S(4));
}

/* One that the manager and the other switches can do without. */
static void mute_a_switch(struct world *world)
{
	const struct fabric *truth = world_truth(world);
	uint32_t own = world->harness->port;

	for (int tries = 0; truth->switch_count && tries < 10; tries++) {
		uint32_t sw = rng_below(&world->rng, truth->switch_count);

		if (sw != fabric_switch_of(truth, own) &&
		    sw != fabric_switch_of(truth, truth->ports[own].peer)) {
			sim_mute(world->sim, truth->switches[sw].node, true);
			break;
		}
	}
	world_run(world, SIM_S(20));
}

static void unplug_a_host(struct world *world)
{
	const struct fabric *truth = world_truth(world);
	uint32_t port = rng_below(&world->rng, truth->port_count);

	while (port < truth->port_count &&
	       (!is_active_host(truth, port) || port == world->harness->port))
		port++;
	if (port < truth->port_count && truth->switch_count)
		sim_unlink(world->sim, port);
	settle(world);
}

static void none_is_lost_beside_sick_links_and_switches(void **state)
{
	unsigned moves = 0, sick_moves = 0, forks = 0, refusing_seeds = 0;

	for (uint64_t seed = first_seed; seed < first_seed + seed_count; seed++) {
		struct world *world = seeded_world(state, seed);
		enum sickness sickness = 1 + seed % ALL_SICKNESSES;
		bool has_refused = false;

		if (sickness & ABSENT_HOST)
			unplug_a_host(world);
		if (sickness & MUTE_SWITCH)
			mute_a_switch(world);
		if (sickness & HELD_DOWN_LINK)
			hold_down_a_link(world);
		for (int i = 0; i < MOVES_PER_SEED; i++) {
			struct watch watch = any_move(world);

			assert_harmless(watch, seed);
			moves += watch.writes > 0;
			sick_moves += watch.writes && is_sick(world);
			has_refused |= watch.was_refused;
			forks += watch.writes && watch.fork != NO_INDEX;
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

/* Returns the gaps. */
static unsigned drain_each_in_turn(struct world *world)
{
	unsigned gaps = 0;

	for (uint32_t port = 0; port < model_of(world)->port_count; port++) {
		if (!is_drainable(world, port) || port > model_of(world)->ports[port].peer)
			continue;

		struct watch out = drain(world, port);

		assert_false(out.was_refused);

		struct watch back = undrain(world, 0);

		assert_false(back.was_refused);
		assert_harmless(out, port);
		assert_harmless(back, port);
		assert_int_equal(out.delays, 0);
		assert_true(model_of(world)->ports[port].number || !out.waits);
		assert_int_equal(back.gaps, 0);
		gaps += out.gaps;
	}
	return gaps;
}

/* No order of writes moves a branch between members without a gap; see doc/routing.md. */
static void on_a_tree_a_gap_is_one_pruning_and_one_graft(void **state)
{
	struct world *world = scenario_up(state, "tree:3,4,3", NULL);
	struct groups *groups = (struct groups *)manager_groups(world->harness->manager);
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
	sm_harness_wake(world->harness);
	settle(world);
	assert_int_not_equal(drain_each_in_turn(world), 0);
}

/* Has a switch refuse one write of a forwarding table, by asking for a block that it lacks. */
struct saboteur {
	struct sm_harness_tap tap;
	unsigned countdown;
};

enum { NO_SUCH_BLOCK = 1 << 20 };

static void spoil_write(struct sm_harness_tap *tap, uint8_t *mad)
{
	struct saboteur *saboteur = CONTAINER_OF(tap, struct saboteur, tap);

	if (mad_is_smp(mad) && get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_LINEAR_FT &&
	    mad[MAD_METHOD] == UMAD_METHOD_SET && saboteur->countdown && !--saboteur->countdown)
		put32(mad + MAD_MODIFIER, get32(mad + MAD_MODIFIER) | NO_SUCH_BLOCK);
}

static void hide_spoiling(struct sm_harness_tap *tap, uint8_t *mad, size_t length)
{
	if (mad_is_smp(mad) && get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_LINEAR_FT)
		put32(mad + MAD_MODIFIER, get32(mad + MAD_MODIFIER) & ~NO_SUCH_BLOCK);
}

/* One LID makes way for another, so a write that fails must hold back every block's waves. */
static void a_failed_write_does_no_harm(void **state)
{
	const char *const settings[] = { "routing", "fattree", "lmc", "4", NULL };
	struct world *world = scenario_up(state, "torus:1,6", settings);
	struct saboteur saboteur = { .tap = { hide_spoiling, .spoil = spoil_write } };

	world->harness->tap = &saboteur.tap;
	for (unsigned round = 0; round < 24; round++) {
		saboteur.countdown = 1 + round % 8;
		assert_harmless(any_move(world), round);
	}
	world->harness->tap = NULL;
	assert_in_range(sim_stats(world->sim)->rejected_sets[SIM_REJECTED_VALUE], 12, 24);
}

static void adopted_trees_move_as_briefly(void **state)
{
	struct world *world = scenario_up(state, "tree:3,4,3", NULL);

	for (uint32_t sw = 0; sw < model_of(world)->switch_count; sw++) {
		restart(world);

		uint32_t port = fabric_switch_node(model_of(world), sw)->first_port;

		if (!is_drainable(world, port))
			continue;

		struct watch watch = drain(world, port);

		assert_false(watch.was_refused);
		assert_harmless(watch, sw);
		assert_int_equal(watch.delays, 0);
		assert_false(undrain(world, 0).was_refused);
	}
}

/* With one core mute and a link of the other held down, no order is found for this cable. */
static void a_lossy_drain_changes_nothing_unless_it_is_forced(void **state)
{
	struct world *world = scenario_up_slow(state, "tree3:1,2,2,3,1",
					       (const char *[]){ "routing", "fattree", NULL });

	sim_mute(world->sim, scenario_node(world, "core1-0"), true);
	world_run(world, SIM_S(20));
	sim_flap(world->sim, scenario_port(world, "mid0-0:3"), SIM_MS(300), 8);
	world_run(world, SIM_S(4));
	scenario_clear_stats(world);
	client_assert_refusal(client_ask(world, "drain mid2-1:1"), "--force takes the loss");
	world_run(world, SIM_S(5));
	assert_int_equal(world_sets(world), 0);
	assert_int_equal(drain_items_of(world)->drains.count, 0);

	uint64_t lossy_rewrites = manager_status(world->harness->manager)->lossy_rewrites;

	/* It is made, but not called safe while a switch lacks the new routes. */
	world_audit_writes(world);
	client_assert_refusal(client_ask(world, "drain mid2-1:1 --force"),
			      "not safe to pull: core1-0");
	assert_int_equal(drain_items_of(world)->drains.count, 1);
	assert_int_equal(manager_status(world->harness->manager)->lossy_rewrites,
			 lossy_rewrites + 1);
	sim_mute(world->sim, scenario_node(world, "core1-0"), false);
	scenario_converge(world);
	client_assert_true(client_ask(world, "drain mid2-1:1"), "lossless");
	sim_unlink(world->sim, scenario_port(world, "mid2-1:1"));
	assert_int_equal(scenario_lost_pairs(world), 0);
}

/* The mute switch sends a LID down to leaf0-0, from where the new routes would bring it back. */
static void a_drain_makes_no_loop_through_a_mute_switch(void **state)
{
	struct fabric *fabric = scenario_shape("tree3:2,2,2,2,1");

	fabric->own_port = fabric->nodes[6].first_port + 1;

	struct world *world =
		scenario_start(state, fabric, (const char *[]){ "routing", "fattree", NULL });
	struct place place;
	struct error err;

	settle(world);
	restart(world);
	sim_mute(world->sim, scenario_node(world, "mid0-0"), true);
	world_run(world, SIM_S(20));
	sim_flap(world->sim, scenario_port(world, "core1-0:1"), SIM_MS(300), 8);
	world_run(world, SIM_S(4));
	assert_int_equal(sim_audit_loops(world->sim, 0, &err), 0);
	assert_int_equal(fabric_lookup(model_of(world), "mid0-0:1", &place, &err), 0);
	assert_harmless(drain(world, place.port), 0);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		SCENARIO(no_route_between_hosts_is_ever_lost),
		SCENARIO(none_is_lost_beside_sick_links_and_switches),
		SCENARIO(on_a_tree_a_gap_is_one_pruning_and_one_graft),
		SCENARIO(a_failed_write_does_no_harm),
		SCENARIO(adopted_trees_move_as_briefly),
		SCENARIO(a_drain_makes_no_loop_through_a_mute_switch),
		SCENARIO(a_lossy_drain_changes_nothing_unless_it_is_forced),
	};

	seed_count = argc > 1 ? strtoull(argv[1], NULL, 10) : seed_count;
	first_seed = argc > 2 ? strtoull(argv[2], NULL, 10) : first_seed;
	log_set_level(seed_count == 1 ? LEVEL_DEBUG : LEVEL_ERROR);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
