/*
 * A verified plan that carries on from the tables that the switches hold. The caller owns the
 * outcome, which has no plan if those tables are better replaced.
 */
#pragma once

#include "routing/auto_select.h"
#include "routing/engine_run.h"

/* Whether to try that, and not to carry on from `previous`, our own last plan or NULL. */
bool adopt_is_wanted(const struct fabric *fabric, const struct plan *held,
		     const struct plan *previous);
/* For an engine that the configuration names. The plan has its reason. */
struct outcome adopt_by(const struct fabric *fabric, const struct plan *held,
			const struct routing_engine *engine);
/*
 * For `auto`: takes the engine that changes less, and writes it and the reason into `choice`.
 * `usual` is the one chosen earlier, or NULL.
 */
struct outcome adopt_by_either(const struct fabric *fabric, const struct plan *held,
			       const struct routing_engine *usual, struct engine_choice *choice);
