/* Judges from the error counters, after each reading of all ports, which links are going bad. */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "fabric/problems.h"

/* Starts zeroed. */
struct link_errors {
	struct link_watch *ports;
	size_t capacity;
	unsigned listed;
};

/* Raises and clears the problem link-errors. `totals` must cover the fabric's ports. */
void link_errors_judge(struct link_errors *errors, const struct fabric *fabric,
		       const struct counter_totals *totals, struct problems *problems);
/* For an audit's single reading, which has no rates: reports the links with high error counts. */
void link_errors_judge_totals(const struct fabric *fabric, const struct counter_totals *totals,
			      struct problems *problems);
/*
 * Clears all these problems, and zeroes `errors`. Pass NULL if `problems` is being destroyed too.
 */
void link_errors_release(struct link_errors *errors, struct problems *problems);
