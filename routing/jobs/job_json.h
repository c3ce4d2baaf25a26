/* Describes how jobs fare as JSON, for `weftctl job show` and `weftctl plan --jobs`. */
#pragma once

#include <jansson.h>

#include "routing/jobs/job_quality.h"

/* Each function returns a new reference. weftctl(8) describes the fields. */

json_t *job_json_bandwidth(const struct job_quality *quality);
/* The job's ID and size, and whether the plan, which may be NULL, has placed it. */
json_t *job_json_summary(const struct plan *plan, const struct job *job);
/* The job's links that are busiest for their rate, each with the other jobs that use it. */
json_t *job_json_worst_links(const struct fabric *fabric, const struct plan *plan,
			     const struct job_list *jobs, const struct job *job);
