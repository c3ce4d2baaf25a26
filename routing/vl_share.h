/*
 * How QoS classes and an engine's lanes share a link's VLs. With L lanes, a class gets L VLs in a
 * row, so VL mod L is always the lane. Any cycle on the real VLs would then be a cycle on the
 * lanes, which the plan has none of, even where classes are folded together for lack of VLs.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SL_COUNT = 16, VL_DROP = 15 };

/* Where a packet goes: one lane of a plan, on one link. */
struct vl_place {
	unsigned lane, lane_count, data_vls;
};

unsigned vl_share_pick(unsigned class, struct vl_place place);
/* An SL2VL table, SL 0 in the highest bits, from each SL's class. Class VL_DROP stays so. */
uint64_t vl_share_table(const uint8_t classes[SL_COUNT], struct vl_place place);
