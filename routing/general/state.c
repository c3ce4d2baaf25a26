#include "routing/general/state.h"

#include <assert.h>
#include <stdlib.h>

#include "routing/engine.h"
#include "routing/general/grid_axes.h"
#include "routing/general/spanning_tree.h"
#include "util/alloc.h"

/* Once more than an eighth of the links are newer than the solution, a fresh one is worth it. */
enum { GROWTH_LIMIT = 8 };

void general_state_free(void *engine_state)
{
	struct general_state *state = engine_state;

	turns_release(&state->turns);
	turns_release(&state->baseline_turns);
	stable_graph_release(&state->stable);
	plan_put(state->baseline);
	free(state->tree);
	free(state->baseline_tree);
	free(state->targets);
	free(state->baseline_targets);
	free(state);
}

uint32_t *general_copy_targets(const uint32_t *old, uint32_t old_count, uint32_t count)
{
	uint32_t *targets = xcalloc(count, sizeof(*targets));

	for (uint32_t lid = 0; lid < count; lid++)
		targets[lid] = lid < old_count ? old[lid] : NO_INDEX;
	return targets;
}

/* Returns a plan with a row for each vertex, shared with `from` where possible. */
static struct plan *copy_rows(const struct stable_graph *stable, const struct plan *from,
			      uint32_t lid_count)
{
	struct plan *copy = plan_create(stable->switch_count, lid_count);

	for (uint32_t v = 0; v < stable->count; v++) {
		uint32_t sw = stable->vertices[v].sw;

		copy->lft[sw] = engine_inherit_row(from, sw, lid_count);
	}
	return copy;
}

void general_state_set_baseline(struct general_state *state, const struct plan *plan)
{
	state->baseline = copy_rows(&state->stable, plan, plan->lid_count);
	state->baseline_targets = xmemdup(state->targets, plan->lid_count, sizeof(*state->targets));
	turns_init_from(&state->baseline_turns, &state->stable, &state->turns);
	state->baseline_tree = xmemdup(state->tree, state->stable.link_count, sizeof(*state->tree));
	state->lost_baseline_turns = false;
}

struct general_tables *general_state_bind(struct general_tables *tables,
					  struct general_state *state)
{
	tables->turns = &state->turns;
	tables->tree = state->tree;
	tables->baseline = state->baseline;
	tables->targets = state->targets;
	tables->baseline_targets = state->baseline_targets;
	return tables;
}

struct general_state *general_state_solve(struct general_tables *tables)
{
	struct general_state *state = xcalloc(1, sizeof(*state));
	struct solution solution;
	uint32_t root = 0;

	stable_graph_init(&state->stable, tables->graph);
	grid_axes_find(&state->stable);
	state->tree = tree_choose(&state->stable, &root);
	state->root = state->stable.vertices[root].sw;
	state->targets = general_copy_targets(NULL, 0, tables->plan->lid_count);
	solution_find(&solution, &state->stable, state->tree, tables->cancelled);
	turns_init_from(&state->turns, &state->stable, &solution.turns);
	if (!engine_is_cancelled(tables->cancelled)) {
		general_tables_fill(general_state_bind(tables, state), &solution);
		general_tables_update(general_state_bind(tables, state), UPDATE_NEW_LIDS);
	}
	solution_release(&solution);
	general_state_set_baseline(state, tables->plan);
	return state;
}

/*
 * Carries the admitted turns over and builds the tree. If those turns allow no tree, some are
 * revoked to make room for one, and the routes that took them must change.
 */
static void inherit_turns(struct general_state *state, const struct turns *from, const bool *best,
			  const bool *second)
{
	turns_init_from(&state->turns, &state->stable, from);
	state->tree = tree_admit(&state->turns, best, second);
	if (state->tree)
		return;
	/* Admitting all turns anew balances best, but only if no search for a cycle gives up. */
	if (state->turns.max_steps >= state->turns.count) {
		turns_forget(&state->turns);
	} else {
		turns_release(&state->turns);
		turns_init_from(&state->turns, &state->stable, from);
	}
	state->tree = tree_force(&state->turns, best, second);
	state->lost_baseline_turns = true;
	assert(state->tree);
}

static void repair(struct general_tables *tables, struct general_state *state,
		   const struct general_state *old, struct graph_changes changes)
{
	uint32_t lid_count = tables->plan->lid_count;
	bool goes_to_baseline = old->lost_baseline_turns && changes.returned;
	enum general_update update =
		changes.failed || changes.returned ? UPDATE_REPAIR : UPDATE_NEW_LIDS;

	turns_init_from(&state->baseline_turns, &state->stable, &old->baseline_turns);
	state->baseline_tree = xmemdup(old->baseline_tree, state->stable.link_count,
				       sizeof(*state->baseline_tree));
	state->baseline = copy_rows(&state->stable, old->baseline, lid_count);
	state->baseline_targets =
		general_copy_targets(old->baseline_targets, old->baseline->lid_count, lid_count);
	state->lost_baseline_turns = old->lost_baseline_turns && !goes_to_baseline;
	inherit_turns(state, goes_to_baseline ? &old->baseline_turns : &old->turns,
		      changes.returned ? old->baseline_tree : old->tree, old->tree);
	general_tables_update(general_state_bind(tables, state),
			      goes_to_baseline ? UPDATE_TO_BASELINE : update);
}

/* Replaces the stable graph with one of the cables that exist now, and makes a new baseline. */
static void extend(struct general_tables *tables, struct general_state *state,
		   const struct general_state *old)
{
	struct stable_graph *stable = &state->stable;
	bool *tree = xcalloc(tables->graph->link_count, sizeof(*tree));

	stable_graph_release(stable);
	stable_graph_init(stable, tables->graph);
	grid_axes_find(stable);
	for (uint32_t link = 0; link < stable->link_count; link++) {
		uint32_t same = stable_same_link(&old->stable, stable, link);
		bool awaited_routes = same != NO_INDEX && old->stable.links[same].awaits_routes;

		stable->links[link].awaits_routes =
			awaited_routes &&
			stable_link_is_avoided(stable, tables->graph->fabric, link);
		stable->links[link].is_new = same == NO_INDEX || !old->stable.links[same].up ||
					     (awaited_routes && !stable->links[link].awaits_routes);
		tree[link] = same != NO_INDEX && old->tree[same];
		state->added_links += same == NO_INDEX;
	}
	inherit_turns(state, &old->turns, tree, NULL);
	general_tables_update(general_state_bind(tables, state), UPDATE_REPAIR);
	general_state_set_baseline(state, tables->plan);
	free(tree);
	if (state->added_links > stable->link_count / GROWTH_LIMIT) {
		tables->plan->review_is_due = tables->plan->has_grown = true;
		state->added_links = 0;
	}
}

struct general_state *general_state_carry_on(struct general_tables *tables,
					     const struct general_state *old)
{
	struct general_state *state = xcalloc(1, sizeof(*state));

	stable_graph_copy(&state->stable, &old->stable);
	state->root = old->root;
	state->added_links = old->added_links;
	state->targets = general_copy_targets(old->targets, old->baseline->lid_count,
					      tables->plan->lid_count);

	struct graph_changes changes = stable_graph_update(&state->stable, tables->graph);

	if (changes.outgrown)
		extend(tables, state, old);
	else
		repair(tables, state, old, changes);
	return state;
}

void general_state_add_tree(const struct general_state *state, const struct graph *graph,
			    struct plan *plan)
{
	const struct stable_graph *stable = &state->stable;
	uint32_t root =
		graph->vertex_of[state->root] == NO_INDEX ? graph->vertices[0].sw : state->root;
	uint32_t *toward = xcalloc(stable->count, sizeof(*toward));
	uint8_t *ports = plan_add_tree(plan)->toward_root;

	tree_orient(stable, state->tree, stable_vertex_of(stable, root), toward);
	for (uint32_t v = 0; v < stable->count; v++)
		if (toward[v] != NO_INDEX)
			ports[stable->vertices[v].sw] = stable->links[toward[v]].port;
	ports[root] = 0;
	free(toward);
}
