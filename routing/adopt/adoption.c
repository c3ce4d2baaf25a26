#include "routing/adopt/adoption.h"

#include <stdlib.h>

#include "routing/table_diff.h"
#include "util/alloc.h"

/* The most steps to spend on checking that the held multicast trees make no credit loop. */
enum { SEARCH_BUDGET = 10 * 1000 * 1000 };

/* Whether the held multicast trees can stay. It breaks a tie in changed LFT entries. */
enum tree_cost {
	TREES_STAY,
	/*
	 * The plan has lanes, and the SL2VL tables have not been read, so its VLs are a guess. The
	 * sweep reads them for such a plan and then asks again; the trees may fit the real VLs.
	 */
	TREES_MAY_STAY,
	TREES_GO,
};

static enum tree_cost judge_trees(struct outcome outcome, const struct plan *held)
{
	if (!held->tree_count)
		return TREES_STAY;

	struct channels *channels = channels_copy(outcome.proof);
	uint64_t budget = SEARCH_BUDGET;
	bool fit = true;

	for (uint32_t i = 0; fit && i < held->tree_count; i++)
		fit = channels_admit_tree(channels, held->trees[i].toward_root, held->switch_count,
					  &budget);
	channels_destroy(channels);
	if (fit)
		return TREES_STAY;
	return outcome.plan->turn_vl && !held->turn_vl ? TREES_MAY_STAY : TREES_GO;
}

bool adoption_is_unbeatable(const struct adoption *adoption)
{
	return adoption->best.plan && !adoption->changes && adoption->tree_cost == TREES_STAY;
}

static bool is_better(const struct adoption *a, const struct adoption *b)
{
	if (!b->best.plan)
		return true;
	return a->changes != b->changes ? a->changes < b->changes : a->tree_cost < b->tree_cost;
}

/* Runs the job, and keeps its plan if that is the best so far. Returns whether it is. */
static bool compete(struct adoption *adoption, struct routing_job job, uint64_t max_changes)
{
	if (adoption_is_unbeatable(adoption))
		return false;

	struct adoption rival = *adoption;
	struct error err;

	job.fabric = adoption->fabric;
	rival.best = engine_run(&(struct engine_run_request){ .job = job }, &err);
	if (!rival.best.plan)
		return false;
	rival.changes = table_diff_changes(rival.best.plan, rival.held);

	bool wins = rival.changes <= max_changes &&
		    table_diff_is_repair(rival.best.plan, rival.changes);

	if (wins) {
		rival.tree_cost = judge_trees(rival.best, rival.held);
		wins = is_better(&rival, adoption);
	}
	engine_run_discard(wins ? adoption->best : rival.best);
	if (wins)
		*adoption = rival;
	return wins;
}

bool adoption_try(struct adoption *adoption, const struct routing_engine *engine,
		  uint64_t max_changes)
{
	struct routing_job job = { .engine = engine, .held = adoption->held };

	return engine->adopt && compete(adoption, job, max_changes);
}

/*
 * If the switches still hold our own last plan, that plan is the better start, because its engine
 * state knows where displaced routes belong. The exception is when carrying it on would move routes
 * or multicast trees that adoption leaves as they are.
 */
bool adoption_is_wanted(const struct fabric *fabric, const struct plan *held,
			const struct plan *previous, const struct routing_engine *engine)
{
	if (!table_diff_most_have_routes(fabric, held))
		return false;
	if (!previous || held->turn_vl || table_diff_changes(previous, held) ||
	    table_diff_changes(held, previous))
		return true;

	struct adoption adoption = { .fabric = fabric, .held = held };

	compete(&adoption, (struct routing_job){ .engine = engine, .previous = previous },
		ADOPTION_ANY_REPAIR);

	bool is_wanted = adoption_try(&adoption, engine, 0);

	engine_run_discard(adoption.best);
	return is_wanted;
}

struct outcome adoption_finish(struct adoption *adoption)
{
	struct plan *plan = adoption->best.plan;

	if (plan) {
		plan->review_is_due = plan->adopted = true;
		plan->reason = xasprintf(
			"the switches' tables were adopted%s; `weftctl rebalance` solves anew",
			adoption->changes ? " and repaired" : "");
	}
	return adoption->best;
}
