#include "routing/general/adopt.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "routing/general/axes.h"
#include "routing/general/tree.h"
#include "routing/multicast_tree.h"
#include "routing/table_diff.h"
#include "util/alloc.h"

struct guess {
	const struct plan *tree; /* Has the tree; NULL for the one that a solution would have. */
	const struct turns *turns; /* Has the lanes; NULL for those held, or else one lane. */
	bool recovers_tree; /* From the held lanes, in place of `tree`. */
	bool routes_first; /* The tree must fit in with the routes, and not they with it. */
};

struct adopter {
	const struct routing_job *job;
	struct general_tables tables;
	struct plan *best; /* Its memory is a struct general_memory. */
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
			else if (held->turn_vl[sw])
				lane = plan_lane(held, sw, port_count, net->links[side].port,
						 net->links[out].port);
			turns_at(turns, in, out)->lane = lane % turns->lanes;
		}
	}
}

static bool *guess_tree(struct general_state *m, const struct plan *like)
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

static struct general_state *start_attempt(struct adopter *a)
{
	a->tables.plan = table_diff_copy(a->job->fabric, a->job->held, a->job->plan->lid_count);
	a->tables.plan->free_engine_state = general_state_free;
	return a->tables.plan->engine_state = xcalloc(1, sizeof(struct general_state));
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
	const struct general_state *m = plan->engine_state;
	uint64_t changes =
		table_diff_changes(plan, a->job->held) + count_lane_changes(a->job, &m->turns);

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

	struct general_state *m = start_attempt(a);

	net_init(&m->net, a->tables.graph);
	axes_find(&m->net);
	guess_lanes(a->job, &m->turns, &m->net, guess.turns);
	m->targets = general_copy_targets(NULL, 0, a->tables.plan->lid_count);
	general_tables_claim(general_aim(&a->tables, m));
	if (guess.routes_first)
		general_tables_admit(&a->tables);

	bool *wanted = guess_tree(m, guess.tree);

	m->tree =
		guess.recovers_tree ? tree_recover(&m->turns) : tree_admit(&m->turns, wanted, NULL);
	free(wanted);
	if (m->tree) {
		general_tables_update(general_aim(&a->tables, m), UPKEEP_REPAIR);
		general_settle_down(m, a->tables.plan);
		keep_if_best(a, a->tables.plan);
	}
	plan_put(a->tables.plan);
}

static void try_fitted_tree(struct adopter *a)
{
	struct plan *fitted =
		table_diff_copy(a->job->fabric, a->job->held, a->job->plan->lid_count);
	struct error err;

	if (!multicast_tree_add(a->job->fabric, fitted, &err))
		try_guess(a, (struct guess){ .tree = fitted });
	plan_put(fitted);
}

/* If the fabric is as it was when the tables were made, this finds their very lanes. */
static void try_solution(struct adopter *a)
{
	free(start_attempt(a));

	struct plan *fresh = a->tables.plan;
	struct general_state *m = fresh->engine_state = general_state_solve(&a->tables);

	if (!table_diff_changes(fresh, a->job->held))
		keep_if_best(a, fresh);
	try_guess(a, (struct guess){ .turns = &m->turns });
	try_guess(a, (struct guess){ .turns = &m->turns, .routes_first = true });
	plan_put(fresh);
}

struct general_state *general_adopt(const struct routing_job *job,
				    const struct general_tables *tables)
{
	struct adopter a = { .job = job, .tables = *tables, .changes = UINT64_MAX };

	if (job->held->tree_count)
		try_guess(&a, (struct guess){ .tree = job->held });
	try_guess(&a, (struct guess){ 0 });
	try_guess(&a, (struct guess){ .routes_first = true });
	if (job->held->turn_vl)
		try_guess(&a, (struct guess){ .recovers_tree = true, .routes_first = true });
	if (a.changes)
		try_fitted_tree(&a);
	if (a.changes && !job->hasty)
		try_solution(&a);

	assert(a.best); /* The first guess cannot fail, since its tree comes before any route. */

	struct general_state *m = a.best->engine_state;
	struct lft **rows = job->plan->lft;

	for (uint32_t link = 0; link < m->net.link_count; link++)
		m->net.links[link].is_owed = net_is_avoided(&m->net, job->fabric, link);
	job->plan->lft = a.best->lft;
	a.best->lft = rows;
	a.best->engine_state = NULL;
	a.best->free_engine_state = NULL;
	plan_put(a.best);
	return m;
}
