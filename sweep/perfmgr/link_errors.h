/* Which links are going bad, judged by their counters after each round. */
#pragma once

#include "fabric/counter_totals.h"
#include "fabric/fabric.h"
#include "util/problems.h"

/* Starts zeroed. */
struct link_errors {
	struct link_watch *ports;
	size_t capacity;
	unsigned listed;
};

/* Raises and clears the problems. The book must cover the fabric's ports. */
void link_errors_judge(struct link_errors *errors, const struct fabric *fabric,
		       const struct counter_totals *totals, struct problems *problems);
/* For a single reading, which has no rates: raises the problems of links that have counted many. */
void link_errors_judge_totals(const struct fabric *fabric, const struct counter_totals *totals,
			      struct problems *problems);
/* Clears them all, and leaves `errors` zeroed. `problems` is NULL if it is going too. */
void link_errors_release(struct link_errors *errors, struct problems *problems);
