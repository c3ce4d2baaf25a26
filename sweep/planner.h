/* Numbers the fabric and has it routed on a worker, whenever the two no longer agree. */
#pragma once

#include "fabric/lid_book.h"
#include "fabric/view.h"
#include "sweep/survey.h"
#include "util/error.h"

struct planner {
	struct survey *survey;
	struct lid_book *book;
	/* The latest verified plan, with the fabric that it was made for; NULL before the first. */
	struct view *planned;
	bool busy;
	bool failed; /* The latest run gave no plan; a problem says why. */
	uint32_t unnumbered; /* Live ports for which there is no LID. */

	struct sm_job job;
	struct fabric *snapshot;
	char *engine;
	struct view *result;
	struct error error;
};

/* The planner starts zeroed but for `survey` and `book`. It must not be busy when released. */
void planner_release(struct planner *planner);
/* Starts a run, which ends when `busy` is false again. */
void planner_start(struct planner *planner);
