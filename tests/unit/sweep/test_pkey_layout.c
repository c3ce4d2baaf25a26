#include "tests/unit/unit.h"

#include "sweep/m_keys.h"
#include "sweep/program/pkey_layout.h"
#include "util/alloc.h"

enum { SLOTS = 4 };

#define KEYS(...) (const uint16_t[]){ __VA_ARGS__ }, ARRAY_SIZE(((const uint16_t[]){ __VA_ARGS__ }))
#define assert_table(table, ...) \
	assert_memory_equal(table, ((const uint16_t[SLOTS]){ __VA_ARGS__ }), sizeof(table))

static void keys_in_service_keep_their_index_and_leave_holes(void **state)
{
	uint16_t table[SLOTS] = { 0xffff, 0x8001, 0x0002 };
	struct pkey_layout layout = { table, SLOTS, .in_service = true };

	assert_int_equal(pkey_layout_apply(&layout, KEYS(0x7fff, 0x8002)), 0);
	assert_table(table, 0x7fff, 0, 0x8002);
	assert_int_equal(pkey_layout_apply(&layout, KEYS(0x7fff, 0x8003, 0x8002)), 0);
	assert_table(table, 0x7fff, 0, 0x8002, 0x8003);
	assert_int_equal(pkey_layout_apply(&layout, KEYS(0x7fff, 0x8003, 0x8002, 0x0002, 0x8005)),
			 1);
	assert_table(table, 0x7fff, 0x0002, 0x8002, 0x8003);
}

static void the_first_key_takes_index_0_in_service(void **state)
{
	static const struct {
		uint16_t before[SLOTS], keys[SLOTS], after[SLOTS];
	} cases[] = {
		{ { 0xffff }, { 0x8020, 0xffff }, { 0x8020, 0xffff } },
		{ { 0x8020, 0xffff }, { 0x8030, 0xffff }, { 0x8030, 0xffff } },
		{ { 0x8020, 0xffff, 0x8005 }, { 0xffff, 0x8005 }, { 0xffff, 0, 0x8005 } },
		{ { 0xffff, 0x8020, 5 }, { 0x8020, 0x7fff, 5 }, { 0x8020, 0, 5, 0x7fff } },
		{ { 0xffff, 1, 2, 3 }, { 2, 0xffff, 1, 3 }, { 2, 1, 0xffff, 3 } },
		{ { 0xffff, 0x7fff }, { 0x7fff }, { 0x7fff } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint16_t table[SLOTS];
		struct pkey_layout layout = { table, SLOTS, .in_service = true };
		size_t count = 0;

		while (count < SLOTS && cases[i].keys[count])
			count++;
		memcpy(table, cases[i].before, sizeof(table));
		assert_int_equal(pkey_layout_apply(&layout, cases[i].keys, count), 0);
		assert_memory_equal(table, cases[i].after, sizeof(table));
	}
}

static void a_full_table_loses_no_live_key_to_a_new_one_for_index_0(void **state)
{
	uint16_t table[SLOTS] = { 0xffff, 1, 2, 3 };
	struct pkey_layout layout = { table, SLOTS, .in_service = true };

	assert_int_equal(pkey_layout_apply(&layout, KEYS(9, 0xffff, 1, 2, 3)), 1);
	assert_table(table, 0xffff, 1, 2, 3);
}

static void a_port_out_of_service_gets_them_in_order(void **state)
{
	uint16_t table[SLOTS] = { 0xffff, 0, 0, 0x8009 };
	struct pkey_layout layout = { table, SLOTS, .fresh = SLOTS };

	assert_int_equal(pkey_layout_apply(&layout, KEYS(0x8001, 0x7fff)), 0);
	assert_table(table, 0x8001, 0x7fff);
}

static void the_default_key_is_never_the_one_left_out(void **state)
{
	uint16_t table[SLOTS] = { 0 };
	struct pkey_layout layout = { table, .capacity = SLOTS };

	assert_int_equal(pkey_layout_apply(&layout, KEYS(1, 2, 3, 4, 5, 0x7fff)), 2);
	assert_table(table, 1, 2, 3, 0x7fff);
}

static void every_m_key_gets_its_turn_and_the_likeliest_the_first(void **state)
{
	struct m_keys keys = { 0 };

	assert_int_equal(m_keys_pick(&keys, 0, 1), 0);
	assert_int_equal(m_keys_pick(&keys, 99, 1), 99);
	m_keys_set(&keys, 0, (const uint64_t[]){ 11, 0, 22, 11 }, 4);
	assert_int_equal(keys.count, 2);
	assert_int_equal(m_keys_pick(&keys, 0, 0), 11);
	assert_int_equal(m_keys_pick(&keys, 22, 0), 22);
	assert_int_equal(m_keys_pick(&keys, 22, 1), 11);
	assert_int_equal(m_keys_pick(&keys, 99, 2), 22);
	m_keys_prefer(&keys, 22);
	assert_int_equal(m_keys_pick(&keys, 0, 0), 22);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(keys_in_service_keep_their_index_and_leave_holes),
		cmocka_unit_test(the_first_key_takes_index_0_in_service),
		cmocka_unit_test(a_full_table_loses_no_live_key_to_a_new_one_for_index_0),
		cmocka_unit_test(a_port_out_of_service_gets_them_in_order),
		cmocka_unit_test(the_default_key_is_never_the_one_left_out),
		cmocka_unit_test(every_m_key_gets_its_turn_and_the_likeliest_the_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
