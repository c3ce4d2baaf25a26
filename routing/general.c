/*
 * A plan remembers its home: the turns, tree and entries of the last solution for a net with every
 * link up. Failures are mended by detours within more turns, and what returns goes back home.
 */
#include "routing/general.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "routing/adoption.h"
#include "routing/fitted_tree.h"
#include "routing/general_axes.h"
#include "routing/general_tables.h"
#include "routing/general_tree.h"
#include "util/alloc.h"

/* Once more than one link in so many is newer than the solution, another is worth its writes. */
enum { GROWTH_LIMIT = 8 };

struct memory {
	struct net net;
	struct turns turns, home_turns;
	bool *tree, *home_tree;
	uint32_t root; /* A switch index. */
	struct plan *home;
	uint32_t *targets, *home_targets; /* As many as `home` has LIDs. */
	uint32_t added_links;
	bool strayed; /* Some of the home's turns had to give way. */
};

static void free_memory(void *memory)
{
	struct memory *m = memory;

	turns_release(&m->turns);
	turns_release(&m->home_turns);
	net_release(&m->net);
	plan_put(m->home);
	free(m->tree);
	free(m->home_tree);
	free(m->targets);
	free(m->home_targets);
	free(m);
}

static uint32_t *copy_targets(const uint32_t *old, uint32_t old_count, uint32_t count)
{
	uint32_t *targets = xcalloc(count, sizeof(*targets));

	for (uint32_t lid = 0; lid < count; lid++)
		targets[lid] = lid < old_count ? old[lid] : NO_INDEX;
	return targets;
}

/* With a row for each vertex, shared where it can be. */
static struct plan *copy_rows(const struct net *net, const struct plan *from, uint32_t lid_count)
{
	struct plan *copy = plan_create(net->switch_count, lid_count);

	for (uint32_t v = 0; v < net->count; v++) {
		uint32_t sw = net->vertices[v].sw;

		if (from->lid_count == lid_count) {
			copy->lft[sw] = lft_get(from->lft[sw]);
		} else {
			copy->lft[sw] = lft_create(lid_count);
			memcpy(copy->lft[sw]->port, from->lft[sw]->port,
			       MIN(lid_count, from->lid_count));
		}
	}
	return copy;
}

static void settle_down(struct memory *m, const struct plan *plan)
{
	m->home = copy_rows(&m->net, plan, plan->lid_count);
	m->home_targets = xmemdup(m->targets, plan->lid_count, sizeof(*m->targets));
	turns_init_from(&m->home_turns, &m->net, &m->turns);
	m->home_tree = xmemdup(m->tree, m->net.link_count, sizeof(*m->tree));
	m->strayed = false;
}

static struct general_tables *aim(struct general_tables *tables, struct memory *m)
{
	tables->turns = &m->turns;
	tables->tree = m->tree;
	tables->home = m->home;
	tables->targets = m->targets;
	tables->home_targets = m->home_targets;
	return tables;
}

static struct memory *solve(struct general_tables *tables)
{
	struct memory *m = xcalloc(1, sizeof(*m));
	struct solution solution;
	uint32_t root = 0;

	net_init(&m->net, tables->graph);
	axes_find(&m->net);
	m->tree = tree_choose(&m->net, &root);
	m->root = m->net.vertices[root].sw;
	m->targets = copy_targets(NULL, 0, tables->plan->lid_count);
	solution_find(&solution, &m->net, m->tree);
	turns_init_from(&m->turns, &m->net, &solution.turns);
	general_tables_fill(aim(tables, m), &solution);
	solution_release(&solution);
	general_tables_update(aim(tables, m), UPKEEP_NEW_LIDS);
	settle_down(m, tables->plan);
	return m;
}

/* The tree comes first: if the admitted turns allow none, routes must make room for one. */
static void inherit_turns(struct memory *m, const struct turns *from, const bool *best,
			  const bool *second)
{
	turns_init_from(&m->turns, &m->net, from);
	m->tree = tree_admit(&m->turns, best, second);
	if (m->tree)
		return;
	/* Admitting all turns anew balances best, but only if no search for a cycle gives up. */
	if (m->turns.patience >= m->turns.count) {
		turns_forget(&m->turns);
	} else {
		turns_release(&m->turns);
		turns_init_from(&m->turns, &m->net, from);
	}
	m->tree = tree_force(&m->turns, best, second);
	m->strayed = true;
	assert(m->tree);
}

static void repair(struct general_tables *tables, struct memory *m, const struct memory *old,
		   struct net_news news)
{
	uint32_t lid_count = tables->plan->lid_count;
	bool goes_home = old->strayed && news.returned;
	enum general_upkeep upkeep = news.failed || news.returned ? UPKEEP_REPAIR : UPKEEP_NEW_LIDS;

	turns_init_from(&m->home_turns, &m->net, &old->home_turns);
	m->home_tree = xmemdup(old->home_tree, m->net.link_count, sizeof(*m->home_tree));
	m->home = copy_rows(&m->net, old->home, lid_count);
	m->home_targets = copy_targets(old->home_targets, old->home->lid_count, lid_count);
	m->strayed = old->strayed && !goes_home;
	inherit_turns(m, goes_home ? &old->home_turns : &old->turns,
		      news.returned ? old->home_tree : old->tree, old->tree);
	general_tables_update(aim(tables, m), goes_home ? UPKEEP_GO_HOME : upkeep);
}

/* Moves to a net of the cables that are there now. Returns false if too many are new. */
static bool extend(struct general_tables *tables, struct memory *m, const struct memory *old)
{
	struct net *net = &m->net;
	bool *tree = xcalloc(tables->graph->link_count, sizeof(*tree));

	net_release(net);
	net_init(net, tables->graph);
	axes_find(net);
	for (uint32_t link = 0; link < net->link_count; link++) {
		uint32_t same = net_same_link(&old->net, net, link);

		net->links[link].is_new = same == NO_INDEX || !old->net.links[same].up;
		tree[link] = same != NO_INDEX && old->tree[same];
		m->added_links += same == NO_INDEX;
	}

	bool is_modest = m->added_links <= net->link_count / GROWTH_LIMIT;

	if (is_modest) {
		inherit_turns(m, &old->turns, tree, NULL);
		general_tables_update(aim(tables, m), UPKEEP_REPAIR);
		settle_down(m, tables->plan);
	}
	free(tree);
	return is_modest;
}

/* NULL if the fabric calls for a fresh solution. */
static struct memory *carry_on(struct general_tables *tables, const struct memory *old)
{
	struct memory *m = xcalloc(1, sizeof(*m));

	net_copy(&m->net, &old->net);
	m->root = old->root;
	m->added_links = old->added_links;
	m->targets = copy_targets(old->targets, old->home->lid_count, tables->plan->lid_count);

	struct net_news news = net_update(&m->net, tables->graph);

	if (!news.outgrown) {
		repair(tables, m, old, news);
	} else if (!extend(tables, m, old)) {
		free_memory(m);
		return NULL;
	}
	return m;
}

/* Adoption. Tables do not tell their tree or their lanes, so several guesses are tried. */

struct guess {
	const struct plan *tree; /* Has the tree; NULL for the one that a solution would have. */
	const struct turns *turns; /* Has the lanes; NULL for those held, or else one lane. */
	bool recovers_tree; /* From the held lanes, in place of `tree`. */
	bool routes_first; /* The tree must fit in with the routes, and not they with it. */
};

struct adopter {
	const struct routing_job *job;
	struct general_tables tables;
	struct plan *best; /* Its memory is a struct memory. */
	uint64_t changes;
};

/* Turns that were admitted in one order take longer searches in another. */
enum { ADOPTION_PATIENCE = 64 };

static void guess_lanes(const struct routing_job *job, struct turns *turns, const struct net *net,
			const struct turns *like)
{
	const struct plan *held = job->held;

	turns_init(turns, net, like ? like->lanes : MIN(held->lane_count, NET_MAX_LANES));
	turns->patience *= ADOPTION_PATIENCE;
	for (uint32_t out = 0; turns->lanes > 1 && out < net->link_count; out++) {
		uint32_t v = net_tail(net, out), sw = net->vertices[v].sw;
		unsigned port_count = fabric_switch_node(job->fabric, sw)->port_count;

		NET_FOREACH_LINK (side, net, v) {
			uint32_t in = net->links[side].back;
			unsigned lane = 0;

			if (like)
				lane = turns_at(like, in, out)->lane;
			else if (held->lanes[sw])
				lane = plan_lane(held, sw, port_count, net->links[side].port,
						 net->links[out].port);
			turns_at(turns, in, out)->lane = lane % turns->lanes;
		}
	}
}

static bool *guess_tree(struct memory *m, const struct plan *like)
{
	const struct net *net = &m->net;
	uint32_t root = 0;
	bool *tree = tree_choose(net, &root);

	m->root = net->vertices[root].sw;
	if (!like)
		return tree;
	memset(tree, 0, net->link_count * sizeof(*tree));
	for (uint32_t v = 0; v < net->count; v++) {
		uint32_t link = net_link_at(net, v, like->trees->toward_root[net->vertices[v].sw]);

		if (link != NO_INDEX)
			tree[link] = tree[net->links[link].back] = true;
	}
	return tree;
}

static struct memory *start_attempt(struct adopter *a)
{
	a->tables.plan = adoption_copy(a->job->fabric, a->job->held, a->job->plan->lid_count);
	a->tables.plan->free_memory = free_memory;
	return a->tables.plan->memory = xcalloc(1, sizeof(struct memory));
}

static uint64_t count_lane_changes(const struct routing_job *job, const struct turns *turns)
{
	uint64_t count = 0;

	if (job->held->lane_count == 1)
		return 0;

	struct turns held;

	guess_lanes(job, &held, turns->net, NULL);
	for (uint32_t i = 0; i < turns->count; i++)
		count += turns->all[i].lane != held.all[i].lane;
	turns_release(&held);
	return count;
}

static void keep_if_best(struct adopter *a, struct plan *plan)
{
	const struct memory *m = plan->memory;
	uint64_t changes =
		adoption_changes(plan, a->job->held) + count_lane_changes(a->job, &m->turns);

	if (changes < a->changes) {
		plan_put(a->best);
		a->best = plan_get(plan);
		a->changes = changes;
	}
}

static void try_guess(struct adopter *a, struct guess guess)
{
	if (!a->changes)
		return;

	struct memory *m = start_attempt(a);

	net_init(&m->net, a->tables.graph);
	axes_find(&m->net);
	guess_lanes(a->job, &m->turns, &m->net, guess.turns);
	m->targets = copy_targets(NULL, 0, a->tables.plan->lid_count);
	general_tables_claim(aim(&a->tables, m));
	if (guess.routes_first)
		general_tables_admit(&a->tables);

	bool *wanted = guess_tree(m, guess.tree);

	m->tree =
		guess.recovers_tree ? tree_recover(&m->turns) : tree_admit(&m->turns, wanted, NULL);
	free(wanted);
	if (m->tree) {
		general_tables_update(aim(&a->tables, m), UPKEEP_REPAIR);
		settle_down(m, a->tables.plan);
		keep_if_best(a, a->tables.plan);
	}
	plan_put(a->tables.plan);
}

static void try_fitted_tree(struct adopter *a)
{
	struct plan *fitted = adoption_copy(a->job->fabric, a->job->held, a->job->plan->lid_count);
	struct error err;

	if (!fitted_tree_add(a->job->fabric, fitted, &err))
		try_guess(a, (struct guess){ .tree = fitted });
	plan_put(fitted);
}

/* If the fabric is as it was when the tables were made, this finds their very lanes. */
static void try_solution(struct adopter *a)
{
	free(start_attempt(a));

	struct plan *fresh = a->tables.plan;
	struct memory *m = fresh->memory = solve(&a->tables);

	if (!adoption_changes(fresh, a->job->held))
		keep_if_best(a, fresh);
	try_guess(a, (struct guess){ .turns = &m->turns });
	try_guess(a, (struct guess){ .turns = &m->turns, .routes_first = true });
	plan_put(fresh);
}

static struct memory *adopt(const struct routing_job *job, const struct general_tables *tables)
{
	struct adopter a = { .job = job, .tables = *tables, .changes = UINT64_MAX };

	try_guess(&a, (struct guess){ 0 });
	try_guess(&a, (struct guess){ .routes_first = true });
	if (job->held->lanes)
		try_guess(&a, (struct guess){ .recovers_tree = true, .routes_first = true });
	if (a.changes)
		try_fitted_tree(&a);
	if (a.changes && !job->hasty)
		try_solution(&a);

	assert(a.best); /* The first guess cannot fail, since its tree comes before any route. */

	struct memory *m = a.best->memory;
	struct lft **rows = job->plan->lft;

	job->plan->lft = a.best->lft;
	a.best->lft = rows;
	a.best->memory = NULL;
	a.best->free_memory = NULL;
	plan_put(a.best);
	return m;
}

static void publish_tree(const struct memory *m, const struct graph *graph, struct plan *plan)
{
	const struct net *net = &m->net;
	uint32_t root = graph->vertex_of[m->root] == NO_INDEX ? graph->vertices[0].sw : m->root;
	uint32_t *toward = xcalloc(net->count, sizeof(*toward));
	uint8_t *ports = plan_add_tree(plan)->toward_root;

	tree_orient(net, m->tree, net_vertex_of(net, root), toward);
	for (uint32_t v = 0; v < net->count; v++)
		if (toward[v] != NO_INDEX)
			ports[net->vertices[v].sw] = net->links[toward[v]].port;
	ports[root] = 0;
	free(toward);
}

/* A link that is down keeps its lanes, which saves writes, unless its port has another use now. */
static bool keeps_lanes(const struct fabric *fabric, const struct net_link *link,
			const struct port *port)
{
	return link->up || port->peer == NO_INDEX ||
	       (port->sidelined && port->data_vls >= link->lanes &&
		fabric_is_switch_port(fabric, port->peer));
}

static void publish_lanes(const struct memory *m, const struct fabric *fabric, uint32_t v,
			  struct plan *plan)
{
	const struct net *net = &m->net;
	const struct node *node = fabric_switch_node(fabric, net->vertices[v].sw);
	const struct port *ports = &fabric->ports[node->first_port];
	uint8_t *lanes = plan_add_lanes(plan, net->vertices[v].sw, node->port_count);

	NET_FOREACH_LINK (side, net, v) {
		const struct net_link *in = &net->links[side];

		NET_FOREACH_LINK (link, net, v) {
			const struct net_link *out = &net->links[link];

			if (keeps_lanes(fabric, in, &ports[in->port]) &&
			    keeps_lanes(fabric, out, &ports[out->port]) && out->lanes > 1)
				lanes[in->port * (node->port_count + 1) + out->port] =
					turns_at(&m->turns, in->back, link)->lane;
		}
	}
}

static int route(const struct routing_job *job, struct error *err)
{
	struct graph graph;
	struct general_tables tables = { .graph = &graph, .plan = job->plan };

	(void)err;
	graph_init(&graph, job->fabric, NULL);

	struct destination *destinations =
		destinations_list(&graph, job->plan->lid_count, &tables.destination_count);

	tables.destinations = destinations;

	struct memory *m = job->previous ? carry_on(&tables, job->previous->memory) : NULL;

	if (!m)
		m = job->held ? adopt(job, &tables) : solve(&tables);
	publish_tree(m, &graph, job->plan);
	job->plan->lane_count = m->turns.lanes;
	for (uint32_t v = 0; m->turns.lanes > 1 && v < m->net.count; v++)
		if (m->net.vertices[v].present)
			publish_lanes(m, job->fabric, v, job->plan);
	job->plan->memory = m;
	job->plan->free_memory = free_memory;
	free(destinations);
	graph_release(&graph);
	return 0;
}

const struct routing_engine general_engine = { .name = "general", .route = route };
