/* How the manager tells the sweep of jobs, and learns when their routes are written. */
#pragma once

#include "fabric/jobs.h"

struct sweep;

/* How far the sweep has followed the changes of the jobs. */
struct jobs_progress {
	uint64_t change; /* The number of the last change for which a round has run to its end. */
	uint64_t blocks; /* The LFT blocks that the sweep with that round has written. */
};

/*
 * Takes a reference to `jobs`. `change` must be higher than before if other jobs are running, and a
 * round then places them.
 */
void sweep_set_jobs(struct sweep *sweep, struct job_list *jobs, uint64_t change);
struct jobs_progress sweep_jobs_progress(const struct sweep *sweep);
