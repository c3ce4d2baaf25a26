/*
 * A plan remembers its home: the turns, tree and entries of the last solution for a net with every
 * link up. Failures are mended by detours within more turns, and what returns goes back home.
 */
#include "routing/general.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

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
static void mend_tree(struct memory *m, const bool *best, const bool *second)
{
	m->tree = tree_admit(&m->turns, best, second);
	if (m->tree)
		return;
	turns_forget(&m->turns);
	m->tree = tree_admit(&m->turns, best, second);
	m->strayed = true;
	assert(m->tree);
}

static void repair(struct general_tables *tables, struct memory *m, const struct memory *old,
		   struct net_news news)
{
	uint32_t lid_count = tables->plan->lid_count;
	bool goes_home = old->strayed && news.returned;
	enum general_upkeep upkeep = news.failed || news.returned ? UPKEEP_REPAIR : UPKEEP_NEW_LIDS;

	turns_init_from(&m->turns, &m->net, goes_home ? &old->home_turns : &old->turns);
	turns_init_from(&m->home_turns, &m->net, &old->home_turns);
	m->home_tree = xmemdup(old->home_tree, m->net.link_count, sizeof(*m->home_tree));
	m->home = copy_rows(&m->net, old->home, lid_count);
	m->home_targets = copy_targets(old->home_targets, old->home->lid_count, lid_count);
	m->strayed = old->strayed && !goes_home;
	mend_tree(m, news.returned ? old->home_tree : old->tree, old->tree);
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
		turns_init_from(&m->turns, net, &old->turns);
		mend_tree(m, tree, NULL);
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

	m = m ?: solve(&tables);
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
