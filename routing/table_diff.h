/* Compares the LFTs that were found in the switches with those of a plan. */
#pragma once

#include "routing/engine.h"

/*
 * Returns a new plan with no trees, which shares the rows of `held` for the present switches. Rows
 * are cut or padded to `lid_count`.
 */
struct plan *table_diff_copy_rows(const struct fabric *fabric, const struct plan *held,
				  uint32_t lid_count);
/* Copies the entries for the LIDs in a bit set, wherever both plans have them. */
void table_diff_copy_lids(struct plan *to, const struct plan *from, const uint64_t *lids);
/* Counts the entries of the plan's rows that differ in `held`. */
uint64_t table_diff_changes(const struct plan *plan, const struct plan *held);
/* Whether the plan has every entry of `part` that is not NO_ROUTE. */
bool table_diff_includes(const struct plan *plan, const struct plan *part);
/* Whether at least half of the present switches hold any route. */
bool table_diff_most_have_routes(const struct fabric *fabric, const struct plan *held);
/*
 * Whether `changes` is small enough for the plan to count as a repair. Tables that need more
 * changes are better replaced by a fresh solution.
 */
bool table_diff_is_repair(const struct plan *plan, uint64_t changes);
