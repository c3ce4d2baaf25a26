/* Describes how jobs fare as JSON, for `weftctl job show` and `weftctl plan --jobs`. */
#pragma once

#include <jansson.h>

#include "fabric/view.h"
#include "routing/jobs/job_quality.h"

/* Each function returns a new reference. weftctl(8) describes the fields. */

json_t *job_json_bandwidth(const struct job_quality *quality);
/*
 * The job's ID and size, its ranks that lack a link, and whether the switches hold its routes. A
 * view without a plan gives only the first two.
 */
json_t *job_json_summary(const struct view *view, const struct job *job);
/* The IDs of the other jobs whose rings use a link that has too little room for the job's ring. */
json_t *job_json_ring_sharers(const struct fabric *fabric, const struct plan *plan,
			      const struct job_list *jobs, const struct job *job);
/* The job's links that are busiest for their rate, each with the other jobs that use it. */
json_t *job_json_worst_links(const struct fabric *fabric, const struct plan *plan,
			     const struct job_list *jobs, const struct job *job);
