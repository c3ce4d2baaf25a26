#include "routing/adopt/adopt.h"

#include <stdio.h>
#include <stdlib.h>

#include "routing/fattree/fattree.h"
#include "routing/general/general.h"
#include "routing/multicast_tree.h"
#include "routing/table_diff.h"
#include "util/alloc.h"

enum { SEARCH_BUDGET = 10 * 1000 * 1000 };
/* What it costs to give up the multicast trees, and to change one unicast entry. */
enum { TREES_COST = 1, ENTRY_COST = 2 };

struct adopted {
	struct outcome outcome;
	uint64_t cost; /* UINT64_MAX without a plan. */
};

static const struct adopted nothing = { .cost = UINT64_MAX };

static bool trees_fit(const struct channels *proof, const struct plan *held)
{
	if (!held->tree_count)
		return true;

	struct channels *channels = channels_copy(proof);
	uint64_t budget = SEARCH_BUDGET;
	bool fit = true;

	for (uint32_t i = 0; fit && i < held->tree_count; i++)
		fit = channels_admit_tree(channels, held->trees[i].toward_root, held->switch_count,
					  &budget);
	channels_destroy(channels);
	return fit;
}

/* Compares the plan for `job` with `held`. */
static struct adopted attempt(const struct routing_engine *engine, struct routing_job job,
			      const struct plan *held)
{
	job.engine = engine;

	struct error err;
	struct outcome outcome = engine_run_run(&(struct engine_run_request){ .job = job }, &err);
	uint64_t changes = outcome.plan ? table_diff_changes(outcome.plan, held) : 0;

	if (outcome.plan && table_diff_is_close(outcome.plan, changes))
		return (struct adopted){
			outcome, changes * ENTRY_COST + !trees_fit(outcome.proof, held) * TREES_COST
		};
	engine_run_discard(outcome);
	return nothing;
}

static bool keeps_routes(struct adopted adopted)
{
	return adopted.cost < ENTRY_COST;
}

/* Returns `wanted` if it keeps every route, and discards the one that it does not return. */
static struct adopted rather(struct adopted wanted, struct adopted otherwise)
{
	engine_run_discard(keeps_routes(wanted) ? otherwise.outcome : wanted.outcome);
	return keeps_routes(wanted) ? wanted : otherwise;
}

/* With the held routes and trees, but on one lane, or on two of which the second is tried first. */
static struct adopted attempt_on_lanes(struct routing_job job, uint8_t lane_count)
{
	struct plan *held = table_diff_copy(job.fabric, job.held, job.held->lid_count);

	held->lane_count = lane_count;
	for (uint32_t sw = 0; lane_count > 1 && sw < held->switch_count; sw++) {
		size_t side = fabric_switch_node(job.fabric, sw)->port_count + 1;

		memset(plan_add_lanes(held, sw, side - 1), 1, side * side);
	}
	plan_copy_trees(held, job.held);
	job.held = held;

	struct adopted adopted = attempt(&general_engine, job, held);

	plan_put(held);
	return adopted;
}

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

static bool needs_lanes(const struct fabric *fabric, const struct plan *held)
{
	struct plan *routes = table_diff_copy(fabric, held, held->lid_count);
	bool has_loop = multicast_tree_is_hopeless(fabric, routes);

	plan_put(routes);
	return has_loop;
}

/*
 * Lanes are read only for a plan that has them. So tables that do not fit on one get a plan with
 * two, and go back to one if the switches then turn out to have none. Routes that make a credit
 * loop on one lane get it even if the guessed lanes do not suit them all, since the real ones may.
 */
static struct adopted adopt_by_general(struct routing_job job)
{
	struct adopted first = attempt(&general_engine, job, job.held);

	if (job.held->turn_vl ? !has_foreign_lanes(job.fabric, job.held) : !first.cost || job.hasty)
		return first;

	struct adopted other = attempt_on_lanes(job, job.held->turn_vl ? 1 : 2);
	bool is_better = keeps_routes(other);

	if (!is_better && other.outcome.plan && !keeps_routes(first))
		is_better = job.held->turn_vl ? other.cost <= first.cost
					      : other.outcome.plan->turn_vl &&
							needs_lanes(job.fabric, job.held);
	engine_run_discard(is_better ? first.outcome : other.outcome);
	return is_better ? other : first;
}

/* Tables that can stay whole do, even if the engine would not have chosen every entry itself. */
static struct adopted adopt_by_fattree(struct routing_job job)
{
	struct adopted first = attempt(&fattree_engine, job, job.held);

	if (keeps_routes(first) || !job.strict)
		return first;
	job.strict = false;
	return rather(attempt(&fattree_engine, job, job.held), first);
}

static struct adopted adopt(const struct routing_engine *engine, struct routing_job job)
{
	return engine == &general_engine ? adopt_by_general(job) : adopt_by_fattree(job);
}

/* Our own plan knows where displaced routes belong. But it may move what could stay. */
bool adopt_is_wanted(const struct fabric *fabric, const struct plan *held,
		     const struct plan *previous)
{
	if (!table_diff_is_possible(fabric, held))
		return false;
	if (!previous || held->turn_vl || table_diff_changes(previous, held) ||
	    table_diff_changes(held, previous))
		return true;

	const struct routing_engine *engine =
		previous->engine == general_engine.name ? &general_engine : &fattree_engine;
	struct adopted own =
		attempt(engine, (struct routing_job){ fabric, .previous = previous }, held);
	struct adopted other =
		own.cost ? adopt(engine, (struct routing_job){ fabric, .held = held }) : nothing;

	engine_run_discard(own.outcome);
	engine_run_discard(other.outcome);
	return keeps_routes(other) && other.cost < own.cost;
}

static const char *adoption_reason(struct adopted adopted)
{
	return keeps_routes(adopted)
		       ? "the switches' tables were adopted; `weftctl rebalance` solves anew"
		       : "the switches' tables were adopted and repaired; `weftctl rebalance` "
			 "solves anew";
}

struct outcome adopt_by(const struct fabric *fabric, const struct plan *held,
			const struct routing_engine *engine)
{
	struct routing_job job = { fabric, .held = held, .strict = true };
	struct adopted own = adopt(engine, job);

	if (!own.outcome.plan)
		return own.outcome;
	own.outcome.plan->review_is_due = own.outcome.plan->adopted = true;
	free(own.outcome.plan->reason);
	own.outcome.plan->reason = xstrdup(adoption_reason(own));
	return own.outcome;
}

struct outcome adopt_by_either(const struct fabric *fabric, const struct plan *held,
			       const struct routing_engine *usual, struct engine_choice *choice)
{
	struct routing_job job = { fabric, .held = held };
	struct adopted best = adopt(&fattree_engine, job);
	bool was_general = usual == &general_engine;

	if (best.cost || was_general) {
		/* Where `auto` would not try `general`, it serves only to keep every entry. */
		job.hasty = !was_general && auto_select_without_trial(fabric, best.outcome.plan);

		struct adopted general = adopt(&general_engine, job);
		/* Whether the trees fit beside guessed lanes shows only once those have been read.
		 */
		bool may_fit =
			keeps_routes(general) && general.outcome.plan->turn_vl && !held->turn_vl;
		bool wins = was_general || may_fit
				    ? general.cost <= best.cost
				    : general.cost < best.cost &&
					      (keeps_routes(general) || !(job.hasty || usual));

		engine_run_discard(wins ? best.outcome : general.outcome);
		best = wins ? general : best;
	}
	if (best.outcome.plan) {
		best.outcome.plan->review_is_due = best.outcome.plan->adopted = true;
		snprintf(choice->engine, sizeof(choice->engine), "%s", best.outcome.plan->engine);
		snprintf(choice->reason, sizeof(choice->reason), "%s", adoption_reason(best));
	}
	return best.outcome;
}
