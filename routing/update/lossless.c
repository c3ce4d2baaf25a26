/*
 * An entry gets its new port when the route from there reaches the destination over entries that
 * this wave does not change, and its turns close no cycle. A packet then meets at most one entry
 * that the wave has changed, so the wave's writes may happen in any order.
 */
#include "routing/update/lossless.h"

#include <stdlib.h>
#include <string.h>

#include "routing/engine.h"
#include "routing/update/mixed_tables.h"
#include "routing/update/tree_routes.h"
#include "util/alloc.h"
#include "util/simd.h"

enum { MAX_WAVES = 1000 };

/* What a wave may do, mildest first. Each is tried only if the one before it achieves nothing. */
enum wave_scope {
	ONTO_NEW_ROUTES,
	ONTO_ANY_ROUTES,
	PARK_SWITCH_ROUTES, /* Old routes to LIDs that are not a host's are withdrawn. */
};

/*
 * DIRECT moves each entry straight to its new port. If routes block each other in a circle, BY_TREE
 * first moves them onto the old spanning tree, then changes that tree into the new one branch by
 * branch, and then moves them to their new ports.
 */
enum strategy { DIRECT, BY_TREE };

/*
 * The "lead-in" is the first waves, which are safe beside the old trees and lanes. This says which
 * multicast branches are removed after it: none; the old ones, with the new ones added at once; the
 * old ones alone; or all.
 */
enum pruning { PRUNE_NOTHING, PRUNE_AND_GRAFT, PRUNE_OLD, PRUNE_ALL };

enum role { IDLE, MOVING, RELIED_ON };

/* An LFT block that still differs from the goal. */
struct open_block {
	uint64_t entries;
	uint32_t sw;
	bool touched; /* The current wave has changed it. */
};

struct order_search {
	struct mixed_tables mixed;
	/* The plan as made. `mixed.plan` has the real rows of frozen switches. */
	const struct plan *planned;
	bool changes_lanes;
	bool leads_in; /* The search is in the lead-in, when new links are not Active yet. */
	bool *leads_to_host; /* By LID. */
	bool *has_hosts, *fixed; /* By switch. A fixed switch is never written. */
	uint32_t writable_lids; /* The length of the shortest held row. */
	const uint8_t *first_tree; /* The tree onto which BY_TREE first moves the routes. */
	/* By LID: its destination switch if it is to take the tree, or NO_INDEX. */
	uint32_t *targets;

	uint8_t *roles; /* By switch, for the current LID. */
	struct open_block *open; /* For the current block number. */
	uint32_t open_count;
	uint32_t *stack;

	struct transition found;
	size_t write_capacity, content_capacity;
	unsigned wave;
};

static uint64_t block_differences(const struct plan *a, const struct plan *b, uint32_t sw,
				  uint32_t first_lid)
{
	return a->lft[sw] == b->lft[sw] ? 0
					: simd_differences(a->lft[sw]->port + first_lid,
							   b->lft[sw]->port + first_lid);
}

static bool is_renewed(const struct mixed_tables *m, uint32_t sw, uint32_t lid)
{
	return m->now.tables->lft[sw]->port[lid] == m->goal->lft[sw]->port[lid];
}

static bool is_at_goal(struct mixed_tables *m)
{
	for (uint32_t sw = 0; sw < m->plan->switch_count; sw++) {
		const struct lft *row = m->now.tables->lft[sw], *goal = m->goal->lft[sw];

		if (!mixed_tables_spend(m, m->plan->lid_count / LFT_BLOCK_SIZE) ||
		    (row != goal && memcmp(row->port, goal->port, row->lid_count) != 0))
			return false;
	}
	return true;
}

/* Routes */

static bool is_up(const struct order_search *s, uint32_t trunk)
{
	const struct fabric *fabric = s->mixed.fabric;

	return s->leads_in ? fabric->ports[trunk].state == PORT_ACTIVE
			   : !transition_is_held_down(fabric, trunk);
}

/*
 * Whether a packet is delivered, if its first hop follows `tables` and the rest the present tables.
 */
static bool arrives(const struct order_search *s, const struct plan *tables, uint32_t sw,
		    uint32_t lid)
{
	const struct mixed_tables *m = &s->mixed;

	for (uint32_t hops = 0; hops < m->plan->switch_count; hops++, tables = m->now.tables) {
		uint32_t trunk = mixed_tables_trunk(m, tables, sw, lid);
		uint8_t number = plan_port(tables, sw, lid);

		if (trunk == NO_INDEX)
			return number != NO_ROUTE && number == plan_port(s->planned, sw, lid);
		if (!is_up(s, trunk))
			return false;
		sw = m->graph->far_switch[trunk];
	}
	return false;
}

/* Whether the entry is now part of a working route between hosts. Such a route has no loop. */
static bool serves_hosts(struct order_search *s, uint32_t sw, uint32_t lid)
{
	struct mixed_tables *m = &s->mixed;
	uint32_t depth = s->leads_to_host[lid] && arrives(s, m->now.tables, sw, lid);

	for (s->stack[0] = sw; depth;) {
		uint32_t at = s->stack[--depth];

		if (s->has_hosts[at])
			return true;
		mixed_tables_spend(m, m->graph->port_counts[at]);
		for (unsigned number = 1; number <= m->graph->port_counts[at]; number++) {
			uint32_t trunk = mixed_tables_feeder(m, at, number, lid);

			if (trunk != NO_INDEX && !transition_is_held_down(m->fabric, trunk))
				s->stack[depth++] = fabric_switch_of(m->fabric, trunk);
		}
	}
	return false;
}

/* Waves */

/*
 * Whether an entry may take its goal's port now. A route that does not arrive is acceptable only if
 * it is the goal's own route, and no host loses a working route by the change.
 */
static bool has_route(struct order_search *s, uint32_t sw, uint32_t lid, enum wave_scope scope)
{
	const struct mixed_tables *m = &s->mixed;
	bool is_new = true;

	for (uint32_t at = mixed_tables_next(m, m->goal, sw, lid); at != NO_INDEX;
	     at = mixed_tables_next(m, m->now.tables, at, lid)) {
		is_new &= is_renewed(m, at, lid);
		if (at == sw || s->roles[at] == MOVING || (!is_new && scope == ONTO_NEW_ROUTES))
			return false;
	}
	return arrives(s, m->goal, sw, lid) ||
	       (is_new && !s->leads_in && !serves_hosts(s, sw, lid));
}

static void try_renewing(struct order_search *s, uint32_t sw, uint32_t lid, enum wave_scope scope)
{
	struct mixed_tables *m = &s->mixed;

	if (s->roles[sw] != IDLE || !has_route(s, sw, lid, scope) ||
	    (m->lane_source == HELD_LANES && m->goal == m->plan &&
	     mixed_tables_meets_lane_change(m, sw, lid)) ||
	    !mixed_tables_admit(m, sw, lid))
		return;
	s->roles[sw] = MOVING;
	for (uint32_t at = mixed_tables_next(m, m->goal, sw, lid); at != NO_INDEX;
	     at = mixed_tables_next(m, m->now.tables, at, lid))
		s->roles[at] = RELIED_ON;
}

static void move_column(struct order_search *s, uint32_t lid, enum wave_scope scope)
{
	enum { STEPS_PER_TRY = 4 };
	struct mixed_tables *m = &s->mixed;
	struct open_block *end = s->open + s->open_count;
	bool parks = scope == PARK_SWITCH_ROUTES;

	memset(s->roles, IDLE, m->plan->switch_count);
	for (const struct open_block *block = s->open; block < end; block++) {
		if (!bitset_has(&block->entries, lid % LFT_BLOCK_SIZE) ||
		    !mixed_tables_spend(m, STEPS_PER_TRY))
			continue;
		if (!parks)
			try_renewing(s, block->sw, lid, scope);
		else if (!s->leads_to_host[lid] &&
			 plan_port(m->now.tables, block->sw, lid) != NO_ROUTE)
			s->roles[block->sw] = MOVING;
	}
	for (struct open_block *block = s->open; block < end; block++) {
		if (s->roles[block->sw] != MOVING)
			continue;
		mixed_tables_set(m, block->sw, lid,
				 parks ? NO_ROUTE : plan_port(m->goal, block->sw, lid));
		block->touched = true;
	}
}

static void emit(struct order_search *s, uint32_t sw, uint32_t first_lid)
{
	struct transition *found = &s->found;

	GROW(found->writes, s->write_capacity, found->count + 1);
	GROW(found->contents, s->content_capacity, found->count + 1);
	memcpy(found->contents[found->count], s->mixed.now.tables->lft[sw]->port + first_lid,
	       LFT_BLOCK_SIZE);
	found->writes[found->count++] = (struct block_write){ .sw = sw,
							      .block = first_lid / LFT_BLOCK_SIZE,
							      .wave = s->wave + 1 };
}

static void move_block(struct order_search *s, uint32_t first_lid, enum wave_scope scope)
{
	const struct mixed_tables *m = &s->mixed;
	uint64_t any = 0;

	s->open_count = 0;
	for (uint32_t sw = 0; sw < m->plan->switch_count; sw++) {
		uint64_t entries = block_differences(m->now.tables, m->goal, sw, first_lid);

		if (entries)
			s->open[s->open_count++] = (struct open_block){ entries, .sw = sw };
		any |= entries;
	}
	BITSET_FOREACH (i, &any, LFT_BLOCK_SIZE)
		move_column(s, first_lid + i, scope);
	for (uint32_t k = 0; k < s->open_count; k++)
		if (s->open[k].touched)
			emit(s, s->open[k].sw, first_lid);
}

/* Returns whether anything moved. */
static bool add_wave(struct order_search *s, enum wave_scope scope)
{
	struct mixed_tables *m = &s->mixed;
	size_t before = s->found.count;

	for (uint32_t lid = 0;
	     lid < m->plan->lid_count && mixed_tables_spend(m, m->plan->switch_count);
	     lid += LFT_BLOCK_SIZE)
		move_block(s, lid, scope);
	s->wave += s->found.count > before;
	return s->found.count > before;
}

/* Adds waves until none comes closer to the goal. Returns whether it was reached, and is safe. */
static bool advance(struct order_search *s, const struct plan *goal, enum wave_scope most)
{
	s->mixed.goal = goal;
	while (s->wave < MAX_WAVES && mixed_tables_rebuild_graph(&s->mixed)) {
		enum wave_scope scope = ONTO_NEW_ROUTES;

		if (is_at_goal(&s->mixed))
			return true;
		while (!add_wave(s, scope))
			if (scope++ == most)
				return false;
	}
	return false;
}

static bool take_to_tree(struct order_search *s, const uint8_t *toward_root)
{
	struct plan *routes = tree_routes_create(&s->mixed, toward_root, s->targets, s->fixed);
	bool arrived = advance(s, routes, ONTO_ANY_ROUTES);

	plan_put(routes);
	return arrived;
}

static bool slide_to_new_tree(struct order_search *s)
{
	const struct mixed_tables *m = &s->mixed;
	uint8_t *toward_root = xmemdup(s->first_tree, m->plan->switch_count, 1);
	bool arrived;

	do
		arrived = take_to_tree(s, toward_root);
	while (arrived && tree_routes_slide(m->fabric, m->plan, toward_root));
	free(toward_root);
	return arrived;
}

/* Multicast */

static bool has_branch(const struct fabric *fabric, const uint8_t *toward_root, uint32_t sw,
		       uint8_t number)
{
	uint32_t peer = fabric->ports[fabric_switch_node(fabric, sw)->first_port + number].peer;

	return toward_root[sw] == number ||
	       toward_root[fabric_switch_of(fabric, peer)] == fabric->ports[peer].number;
}

static void cut_new_branches(const struct fabric *fabric, const uint8_t *old, uint8_t *ports)
{
	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (ports[sw] && ports[sw] != NO_ROUTE && !has_branch(fabric, old, sw, ports[sw]))
			ports[sw] = NO_ROUTE;
}

/* Returns trees that cover all the multicast branches that are left after that pruning. */
static struct plan *trees_left(const struct mixed_tables *m, enum pruning pruning)
{
	struct plan *left = plan_create(m->plan->switch_count, 0);

	if (pruning != PRUNE_ALL)
		plan_copy_trees(left, pruning == PRUNE_NOTHING ? m->held : m->plan);
	if (pruning == PRUNE_OLD && m->held->tree_count == left->tree_count)
		for (uint32_t i = 0; i < left->tree_count; i++)
			cut_new_branches(m->fabric, m->held->trees[i].toward_root,
					 left->trees[i].toward_root);
	return left;
}

/* Whether groups can change their trees one after another, once the routes are the plan's. */
static bool trees_coexist(struct mixed_tables *m)
{
	struct plan *both = plan_create(m->plan->switch_count, 0);

	plan_copy_trees(both, m->held);
	plan_copy_trees(both, m->plan);
	m->multicast = both;

	bool fit = mixed_tables_rebuild_graph(m);

	plan_put(both);
	return fit;
}

/* The search */

/* Adds the waves that are safe beside the old trees and lanes. There may be none. */
static void lead_in(struct order_search *s, enum strategy strategy)
{
	struct mixed_tables *m = &s->mixed;

	m->multicast = m->held;
	m->lane_source = s->changes_lanes ? HELD_LANES : PLANNED_LANES;
	s->leads_in = true;
	if (strategy == DIRECT)
		advance(s, m->plan, ONTO_ANY_ROUTES);
	else
		take_to_tree(s, s->first_tree);
	s->leads_in = false;
}

static bool finish(struct order_search *s, enum strategy strategy)
{
	struct mixed_tables *m = &s->mixed;

	m->lane_source = EITHER_LANES;
	if (s->changes_lanes && !mixed_tables_rebuild_graph(m))
		return false;
	m->lane_source = PLANNED_LANES;
	return (strategy == DIRECT || slide_to_new_tree(s)) &&
	       advance(s, m->plan, PARK_SWITCH_ROUTES);
}

static bool try_pruning(struct order_search *s, enum strategy strategy, enum pruning pruning)
{
	struct mixed_tables *m = &s->mixed;
	struct plan *left = trees_left(m, pruning);

	s->found.trees_coexist = pruning == PRUNE_NOTHING;
	s->found.multicast_first = pruning != PRUNE_NOTHING;
	s->found.grafts_first = pruning == PRUNE_AND_GRAFT;
	s->found.multicast_off = pruning == PRUNE_ALL;
	m->multicast = left;

	bool safe = finish(s, strategy) && (pruning != PRUNE_NOTHING || trees_coexist(m));

	plan_put(left);
	return safe;
}

static bool try_strategy(struct order_search *s, enum strategy strategy)
{
	struct mixed_tables *m = &s->mixed;
	enum pruning pruning = m->held->tree_count ? PRUNE_NOTHING : PRUNE_AND_GRAFT;

	s->found.count = s->wave = 0;
	mixed_tables_restart(m);
	if (m->held->tree_count)
		lead_in(s, strategy);
	if (!m->budget)
		return false;
	s->found.lead_in = s->found.count;

	struct counted_tables led_in = mixed_tables_save(m);
	unsigned lead_in_waves = s->wave;
	bool found;

	while (!(found = try_pruning(s, strategy, pruning)) && pruning++ < PRUNE_ALL && m->budget) {
		mixed_tables_restore(m, &led_in);
		s->found.count = s->found.lead_in;
		s->wave = lead_in_waves;
	}
	mixed_tables_release_saved(&led_in);
	return found;
}

static bool try_tree(struct order_search *s, const uint8_t *toward_root)
{
	s->first_tree = toward_root;
	return s->mixed.budget &&
	       tree_routes_are_possible(s->mixed.fabric, s->mixed.plan, toward_root) &&
	       try_strategy(s, BY_TREE);
}

/*
 * The held routes to any one LID form a spanning tree too. That tree helps when an earlier rewrite
 * was broken off while the routes were on a tree.
 */
static bool try_tree_of_routes(struct order_search *s)
{
	const struct plan *held = s->mixed.held;
	uint8_t *toward_root = xcalloc(held->switch_count, sizeof(*toward_root));
	uint32_t lid = 0;

	while (lid < held->lid_count && !s->leads_to_host[lid])
		lid++;
	for (uint32_t sw = 0; sw < held->switch_count; sw++)
		toward_root[sw] = plan_port(held, sw, lid);

	bool found = try_tree(s, toward_root);

	free(toward_root);
	return found;
}

/* Chooses the LIDs that take the tree: all that can, or only those whose entries change anyway. */
static void choose_targets(struct order_search *s, bool all)
{
	struct mixed_tables *m = &s->mixed;

	free(s->targets);
	s->targets = tree_routes_find_targets(m, s->planned);
	for (uint32_t lid = 0;
	     lid < m->plan->lid_count && mixed_tables_spend(m, m->plan->switch_count);
	     lid += LFT_BLOCK_SIZE) {
		uint64_t chosen = all ? UINT64_MAX : 0;

		for (uint32_t sw = 0; sw < m->plan->switch_count; sw++)
			chosen |= block_differences(m->held, m->plan, sw, lid);
		for (unsigned i = 0; i < LFT_BLOCK_SIZE; i++)
			if (!bitset_has(&chosen, i) || lid >= s->writable_lids)
				s->targets[lid + i] = NO_INDEX;
	}
}

/*
 * A tree has little bandwidth, so at first only the LIDs that change anyway take it. The new tree
 * is tried last, for when the old tree has lost a link or passes through a switch that has frozen.
 */
static bool find_order(struct order_search *s)
{
	struct mixed_tables *m = &s->mixed;
	const uint8_t *new = m->plan->trees->toward_root;
	const uint8_t *old = m->held->tree_count ? m->held->trees->toward_root : new;

	if (try_strategy(s, DIRECT))
		return true;
	choose_targets(s, false);
	if (try_tree(s, old))
		return true;
	choose_targets(s, true);
	return try_tree(s, old) || try_tree_of_routes(s) || (old != new &&try_tree(s, new));
}

/* What the order of transition_plan() would lose */

static bool withdraws_host_routes(struct order_search *s, const struct transition *transition)
{
	for (const struct block_write *write = transition->writes;
	     write < transition->writes + transition->count; write++)
		BITSET_FOREACH (i, &write->withdrawn, LFT_BLOCK_SIZE)
			if (!mixed_tables_spend(&s->mixed, 1) ||
			    serves_hosts(s, write->sw, write->block * LFT_BLOCK_SIZE + i))
				return true;
	return false;
}

/* Whether the plan leads a host's LID through a frozen switch that has another entry for it. */
static bool counts_on_frozen(const struct order_search *s, uint32_t sw)
{
	const struct mixed_tables *m = &s->mixed;
	const uint32_t *far = m->graph->far_switch + m->graph->first_ports[sw];

	for (uint32_t lid = 0; lid < m->plan->lid_count; lid++) {
		if (!s->leads_to_host[lid] ||
		    plan_port(m->plan, sw, lid) == plan_port(s->planned, sw, lid))
			continue;
		for (unsigned number = 1; number <= m->graph->port_counts[sw]; number++)
			if (far[number] != NO_INDEX &&
			    mixed_tables_next(m, s->planned, far[number], lid) == sw)
				return true;
	}
	return false;
}

static bool may_lose_host_routes(struct order_search *s, const struct transition *transition)
{
	for (uint32_t sw = 0; sw < s->planned->switch_count; sw++)
		if (s->mixed.plan->lft[sw] != s->planned->lft[sw] && counts_on_frozen(s, sw))
			return true;
	return withdraws_host_routes(s, transition);
}

static bool takes_something_away(const struct transition *transition, const struct plan *held)
{
	for (size_t i = 0; i < transition->count; i++)
		if (transition->writes[i].withdrawn)
			return true;
	return transition->multicast_first && held->tree_count;
}

/* Setting up */

/* A host that is absent may return at any time, so it counts too. */
static void find_hosts(struct order_search *s, const struct fabric *fabric)
{
	uint32_t lid_count = s->planned->lid_count;

	s->leads_to_host = xcalloc(lid_count, sizeof(*s->leads_to_host));
	s->has_hosts = xcalloc(s->planned->switch_count, sizeof(*s->has_hosts));
	for (uint32_t index = 0; index < fabric->endpoint_count; index++) {
		const struct endpoint *endpoint = &fabric->endpoints[index];

		if (!endpoint->lid)
			continue;

		const struct port *port = &fabric->ports[endpoint->port];

		if (!port->number || endpoint->lid + (1u << endpoint->lmc) > lid_count)
			continue;
		memset(s->leads_to_host + endpoint->lid, true, 1u << endpoint->lmc);
		if (fabric_is_switch_port(fabric, port->last_peer))
			s->has_hosts[fabric_switch_of(fabric, port->last_peer)] = true;
	}
}

/*
 * Returns what the switches hold, completed from the plan where rows, blocks or lanes are unknown.
 */
static struct plan *complete(const struct fabric *fabric, const struct plan *held,
			     const struct plan *plan)
{
	struct plan *known = plan_copy(plan, fabric);

	while (known->tree_count)
		free(known->trees[--known->tree_count].toward_root);
	plan_copy_trees(known, held);
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (plan->lft[sw])
			transition_take_held(known, fabric, held, sw);
	return known;
}

/* Whether the VL of every turn is known, except in switches that cannot be written anyway. */
static bool lanes_are_known(const struct order_search *s, const struct plan *held)
{
	for (uint32_t sw = 0; s->planned->turn_vl && sw < s->planned->switch_count; sw++) {
		size_t side = s->mixed.graph->port_counts[sw] + 1;

		if (s->planned->lft[sw] && !s->fixed[sw] &&
		    (!held->turn_vl || !held->turn_vl[sw] ||
		     memcmp(held->turn_vl[sw], s->mixed.held->turn_vl[sw], side * side) != 0))
			return false;
	}
	return true;
}

static void prepare(struct order_search *s, const struct plan *held)
{
	const struct mixed_tables *m = &s->mixed;
	uint32_t count = m->plan->switch_count;

	find_hosts(s, m->fabric);
	s->fixed = xcalloc(count, sizeof(*s->fixed));
	s->roles = xcalloc(count, sizeof(*s->roles));
	s->open = xcalloc(count, sizeof(*s->open));
	s->stack = xcalloc(count, sizeof(*s->stack));
	s->writable_lids = m->plan->lid_count;
	for (uint32_t sw = 0; sw < count; sw++) {
		if (!m->plan->lft[sw])
			continue;
		s->fixed[sw] = m->fabric->switches[sw].frozen || !engine_row_of(held, sw);
		s->changes_lanes |= transition_changes_lanes(m->fabric, m->held, m->plan, sw);
		if (!s->fixed[sw])
			s->writable_lids = MIN(s->writable_lids, held->lft[sw]->lid_count);
	}
}

static bool circles(const struct mixed_tables *m, const struct plan *tables, uint32_t sw,
		    uint32_t lid)
{
	uint32_t at = sw;

	for (uint32_t hops = 0; at != NO_INDEX && hops < tables->switch_count; hops++)
		if ((at = mixed_tables_next(m, tables, at, lid)) == sw)
			return true;
	return false;
}

/*
 * Whether the next switch sends the LID straight back. That is no loop, because a switch drops a
 * packet that would leave by the port that it came in by.
 */
static bool turns_back(const struct mixed_tables *m, const struct plan *tables, uint32_t sw,
		       uint32_t lid)
{
	uint32_t trunk = mixed_tables_trunk(m, tables, sw, lid);

	return mixed_tables_trunk(m, tables, m->graph->far_switch[trunk], lid) ==
	       m->fabric->ports[trunk].peer;
}

/*
 * A frozen switch's entry may send packets in a circle both before and after the change. No order
 * of writes mends that, and it should not block all other LIDs, so the entry is treated as
 * NO_ROUTE. Returns whether there is a loop that only the new routes close.
 */
static bool drop_circles(struct mixed_tables *m, struct plan *start, struct plan *reachable)
{
	bool has_new = false;

	for (uint32_t sw = 0; sw < start->switch_count; sw++) {
		if (!start->lft[sw] || !m->fabric->switches[sw].frozen)
			continue;
		for (uint32_t lid = 0; lid < start->lid_count && mixed_tables_spend(m, 1); lid++) {
			if (!circles(m, reachable, sw, lid))
				continue;
			has_new |= !turns_back(m, reachable, sw, lid) &&
				   (!circles(m, start, sw, lid) || turns_back(m, start, sw, lid));
			if (circles(m, start, sw, lid)) {
				engine_set_port(start, sw, lid, NO_ROUTE);
				engine_set_port(reachable, sw, lid, NO_ROUTE);
			}
		}
	}
	mixed_tables_restart(m);
	return has_new;
}

static void release(struct order_search *s)
{
	mixed_tables_release(&s->mixed);
	transition_release(&s->found);
	free(s->leads_to_host);
	free(s->has_hosts);
	free(s->fixed);
	free(s->targets);
	free(s->roles);
	free(s->open);
	free(s->stack);
}

/*
 * Searches for a lossless order if `transition` takes anything away. A repair skips the search if
 * only multicast and the routes to switches' own LIDs are at stake.
 */
static enum lossless_result improve(struct order_search *s, struct transition *transition,
				    const struct plan *held)
{
	const atomic_bool *cancelled = s->mixed.cancelled;
	bool lossy = transition->count && may_lose_host_routes(s, transition);

	if (!lossy && (transition->repairs || !takes_something_away(transition, held)))
		return ORDER_LOSSLESS;
	if (lanes_are_known(s, held) && find_order(s)) {
		struct transition first = *transition;

		*transition = s->found;
		transition->repairs = first.repairs;
		transition->repair_count = first.repairs ? transition->count : 0;
		s->found = first;
		return ORDER_LOSSLESS;
	}
	if (cancelled && *cancelled)
		return ORDER_CANCELLED;
	return lossy ? ORDER_LOSSY : ORDER_LOSSLESS;
}

enum lossless_result lossless_improve(struct transition *transition, const struct fabric *fabric,
				      const struct plan *held, const struct plan *plan,
				      const atomic_bool *cancelled)
{
	struct plan *reachable = transition_reachable(fabric, held, plan);

	if (!reachable && !takes_something_away(transition, held))
		return ORDER_LOSSLESS;

	struct plan *start = complete(fabric, held, plan);
	struct order_search s = { .planned = plan };

	mixed_tables_init(&s.mixed, fabric, start, reachable ?: plan, cancelled);
	prepare(&s, held);

	/* A loop can stall any traffic on its links, and no order of writes avoids this one. */
	bool makes_loop = reachable && drop_circles(&s.mixed, start, reachable);
	enum lossless_result result = makes_loop ? ORDER_LOSSY : improve(&s, transition, held);

	release(&s);
	plan_put(start);
	plan_put(reachable);
	return result;
}
