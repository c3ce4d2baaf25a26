/*
 * A slower order of writes for tables that still work, as before a drain. transition_plan() keeps
 * room for all old routes at once, and withdraws those for which there is none. Here each wave is
 * proven beside the tables as the waves before have left them, so one LID makes way for another.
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
 * Replaces `transition`, which was planned from `held` to `plan`, if that takes anything away that
 * works, and an order is found that keeps every route between hosts, absent ones included.
 * Otherwise it is left as it is. The search can take seconds, so a repair should be written without
 * it. Another thread may end it by setting `*cancelled`, unless that is NULL.
 */
enum lossless_result lossless_improve(struct transition *transition, const struct fabric *fabric,
				      const struct plan *held, const struct plan *plan,
				      const atomic_bool *cancelled);
