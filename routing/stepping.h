/*
 * A slower order of writes for tables that still work, as before a drain. transition_plan() keeps
 * room for all old routes at once, and withdraws those for which there is none. Here each wave is
 * proven beside the tables as the waves before have left them, so one LID makes way for another.
 */
#pragma once

#include "routing/transition.h"

/*
 * Replaces `transition`, which was planned from `held` to `plan`, if that takes anything away that
 * works, and an order is found that keeps every route to a host. A repair is left as it is.
 */
void stepping_improve(struct transition *transition, const struct fabric *fabric,
		      const struct plan *held, const struct plan *plan);
