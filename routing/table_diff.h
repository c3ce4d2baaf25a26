/* Tables that the switches hold, compared with a plan's. */
#pragma once

#include "routing/engine.h"

/* A plan with held's rows for the present switches, cut or padded to `lid_count`, and no trees. */
struct plan *table_diff_copy_rows(const struct fabric *fabric, const struct plan *held,
				  uint32_t lid_count);
/* The entries of the plan's rows that differ in `held`. */
uint64_t table_diff_changes(const struct plan *plan, const struct plan *held);
/* Whether at least half of the present switches hold any route. */
bool table_diff_most_have_routes(const struct fabric *fabric, const struct plan *held);
/* Whether so few changes make the plan a repair of what was held, and not a poor replacement. */
bool table_diff_is_repair(const struct plan *plan, uint64_t changes);
