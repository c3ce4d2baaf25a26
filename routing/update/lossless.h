/*
 * Searches for an order of LFT writes that loses no packet, for routes that still work, as before a
 * drain. transition_plan() is faster, but needs all old routes to be safe beside the new ones at
 * once, and withdraws those that are not. Here each wave of writes is proven against the tables as
 * the earlier waves have left them, so one LID can make way for another.
 */
#pragma once

#include <stdatomic.h>

#include "routing/update/transition.h"

enum lossless_result {
	ORDER_LOSSLESS, /* No write takes a working route between hosts away. */
	ORDER_LOSSY, /* No such order was found, or the plan loops through a frozen switch. */
	ORDER_CANCELLED,
};

/*
 * `transition` was planned from `held` to `plan`. If it takes away anything that works, this
 * searches for an order that keeps every route between hosts, absent hosts included, and replaces
 * `transition` if it finds one. The search can take seconds, so a repair should be written without
 * it. Another thread may end the search by setting `*cancelled`, unless that is NULL.
 */
enum lossless_result lossless_improve(struct transition *transition, const struct fabric *fabric,
				      const struct plan *held, const struct plan *plan,
				      const atomic_bool *cancelled);
