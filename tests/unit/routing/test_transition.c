/* Checks every state between two sets of tables, with a search for loops that is the test's own. */
#include "tests/unit/unit.h"

#include <stdlib.h>

#include "routing/router.h"
#include "routing/update/lossless.h"
#include "tests/unit/routing/routes.h"
#include "util/alloc.h"

/* The judge */

static uint32_t next_link(const struct fabric *fabric, const struct plan *tables, uint32_t sw,
			  uint32_t lid)
{
	const struct node *node = fabric_switch_node(fabric, sw);
	uint8_t number = plan_port(tables, sw, lid);
	uint32_t port = node->first_port + number;

	return number <= node->port_count && fabric_is_trunk(fabric, port) &&
			       fabric->ports[port].state == PORT_ACTIVE
		       ? port
		       : NO_INDEX;
}

enum { LANES = 2, TURNS = 16 * LANES };

/* By port * LANES + lane: a bit for each port and lane of the far switch that packets go on to. */
static uint32_t *find_turns(const struct fabric *fabric, const struct plan *tables,
			    const struct plan *lanes)
{
	uint32_t *turns = xcalloc(fabric->port_count * LANES, sizeof(*turns));

	for (uint32_t start = 0; start < tables->switch_count * tables->lid_count; start++) {
		uint32_t sw = start / tables->lid_count, lid = start % tables->lid_count;
		uint32_t from = NO_INDEX, in = 0, link;

		for (uint32_t hops = 0; hops <= 2 * fabric->switch_count &&
					(link = next_link(fabric, tables, sw, lid)) != NO_INDEX;
		     hops++) {
			unsigned out = fabric->ports[link].number;
			unsigned lane = plan_lane(
				lanes, sw, fabric_switch_node(fabric, sw)->port_count, in, out);

			assert_true(lane < LANES && out * LANES < TURNS);
			if (from != NO_INDEX)
				turns[from] |= 1u << (out * LANES + lane);
			from = link * LANES + lane;
			in = fabric->ports[fabric->ports[link].peer].number;
			sw = fabric_switch_of(fabric, fabric->ports[link].peer);
		}
	}
	return turns;
}

enum { FRESH, OPEN, CLOSED };

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the small fabric has links. */
static bool leads_to_cycle(const struct fabric *fabric, const uint32_t *turns, uint32_t channel,
			   uint8_t *marks)
{
	if (marks[channel] || !turns[channel])
		return marks[channel] == OPEN;

	uint32_t far = fabric_node_of(fabric, fabric->ports[channel / LANES].peer)->first_port;

	marks[channel] = OPEN;
	for (unsigned turn = 0; turn < TURNS; turn++)
		if (turns[channel] >> turn & 1 &&
		    leads_to_cycle(fabric, turns, far * LANES + turn, marks))
			return true;
	marks[channel] = CLOSED;
	return false;
}

static bool has_loop(const struct fabric *fabric, const struct plan *tables,
		     const struct plan *lanes)
{
	uint32_t *turns = find_turns(fabric, tables, lanes);
	uint8_t *marks = xcalloc(fabric->port_count, LANES);
	bool found = false;

	for (uint32_t channel = 0; channel < fabric->port_count * LANES && !found; channel++)
		found = leads_to_cycle(fabric, turns, channel, marks);
	free(marks);
	free(turns);
	return found;
}

static bool is_host(const struct fabric *fabric, uint32_t port)
{
	return fabric_lid_of(fabric, port) && fabric->ports[port].number;
}

/* Either host may be absent. */
static bool arrives(const struct fabric *fabric, const struct plan *tables, uint32_t from,
		    uint32_t to)
{
	uint32_t sw = fabric_switch_of(fabric, fabric->ports[from].last_peer),
		 lid = fabric_lid_of(fabric, to);

	for (uint32_t hops = 0, link;
	     hops < fabric->switch_count && (link = next_link(fabric, tables, sw, lid)) != NO_INDEX;
	     hops++)
		sw = fabric_switch_of(fabric, fabric->ports[link].peer);
	return plan_port(tables, sw, lid) != NO_ROUTE &&
	       fabric_switch_node(fabric, sw)->first_port + plan_port(tables, sw, lid) ==
		       fabric->ports[to].last_peer;
}

/* Pairs of hosts that `before` connects, and `now` does not. */
static unsigned count_cut(const struct fabric *fabric, const struct plan *before,
			  const struct plan *now)
{
	unsigned cut = 0;

	for (uint32_t from = 0; from < fabric->port_count; from++)
		for (uint32_t to = 0; is_host(fabric, from) && to < fabric->port_count; to++)
			cut += is_host(fabric, to) && !arrives(fabric, now, from, to) &&
			       arrives(fabric, before, from, to);
	return cut;
}

/* The switches */

struct rig {
	struct fabric *fabric;
	const char *engine;
	struct plan *held, *plan;
	struct transition transition;
	struct rng rng;
};

static struct plan *copy_tables(const struct fabric *fabric, const struct plan *plan)
{
	struct plan *copy = plan_create(plan->switch_count, plan->lid_count);

	copy->lane_count = plan->lane_count;
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		size_t side = fabric_switch_node(fabric, sw)->port_count + 1;

		copy->lft[sw] = lft_copy(plan->lft[sw]);
		if (plan->turn_vl)
			memcpy(plan_add_lanes(copy, sw, side - 1), plan->turn_vl[sw], side * side);
	}
	plan_copy_trees(copy, plan);
	return copy;
}

static void hold(struct rig *rig, struct plan *tables)
{
	plan_put(rig->held);
	rig->held = tables;
}

/* Routes anew, or as a repair of the last plan, and puts the writes in order. */
static void replan(struct rig *rig, bool anew)
{
	struct channels *proof;
	struct error err;
	struct route_request request = { rig->fabric, rig->engine,
					 .previous = anew ? NULL : rig->plan, .proof = &proof };
	struct plan *plan = router_plan(&request, &err);

	assert_non_null(plan);
	plan_put(rig->plan);
	rig->plan = plan;
	rig->held = rig->held ?: copy_tables(rig->fabric, plan);
	transition_release(&rig->transition);
	rig->transition = transition_plan(proof, rig->held);
	channels_destroy(proof);
}

static void activate(struct fabric *fabric)
{
	for (uint32_t port = 0; port < fabric->port_count; port++)
		if (fabric->ports[port].peer != NO_INDEX)
			fabric->ports[port].state = PORT_ACTIVE;
}

static struct rig rig_up(const char *shape, const char *engine, unsigned seed)
{
	char *description = xasprintf("%s --scramble --seed %u", shape, seed);
	struct rig rig = { routes_shape(description, 0), engine, .rng = { seed } };

	free(description);
	activate(rig.fabric);
	replan(&rig, true);
	return rig;
}

static void rig_release(struct rig *rig)
{
	transition_release(&rig->transition);
	plan_put(rig->plan);
	plan_put(rig->held);
	fabric_destroy(rig->fabric);
}

static uint32_t any_trunk(struct rig *rig)
{
	for (;;) {
		uint32_t port = rng_below(&rig->rng, rig->fabric->port_count);

		if (fabric_is_trunk(rig->fabric, port) && !rig->fabric->ports[port].sidelined)
			return port;
	}
}

static void hold_down(struct fabric *fabric, uint32_t port)
{
	struct port *near = &fabric->ports[port], *far = &fabric->ports[near->peer];

	near->sidelined = far->sidelined = true;
	near->state = far->state = PORT_INIT;
}

/* Writing */

static void apply(const struct rig *rig, struct plan *tables, size_t index)
{
	const struct block_write *write = &rig->transition.writes[index];

	assert_true(!rig->fabric->switches[write->sw].frozen ||
		    rig->fabric->switches[write->sw].lossy);
	for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++) {
		uint32_t lid = write->block * LFT_BLOCK_SIZE + i;
		uint8_t *port = &tables->lft[write->sw]->port[lid];

		if (rig->transition.contents)
			*port = rig->transition.contents[index][i];
		else if (bitset_has(&write->renewed, i))
			*port = plan_port(rig->plan, write->sw, lid);
		else if (bitset_has(&write->withdrawn, i))
			*port = NO_ROUTE;
	}
}

/* By write: for how many others it waits. Checks all that the header says of the arrays. */
static uint32_t *count_prerequisites(const struct transition *transition)
{
	uint32_t *counts = xcalloc(transition->count, sizeof(*counts));

	assert_in_range(transition->repair_count, transition->withdrawal_count, transition->count);
	for (size_t i = 0; i < transition->count; i++) {
		const struct block_write *write = &transition->writes[i];

		assert_int_equal(write->wave == 0, i < transition->withdrawal_count);
		assert_true(!i || write[-1].wave <= write->wave);
		assert_int_equal(counts[i], write->prerequisite_count);
		for (uint32_t k = 0; k < write->follower_count; k++) {
			uint32_t follower = transition->followers[write->first_follower + k];

			assert_true(transition->writes[follower].wave > write->wave);
			counts[follower]++;
		}
	}
	return counts;
}

enum { WRITTEN = UINT32_MAX };

/*
 * Picks a write before `end` that may be sent. The last one is likeliest to expose a missing rule.
 */
static size_t pick(struct rig *rig, const uint32_t *waits, size_t end)
{
	const struct transition *transition = &rig->transition;
	size_t first = 0, chosen = 0, ready = 0;
	bool takes_last = rng_chance(&rig->rng, 0.5);

	while (waits[first] == WRITTEN)
		first++;

	unsigned wave = transition->writes[first].wave;
	bool is_barrier = !wave || transition->contents;

	for (size_t i = first; i < end && (!is_barrier || transition->writes[i].wave == wave); i++)
		if (!waits[i] && (!rng_below(&rig->rng, ++ready) || takes_last))
			chosen = i;
	assert_true(ready > 0);
	return chosen;
}

/*
 * Takes the switches through `steps` of the writes before `end`, in a random order that obeys only
 * what it must. Returns how often a working pair of hosts was cut off.
 */
static unsigned walk_part(struct rig *rig, size_t steps, size_t end)
{
	const struct transition *transition = &rig->transition;
	struct plan *tables = copy_tables(rig->fabric, rig->held);
	uint32_t *waits = count_prerequisites(transition);
	bool began_safe = !has_loop(rig->fabric, tables, tables);
	unsigned cut = 0;

	for (size_t step = 0; step < steps; step++) {
		size_t index = pick(rig, waits, end);
		const struct block_write *write = &transition->writes[index];
		bool has_new_lanes = write->wave && index >= transition->lead_in;

		apply(rig, tables, index);
		waits[index] = WRITTEN;
		for (uint32_t k = 0; k < write->follower_count; k++)
			waits[transition->followers[write->first_follower + k]]--;
		cut += count_cut(rig->fabric, rig->held, tables);
		if (began_safe || write->wave)
			assert_false(
				has_loop(rig->fabric, tables, has_new_lanes ? rig->plan : tables));
	}
	free(waits);
	hold(rig, tables);
	return cut;
}

static unsigned walk(struct rig *rig)
{
	unsigned cut = walk_part(rig, rig->transition.count, rig->transition.count);
	struct plan *tables = copy_tables(rig->fabric, rig->plan);

	for (uint32_t sw = 0; sw < tables->switch_count; sw++) {
		if (rig->fabric->switches[sw].frozen)
			memcpy(tables->lft[sw]->port, rig->held->lft[sw]->port, tables->lid_count);
		assert_memory_equal(rig->held->lft[sw]->port, tables->lft[sw]->port,
				    tables->lid_count);
	}
	hold(rig, tables);
	return cut;
}

static void write_repairs(struct rig *rig)
{
	walk_part(rig, rig->transition.repair_count, rig->transition.repair_count);
}

/* The first order */

static const char *const shapes[] = { "torus:3,4,4", "random:2,12,4", "tree3:3,3,2,3,2" };

static void scatter_entries(struct rig *rig, unsigned count)
{
	while (count--)
		rig->held->lft[rng_below(&rig->rng, rig->held->switch_count)]
			->port[rng_below(&rig->rng, rig->held->lid_count)] =
			rng_below(&rig->rng, 9);
}

static void any_tables_can_be_replaced(void **state)
{
	for (unsigned seed = 0; seed < 30; seed++) {
		struct rig rig = rig_up(shapes[seed % ARRAY_SIZE(shapes)], "fattree", seed);

		/* A few stray entries leave the tables free of loops; many do not. */
		scatter_entries(&rig, 1u << seed % 10);
		replan(&rig, true);
		walk(&rig);
		rig_release(&rig);
	}
}

static void a_cable_of_a_tree_goes_and_returns_and_no_working_pair_notices(void **state)
{
	struct rig rig = rig_up("tree3:3,3,3,3,3", "fattree", 1);
	unsigned cables = 0;

	for (uint32_t port = 0; port < rig.fabric->port_count; port++) {
		uint32_t peer = rig.fabric->ports[port].peer;

		if (!fabric_is_trunk(rig.fabric, port) || peer < port)
			continue;
		fabric_disconnect(rig.fabric, port);
		replan(&rig, false);
		assert_int_equal(walk(&rig), 0);

		fabric_connect(rig.fabric, port, peer);
		activate(rig.fabric);
		replan(&rig, false);
		assert_false(rig.transition.repairs);
		assert_int_equal(walk(&rig), 0);
		cables++;
	}
	assert_int_equal(cables, 54);
	rig_release(&rig);
}

/* Lanes are not followed from one broken-off rewrite to the next, so those take one lane. */
static void writes_may_stop_anywhere_and_the_repairs_mend_every_route(void **state)
{
	for (unsigned seed = 0; seed < 36; seed++) {
		bool has_lanes = seed % 2;
		struct rig rig = rig_up(shapes[seed % ARRAY_SIZE(shapes)],
					has_lanes ? "general" : "fattree", seed);

		for (int round = 0; round < 2; round++) {
			const struct transition *transition = &rig.transition;
			uint32_t port = any_trunk(&rig), peer = rig.fabric->ports[port].peer;

			fabric_disconnect(rig.fabric, port);
			if (!routes_connected(rig.fabric))
				fabric_connect(rig.fabric, port, peer);
			activate(rig.fabric);
			replan(&rig, !has_lanes && !round);

			struct plan *start = plan_get(rig.held);

			write_repairs(&rig);
			assert_int_equal(count_cut(rig.fabric, rig.plan, rig.held), 0);
			hold(&rig, start);
			if (has_lanes || round)
				walk(&rig);
			else
				walk_part(&rig, rng_below(&rig.rng, transition->count + 1),
					  transition->count);
		}
		rig_release(&rig);
	}
}

/* A leaf's entries for hosts elsewhere are valid whichever spine they name. */
static void rotate_uplinks(struct rig *rig, unsigned hosts, unsigned spines)
{
	for (uint32_t port = 0; port < rig->fabric->port_count; port++) {
		for (uint32_t sw = 0; is_host(rig->fabric, port) && sw < rig->held->switch_count;
		     sw++) {
			uint8_t *entry =
				&rig->held->lft[sw]->port[fabric_lid_of(rig->fabric, port)];

			if (*fabric_switch_node(rig->fabric, sw)->description == 'l' &&
			    *entry > hosts)
				*entry = hosts + 1 + (*entry - hosts) % spines;
		}
	}
}

static struct rig tree_up(void)
{
	struct rig rig = { routes_shape("tree:8,14,4", 0), .engine = "fattree" };

	activate(rig.fabric);
	replan(&rig, true);
	return rig;
}

static void a_repair_waits_for_no_rewrite_in_its_own_blocks(void **state)
{
	struct rig rig = tree_up();

	rotate_uplinks(&rig, 8, 4);
	fabric_disconnect(rig.fabric, routes_port(rig.fabric, "leaf5", "spine2"));
	replan(&rig, false);
	assert_true(rig.transition.repairs);

	/* Each leaf needs the block with leaf5's hosts, and leaf5 all of its own. */
	size_t blocks = rig.plan->lid_count / LFT_BLOCK_SIZE;

	assert_true(rig.transition.count >= 14 * 2);
	assert_in_range(rig.transition.repair_count, 14, 14 + 2 * blocks);
	write_repairs(&rig);
	assert_int_equal(count_cut(rig.fabric, rig.plan, rig.held), 0);
	rig_release(&rig);
}

static void a_calm_repair_writes_no_block_twice(void **state)
{
	struct rig rig = tree_up();
	const struct transition *transition = &rig.transition;

	fabric_disconnect(rig.fabric, routes_port(rig.fabric, "leaf5", "spine2"));
	replan(&rig, false);
	assert_true(transition->count >= 14);
	for (size_t i = 0; i < transition->count; i++)
		for (size_t k = 0; k < i; k++)
			assert_false(transition->writes[i].sw == transition->writes[k].sw &&
				     transition->writes[i].block == transition->writes[k].block);
	rig_release(&rig);
}

static void a_new_host_needs_no_repair_but_a_withdrawn_route_does(void **state)
{
	struct rig rig = tree_up();
	struct port *host =
		&rig.fabric
			 ->ports[fabric_port_at(rig.fabric, routes_node(rig.fabric, "h00003"), 1)];
	uint32_t own = fabric_switch_of(rig.fabric, host->peer);

	for (uint32_t sw = 0; sw < rig.held->switch_count; sw++)
		if (sw != own)
			rig.held->lft[sw]->port[fabric_lid_of(
				rig.fabric,
				fabric_port_at(rig.fabric, routes_node(rig.fabric, "h00003"), 1))] =
				NO_ROUTE;
	replan(&rig, false);
	assert_true(rig.transition.repairs);
	assert_int_equal(rig.transition.repair_count, rig.held->switch_count - 1);

	host->state = PORT_INIT;
	replan(&rig, false);
	assert_false(rig.transition.repairs);
	assert_int_equal(rig.transition.repair_count, 0);

	host->state = PORT_ACTIVE;
	rig.held->lft[own]->port[fabric_lid_of(
		rig.fabric, fabric_port_at(rig.fabric, routes_node(rig.fabric, "h00003"), 1))] =
		NO_ROUTE;
	replan(&rig, false);
	assert_false(rig.transition.repairs);
	assert_int_equal(rig.transition.count, rig.held->switch_count);
	rig_release(&rig);
}

static void a_route_over_a_link_that_is_held_down_is_broken(void **state)
{
	struct rig rig = tree_up();

	hold_down(rig.fabric, routes_port(rig.fabric, "leaf5", "spine2"));
	replan(&rig, false);
	assert_true(rig.transition.repairs);
	write_repairs(&rig);
	assert_int_equal(count_cut(rig.fabric, rig.plan, rig.held), 0);
	rig_release(&rig);
}

/* A plan that is made anew knows nothing of the frozen switch's row. */
static void a_frozen_row_counts_although_the_plan_has_another(void **state)
{
	unsigned differing = 0;

	for (unsigned seed = 0; seed < 30; seed++) {
		struct rig rig = rig_up(shapes[seed % 2], "fattree", seed);
		uint32_t sw = rng_below(&rig.rng, rig.fabric->switch_count);

		rig.fabric->switches[sw].frozen = true;
		replan(&rig, true);
		differing += memcmp(rig.held->lft[sw]->port, rig.plan->lft[sw]->port,
				    rig.plan->lid_count) != 0;
		walk(&rig);
		assert_int_equal(count_cut(rig.fabric, rig.plan, rig.held), 0);
		rig_release(&rig);
	}
	assert_true(differing > 20);
}

static void a_lossy_switch_is_written_if_its_row_would_make_a_loop(void **state)
{
	unsigned looping = 0;

	for (unsigned seed = 0; seed < 30; seed++) {
		struct rig rig = rig_up(shapes[seed % ARRAY_SIZE(shapes)], "fattree", seed);
		uint32_t sw = rng_below(&rig.rng, rig.fabric->switch_count);

		scatter_entries(&rig, 256);
		rig.fabric->switches[sw].frozen = rig.fabric->switches[sw].lossy = true;
		replan(&rig, true);

		struct plan *beside = transition_reachable(rig.fabric, rig.held, rig.plan);

		looping += beside && has_loop(rig.fabric, beside, beside);
		plan_put(beside);
		walk_part(&rig, rig.transition.count, rig.transition.count);
		assert_false(has_loop(rig.fabric, rig.held, rig.plan));
		rig_release(&rig);
	}
	assert_true(looping > 0);
}

static void a_loop_beside_a_mute_switch_is_reported(void **state)
{
	unsigned looping = 0;

	for (unsigned seed = 0; seed < 30; seed++) {
		struct rig rig = rig_up(shapes[seed % ARRAY_SIZE(shapes)], "fattree", seed);
		uint32_t sw = rng_below(&rig.rng, rig.fabric->switch_count);

		scatter_entries(&rig, 256);
		rig.fabric->switches[sw].frozen = true;
		replan(&rig, true);

		struct plan *beside = transition_reachable(rig.fabric, rig.held, rig.plan);

		if (beside && has_loop(rig.fabric, beside, beside)) {
			looping++;
			assert_true(rig.transition.leaves_loop);
			assert_int_equal(rig.transition.looping_switch, sw);
		}
		plan_put(beside);
		rig_release(&rig);
	}
	assert_true(looping > 0);
}

/* The lossless order */

static enum lossless_result improve(struct rig *rig, const atomic_bool *cancelled)
{
	return lossless_improve(&rig->transition, rig->fabric, rig->held, rig->plan, cancelled);
}

static void unplug_hosts(struct rig *rig)
{
	for (uint32_t port = 0; port < rig->fabric->port_count; port++)
		if (is_host(rig->fabric, port) && rng_chance(&rig->rng, 0.3))
			fabric_disconnect(rig->fabric, port);
}

/* The drain may come together with a fault whose routes are not mended yet. */
static void a_drain_is_lossless_beside_what_is_dead_frozen_or_absent(void **state)
{
	unsigned stepped = 0;

	for (unsigned seed = 0; seed < 40; seed++) {
		struct rig rig = rig_up("torus:1,4,5", seed % 2 ? "general" : "fattree", seed);

		if (seed & 2)
			unplug_hosts(&rig);
		if (seed & 4)
			hold_down(rig.fabric, any_trunk(&rig));
		if (seed & 8) {
			rig.fabric->switches[rng_below(&rig.rng, 20)].frozen = true;
			replan(&rig, false);
			walk(&rig);
		}
		rig.fabric->ports[any_trunk(&rig)].avoided = true;
		replan(&rig, false);
		assert_int_equal(improve(&rig, NULL), ORDER_LOSSLESS);
		stepped += rig.transition.contents != NULL;
		assert_int_equal(walk(&rig), 0);
		rig_release(&rig);
	}
	assert_true(stepped > 10);
}

static void a_drain_moves_no_route_onto_a_frozen_switch(void **state)
{
	struct rig rig = rig_up("tree:2,4,2", "fattree", 1);
	const struct node *nodes = rig.fabric->nodes;
	uint32_t frozen = nodes[routes_node(rig.fabric, "spine1")].switch_index;

	rig.fabric->switches[frozen].frozen = true;
	replan(&rig, false);
	walk(&rig);
	rig.fabric->ports[routes_port(rig.fabric, "leaf2", "spine0")].avoided = true;
	replan(&rig, false);
	walk(&rig);
	memset(rig.held->lft[frozen]->port, NO_ROUTE, rig.held->lid_count);
	assert_int_equal(count_cut(rig.fabric, rig.plan, rig.held), 0);
	rig_release(&rig);
}

/* The order of transition_plan() takes routes between hosts away here. */
static struct rig ring_with_a_drain(void)
{
	struct rig rig = rig_up("torus:1,7", "fattree", 1);

	for (;;) {
		uint32_t port = any_trunk(&rig);

		rig.fabric->ports[port].avoided = true;
		replan(&rig, false);

		struct plan *start = plan_get(rig.held);
		unsigned cut = walk(&rig);

		hold(&rig, start);
		if (cut)
			return rig;
		rig.fabric->ports[port].avoided = false;
	}
}

static void a_cancelled_search_changes_nothing(void **state)
{
	struct rig rig = ring_with_a_drain();
	const struct block_write *writes = rig.transition.writes;
	atomic_bool cancelled = true;

	assert_int_equal(improve(&rig, &cancelled), ORDER_CANCELLED);
	assert_ptr_equal(rig.transition.writes, writes);
	cancelled = false;
	assert_int_equal(improve(&rig, &cancelled), ORDER_LOSSLESS);
	assert_int_equal(walk(&rig), 0);
	rig_release(&rig);
}

/* The drain was planned before the switches froze, and they cannot take their part. */
static void a_loss_that_no_order_avoids_is_reported(void **state)
{
	struct rig rig = ring_with_a_drain();
	const struct block_write *writes = rig.transition.writes;

	for (uint32_t sw = 0; sw < rig.fabric->switch_count; sw += 2)
		rig.fabric->switches[sw].frozen = true;
	assert_int_equal(improve(&rig, NULL), ORDER_LOSSY);
	assert_ptr_equal(rig.transition.writes, writes);
	rig_release(&rig);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_tables_can_be_replaced),
		cmocka_unit_test(a_cable_of_a_tree_goes_and_returns_and_no_working_pair_notices),
		cmocka_unit_test(writes_may_stop_anywhere_and_the_repairs_mend_every_route),
		cmocka_unit_test(a_repair_waits_for_no_rewrite_in_its_own_blocks),
		cmocka_unit_test(a_calm_repair_writes_no_block_twice),
		cmocka_unit_test(a_new_host_needs_no_repair_but_a_withdrawn_route_does),
		cmocka_unit_test(a_route_over_a_link_that_is_held_down_is_broken),
		cmocka_unit_test(a_frozen_row_counts_although_the_plan_has_another),
		cmocka_unit_test(a_lossy_switch_is_written_if_its_row_would_make_a_loop),
		cmocka_unit_test(a_loop_beside_a_mute_switch_is_reported),
		cmocka_unit_test(a_drain_is_lossless_beside_what_is_dead_frozen_or_absent),
		cmocka_unit_test(a_drain_moves_no_route_onto_a_frozen_switch),
		cmocka_unit_test(a_cancelled_search_changes_nothing),
		cmocka_unit_test(a_loss_that_no_order_avoids_is_reported),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
