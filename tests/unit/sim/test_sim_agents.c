/* The attributes that the emulated agents serve, except PortInfo (see test_sim_ports.c). */
#include <errno.h>

#include "sim/faults.h"
#include "sim/tables.h"
#include "tests/unit/sim/sim_wire.h"

enum { PERFORMANCE = 4, DEVICE = 6, COUNTERS = 0x12, COUNTERS_EXTENDED = 0x1d };

static void node_info_and_description_identify_the_node(void **state)
{
	assert_int_equal(smp_get(TO_C2, NODE_INFO, 0), 0);
	assert_memory_equal(wire.data, "\1\1\1\2", 4);
	assert_int_equal(get64(wire.data + 12), 0x3000);
	assert_int_equal(get64(wire.data + 20), 0x3002);
	assert_int_equal(get32(wire.data + 36), 0x020002c9);
	assert_int_equal(smp_get("\1\4", NODE_INFO, 0), 0);
	assert_int_equal(wire.data[36], 4);
	assert_int_equal(smp_get(TO_C, DESCRIPTION, 0), 0);
	assert_string_equal((char *)wire.data, "storage01");
	assert_int_equal(wire.stats->gets[NODE_INFO], 2);
}

static void each_kind_of_bad_request_gets_its_status(void **state)
{
	struct sim_packet packet = directed(TO_B, GET, NODE_INFO, 0);

	packet.mad[2] = 2;
	assert_int_equal(wire_ask(&packet), 0x04);
	packet = directed(TO_B, 0x12, NODE_INFO, 0);
	assert_int_equal(wire_ask(&packet), 0x08);
	assert_int_equal(smp_set(TO_B, NODE_INFO, 0), UNSUPPORTED);
	assert_int_equal(smp_get(TO_B, SWITCH_INFO, 0), UNSUPPORTED);
	assert_int_equal(smp_get(TO_B, LFT, 0), UNSUPPORTED);
	assert_int_equal(smp_get(TO_S1, RANDOM_FT, 0), UNSUPPORTED);
	assert_int_equal(smp_get(TO_B, NODE_INFO, 1), INVALID);
	assert_int_equal(smp_get(TO_B, VENDOR_DIAG, 0), 0);
	assert_int_equal(wire.stats->rejected_sets[SIM_REJECTED_VALUE], 1);
}

static void a_set_of_the_lft_turns_adaptive_routing_off(void **state)
{
	assert_int_equal(sim_set_adaptive(wire.sim, A, 1, false), -EINVAL);
	assert_int_equal(sim_set_adaptive(wire.sim, S1, 1 | 8, false), 0);
	assert_int_equal(smp_get(TO_S1, 0xff17, 4), 0);
	assert_int_equal(get32(wire.data), 3);
	assert_int_equal(smp_get(TO_S1, 0xff10, 0), 0);
	assert_int_equal(wire.data[3], 1);
	assert_int_equal(smp_get(TO_S1, 0xff20, 0), 0);
	assert_int_equal(wire.data[3] & 0x31, 0x01);
	assert_int_equal(smp_set(TO_S1, LFT, 1), 0);
	assert_int_equal(smp_get(TO_S1, 0xff20, 0), 0);
	assert_int_equal(wire.data[3] & 0x31, 0);
}

static void virtual_port_indices_have_gaps(void **state)
{
	assert_int_equal(smp_get(TO_B, 0xffb0, 0), 0);
	assert_int_equal(wire.data[4], 0);
	assert_int_equal(sim_set_vports(wire.sim, B, true, 65), 0);
	assert_int_equal(smp_get(TO_B, 0xffb0, 0), 0);
	assert_memory_equal(wire.data, "\0\x82\0\x82\x80", 5);
	assert_int_equal(smp_get(TO_B, 0xffb3, 1), 0);
	assert_memory_equal(wire.data, "\x21\x21\x11", 3);
	assert_int_equal(smp_get(TO_B, 0xffb3, 2), INVALID);
	assert_int_equal(smp_get(TO_S1, 0xffb0, 0), UNSUPPORTED);
}

static void a_switch_without_a_linear_table_has_a_random_one(void **state)
{
	sim_set_capacity(wire.sim, S1, 0, 32);
	wire_run(sim_default_options().training_ns + SIM_MS(1));
	assert_int_equal(smp_get(TO_S1, SWITCH_INFO, 0), 0);
	assert_int_equal(get32(wire.data), 1024);
	assert_int_equal(smp_get(TO_S1, LFT, 0), INVALID);
	assert_int_equal(smp_get(TO_S1, RANDOM_FT, 64), INVALID);
	memset(wire.data, 0, sizeof(wire.data));
	put32(wire.data + 4, 0x01009002); /* LIDs 256 and 257 leave by port 2. */
	assert_int_equal(smp_set(TO_S1, RANDOM_FT, 63), 0);
	assert_int_equal(smp_get(TO_S1, RANDOM_FT, 63), 0);
	assert_int_equal(get32(wire.data + 4), 0x01009002);

	uint32_t sw = sim_fabric(wire.sim)->nodes[S1].switch_index;

	assert_int_equal(sim_random_lookup(wire.sim, sw, 257), 2);
	assert_int_equal(sim_random_lookup(wire.sim, sw, 258), 0);
}

static void port_state_change_is_cleared_by_writing_1(void **state)
{
	smp_get(TO_S1, SWITCH_INFO, 0);
	wire.data[11] = 18 << 3;
	assert_int_equal(smp_set(TO_S1, SWITCH_INFO, 0), 0);
	assert_int_equal(wire.data[11] & 0xfc, 18 << 3 | 4);
	assert_int_equal(smp_set(TO_S1, SWITCH_INFO, 0), 0);
	assert_int_equal(wire.data[11] & 4, 0);
	assert_int_equal(set_state(TO_S1, 2, PORT_DOWN), 0);
	smp_get(TO_S1, SWITCH_INFO, 0);
	assert_int_equal(wire.data[11] & 4, 0); /* A Set to Down does not set PortStateChange. */
	wire_run(SIM_MS(50));
	smp_get(TO_S1, SWITCH_INFO, 0);
	assert_int_equal(wire.data[11] & 4, 4);
}

static int set_top(unsigned offset, uint16_t top)
{
	smp_get(TO_S2, SWITCH_INFO, 0);
	put16(wire.data + offset, top);
	return smp_set(TO_S2, SWITCH_INFO, 0);
}

static void forwarding_tables_end_at_their_capacity(void **state)
{
	sim_set_capacity(wire.sim, S2, 128, 64);
	wire_run(SIM_MS(50));
	assert_int_equal(smp_set(TO_S2, LFT, 1), 0);
	assert_int_equal(smp_set(TO_S2, LFT, 2), INVALID);
	assert_int_equal(smp_set(TO_S2, LFT, 1U << 26), INVALID);
	assert_int_equal(smp_set(TO_S2, MFT, 1), 0);
	assert_int_equal(smp_set(TO_S2, MFT, 2), INVALID);
	assert_int_equal(smp_set(TO_S2, MFT, 2U << 28), INVALID);
	assert_int_equal(set_top(6, 127), 0);
	assert_int_equal(set_top(6, 128), INVALID);
	assert_int_equal(set_top(18, 0xc03f), 0);
	assert_int_equal(set_top(18, 0xc040), INVALID);
	assert_int_equal(set_top(18, 0xbffe), INVALID);
}

static void unwritten_tables_hold_repeatable_garbage(void **state)
{
	for (unsigned attribute = LFT; attribute <= MFT; attribute += MFT - LFT) {
		uint8_t before[64];

		assert_int_equal(smp_get(TO_S1, attribute, 1), 0);
		memcpy(before, wire.data, 64);
		assert_memory_not_equal(before, before + 2, 62);
		memset(wire.data, 1, 64);
		assert_int_equal(smp_set(TO_S1, attribute, 5), 0);
		smp_get(TO_S1, attribute, 1);
		assert_memory_equal(wire.data, before, 64);
		smp_get(TO_S1, attribute, 5);
		assert_int_equal(get64(wire.data + 56), 0x0101010101010101);
	}
}

static void p_key_tables_have_their_sizes(void **state)
{
	const uint16_t *pkeys;

	assert_int_equal(smp_get(TO_B, PKEYS, 0), 0);
	assert_int_equal(get32(wire.data), 0xffff0000);
	memset(wire.data, 0x81, 64);
	assert_int_equal(smp_set(TO_B, PKEYS, 3), 0);
	assert_int_equal(smp_set(TO_B, PKEYS, 3), 0);
	assert_int_equal(wire.events[B][SIM_EVENT_PKEY_CHANGE], 1);
	assert_int_equal(sim_pkeys(wire.sim, port_of(B, 1), &pkeys), 128);
	assert_int_equal(pkeys[127], 0x8181);
	assert_int_equal(smp_set(TO_S1, PKEYS, 0), 0);
	assert_int_equal(get32(wire.data + 14), 0x81810000); /* Port 0 holds eight P_Keys. */
	assert_int_equal(smp_set(TO_B, PKEYS, 4), INVALID);
	assert_int_equal(smp_set(TO_S1, PKEYS, 1 << 16 | 1), INVALID);
	assert_int_equal(smp_set(TO_S1, PKEYS, (SWITCH_PORTS + 1) << 16), INVALID);
}

static void the_first_guid_is_read_only(void **state)
{
	memset(wire.data, 0x11, 64);
	assert_int_equal(smp_set(TO_B, GUIDS, 0), 0);
	assert_int_equal(get64(wire.data), 0x2001);
	assert_int_equal(smp_get(TO_B, GUIDS, 0), 0);
	assert_int_equal(get64(wire.data), 0x2001);
	assert_int_equal(get64(wire.data + 8), 0x1111111111111111);
	assert_int_equal(smp_set(TO_B, GUIDS, 4), INVALID);
}

static void only_some_switches_take_optimized_sl2vl(void **state)
{
	memset(wire.data, 0x11, 8);
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x20003), 0);
	assert_int_equal(smp_get(TO_S1, SL2VL, 0x0703), 0);
	assert_int_equal(wire.data[0], 0x11);
	assert_int_equal(smp_get(TO_S1, SL2VL, 0x0307), 0);
	assert_int_equal(wire.data[0], 0x01);
	assert_int_equal(smp_get(TO_S1, SL2VL, (SWITCH_PORTS + 1) << 8 | 1), INVALID);
	wire_start(SPEED_QDR, 0x2c9, NULL);
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x30000), INVALID);
}

static void vlarb_tables_have_their_sizes(void **state)
{
	memset(wire.data, 1, 64);
	assert_int_equal(smp_set(TO_S2, VL_ARB, 3 << 16 | 1), 0);
	assert_int_equal(smp_get(TO_S2, VL_ARB, 3 << 16 | 1), 0);
	assert_int_equal(get32(wire.data + 14), 0x01010000);
	assert_int_equal(smp_get(TO_S2, VL_ARB, 1 << 16 | 1), 0);
	assert_int_equal(wire.data[0], 0);
	assert_int_equal(smp_set(TO_S2, VL_ARB, 2 << 16 | 1), INVALID);
	assert_int_equal(smp_set(TO_S2, VL_ARB, 1), INVALID);
	assert_int_equal(smp_set(TO_S2, VL_ARB, 1 << 16), INVALID); /* A base port 0. */
}

static void led_info_keeps_what_was_set(void **state)
{
	wire.data[0] = 0x80;
	assert_int_equal(smp_set(TO_B, LED, 0), 0);
	assert_int_equal(smp_get(TO_B, LED, 0), 0);
	assert_int_equal(wire.data[0], 0x80);
}

static int ask_class(unsigned class, uint16_t lid, unsigned method, unsigned attribute,
		     uint32_t modifier, uint32_t first_word)
{
	struct sim_packet packet = datagram(lid);

	memcpy(packet.mad, (uint8_t[]){ 1, class, 1, method }, 4);
	put16(packet.mad + 16, attribute);
	put32(packet.mad + 20, modifier);
	put32(packet.mad + 64, first_word);
	return wire_ask(&packet);
}

static int counters(unsigned method, unsigned attribute, unsigned port, unsigned select)
{
	return ask_class(PERFORMANCE, LID_S2, method, attribute, 0, port << 16 | select);
}

static void counters_count_the_packets_that_pass(void **state)
{
	struct sim_packet packet = datagram(LID_B);

	assert_int_equal(ask_class(PERFORMANCE, LID_S2, GET, 1, 0, 0), 0);
	assert_int_equal(get16(wire.data + 2) & 0x300, 0x300);
	assert_int_equal(counters(SET, COUNTERS_EXTENDED, 0xff, 0xff), 0);
	wire_send(port_of(A, 1), &packet);
	wire_send(port_of(A, 1), &packet);
	assert_int_equal(counters(GET, COUNTERS, 1, 0), 0);
	assert_int_equal(get32(wire.data + 24), 2 * 72);
	assert_int_equal(get32(wire.data + 32), 2);
	assert_int_equal(get32(wire.data + 36), 0);
	assert_int_equal(counters(GET, COUNTERS_EXTENDED, 1, 0), 0);
	assert_int_equal(get64(wire.data + 40), 2);
	assert_int_equal(counters(GET, COUNTERS, SWITCH_PORTS + 1, 0), INVALID);
}

static void counters_saturate_and_clear_by_selection(void **state)
{
	uint32_t port = port_of(S2, 9);

	assert_int_equal(sim_count_errors(wire.sim, port, "SymbolErrorCounter", 70000), 0);
	assert_int_equal(sim_count_errors(wire.sim, port, "linkdownedcounter", 300), 0);
	assert_int_equal(sim_count_errors(wire.sim, port, "PortXmitData", 1ULL << 40), 0);
	assert_int_equal(sim_count_errors(wire.sim, port, "Nothing", 1), -ENOENT);
	assert_int_equal(counters(GET, COUNTERS, 9, 0xffff), 0);
	assert_int_equal(get32(wire.data + 4), 0xffff00ff);
	assert_int_equal(get32(wire.data + 24), 0xffffffff);
	assert_int_equal(counters(SET, COUNTERS, 9, 1), 0);
	assert_int_equal(get32(wire.data + 4), 0xff);
	assert_int_equal(counters(GET, COUNTERS_EXTENDED, 9, 0), 0);
	assert_int_equal(get64(wire.data + 8), 1ULL << 40);
}

static void a_storage_adapter_answers_device_management(void **state)
{
	assert_true(truth(C, 1)->capabilities & 0x80000);
	assert_int_equal(ask_class(DEVICE, LID_C, GET, 0x10, 0, 0), 0);
	assert_int_equal(wire.data[4] >> 4, 1);
	assert_int_equal(ask_class(DEVICE, LID_C, GET, 0x11, 1, 0), 0);
	assert_int_equal(wire.data[54], 1);
	assert_int_equal(ask_class(DEVICE, LID_C, GET, 0x11, 2, 0), INVALID);
	assert_int_equal(ask_class(DEVICE, LID_C, GET, 0x12, 1 << 16, 0), 0);
	assert_string_equal((char *)wire.data, "SRP.T10:0000000000003000");
	assert_int_equal(ask_class(DEVICE, LID_B, GET, 0x10, 0, 0), SILENCE);
	assert_int_equal(wire.received[0].port, port_of(B, 1));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COLD_TEST(node_info_and_description_identify_the_node),
		COLD_TEST(each_kind_of_bad_request_gets_its_status),
		COLD_TEST(port_state_change_is_cleared_by_writing_1),
		COLD_TEST(a_set_of_the_lft_turns_adaptive_routing_off),
		COLD_TEST(virtual_port_indices_have_gaps),
		COLD_TEST(a_switch_without_a_linear_table_has_a_random_one),
		COLD_TEST(forwarding_tables_end_at_their_capacity),
		COLD_TEST(unwritten_tables_hold_repeatable_garbage),
		COLD_TEST(p_key_tables_have_their_sizes),
		COLD_TEST(the_first_guid_is_read_only),
		COLD_TEST(only_some_switches_take_optimized_sl2vl),
		COLD_TEST(vlarb_tables_have_their_sizes),
		COLD_TEST(led_info_keeps_what_was_set),
		ACTIVE_TEST(counters_count_the_packets_that_pass),
		ACTIVE_TEST(counters_saturate_and_clear_by_selection),
		ACTIVE_TEST(a_storage_adapter_answers_device_management),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
