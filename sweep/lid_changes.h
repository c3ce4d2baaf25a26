/*
 * Reports each port that is given another LID than it had, with the cause. A new LID breaks every
 * connection of the port's host.
 */
#pragma once

#include "sweep/survey.h"

/* Starts zeroed. */
struct lid_changes {
	/* By endpoint: both LIDs of a change that has been reported, and whose Set is still to
	 * come. */
	struct guid_map pending;
	struct log_limit log;
};

/*
 * `numbered` is a copy of the survey's fabric in which LIDs have just been assigned. Call this
 * before the survey takes those LIDs over.
 */
void lid_changes_report(struct lid_changes *changes, struct survey *survey,
			const struct fabric *numbered);
void lid_changes_release(struct lid_changes *changes);
