#include "sweep/jobs.h"

#include "sweep/internal.h"

void sweep_set_jobs(struct sweep *sweep, struct job_list *jobs, uint64_t change)
{
	struct planner *planner = &sweep->planner;

	if (!planner_owes_jobs(planner))
		sweep->rounds.jobs_asked_us = survey_now(&sweep->survey);
	planner_jobs_assign(&planner->wanted_jobs, (struct planner_jobs){ jobs, change });
}

struct jobs_progress sweep_jobs_progress(const struct sweep *sweep)
{
	return (struct jobs_progress){ sweep->rounds.jobs_written, sweep->rounds.job_blocks };
}
