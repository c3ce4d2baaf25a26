/*
 * Works out what to write: numbers the fabric, reads the tables that are in doubt, and has routes
 * and the order of their writes computed on a worker. It skips what is still valid.
 */
#pragma once

#include "fabric/drains.h"
#include "fabric/lid_book.h"
#include "fabric/view.h"
#include "routing/router.h"
#include "routing/transition.h"
#include "sweep/held.h"
#include "sweep/lanes.h"
#include "sweep/mft.h"

enum planner_step {
	PLAN_NUMBER,
	PLAN_READ_MULTICAST,
	PLAN_ROUTE,
	PLAN_READ_LANES,
	PLAN_ORDER,
	PLAN_DONE
};

struct planner {
	struct survey *survey;
	struct held *held;
	struct lanes *lanes;
	struct mft_writer *mft;
	struct heritage *heritage;
	struct lid_book *book;
	const struct drains *drains;
	const char *chosen_engine;

	/* Requests, which the next run takes. */
	bool afresh;
	bool keep_readback;
	bool adopting; /* What the switches hold is worth keeping. The sweep clears it. */

	/* The latest verified plan, with the fabric that it was made for; NULL before the first. */
	struct view *planned;
	struct transition transition; /* To that plan, from what the switches held after the run. */
	struct view *readback;
	bool failed; /* The latest run gave no plan; a problem says why. */

	enum planner_step next;
	enum { ADOPTION_NONE, ADOPTION_OF_TABLES, ADOPTION_WITH_LANES } adoption; /* In this run. */
	bool busy; /* A job is on the worker, and owns what follows. */
	struct sm_job job;
	struct route_request request;
	char *engine, *routing_file, *chosen;
	struct view *result;
	struct channels *proof;
	struct tally *tally;
	struct plan *before;
	struct error error;
};

/* The planner starts zeroed but for what it borrows. It must not be busy when released. */
void planner_release(struct planner *planner);
void planner_start(struct planner *planner);
/* Returns true once the run is over. */
bool planner_advance(struct planner *planner);
