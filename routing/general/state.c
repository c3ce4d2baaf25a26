#include "routing/general/state.h"

#include <assert.h>
#include <stdlib.h>

#include "routing/engine.h"
#include "routing/general/axes.h"
#include "routing/general/tree.h"
#include "util/alloc.h"

/* Once more than one link in so many is newer than the solution, another is worth its writes. */
enum { GROWTH_LIMIT = 8 };

void general_state_free(void *memory)
{
	struct general_state *m = memory;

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

uint32_t *general_copy_targets(const uint32_t *old, uint32_t old_count, uint32_t count)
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

		copy->lft[sw] = engine_inherit_row(from, sw, lid_count);
	}
	return copy;
}

void general_settle_down(struct general_state *m, const struct plan *plan)
{
	m->home = copy_rows(&m->net, plan, plan->lid_count);
	m->home_targets = xmemdup(m->targets, plan->lid_count, sizeof(*m->targets));
	turns_init_from(&m->home_turns, &m->net, &m->turns);
	m->home_tree = xmemdup(m->tree, m->net.link_count, sizeof(*m->tree));
	m->strayed = false;
}

struct general_tables *general_aim(struct general_tables *tables, struct general_state *m)
{
	tables->turns = &m->turns;
	tables->tree = m->tree;
	tables->home = m->home;
	tables->targets = m->targets;
	tables->home_targets = m->home_targets;
	return tables;
}

struct general_state *general_state_solve(struct general_tables *tables)
{
	struct general_state *m = xcalloc(1, sizeof(*m));
	struct solution solution;
	uint32_t root = 0;

	net_init(&m->net, tables->graph);
	axes_find(&m->net);
	m->tree = tree_choose(&m->net, &root);
	m->root = m->net.vertices[root].sw;
	m->targets = general_copy_targets(NULL, 0, tables->plan->lid_count);
	solution_find(&solution, &m->net, m->tree, tables->cancelled);
	turns_init_from(&m->turns, &m->net, &solution.turns);
	if (!engine_is_cancelled(tables->cancelled)) {
		general_tables_fill(general_aim(tables, m), &solution);
		general_tables_update(general_aim(tables, m), UPKEEP_NEW_LIDS);
	}
	solution_release(&solution);
	general_settle_down(m, tables->plan);
	return m;
}

/* The tree comes first: if the admitted turns allow none, routes must make room for one. */
static void inherit_turns(struct general_state *m, const struct turns *from, const bool *best,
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

static void repair(struct general_tables *tables, struct general_state *m,
		   const struct general_state *old, struct net_news news)
{
	uint32_t lid_count = tables->plan->lid_count;
	bool goes_home = old->strayed && news.returned;
	enum general_upkeep upkeep = news.failed || news.returned ? UPKEEP_REPAIR : UPKEEP_NEW_LIDS;

	turns_init_from(&m->home_turns, &m->net, &old->home_turns);
	m->home_tree = xmemdup(old->home_tree, m->net.link_count, sizeof(*m->home_tree));
	m->home = copy_rows(&m->net, old->home, lid_count);
	m->home_targets = general_copy_targets(old->home_targets, old->home->lid_count, lid_count);
	m->strayed = old->strayed && !goes_home;
	inherit_turns(m, goes_home ? &old->home_turns : &old->turns,
		      news.returned ? old->home_tree : old->tree, old->tree);
	general_tables_update(general_aim(tables, m), goes_home ? UPKEEP_GO_HOME : upkeep);
}

/* Moves to a net of the cables that are there now. */
static void extend(struct general_tables *tables, struct general_state *m,
		   const struct general_state *old)
{
	struct net *net = &m->net;
	bool *tree = xcalloc(tables->graph->link_count, sizeof(*tree));

	net_release(net);
	net_init(net, tables->graph);
	axes_find(net);
	for (uint32_t link = 0; link < net->link_count; link++) {
		uint32_t same = net_same_link(&old->net, net, link);
		bool was_owed = same != NO_INDEX && old->net.links[same].is_owed;

		net->links[link].is_owed =
			was_owed && net_is_avoided(net, tables->graph->fabric, link);
		net->links[link].is_new = same == NO_INDEX || !old->net.links[same].up ||
					  (was_owed && !net->links[link].is_owed);
		tree[link] = same != NO_INDEX && old->tree[same];
		m->added_links += same == NO_INDEX;
	}
	inherit_turns(m, &old->turns, tree, NULL);
	general_tables_update(general_aim(tables, m), UPKEEP_REPAIR);
	general_settle_down(m, tables->plan);
	free(tree);
	if (m->added_links > net->link_count / GROWTH_LIMIT) {
		tables->plan->review_is_due = tables->plan->has_grown = true;
		m->added_links = 0;
	}
}

struct general_state *general_state_carry_on(struct general_tables *tables,
					     const struct general_state *old)
{
	struct general_state *m = xcalloc(1, sizeof(*m));

	net_copy(&m->net, &old->net);
	m->root = old->root;
	m->added_links = old->added_links;
	m->targets =
		general_copy_targets(old->targets, old->home->lid_count, tables->plan->lid_count);

	struct net_news news = net_update(&m->net, tables->graph);

	if (news.outgrown)
		extend(tables, m, old);
	else
		repair(tables, m, old, news);
	return m;
}

void general_state_add_tree(const struct general_state *m, const struct graph *graph,
			    struct plan *plan)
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
