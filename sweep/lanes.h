/*
 * SL2VL for plans that use several lanes: every SL is mapped to its turn's VL, so that no client
 * can choose an unsafe one. Only turns towards other switches matter. A plan with one lane is safe
 * under any mapping, and nothing is read or written for it.
 */
#pragma once

#include "fabric/plan.h"
#include "sweep/survey.h"

/* Starts zeroed but for `survey`. */
struct lanes {
	struct survey *survey;
	const struct plan *plan;
	struct switch_lanes *switches; /* By switch index. */
	size_t capacity;
	unsigned most_lanes; /* Of any plan so far. */
	bool writing;
};

void lanes_release(struct lanes *lanes);
/*
 * Each queues SMPs for `plan`, borrowed until the window has nothing pending: the first for turns
 * in service whose VL we do not know, the second for turns that are not as planned.
 */
void lanes_read(struct lanes *lanes, const struct plan *plan);
void lanes_write(struct lanes *lanes, const struct plan *plan);
bool lanes_are_current(const struct lanes *lanes, const struct plan *plan, uint32_t sw);
/* Gives `held` the lanes that the switches have, with plan's for the turns that do not matter. */
void lanes_snapshot(const struct lanes *lanes, const struct plan *plan, struct plan *held);
