/* Finds the jobs that problems touch: those with a port, or with a route, at a problem's place. */
#pragma once

#include <jansson.h>

#include "fabric/jobs.h"
#include "fabric/problem_summary.h"
#include "fabric/view.h"

/* "job_count" counts the jobs beyond this number too. */
enum { PROBLEM_MAX_JOBS = 64 };

/*
 * Returns an array with an element for each problem of the summary: the fields to add to it, or
 * null if it touches no job. Returns NULL if no job is running.
 */
json_t *problem_jobs(const struct problem_summary *summary, const struct view *view,
		     const struct job_list *jobs);
