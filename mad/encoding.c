#include "mad/encoding.h"

#include "util/alloc.h"

/* Each table is indexed by code, and has 0 where a code means nothing. */
static const uint32_t mtus[] = { 0, 256, 512, 1024, 2048, 4096 };
static const uint32_t vl_counts[] = { 0, 1, 2, 4, 8, 15 };
static const uint32_t lane_counts[] = { [1] = 1, [2] = 4, [4] = 8, [8] = 12, [16] = 2 };
static const uint32_t rates[] = {
	[2] = 2000,    [3] = 8000,    [4] = 24000,   [5] = 4000,    [6] = 16000,    [7] = 32000,
	[8] = 48000,   [9] = 64000,   [10] = 96000,  [11] = 13636,  [12] = 54544,   [13] = 109088,
	[14] = 163632, [15] = 25000,  [16] = 100000, [17] = 200000, [18] = 300000,  [19] = 27272,
	[20] = 50000,  [21] = 400000, [22] = 600000, [23] = 800000, [24] = 1200000, [25] = 1600000,
};

#define DECODE(table, code) ((code) < ARRAY_SIZE(table) ? (table)[code] : 0)

static unsigned largest_within(const uint32_t *table, size_t count, unsigned smallest,
			       uint32_t value)
{
	unsigned best = smallest;

	for (unsigned code = 0; code < count; code++)
		if (table[code] <= value && table[code] > table[best])
			best = code;
	return best;
}

unsigned mtu_from_code(unsigned code)
{
	return DECODE(mtus, code);
}

unsigned mtu_to_code(unsigned bytes)
{
	return largest_within(mtus, ARRAY_SIZE(mtus), 1, bytes);
}

uint32_t rate_from_code(unsigned code)
{
	return DECODE(rates, code);
}

unsigned rate_to_code(uint32_t rate_mbps)
{
	return largest_within(rates, ARRAY_SIZE(rates), 2, rate_mbps);
}

unsigned width_from_code(unsigned width)
{
	return DECODE(lane_counts, width);
}

unsigned width_to_code(unsigned lanes)
{
	return largest_within(lane_counts, ARRAY_SIZE(lane_counts), 1, lanes);
}

unsigned vls_from_code(unsigned code)
{
	return DECODE(vl_counts, code);
}

unsigned vls_to_code(unsigned data_vls)
{
	return largest_within(vl_counts, ARRAY_SIZE(vl_counts), 1, data_vls);
}
