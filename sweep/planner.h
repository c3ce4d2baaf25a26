/*
 * Works out what a round writes. It assigns LIDs, reads the tables that are in doubt, and has a
 * worker compute the routes and the order of their writes. It skips what is still valid, and only
 * repairs and extends the routes in force. Moving routes that work is left to sweep/reroute.h.
 */
#pragma once

#include "fabric/drains.h"
#include "fabric/guid2lid.h"
#include "routing/router.h"
#include "sweep/discover/adaptive_routing.h"
#include "sweep/lid_changes.h"
#include "sweep/program/program.h"

/* Routes that were worked out in the background, from the plan and the tables that are in force. */
struct planner_offer {
	struct plan *plan;
	struct transition transition;
	struct drains drains;
	uint64_t rebalances; /* The value of reroute.rebalances that this offer satisfies. */
};

/* A reference to a list of jobs, which may be NULL, and the number of the change that made it. */
struct planner_jobs {
	struct job_list *list;
	uint64_t change;
};

struct planner {
	struct survey *survey;
	struct program *program; /* Knows what the switches hold. */
	struct guid2lid *guid2lid;
	const struct drains *wanted_drains;
	struct planner_jobs wanted_jobs;
	const char *chosen_engine;
	struct adaptive_search adaptive;
	struct lid_changes lid_changes;

	/* The next routing run must not start from the plan in force. That run clears the flag. */
	bool afresh;
	/* The switches' tables are to be adopted if they verify. The sweep clears the flag. */
	bool adopting;
	bool succeeds_another; /* Those tables are another master's. */
	/* A review found nothing better than `planned`. The next routing run clears the flag. */
	bool reviewed;
	bool may_place_jobs; /* The run follows the wanted jobs. The sweep sets it for each run. */

	/* The latest verified plan, with the fabric that it was made for; NULL before the first. */
	struct view *planned;
	/* The order of writes from the switches' tables to that plan. */
	struct transition transition;
	struct drains drains; /* The drains that the plan honours. */
	struct planner_jobs jobs; /* The jobs that the plan honours. */
	uint64_t rebalances; /* As in the last offer that was taken. */
	uint64_t moved_us; /* When the general solution last differed from the one before. */
	bool failed; /* The latest run gave no plan; a problem says why. */

	/* The run that is under way. */
	const struct planner_step *next; /* The next step; NULL once the run has been given up. */
	bool is_outdated, has_placed_jobs;
	struct fabric *fabric; /* To be routed; NULL if the last plan still holds. */
	struct planner_offer offer; /* Its plan is NULL if there is none. */
	enum { ADOPTION_NONE, ADOPTION_OF_TABLES, ADOPTION_WITH_LANES } adoption;

	bool busy; /* A job is on the worker, which owns the members below. */
	struct sm_job job;
	struct route_request request;
	uint64_t request_change; /* The change of the jobs in the request. */
	struct view *result;
	struct channels *proof;
	struct turn_counts *turn_counts;
	struct plan *before;
	struct multicast_tree *found_trees;
	uint32_t found_tree_count;
	bool may_search;
	struct error error;
};

enum planner_result { PLANNER_WAITING, PLANNER_OUTDATED, PLANNER_DONE };

/* The planner starts zeroed but for what it borrows. It must not be busy when released. */
void planner_release(struct planner *planner);
/*
 * Starts a run, and takes over `offer`, which may be NULL. If the offer no longer fits the fabric,
 * the run ends as PLANNER_OUTDATED.
 */
void planner_start(struct planner *planner, struct planner_offer *offer);
/* Lowers `*deadline` to when to call it again. */
enum planner_result planner_advance(struct planner *planner, uint64_t *deadline);
/*
 * Ends the run. The planner stays busy until its job returns, and keeps the plan that the job made.
 */
void planner_break_off(struct planner *planner);
const char *planner_step_name(const struct planner *planner);

/* Takes a reference to the list of `from`, and drops that of `to`. */
void planner_jobs_assign(struct planner_jobs *to, struct planner_jobs from);

/* Whether the jobs have changed, or a repair has left their routes provisional. */
bool planner_owes_jobs(const struct planner *planner);

/* A request to route `fabric`, which it takes over, from the plan in force. It owns its strings. */
struct route_request planner_request(const struct planner *planner, struct fabric *fabric);
/* Frees what the request owns, but not its fabric or its plans. */
void planner_release_request(struct route_request *request);
/* What the switches hold, laid out as `plan` is, for the caller to own. */
struct plan *planner_held_tables(const struct planner *planner, const struct plan *plan);
void planner_release_offer(struct planner_offer *offer);
