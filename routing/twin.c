#include "routing/twin.h"

#include <string.h>

#include "util/alloc.h"

struct plan *twin_create(const struct plan *plan, const struct fabric *fabric)
{
	struct plan *twin = plan_create(plan->switch_count, plan->lid_count);

	twin->engine = plan->engine;
	twin->lane_count = plan->lane_count;
	twin->review_is_due = plan->review_is_due;
	twin->has_grown = plan->has_grown;
	twin->adopted = plan->adopted;
	twin->refusal = plan->refusal ? xstrdup(plan->refusal) : NULL;
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		size_t ports = fabric_switch_node(fabric, sw)->port_count;

		twin->lft[sw] = lft_get(plan->lft[sw]);
		if (plan->turn_vl && plan->turn_vl[sw])
			memcpy(plan_add_lanes(twin, sw, ports), plan->turn_vl[sw],
			       (ports + 1) * (ports + 1));
	}
	plan_copy_trees(twin, plan);
	return twin;
}
