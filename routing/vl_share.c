#include "routing/vl_share.h"

unsigned vl_share_pick(unsigned class, struct vl_place place)
{
	unsigned room =
		place.data_vls > place.lane
			? (place.data_vls - place.lane + place.lane_count - 1) / place.lane_count
			: 1;

	return place.lane + place.lane_count * (class % room);
}

uint64_t vl_share_table(const uint8_t classes[SL_COUNT], struct vl_place place)
{
	uint64_t table = 0;

	for (unsigned sl = 0; sl < SL_COUNT; sl++)
		table = table << 4 |
			(classes[sl] == VL_DROP ? VL_DROP : vl_share_pick(classes[sl], place));
	return table;
}
