#include "routing/router.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "routing/adopt/adoption.h"
#include "routing/auto_select.h"
#include "routing/avoidance.h"
#include "routing/engine.h"
#include "routing/engine_run.h"
#include "routing/fattree/fattree.h"
#include "routing/general/general.h"
#include "routing/jobs/job_routes.h"
#include "routing/table_diff.h"
#include "routing/verify/verify.h"
#include "util/alloc.h"

#define AUTO_ENGINE "auto"

static const struct routing_engine *const engines[] = { &fattree_engine, &general_engine };
static const char *engine_names[ARRAY_SIZE(engines) + 3];

__attribute__((constructor)) static void list_engine_names(void)
{
	engine_names[0] = AUTO_ENGINE;
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		engine_names[i + 1] = engines[i]->name;
	engine_names[ARRAY_SIZE(engines) + 1] = FILE_ENGINE;
}

const char *const *router_engine_names(void)
{
	return engine_names;
}

static const struct routing_engine *find_engine(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(engines); i++)
		if (!strcmp(name, engines[i]->name))
			return engines[i];
	return NULL;
}

static struct engine_run_request run_request_for(const struct route_request *request,
						 const struct routing_engine *engine)
{
	return (struct engine_run_request){
		.job = { .fabric = request->fabric,
			 .previous = request->previous,
			 .adopted = request->previous && request->previous->adopted,
			 .cancelled = request->cancelled,
			 .engine = engine },
		.turn_counts = request->turn_counts,
	};
}

/* A plan that repairs the previous plan inherits its need for a review. */
static void inherit_marks(const struct route_request *request, struct plan *plan)
{
	const struct plan *previous = request->previous;

	if (!previous || previous->engine != plan->engine)
		return;

	plan->review_is_due |= previous->review_is_due && !request->reviewed;
	plan->has_grown |= previous->has_grown && !request->reviewed;
	/*
	 * A review left due from our last time as master must not replace another manager's tables.
	 */
	plan->adopted = previous->adopted || (request->succeeds_another && plan->review_is_due);
}

static struct outcome run(const struct route_request *request, const struct routing_engine *engine,
			  bool afresh, struct error *err)
{
	struct engine_run_request run_request = run_request_for(request, engine);

	run_request.afresh = afresh;

	struct outcome outcome = engine_run(&run_request, err);

	if (outcome.plan && !afresh)
		inherit_marks(request, outcome.plan);
	return outcome;
}

static void set_reason(struct plan *plan, char *reason)
{
	free(plan->reason);
	plan->reason = reason;
}

/* `asked` names the engine in messages. */
static struct outcome run_or_fall_back(const struct route_request *request,
				       const struct routing_engine *engine, const char *asked,
				       struct error *err)
{
	struct outcome outcome = run(request, engine, request->afresh, err);

	if (outcome.plan || engine == &fattree_engine)
		return outcome;

	struct error fault = *err;

	outcome = run(request, &fattree_engine, request->afresh, err);
	if (outcome.plan) {
		outcome.plan->refusal =
			xasprintf("the routes of %s were refused: %s", asked, fault.text);
		set_reason(outcome.plan, xasprintf("standing in for %s", asked));
	}
	return outcome;
}

static struct outcome run_external(const struct route_request *request, struct error *err)
{
	const struct external_engine *external = request->external;
	struct outcome outcome = run_or_fall_back(request, &external->engine, external->path, err);

	if (!outcome.plan || outcome.plan->refusal)
		return outcome;

	const char *additions = outcome.plan->reason;

	set_reason(outcome.plan, xasprintf("from %s%s%s", external->path, additions ? ", " : "",
					   additions ?: ""));
	return outcome;
}

static bool may_adopt(const struct route_request *request)
{
	const struct plan *previous = request->previous;

	if (!request->held || request->afresh)
		return false;

	const struct routing_engine *engine = previous ? find_engine(previous->engine) : NULL;

	return adoption_is_wanted(request->fabric, request->held, previous,
				  engine ?: &fattree_engine);
}

static struct outcome run_named(const struct route_request *request,
				const struct routing_engine *engine, struct error *err)
{
	struct adoption adoption = { .fabric = request->fabric, .held = request->held };

	if (may_adopt(request))
		adoption_try(&adoption, engine, ADOPTION_ANY_REPAIR);
	return adoption.best.plan ? adoption_finish(&adoption)
				  : run_or_fall_back(request, engine, engine->name, err);
}

/* auto */

/* NULL if there is no plan, or if `auto` did not make it. */
static const struct engine_choice *choice_of(const struct plan *plan)
{
	return plan && *plan->choice.engine ? &plan->choice : NULL;
}

/* Returns the better plan, discards the other, and writes the reason into `choice`. */
static struct outcome compare(const struct fabric *fabric, struct outcome fattree,
			      struct outcome general, struct engine_choice *choice)
{
	struct quality of_fattree, of_general;

	quality_measure(fabric, fattree.plan, &of_fattree);
	quality_measure(fabric, general.plan, &of_general);

	bool general_wins = auto_select_prefers_general(&of_general, &of_fattree);
	const struct quality *won = general_wins ? &of_general : &of_fattree;
	const struct quality *lost = general_wins ? &of_fattree : &of_general;

	snprintf(choice->reason, sizeof(choice->reason),
		 "bandwidth %.3f and a peak link load of %.0f, against %.3f and %.0f with %s",
		 won->random_bandwidth, won->by_load[0].load, lost->random_bandwidth,
		 lost->by_load[0].load, (general_wins ? fattree : general).plan->engine);
	engine_run_discard(general_wins ? fattree : general);
	return general_wins ? general : fattree;
}

/* Returns the given outcome of `fattree`, unless `general` is worth trying and does better. */
static struct outcome choose(const struct route_request *request, struct outcome fattree,
			     struct engine_choice *choice, struct error *err)
{
	if (!fattree.plan)
		return fattree;

	const char *reason = auto_select_without_trial(request->fabric, fattree.plan);
	struct outcome general = { 0 }, best = fattree;

	*choice = (struct engine_choice){ .size = auto_select_size(request->fabric) };
	if (!reason)
		general = run(request, &general_engine, true, err);
	if (general.plan)
		best = compare(request->fabric, fattree, general, choice);
	else
		snprintf(choice->reason, sizeof(choice->reason), "%s",
			 reason ?: "general found no safe routes");
	snprintf(choice->engine, sizeof(choice->engine), "%s", best.plan->engine);
	return best;
}

/*
 * Returns the engine that was chosen earlier, or NULL if `auto` must choose again. A stored choice
 * lapses if the fabric has outgrown it. Routes in use keep their engine until a review.
 */
static const struct routing_engine *recall_choice(const struct route_request *request,
						  struct fabric_size size,
						  struct engine_choice *choice)
{
	if (request->afresh)
		return NULL;
	if (choice_of(request->previous))
		*choice = *choice_of(request->previous);
	else if (request->chosen && auto_select_parse(choice, request->chosen, size))
		snprintf(choice->reason, sizeof(choice->reason), "as it was in an earlier run");
	else
		return NULL;

	bool is_in_use = choice_of(request->previous) && choice->size.switches;

	return is_in_use || !auto_select_is_outgrown(choice, size) ? find_engine(choice->engine)
								   : NULL;
}

static struct outcome note_choice(struct outcome outcome, const struct engine_choice *choice)
{
	if (!outcome.plan)
		return outcome;
	outcome.plan->choice = *choice;
	if (!outcome.plan->refusal)
		set_reason(outcome.plan, xasprintf("chosen by auto: %s", choice->reason));
	return outcome;
}

/*
 * `general` can often repair `fattree`'s tables with slightly fewer entries, but at the price of
 * other multicast trees or a second lane, which take more writes than that saves. So on a tree, and
 * where `fattree` was chosen before, `general` takes over only if it keeps every entry.
 */
static void try_general_too(struct adoption *adoption, bool was_chosen)
{
	if (auto_select_without_trial(adoption->fabric, adoption->best.plan))
		adoption_try(adoption, &general_quick_engine, 0);
	else
		adoption_try(adoption, &general_engine, was_chosen ? 0 : ADOPTION_ANY_REPAIR);
}

/* The engine that was chosen before, `usual`, wins a tie. If that is NULL, `fattree` does. */
static struct outcome adopt_for_auto(const struct route_request *request,
				     const struct routing_engine *usual,
				     struct engine_choice *choice)
{
	struct adoption adoption = { .fabric = request->fabric, .held = request->held };

	adoption_try(&adoption, usual ?: &fattree_engine, ADOPTION_ANY_REPAIR);
	if (usual == &general_engine)
		adoption_try(&adoption, &fattree_engine, ADOPTION_ANY_REPAIR);
	else if (!adoption_is_unbeatable(&adoption))
		try_general_too(&adoption, usual != NULL);

	struct outcome outcome = adoption_finish(&adoption);

	if (outcome.plan) {
		snprintf(choice->engine, sizeof(choice->engine), "%s", outcome.plan->engine);
		snprintf(choice->reason, sizeof(choice->reason), "%s", outcome.plan->reason);
	}
	return outcome;
}

static struct outcome run_auto(const struct route_request *request, struct error *err)
{
	struct fabric_size size = auto_select_size(request->fabric);
	struct engine_choice choice;
	const struct routing_engine *engine = recall_choice(request, size, &choice);
	struct outcome outcome = { 0 };

	if (!engine)
		choice = (struct engine_choice){ .size = size };
	if (may_adopt(request))
		outcome = adopt_for_auto(request, engine, &choice);
	if (!outcome.plan && engine)
		outcome = run_or_fall_back(request, engine, choice.engine, err);
	else if (!outcome.plan)
		outcome = choose(request, run(request, &fattree_engine, request->afresh, err),
				 &choice, err);
	if (outcome.plan && auto_select_is_outgrown(&choice, size)) {
		outcome.plan->review_is_due = true;
		/* A review never changes the engine of adopted tables, so do not ask again. */
		if (outcome.plan->adopted)
			choice.size = size;
	}
	return note_choice(outcome, &choice);
}

static struct outcome run_any(const struct route_request *request, struct error *err)
{
	const char *name = request->engine ?: AUTO_ENGINE;
	const struct routing_engine *engine = find_engine(name);

	if (request->external)
		return run_external(request, err);
	if (!strcmp(name, AUTO_ENGINE))
		return run_auto(request, err);
	if (engine)
		return run_named(request, engine, err);
	error_format(err, "there is no routing engine named \"%s\"", name);
	return (struct outcome){ 0 };
}

/* Jobs */

/*
 * Lays the routes of the jobs over the general solution, which it takes over. If the result does
 * not verify, it tries again with less trust in the old routes, and in the end leaves the jobs out.
 */
static struct outcome add_jobs(const struct route_request *request, struct outcome general,
			       const struct plan *found, bool is_urgent)
{
	enum { TRUSTING, CHECKING_ALL, STARTING_OVER, ATTEMPTS };
	const struct routing_engine *engine =
		general.plan ? find_engine(general.plan->engine) : NULL;

	if (!engine || !job_list_count(request->jobs))
		return general;
	for (int attempt = TRUSTING; attempt < ATTEMPTS && !engine_is_cancelled(request->cancelled);
	     attempt++) {
		struct outcome placed = {
			.plan = job_routes_place(&(struct job_request){
				request->fabric, general.plan, engine, request->jobs,
				request->erroring, request->erroring_count,
				attempt < STARTING_OVER ? request->previous : NULL,
				attempt < STARTING_OVER ? found : NULL, is_urgent,
				attempt == CHECKING_ALL, request->cancelled })
		};
		struct error fault;

		if (!engine_is_cancelled(request->cancelled))
			placed.proof = verify_prove(request->fabric, placed.plan,
						    request->turn_counts, &fault);
		if (placed.proof) {
			engine_run_discard(general);
			return placed;
		}
		plan_put(placed.plan);
	}
	return general;
}

/* Counts the changes to the found tables, but for the LIDs in `lids`. */
static uint64_t count_other_changes(const struct route_request *request, const struct plan *plan,
				    const uint64_t *lids)
{
	struct plan *copy = plan_copy(plan, request->fabric);

	table_diff_copy_lids(copy, request->held, lids);

	uint64_t changes = table_diff_changes(copy, request->held);

	plan_put(copy);
	return changes;
}

/* What a new master knows of the tables that it has found. */
struct found_tables {
	uint64_t job_lids[BITSET_WORDS(MAX_UNICAST_LID + 1)];
	struct plan *trusted; /* The entries that lie on no job's path. */
};

/* Adopts the found tables, with the entries of `general` in place of those for the jobs' LIDs. */
static struct outcome adopt_mixture(const struct route_request *request, const struct plan *general,
				    const struct found_tables *found, struct error *err)
{
	struct plan *tables = plan_copy(request->held, request->fabric);
	struct route_request beneath = *request;

	table_diff_copy_lids(tables, general, found->job_lids);
	beneath.previous = plan_general(request->previous);
	beneath.held = tables;

	struct outcome outcome = run_any(&beneath, err);

	plan_put(tables);
	return outcome;
}

/* Routes the fabric afresh as it was before its drains, and then drains it. */
static struct outcome solve_before_drains(const struct route_request *anew, struct error *err)
{
	struct fabric *whole = fabric_copy(anew->fabric);
	struct route_request before = *anew, after = *anew;

	for (uint32_t sw = 0; sw < whole->switch_count; sw++)
		whole->switches[sw].avoided = false;
	for (uint32_t port = 0; port < whole->port_count; port++)
		whole->ports[port].avoided = false;
	before.fabric = whole;
	before.turn_counts = NULL;

	struct outcome first = run_any(&before, err);

	after.previous = first.plan;

	struct outcome drained = run_any(&after, err);

	engine_run_discard(first);
	fabric_destroy(whole);
	return drained;
}

/*
 * Returns the outcome if it is the last master's general solution, and otherwise discards it. A
 * write that was cut short may have left a job's entries beside its paths, so normally only other
 * LIDs are compared. But a host that is off, or a drain, may have changed only the routes to hosts,
 * and those may all be in jobs.
 */
static struct outcome if_it_agrees(const struct route_request *request,
				   const struct found_tables *found, struct outcome outcome)
{
	bool is_whole = !request->fabric->awaited_count && !avoidance_count_drains(request->fabric);

	if (outcome.plan && !count_other_changes(request, outcome.plan, found->job_lids) &&
	    (is_whole || table_diff_includes(outcome.plan, found->trusted)))
		return outcome;
	engine_run_discard(outcome);
	return (struct outcome){ 0 };
}

/* Works out the last master's general solution again. The outcome has no plan if that fails. */
static struct outcome solve_as_before(const struct route_request *request,
				      const struct found_tables *found, struct error *err)
{
	struct route_request anew = { request->fabric, request->engine, .chosen = request->chosen,
				      .cancelled = request->cancelled,
				      .turn_counts = request->turn_counts };
	struct outcome same = if_it_agrees(request, found, run_any(&anew, err));

	if (!same.plan && avoidance_count_drains(request->fabric))
		same = if_it_agrees(request, found, solve_before_drains(&anew, err));
	/* SL2VL tables are shown only if they differ from the plan's, as after a repair. */
	if (!same.plan || !request->held->turn_vl)
		return same;

	struct outcome adopted = adopt_mixture(request, same.plan, found, err);

	engine_run_discard(same);
	return if_it_agrees(request, found, adopted);
}

/*
 * Adopts the tables as if there were no jobs. `fattree` then chooses the entries on the jobs' paths
 * anew, to fit the rest. With `general`, the routes of the jobs become general ones.
 */
static struct outcome adopt_and_infer(const struct route_request *request,
				      const struct found_tables *found, struct error *err)
{
	struct outcome adopted = run_any(request, err);

	if (!adopted.plan || !adopted.plan->adopted || adopted.plan->engine != fattree_engine.name)
		return adopted;

	struct route_request onward = *request;

	onward.previous = adopted.plan;
	onward.reviewed = false;

	struct engine_run_request run_request = run_request_for(&onward, &fattree_engine);

	run_request.job.trusted = found->trusted;

	struct outcome inferred = engine_run(&run_request, err);

	if (!inferred.plan)
		return adopted;
	inherit_marks(&onward, inferred.plan);
	inferred.plan->choice = adopted.plan->choice;
	inferred.plan->reason = adopted.plan->reason;
	inferred.plan->refusal = adopted.plan->refusal;
	adopted.plan->reason = adopted.plan->refusal = NULL;
	engine_run_discard(adopted);
	return inferred;
}

/* Finds the general solution beneath the routes of jobs, which must not outlast their jobs. */
static struct outcome adopt_beneath_jobs(const struct route_request *request, struct error *err)
{
	struct found_tables found = { 0 };
	bool are_our_own = request->previous && !request->held->turn_vl &&
			   !table_diff_changes(request->held, request->previous);

	found.trusted =
		job_routes_erase(request->jobs, request->fabric, request->held, found.job_lids);

	struct outcome outcome =
		are_our_own ? adopt_mixture(request, plan_general(request->previous), &found, err)
			    : solve_as_before(request, &found, err);

	if (!outcome.plan)
		outcome = adopt_and_infer(request, &found, err);
	plan_put(found.trusted);
	return outcome;
}

static struct outcome run_with_jobs(const struct route_request *request, struct error *err)
{
	const struct job_list *jobs = request->jobs;
	bool finds_jobs = request->held && !request->external && jobs &&
			  jobs->count + jobs->ended_count &&
			  table_diff_most_have_routes(request->fabric, request->held);

	if (finds_jobs && !request->afresh)
		return add_jobs(request, adopt_beneath_jobs(request, err), request->held, true);
	return add_jobs(request, run_any(request, err), finds_jobs ? request->held : NULL, true);
}

/* A cancelled run may have fallen back to a worse plan, so its result is discarded. */
static struct outcome unless_cancelled(const struct route_request *request, struct outcome outcome,
				       struct error *err)
{
	if (!engine_is_cancelled(request->cancelled))
		return outcome;
	engine_run_discard(outcome);
	error_format(err, "routing was cancelled");
	return (struct outcome){ 0 };
}

static struct plan *hand_out(const struct route_request *request, struct outcome outcome)
{
	if (outcome.plan && request->proof)
		*request->proof = outcome.proof;
	else
		channels_destroy(outcome.proof);
	return outcome.plan;
}

struct plan *router_plan(const struct route_request *request, struct error *err)
{
	return hand_out(request, unless_cancelled(request, run_with_jobs(request, err), err));
}

struct plan *router_place_jobs(const struct route_request *request, struct error *err)
{
	struct outcome general = { .plan = plan_get(plan_general(request->previous)) };

	return hand_out(request,
			unless_cancelled(request, add_jobs(request, general, NULL, false), err));
}

/* Reviews */

/* Has the engine of the plan under review solve afresh, and say whether that is better. */
static struct outcome solve_again(const struct route_request *request, bool *is_better,
				  struct error *err)
{
	const struct plan *previous = request->previous;
	struct engine_review verdict = { .has_grown = previous->has_grown };
	struct engine_run_request run_request =
		run_request_for(request, find_engine(previous->engine));

	run_request.job.review = &verdict;

	struct outcome fresh = engine_run(&run_request, err);

	*is_better = verdict.is_better;
	if (fresh.plan && previous->refusal) {
		fresh.plan->refusal = xstrdup(previous->refusal);
		set_reason(fresh.plan, xstrdup(previous->reason));
	}
	return fresh;
}

/* `general` must beat the best that `fattree` offers, which may be the tables in use. */
static struct outcome choose_again(const struct route_request *request, struct error *err)
{
	bool was_fattree = request->previous->engine == fattree_engine.name, is_better = false;
	struct outcome fattree = { 0 };
	struct engine_choice choice;

	if (was_fattree)
		fattree = solve_again(request, &is_better, err);
	if (!is_better) {
		engine_run_discard(fattree);
		fattree = run(request, &fattree_engine, !was_fattree, err);
	}
	return note_choice(choose(request, fattree, &choice, err), &choice);
}

static struct outcome solve_for_review(const struct route_request *request, bool *is_better,
				       struct error *err)
{
	const struct engine_choice *choice = choice_of(request->previous);

	if (!find_engine(request->previous->engine)) {
		error_format(err, "routes from a file or a plug-in are not reviewed");
		return (struct outcome){ 0 };
	}
	if (request->previous->adopted) {
		struct route_request rebalance = *request;

		rebalance.afresh = true;
		return run_any(&rebalance, err);
	}
	if (choice && auto_select_is_outgrown(choice, auto_select_size(request->fabric))) {
		*is_better = true;
		return choose_again(request, err);
	}

	struct outcome fresh = solve_again(request, is_better, err);

	return choice ? note_choice(fresh, choice) : fresh;
}

struct plan *router_review(const struct route_request *request, struct route_review *review,
			   struct error *err)
{
	const struct plan *previous = plan_general(request->previous);
	struct route_request general = *request;
	struct quality of_previous, of_fresh;
	bool is_better = false;

	general.previous = previous;

	struct outcome fresh = solve_for_review(&general, &is_better, err);

	if (fresh.plan && is_better) {
		fresh.plan->review_is_due = fresh.plan->has_grown = false;
		fresh = add_jobs(request, fresh, NULL, false);
	}
	fresh = unless_cancelled(request, fresh, err);
	*review = (struct route_review){ 0 };
	if (!fresh.plan)
		return NULL;
	quality_measure(request->fabric, previous, &of_previous);
	quality_measure(request->fabric, plan_general(fresh.plan), &of_fresh);
	*review = (struct route_review){ true, of_previous.random_bandwidth,
					 of_fresh.random_bandwidth, is_better };
	if (!is_better) {
		engine_run_discard(fresh);
		return NULL;
	}
	return hand_out(request, fresh);
}

bool router_choice(const struct plan *plan, char text[ROUTER_CHOICE_SIZE])
{
	if (choice_of(plan))
		auto_select_format(choice_of(plan), text, ROUTER_CHOICE_SIZE);
	return choice_of(plan) != NULL;
}
