/*
 * An entry is renewed when its new way arrives, over entries that this wave leaves alone, and its
 * turns close no cycle. A packet then meets at most one entry of the wave in its new version, so
 * the wave's writes may happen in any order.
 */
#include "routing/stepping.h"

#include <stdlib.h>
#include <string.h>

#include "routing/adoption.h"
#include "routing/mixture.h"
#include "routing/tree_routes.h"
#include "util/alloc.h"

enum { MAX_WAVES = 1000 };

/* What a wave may do, from the mildest. Each is tried only if the one before achieves nothing. */
enum licence {
	ONTO_NEW_ROUTES,
	ONTO_ANY_ROUTES,
	PARK_SWITCH_ROUTES, /* Old routes to what is not a host are withdrawn. */
};

/*
 * Where routes block each other in a ring, they gather on the old spanning tree, which slides into
 * the new one, and spread out from there.
 */
enum way { DIRECT, BY_TREE };

/* The multicast branches that go once the lead-in is over. */
enum pruning { PRUNE_NOTHING, PRUNE_AND_GRAFT, PRUNE_OLD, PRUNE_ALL };

enum role { IDLE, MOVING, RELIED_ON };

struct stepper {
	struct mixture mixture;
	bool relanes;
	const uint8_t *first_tree; /* On which routes gather. */
	bool *leads_to_host; /* By LID. */
	uint8_t *roles; /* By switch, for the LID in hand. */
	uint64_t *touched; /* The switches whose block in hand changes. */
	struct transition found;
	size_t write_capacity, content_capacity;
	unsigned wave;
};

static bool is_renewed(const struct mixture *m, uint32_t sw, uint32_t lid)
{
	return plan_port(m->tables, sw, lid) == plan_port(m->goal, sw, lid);
}

/* Waves */

static bool has_way(const struct stepper *s, uint32_t sw, uint32_t lid, enum licence licence)
{
	const struct mixture *m = &s->mixture;

	for (uint32_t at = mixture_next(m, m->goal, sw, lid), next; at != NO_INDEX; at = next) {
		next = mixture_next(m, m->tables, at, lid);
		if (at == sw || s->roles[at] == MOVING)
			return false;
		if (!is_renewed(m, at, lid) && (licence == ONTO_NEW_ROUTES || next == NO_INDEX))
			return false;
	}
	return true;
}

static void try_renewing(struct stepper *s, uint32_t sw, uint32_t lid, enum licence licence)
{
	struct mixture *m = &s->mixture;

	if (s->roles[sw] != IDLE || !has_way(s, sw, lid, licence) ||
	    (m->laning == HELD_LANES && m->goal == m->plan && mixture_meets_relaning(m, sw, lid)) ||
	    !mixture_admit(m, sw, lid))
		return;
	s->roles[sw] = MOVING;
	for (uint32_t at = mixture_next(m, m->goal, sw, lid); at != NO_INDEX;
	     at = mixture_next(m, m->tables, at, lid))
		s->roles[at] = RELIED_ON;
}

static void move_column(struct stepper *s, uint32_t lid, enum licence licence)
{
	struct mixture *m = &s->mixture;
	uint32_t count = m->plan->switch_count;
	bool parks = licence == PARK_SWITCH_ROUTES;

	memset(s->roles, IDLE, count);
	for (uint32_t sw = 0; sw < count; sw++) {
		if (is_renewed(m, sw, lid))
			continue;
		if (!parks)
			try_renewing(s, sw, lid, licence);
		else if (!s->leads_to_host[lid] && plan_port(m->tables, sw, lid) != NO_ROUTE)
			s->roles[sw] = MOVING;
	}
	for (uint32_t sw = 0; sw < count; sw++) {
		if (s->roles[sw] != MOVING)
			continue;
		engine_set_port(m->tables, sw, lid, parks ? NO_ROUTE : plan_port(m->goal, sw, lid));
		bitset_add(s->touched, sw);
	}
}

static void emit_block(struct stepper *s, uint16_t block)
{
	const struct plan *tables = s->mixture.tables;
	struct transition *found = &s->found;

	BITSET_FOREACH (sw, s->touched, tables->switch_count) {
		GROW(found->writes, s->write_capacity, found->count + 1);
		GROW(found->contents, s->content_capacity, found->count + 1);
		memcpy(found->contents[found->count],
		       tables->lft[sw]->port + (size_t)block * LFT_BLOCK_SIZE, LFT_BLOCK_SIZE);
		found->writes[found->count++] =
			(struct block_write){ .sw = sw, .block = block, .wave = s->wave + 1 };
		bitset_remove(s->touched, sw);
	}
}

/* Returns whether anything moved. */
static bool add_wave(struct stepper *s, enum licence licence)
{
	const struct mixture *m = &s->mixture;
	size_t before = s->found.count;

	for (uint32_t i = 0; i < m->lid_count; i++) {
		uint32_t block = m->lids[i] / LFT_BLOCK_SIZE;

		move_column(s, m->lids[i], licence);
		if (i + 1 == m->lid_count || m->lids[i + 1] / LFT_BLOCK_SIZE != block)
			emit_block(s, block);
	}
	s->wave += s->found.count > before;
	return s->found.count > before;
}

/* Adds waves until none comes closer to the goal. False if the tables are not proven safe. */
static bool advance(struct stepper *s, const struct plan *goal, enum licence most)
{
	s->mixture.goal = goal;
	while (s->wave < MAX_WAVES && mixture_survey(&s->mixture)) {
		enum licence licence = ONTO_NEW_ROUTES;

		while (!add_wave(s, licence))
			if (licence++ == most)
				return true;
	}
	return false;
}

static bool take_to_tree(struct stepper *s, const uint8_t *toward_root)
{
	const struct mixture *m = &s->mixture;
	struct plan *routes =
		tree_routes_create(m->fabric, m->plan, toward_root, m->lids, m->lid_count);
	bool arrived = advance(s, routes, ONTO_ANY_ROUTES) && !adoption_changes(routes, m->tables);

	plan_put(routes);
	return arrived;
}

static bool slide_to_new_tree(struct stepper *s)
{
	const struct mixture *m = &s->mixture;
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

/* Trees that cover what the switches hold after that pruning. */
static struct plan *trees_left(const struct mixture *m, enum pruning pruning)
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
static bool trees_coexist(struct mixture *m)
{
	struct plan *both = plan_create(m->plan->switch_count, 0);

	plan_copy_trees(both, m->held);
	plan_copy_trees(both, m->plan);
	m->multicast = both;

	bool fit = mixture_survey(m);

	plan_put(both);
	return fit;
}

/* The whole way */

/* Goes as far as it can beside the old trees and lanes, which may be nowhere. */
static void lead_in(struct stepper *s, enum way way)
{
	struct mixture *m = &s->mixture;

	m->multicast = m->held;
	m->laning = s->relanes ? HELD_LANES : PLANNED_LANES;
	if (way == DIRECT)
		advance(s, m->plan, ONTO_ANY_ROUTES);
	else
		take_to_tree(s, s->first_tree);
}

static bool finish(struct stepper *s, enum way way)
{
	struct mixture *m = &s->mixture;

	m->laning = EITHER_LANES;
	if (s->relanes && !mixture_survey(m))
		return false;
	m->laning = PLANNED_LANES;
	return (way == DIRECT || slide_to_new_tree(s)) && advance(s, m->plan, PARK_SWITCH_ROUTES) &&
	       !adoption_changes(m->plan, m->tables);
}

static bool try_order(struct stepper *s, enum way way, enum pruning pruning)
{
	struct mixture *m = &s->mixture;
	struct plan *left = trees_left(m, pruning);

	s->found.count = s->wave = 0;
	m->tables = adoption_copy(m->fabric, m->held, m->plan->lid_count);
	if (m->held->tree_count)
		lead_in(s, way);
	s->found.lead_in = s->found.count;
	s->found.trees_coexist = pruning == PRUNE_NOTHING;
	s->found.multicast_first = pruning != PRUNE_NOTHING;
	s->found.grafts_first = pruning == PRUNE_AND_GRAFT;
	s->found.multicast_off = pruning == PRUNE_ALL;
	m->multicast = left;

	bool safe = finish(s, way) && (pruning != PRUNE_NOTHING || trees_coexist(m));

	plan_put(m->tables);
	plan_put(left);
	return safe;
}

static bool try_prunings(struct stepper *s, enum way way)
{
	for (enum pruning pruning = s->mixture.held->tree_count ? PRUNE_NOTHING : PRUNE_AND_GRAFT;
	     pruning <= PRUNE_ALL; pruning++)
		if (try_order(s, way, pruning))
			return true;
	return false;
}

static bool try_tree(struct stepper *s, const uint8_t *toward_root)
{
	s->first_tree = toward_root;
	return tree_routes_are_possible(s->mixture.fabric, s->mixture.plan, toward_root) &&
	       try_prunings(s, BY_TREE);
}

/* The routes to any one LID are a tree too. It serves when an earlier try was broken off. */
static bool try_tree_of_routes(struct stepper *s)
{
	const struct plan *held = s->mixture.held;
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

/* A tree is narrow, so at first only the LIDs that change anyway take it. */
static bool find_order(struct stepper *s)
{
	struct mixture *m = &s->mixture;
	const uint8_t *tree = (m->held->tree_count ? m->held : m->plan)->trees->toward_root;

	if (try_prunings(s, DIRECT) || try_tree(s, tree))
		return true;
	mixture_loosen(m);
	return try_tree(s, tree) || try_tree_of_routes(s);
}

static bool takes_something_away(const struct transition *transition, const struct plan *held)
{
	for (size_t i = 0; i < transition->count; i++)
		if (transition->writes[i].withdrawn)
			return true;
	return transition->multicast_first && held->tree_count;
}

/* Whether its whole table and its lanes are known, and all its links to switches carry traffic. */
static bool is_in_service(const struct fabric *fabric, const struct plan *held, uint32_t sw)
{
	const struct node *node = fabric_switch_node(fabric, sw);
	size_t side = node->port_count + 1;

	for (size_t turn = 0; held->lanes && turn < side * side; turn++)
		if (held->lanes[sw][turn] >= held->lane_count)
			return false;
	for (uint32_t port = node->first_port + 1; port < node->first_port + side; port++)
		if (fabric_is_switch_port(fabric, fabric->ports[port].peer) &&
		    fabric->ports[port].state != PORT_ACTIVE)
			return false;
	return !fabric->switches[sw].frozen && held->lft[sw] &&
	       held->lft[sw]->lid_count == held->lid_count;
}

static bool all_are_in_service(const struct fabric *fabric, const struct plan *held,
			       const struct plan *plan)
{
	for (uint32_t sw = 0; sw < plan->switch_count; sw++)
		if (plan->lft[sw] && !is_in_service(fabric, held, sw))
			return false;
	return true;
}

/* By LID: whether a host has it. One that is absent may return at any time. */
static bool *find_host_lids(const struct fabric *fabric, uint32_t lid_count)
{
	bool *leads_to_host = xcalloc(lid_count, sizeof(*leads_to_host));

	for (uint32_t index = 0; index < fabric->port_count; index++) {
		const struct port *port = &fabric->ports[index];

		if (port->lid && port->number && port->lid + (1u << port->lmc) <= lid_count)
			memset(leads_to_host + port->lid, true, 1u << port->lmc);
	}
	return leads_to_host;
}

static bool withdraws_host_routes(const struct transition *transition, const bool *leads_to_host)
{
	for (const struct block_write *write = transition->writes;
	     write < transition->writes + transition->count; write++)
		BITSET_FOREACH (i, &write->withdrawn, LFT_BLOCK_SIZE)
			if (leads_to_host[write->block * LFT_BLOCK_SIZE + i])
				return true;
	return false;
}

enum stepping_result stepping_improve(struct transition *transition, const struct fabric *fabric,
				      const struct plan *held, const struct plan *plan,
				      const atomic_bool *cancelled)
{
	struct stepper s = { .leads_to_host = find_host_lids(fabric, plan->lid_count) };
	bool lossy = withdraws_host_routes(transition, s.leads_to_host);

	if (takes_something_away(transition, held) && all_are_in_service(fabric, held, plan)) {
		s.roles = xcalloc(plan->switch_count, sizeof(*s.roles));
		s.touched = xcalloc(BITSET_WORDS(plan->switch_count), sizeof(*s.touched));
		for (uint32_t sw = 0; sw < plan->switch_count; sw++)
			s.relanes |= plan->lft[sw] && transition_relanes(fabric, held, plan, sw);
		mixture_init(&s.mixture, fabric, held, plan);
		s.mixture.cancelled = cancelled;
		if (find_order(&s)) {
			s.found.repairs = transition->repairs;
			s.found.repair_count = transition->repairs ? s.found.count : 0;
			transition_release(transition);
			*transition = s.found;
			lossy = false;
		} else {
			transition_release(&s.found);
		}
		mixture_release(&s.mixture);
	}
	free(s.touched);
	free(s.roles);
	free(s.leads_to_host);
	if (!transition->contents && cancelled && *cancelled)
		return STEPPING_CANCELLED;
	return lossy ? STEPPING_LOSSY : STEPPING_LOSSLESS;
}
