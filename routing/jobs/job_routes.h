/*
 * Lays the routes of jobs over the general solution, which is the plan that an engine made without
 * knowing of any job. The result keeps that plan as its `base`, so the engine never sees a job's
 * routes, and a LID goes back to exactly its old entries when its job ends.
 *
 * A LID is "held" by the oldest running job that has its port. Only that job moves routes to it.
 */
#pragma once

#include "fabric/jobs.h"
#include "routing/engine.h"
#include "routing/jobs/footprint.h"

struct job_request {
	const struct fabric *fabric;
	struct plan *general; /* Verified for the fabric. */
	const struct routing_engine *engine; /* Made `general`, and has admitted_lanes(). */
	struct job_list *jobs; /* At least one is running. */
	/* Ports whose links have errors. */
	const uint32_t *erroring;
	uint32_t erroring_count;
	/*
	 * The last plan, or NULL. The jobs that it has placed keep their paths where they can, and
	 * the others are placed anew.
	 */
	const struct plan *previous;
	/* Unless NULL, tables that were found in the switches. All jobs keep their paths in them.
	 */
	const struct plan *found;
	/*
	 * A repair may be waiting, so running jobs get only the quickest treatment. The plan is
	 * then "provisional", if the jobs could do better.
	 */
	bool is_urgent;
	/* Check every path that is kept, and not only those that a change is known to affect. */
	bool checks_all;
	const atomic_bool *cancelled; /* May be NULL. Once set, the plan is left unfinished. */
};

/* Returns a plan with one reference, which has not been verified. */
struct plan *job_routes_place(const struct job_request *request);

/* Whether a call that is not urgent should follow. Accepts NULL, and a plan without jobs. */
bool job_routes_are_provisional(const struct plan *plan);
/* Borrowed from the plan, which may be NULL. NULL if the plan has not placed that job. */
const struct footprint *job_routes_footprint(const struct plan *plan, const struct job *job);

/*
 * Returns a copy of tables that were found in the switches, with NO_ROUTE in each entry on a path
 * of the list's jobs, running or ended. Adds the LIDs of those jobs to the bit set `lids`, which
 * must be empty.
 */
struct plan *job_routes_erase(const struct job_list *jobs, const struct fabric *fabric,
			      const struct plan *found, uint64_t *lids);
