#include "routing/general/state_from_tables.h"

#include <assert.h>
#include <stdlib.h>
#include <sys/param.h>

#include "routing/general/grid_axes.h"
#include "routing/general/spanning_tree.h"
#include "routing/spanning_tree_search.h"
#include "routing/table_diff.h"
#include "util/alloc.h"

struct guess {
	/* A plan whose first tree is tried; NULL for a fresh solution's tree. */
	const struct plan *tree;
	/* Turns whose lanes are tried; NULL for the held lanes, if any. */
	const struct turns *turns;
	bool recovers_tree; /* Ignore `tree`, and work the tree out from the held lanes. */
	bool routes_first; /* Admit the routes' turns before the tree's. */
};

struct adopter {
	struct routing_job job; /* Its `held` may have been given other lanes. */
	struct general_tables tables;
	struct plan *solution; /* A fresh solution, once one was needed. */
	struct plan *best; /* The best guess so far, with its struct general_state. */
	uint64_t changes;
};

/* Turns are now admitted in another order than at first, so searches for a cycle take longer. */
enum { ADOPTION_STEP_FACTOR = 64 };

static void guess_lanes(const struct routing_job *job, struct turns *turns,
			const struct stable_graph *stable, const struct turns *like)
{
	const struct plan *held = job->held;

	turns_init(turns, stable, like ? like->lanes : MIN(held->lane_count, GENERAL_MAX_LANES));
	turns->max_steps *= ADOPTION_STEP_FACTOR;
	for (uint32_t out = 0; turns->lanes > 1 && out < stable->link_count; out++) {
		uint32_t v = stable_link_tail(stable, out), sw = stable->vertices[v].sw;
		unsigned port_count = fabric_switch_node(job->fabric, sw)->port_count;

		STABLE_FOREACH_LINK (side, stable, v) {
			uint32_t in = stable->links[side].back;
			unsigned lane = 0;

			if (like)
				lane = turns_at(like, in, out)->lane;
			else if (held->turn_vl[sw])
				lane = plan_lane(held, sw, port_count, stable->links[side].port,
						 stable->links[out].port);
			turns_at(turns, in, out)->lane = lane % turns->lanes;
		}
	}
}

static bool *guess_tree(struct general_state *state, const struct plan *like)
{
	const struct stable_graph *stable = &state->stable;
	uint32_t root = 0;
	bool *tree = tree_choose(stable, &root);

	state->root = stable->vertices[root].sw;
	if (!like)
		return tree;
	memset(tree, 0, stable->link_count * sizeof(*tree));
	for (uint32_t v = 0; v < stable->count; v++) {
		uint32_t link =
			stable_link_at(stable, v, like->trees->toward_root[stable->vertices[v].sw]);

		if (link != NO_INDEX)
			tree[link] = tree[stable->links[link].back] = true;
	}
	return tree;
}

static struct general_state *start_attempt(struct adopter *a)
{
	a->tables.plan = table_diff_copy_rows(a->job.fabric, a->job.held, a->job.plan->lid_count);
	a->tables.plan->free_engine_state = general_state_free;
	return a->tables.plan->engine_state = xcalloc(1, sizeof(struct general_state));
}

static uint64_t count_lane_changes(const struct routing_job *job, const struct turns *turns)
{
	uint64_t count = 0;

	if (job->held->lane_count == 1)
		return 0;

	struct turns held;

	guess_lanes(job, &held, turns->stable, NULL);
	for (uint32_t i = 0; i < turns->count; i++)
		count += turns->all[i].lane != held.all[i].lane;
	turns_release(&held);
	return count;
}

static void keep_if_best(struct adopter *a, struct plan *plan)
{
	const struct general_state *state = plan->engine_state;
	uint64_t changes =
		table_diff_changes(plan, a->job.held) + count_lane_changes(&a->job, &state->turns);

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

	struct general_state *state = start_attempt(a);

	stable_graph_init(&state->stable, a->tables.graph);
	grid_axes_find(&state->stable);
	guess_lanes(&a->job, &state->turns, &state->stable, guess.turns);
	state->targets = general_copy_targets(NULL, 0, a->tables.plan->lid_count);
	general_tables_claim(general_state_bind(&a->tables, state));
	if (guess.routes_first)
		general_tables_admit(&a->tables);

	bool *wanted = guess_tree(state, guess.tree);

	state->tree = guess.recovers_tree ? tree_recover(&state->turns)
					  : tree_admit(&state->turns, wanted, NULL);
	free(wanted);
	if (state->tree) {
		general_tables_update(general_state_bind(&a->tables, state), UPDATE_REPAIR);
		general_state_set_baseline(state, a->tables.plan);
		keep_if_best(a, a->tables.plan);
	}
	plan_put(a->tables.plan);
}

static void try_fitted_tree(struct adopter *a)
{
	struct plan *fitted =
		table_diff_copy_rows(a->job.fabric, a->job.held, a->job.plan->lid_count);
	struct error err;

	if (!spanning_tree_search(a->job.fabric, fitted, &err))
		try_guess(a, (struct guess){ .tree = fitted });
	plan_put(fitted);
}

/*
 * Tries the lanes of a fresh solution. If `general` made the held tables, and the fabric has not
 * changed since, those are exactly the lanes that the tables were made with.
 */
static void try_solution(struct adopter *a)
{
	if (!a->solution) {
		free(start_attempt(a));
		a->solution = a->tables.plan;
		a->solution->engine_state = general_state_solve(&a->tables);
	}

	const struct general_state *state = a->solution->engine_state;

	if (!table_diff_changes(a->solution, a->job.held))
		keep_if_best(a, a->solution);
	try_guess(a, (struct guess){ .turns = &state->turns });
	try_guess(a, (struct guess){ .turns = &state->turns, .routes_first = true });
}

static void try_cheap_guesses(struct adopter *a)
{
	const struct plan *held = a->job.held;

	a->best = NULL;
	a->changes = UINT64_MAX;
	if (held->tree_count)
		try_guess(a, (struct guess){ .tree = held });
	try_guess(a, (struct guess){ 0 });
	assert(a->best); /* That guess cannot fail, since its tree is admitted before any route. */
	/*
	 * The held tree lacks the switches without members. Admitting the routes first makes those
	 * join it by links that suit the routes.
	 */
	if (held->tree_count)
		try_guess(a, (struct guess){ .tree = held, .routes_first = true });
	try_guess(a, (struct guess){ .routes_first = true });
	if (held->turn_vl)
		try_guess(a, (struct guess){ .recovers_tree = true, .routes_first = true });
	if (a->changes)
		try_fitted_tree(a);
}

/* The number of lanes */

/* The best of all guesses for one assumption about the lanes. */
struct candidate {
	struct plan *plan;
	uint64_t changes; /* LFT entries alone. */
	bool has_lanes;
};

static struct candidate try_all_guesses(struct adopter *a)
{
	try_cheap_guesses(a);
	if (a->changes)
		try_solution(a);

	const struct general_state *state = a->best->engine_state;

	return (struct candidate){ a->best, table_diff_changes(a->best, a->job.held),
				   state->turns.lanes > 1 };
}

/* Assumes that the held tables use one lane, or two with every turn tried on VL 1 first. */
static struct candidate try_lane_count(struct adopter *a, uint8_t lane_count)
{
	const struct plan *held = a->job.held;
	struct plan *assumed = table_diff_copy_rows(a->job.fabric, held, held->lid_count);

	assumed->lane_count = lane_count;
	for (uint32_t sw = 0; lane_count > 1 && sw < assumed->switch_count; sw++) {
		size_t side = fabric_switch_node(a->job.fabric, sw)->port_count + 1;

		memset(plan_add_lanes(assumed, sw, side - 1), 1, side * side);
	}
	plan_copy_trees(assumed, held);
	a->job.held = assumed;

	struct candidate candidate = try_all_guesses(a);

	a->job.held = held;
	plan_put(assumed);
	return candidate;
}

static struct plan *pick(bool takes_first, struct candidate first, struct candidate second)
{
	plan_put(takes_first ? second.plan : first.plan);
	return takes_first ? first.plan : second.plan;
}

/* Whether the held routes make a credit loop on one VL, which suggests that they have lanes. */
static bool routes_need_lanes(const struct routing_job *job)
{
	struct plan *routes = table_diff_copy_rows(job->fabric, job->held, job->held->lid_count);
	bool has_loop = spanning_tree_is_ruled_out(job->fabric, routes);

	plan_put(routes);
	return has_loop;
}

/* Whether the held multicast trees make a credit loop on one VL beside this plan and its tree. */
static bool trees_need_lanes(const struct adopter *a, const struct plan *plan)
{
	if (!a->job.held->tree_count)
		return false;

	struct plan *both = table_diff_copy_rows(a->job.fabric, plan, plan->lid_count);

	general_state_add_tree(plan->engine_state, a->tables.graph, both);
	plan_copy_trees(both, a->job.held);

	bool has_loop = spanning_tree_is_ruled_out(a->job.fabric, both);

	plan_put(both);
	return has_loop;
}

/*
 * The sweep reads the SL2VL tables only for a plan that has lanes, and then has the tables adopted
 * again. So tables that do not fit on one lane get a plan with two. Routes that need lanes get that
 * plan even if it changes more entries, because the real lanes may suit them better than the guess.
 */
static struct plan *adopt_before_lanes_are_read(struct adopter *a)
{
	struct candidate one = try_all_guesses(a);

	if (!one.changes && (one.has_lanes || !trees_need_lanes(a, one.plan)))
		return one.plan;

	struct candidate two = try_lane_count(a, 2);

	return pick(!two.changes || (one.changes && two.has_lanes &&
				     table_diff_is_repair(two.plan, two.changes) &&
				     routes_need_lanes(&a->job)),
		    two, one);
}

/* Whether an SL2VL table spreads the SLs over several lanes, as no plan's tables do. */
static bool has_foreign_lanes(const struct fabric *fabric, const struct plan *held)
{
	for (uint32_t sw = 0; sw < held->switch_count; sw++) {
		size_t side = fabric_switch_node(fabric, sw)->port_count + 1;

		for (size_t turn = 0; held->turn_vl[sw] && turn < side * side; turn++)
			if (held->turn_vl[sw][turn] >= held->lane_count)
				return true;
	}
	return false;
}

/* If the switches turn out to have no lanes, a plan with one lane spares the SL2VL writes. */
static struct plan *adopt_after_lanes_are_read(struct adopter *a)
{
	if (!has_foreign_lanes(a->job.fabric, a->job.held))
		return try_all_guesses(a).plan;

	struct candidate one = try_lane_count(a, 1);

	if (!one.changes)
		return one.plan;

	struct candidate two = try_all_guesses(a);

	return pick(one.changes <= two.changes, one, two);
}

/* Moves the rows of `best` into the job's plan, releases `best`, and returns its state. */
static struct general_state *take_best(const struct routing_job *job, struct plan *best)
{
	struct general_state *state = best->engine_state;
	struct lft **rows = job->plan->lft;

	for (uint32_t link = 0; link < state->stable.link_count; link++)
		state->stable.links[link].awaits_routes =
			stable_link_is_avoided(&state->stable, job->fabric, link);
	job->plan->lft = best->lft;
	best->lft = rows;
	best->engine_state = NULL;
	plan_put(best);
	return state;
}

struct general_state *general_adopt(const struct routing_job *job, struct general_tables *tables)
{
	struct adopter a = { .job = *job, .tables = *tables };
	struct plan *best = job->held->turn_vl ? adopt_after_lanes_are_read(&a)
					       : adopt_before_lanes_are_read(&a);

	plan_put(a.solution);
	return take_best(job, best);
}

struct general_state *general_adopt_quickly(const struct routing_job *job,
					    struct general_tables *tables)
{
	struct adopter a = { .job = *job, .tables = *tables };

	try_cheap_guesses(&a);
	return take_best(job, a.best);
}
