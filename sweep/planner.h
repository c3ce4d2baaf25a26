/*
 * Works out what a round writes: numbers the fabric, reads the tables that are in doubt, and has
 * routes and the order of their writes computed on a worker. It skips what is still valid, and only
 * mends and extends the routes in force. Moving routes that work is left to reroute.h.
 */
#pragma once

#include "fabric/drains.h"
#include "fabric/guid2lid.h"
#include "routing/router.h"
#include "sweep/discover/adaptive_routing.h"
#include "sweep/program/program.h"

/* Routes that were worked out in the background, from the plan and the tables that are in force. */
struct planner_offer {
	struct plan *plan;
	struct transition transition;
	struct drains drains;
	uint64_t rebalances; /* How many requests for one it serves, counted from the start. */
};

struct planner {
	struct survey *survey;
	struct program *program; /* For what the switches hold. */
	struct guid2lid *guid2lid;
	const struct drains *wanted_drains;
	const char *chosen_engine;
	struct adaptive_search adaptive;

	bool afresh; /* The plan in force cannot be carried on from. The next run takes this. */
	bool adopting; /* What the switches hold is worth keeping. The sweep clears it. */
	bool succeeds_another; /* And another manager has been master over it. */
	bool reviewed; /* No fresh solution was better than `planned`. The next routing takes this.
			*/

	/* The latest verified plan, with the fabric that it was made for; NULL before the first. */
	struct view *planned;
	struct transition transition; /* To that plan, from what the switches held after the run. */
	struct drains drains; /* That it avoids. */
	uint64_t rebalances; /* As in the last offer that was taken. */
	uint64_t moved_us; /* When a plan last differed from the one before. */
	bool failed; /* The latest run gave no plan; a problem says why. */

	/* The run. */
	const struct planner_step *next; /* NULL once it has been given up. */
	bool is_outdated;
	struct fabric *fabric; /* To be routed; NULL if the last plan still holds. */
	struct planner_offer offer; /* Its plan is NULL if there is none. */
	enum { ADOPTION_NONE, ADOPTION_OF_TABLES, ADOPTION_WITH_LANES } adoption;

	bool busy; /* A job is on the worker, and owns what follows. */
	struct sm_job job;
	struct route_request request;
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
/* Takes `offer` over, which may be NULL. If that no longer fits, the run ends as outdated. */
void planner_start(struct planner *planner, struct planner_offer *offer);
/* Lowers `*deadline` to when to call it again. */
enum planner_result planner_advance(struct planner *planner, uint64_t *deadline);
/* Ends the run. It stays busy until its job is back, and keeps the routes that this brings. */
void planner_break_off(struct planner *planner);
const char *planner_step_name(const struct planner *planner);

/* For routing `fabric`, which it takes over, from the plan in force. It has copies of its texts. */
struct route_request planner_request(const struct planner *planner, struct fabric *fabric);
/* Leaves the fabric and the plans alone. */
void planner_release_request(struct route_request *request);
/* What the switches hold, laid out as `plan` is, for the caller to own. */
struct plan *planner_held_tables(const struct planner *planner, const struct plan *plan);
void planner_release_offer(struct planner_offer *offer);
