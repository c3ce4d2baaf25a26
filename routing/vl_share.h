/*
 * Divides a link's VLs between QoS classes and an engine's lanes. With L lanes, each class gets L
 * consecutive VLs, so VL mod L is always the lane. A credit loop on the real VLs would then also be
 * a loop on the lanes, and the verifier has ruled that out. This holds even where several classes
 * share VLs because the link has too few.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SL_COUNT = 16, VL_DROP = 15 };

/* One of a plan's lanes, on a link that has `data_vls` VLs. */
struct vl_place {
	unsigned lane, lane_count, data_vls;
};

unsigned vl_share_pick(unsigned class, struct vl_place place);
/* Returns an SL2VL table, with SL 0 in the highest bits. An SL of class VL_DROP maps to VL15. */
uint64_t vl_share_table(const uint8_t classes[SL_COUNT], struct vl_place place);
