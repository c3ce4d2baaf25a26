#include "tests/unit/unit.h"

#include "fabric/fabric.h"
#include "mad/encoding.h"
#include "util/alloc.h"

static void every_link_has_its_rate_code(void **state)
{
	static const struct {
		uint8_t lanes, speed, code;
	} links[] = {
		{ 1, SPEED_SDR, 2 },   { 4, SPEED_SDR, 3 },   { 12, SPEED_SDR, 4 },
		{ 1, SPEED_DDR, 5 },   { 4, SPEED_DDR, 6 },   { 4, SPEED_QDR, 7 },
		{ 4, SPEED_FDR10, 7 }, { 12, SPEED_DDR, 8 },  { 8, SPEED_QDR, 9 },
		{ 12, SPEED_QDR, 10 }, { 1, SPEED_FDR, 11 },  { 4, SPEED_FDR, 12 },
		{ 8, SPEED_FDR, 13 },  { 12, SPEED_FDR, 14 }, { 1, SPEED_EDR, 15 },
		{ 4, SPEED_EDR, 16 },  { 2, SPEED_HDR, 16 },  { 4, SPEED_HDR, 17 },
		{ 12, SPEED_EDR, 18 }, { 2, SPEED_FDR, 19 },  { 1, SPEED_HDR, 20 },
		{ 4, SPEED_NDR, 21 },  { 12, SPEED_HDR, 22 }, { 4, SPEED_XDR, 23 },
		{ 12, SPEED_NDR, 24 }, { 8, SPEED_XDR, 25 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(links); i++) {
		uint32_t rate = port_info_rate_mbps(
			&(struct port){ .width = links[i].lanes, .speed = links[i].speed });

		assert_int_equal(rate_to_code(rate), links[i].code);
		assert_int_equal(rate_from_code(links[i].code), rate);
	}
}

static void values_between_codes_round_down(void **state)
{
	assert_int_equal(mtu_to_code(4095), 4);
	assert_int_equal(mtu_to_code(0), 1);
	assert_int_equal(vls_to_code(7), 3);
	assert_int_equal(width_to_code(2), 16);
}

static void unknown_codes_are_zero(void **state)
{
	assert_int_equal(rate_from_code(1) | rate_from_code(63) | mtu_from_code(6), 0);
	assert_int_equal(width_from_code(3) | width_from_code(255) | vls_from_code(15), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_link_has_its_rate_code),
		cmocka_unit_test(values_between_codes_round_down),
		cmocka_unit_test(unknown_codes_are_zero),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
