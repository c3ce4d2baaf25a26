/* `weftctl plan --jobs`: starts the jobs of a file on a plan, and reports how they fare. */
#pragma once

#include <jansson.h>

#include "routing/router.h"

/*
 * Starts the file's jobs one after the other, as weftd would, and replaces `*plan` by the result.
 * Sets `request->jobs`, which the caller must put even after a failure, and adds "jobs" to the
 * report. Returns 0, or a negative errno with the file and line in `err`.
 */
int plan_jobs_start(const char *path, struct route_request *request, struct plan **plan,
		    json_t *report, struct error *err);
/* Refines the routes of the jobs, as weftd would after a repair, and replaces `*plan`. */
void plan_jobs_refine(const struct route_request *request, struct plan **plan);
/* Adds what the jobs get with that plan to the report of plan_jobs_start(). */
void plan_jobs_measure(const struct route_request *request, const struct plan *plan,
		       json_t *report);
