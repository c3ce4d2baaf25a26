#include "sweep/jobs.h"

#include "sweep/internal.h"

void sweep_set_jobs(struct sweep *sweep, struct job_list *jobs, uint64_t change)
{
	planner_jobs_assign(&sweep->planner.wanted_jobs, (struct planner_jobs){ jobs, change });
}

struct jobs_progress sweep_jobs_progress(const struct sweep *sweep)
{
	return (struct jobs_progress){ sweep->rounds.jobs_written, sweep->rounds.job_blocks };
}
