#include "routing/table_diff.h"

#include <sys/param.h>

#include "util/bitset.h"

/* A repair changes at most a quarter of the entries. */
enum { REPAIR_SHARE = 4 };

struct plan *table_diff_copy_rows(const struct fabric *fabric, const struct plan *held,
				  uint32_t lid_count)
{
	struct plan *copy = plan_create(fabric->switch_count, lid_count);

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++)
		if (fabric_switch_node(fabric, sw)->present)
			copy->lft[sw] = engine_inherit_row(held, sw, lid_count);
	return copy;
}

void table_diff_copy_lids(struct plan *to, const struct plan *from, const uint64_t *lids)
{
	for (uint32_t sw = 0; sw < to->switch_count; sw++) {
		const struct lft *row = engine_row_of(from, sw);
		uint32_t count =
			row && to->lft[sw] ? MIN(row->lid_count, to->lft[sw]->lid_count) : 0;

		BITSET_FOREACH (lid, lids, count)
			engine_set_port(to, sw, lid, row->port[lid]);
	}
}

uint64_t table_diff_changes(const struct plan *plan, const struct plan *held)
{
	uint64_t count = 0;

	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		const struct lft *row = plan->lft[sw], *old = engine_row_of(held, sw);

		for (uint32_t lid = 0; row && row != old && lid < row->lid_count; lid++)
			count += row->port[lid] !=
				 (old && lid < old->lid_count ? old->port[lid] : NO_ROUTE);
	}
	return count;
}

bool table_diff_includes(const struct plan *plan, const struct plan *part)
{
	for (uint32_t sw = 0; sw < part->switch_count; sw++) {
		const struct lft *row = part->lft[sw];

		for (uint32_t lid = 0; row && lid < row->lid_count; lid++)
			if (row->port[lid] != NO_ROUTE &&
			    row->port[lid] != plan_port(plan, sw, lid))
				return false;
	}
	return true;
}

static uint32_t count_routes(const struct lft *row)
{
	uint32_t count = 0;

	for (uint32_t lid = 0; row && lid < row->lid_count; lid++)
		count += row->port[lid] != NO_ROUTE;
	return count;
}

bool table_diff_most_have_routes(const struct fabric *fabric, const struct plan *held)
{
	uint32_t present = 0, holding = 0;

	for (uint32_t sw = 0; sw < fabric->switch_count; sw++) {
		if (!fabric_switch_node(fabric, sw)->present)
			continue;
		present++;
		holding += count_routes(engine_row_of(held, sw)) > 0;
	}
	return holding && 2 * holding >= present;
}

bool table_diff_is_repair(const struct plan *plan, uint64_t changes)
{
	uint64_t routes = 0;

	for (uint32_t sw = 0; changes && sw < plan->switch_count; sw++)
		routes += count_routes(plan->lft[sw]);
	return changes * REPAIR_SHARE <= routes;
}
