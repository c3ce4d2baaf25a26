/* How packets cross the emulated fabric. */
#include <errno.h>

#include "tests/unit/sim/sim_wire.h"

static bool a_reaches_b(const struct sim_packet *packet)
{
	return reaches(port_of(A, 1), packet, port_of(B, 1));
}

static void a_directed_smp_fills_in_its_return_path(void **state)
{
	assert_int_equal(smp_get("\1\4\1", NODE_INFO, 0), 0);
	assert_int_equal(get64(wire.data + 12), 0x2000);

	const struct sim_packet *answer = &wire.received[0].packet;

	assert_int_equal(answer->mad[6], 0);
	assert_int_equal(answer->mad[7], 3);
	assert_memory_equal(answer->mad + 193, "\1\4\1", 3);
	assert_int_equal(answer->slid, 0xffff);
	assert_int_equal(wire.received[0].when_ns, 6 * 200 + SIM_US(20));
}

static void the_local_sma_answers_with_the_link_down(void **state)
{
	assert_int_equal(sim_unlink(wire.sim, port_of(A, 1)), 0);
	assert_int_equal(smp_get(TO_A, PORT_INFO, 0), 0);
	assert_int_equal(wire.data[32] & 15, PORT_DOWN);
	assert_int_equal(smp_get(TO_S1, NODE_INFO, 0), SILENCE);
	assert_int_equal(wire.stats->drops[SIM_DROP_LINK], 1);
}

static void linux_refuses_some_directed_routes(void **state)
{
	struct sim_packet packet = directed("\2", GET, NODE_INFO, 0);

	assert_int_equal(wire_send(port_of(C, 1), &packet), -EINVAL);
	assert_int_equal(wire_send(port_of(C, 2), &packet), 0);
	packet.mad[129] = 0;
	assert_int_equal(wire_send(port_of(A, 1), &packet), -EINVAL);
	packet = directed(TO_B, GET, NODE_INFO, 0);
	packet.mad[6] = 1;
	assert_int_equal(wire_send(port_of(A, 1), &packet), -EINVAL);
	packet.mad[6] = 5;
	assert_int_equal(wire_send(port_of(A, 1), &packet), -EINVAL);
}

static void a_directed_route_has_at_most_63_hops(void **state)
{
	char path[64] = "\1";

	memset(path + 1, 3, 62);
	assert_int_equal(smp_get(path, NODE_INFO, 0), 0);

	struct sim_packet packet = directed(path, GET, NODE_INFO, 0);

	packet.mad[7] = 64;
	packet.mad[192] = 3;
	assert_int_equal(wire_send(port_of(A, 1), &packet), -EINVAL);
}

static void nodes_on_the_way_discard_what_is_malformed(void **state)
{
	struct sim_packet packet = directed(TO_S2, GET, NODE_INFO, 0);

	assert_int_equal(smp_get("\1\2\1", NODE_INFO, 0), SILENCE); /* Through an adapter. */
	assert_int_equal(smp_get("\1\25", NODE_INFO, 0), SILENCE); /* Port 21 of 20. */
	packet.mad[130] = 0;
	assert_int_equal(wire_ask(&packet), SILENCE);
	packet = directed(TO_S2, GET, NODE_INFO, 0);
	packet.mad[0] = 2;
	assert_int_equal(wire_ask(&packet), SILENCE);
	packet.mad[0] = packet.source_qp = packet.destination_qp = 1;
	assert_int_equal(wire_ask(&packet), SILENCE);
	assert_int_equal(smp_get("\1\2\2", NODE_INFO, 0), SILENCE);
	assert_int_equal(wire.stats->drops[SIM_DROP_MALFORMED], 6);
}

static void a_directed_route_needs_the_permissive_dlid(void **state)
{
	struct sim_packet packet = directed(TO_S1, GET, NODE_INFO, 0);

	packet.dlid = 0;
	assert_int_equal(wire_ask(&packet), SILENCE);
}

static void a_route_may_start_and_end_by_lid(void **state)
{
	struct sim_packet packet = directed("\1", GET, NODE_INFO, 0);

	packet.dlid = LID_S2;
	put16(packet.mad + 32, LID_A);
	assert_int_equal(wire_ask(&packet), 0);
	assert_int_equal(get64(wire.data + 20), 0x2001);

	packet.dlid = LID_S1;
	packet.mad[129] = 4;
	put16(packet.mad + 34, LID_C2);
	assert_int_equal(wire_ask(&packet), 0);
	assert_int_equal(get64(wire.data + 20), 0x3002);
	assert_int_equal(wire.received[0].packet.slid, LID_S1);

	packet.mad[129] = 2; /* Only a switch can go on by LID. */
	assert_int_equal(wire_ask(&packet), SILENCE);
}

static void sminfo_goes_to_a_manager_if_there_is_one(void **state)
{
	assert_int_equal(smp_get(TO_B, SM_INFO, 0), UNSUPPORTED);
	sim_modify_capabilities(wire.sim, port_of(B, 1), 0x2, 0);
	assert_int_equal(smp_get(TO_B, SM_INFO, 0), SILENCE);
	assert_int_equal(wire.received[0].port, port_of(B, 1));

	struct sim_packet answer = wire.received[0].packet;

	assert_int_equal(answer.mad[6], 4);
	answer.mad[3] = GET_RESP;
	answer.mad[4] = 0x80;
	answer.dlid = answer.slid;
	assert_true(reaches(port_of(B, 1), &answer, port_of(A, 1)));
}

static void a_switch_can_host_software(void **state)
{
	struct sim_packet packet = directed("\3\1", GET, NODE_INFO, 0);

	assert_int_equal(wire_send(port_of(S1, 0), &packet), 0);
	assert_int_equal(wire.received[0].port, port_of(S1, 0));
	assert_int_equal(get64(wire.received[0].packet.mad + 76), 0x2000);
	packet = datagram(LID_S2);
	assert_true(reaches(port_of(A, 1), &packet, port_of(S2, 0)));
	packet = datagram(LID_B);
	assert_true(reaches(port_of(S1, 0), &packet, port_of(B, 1)));
}

static void smps_pass_in_init_and_data_needs_active(void **state)
{
	struct sim_packet smp = routed(LID_B, GET, NODE_INFO, 0), data = datagram(LID_C);

	give_lids_and_routes();
	assert_int_equal(wire_ask(&smp), 0);
	assert_false(reaches(port_of(A, 1), &data, port_of(C, 1)));
	set_every_port(PORT_ARMED);
	assert_false(reaches(port_of(A, 1), &data, port_of(C, 1)));
	assert_int_equal(set_state(TO_A, 1, PORT_ACTIVE), 0);
	assert_false(reaches(port_of(A, 1), &data, port_of(C, 1)));
	assert_int_equal(set_state(TO_S1, 2, PORT_ACTIVE), 0);
	assert_true(reaches(port_of(A, 1), &data, port_of(C, 1))); /* Through two Armed ports. */
}

static void lids_above_linear_fdb_top_are_dropped(void **state)
{
	struct sim_packet packet = datagram(LID_B);

	for (unsigned top = LID_A; top <= LID_B; top++) {
		smp_get(TO_S2, SWITCH_INFO, 0);
		put16(wire.data + 6, top);
		assert_int_equal(smp_set(TO_S2, SWITCH_INFO, 0), 0);
		assert_int_equal(a_reaches_b(&packet), top == LID_B);
	}
}

static void route(const char *path, unsigned lid, unsigned port)
{
	assert_int_equal(smp_get(path, LFT, 0), 0);
	wire.data[lid] = port;
	assert_int_equal(smp_set(path, LFT, 0), 0);
}

static void wrong_lft_entries_drop_packets(void **state)
{
	static const uint8_t ports[] = { 255, 21, 0, 2, 3, 4 };
	struct sim_packet packet = datagram(LID_B);

	for (size_t i = 0; i < sizeof(ports); i++) {
		route(TO_S2, LID_B, ports[i]);
		wire_send(port_of(A, 1), &packet);
		assert_int_equal(wire.count, 0);
	}
	assert_int_equal(wire.stats->drops[SIM_DROP_NO_ROUTE], 5);
	assert_int_equal(wire.stats->drops[SIM_DROP_LOOP], 1);
}

static void a_port_has_all_the_lids_of_its_lmc(void **state)
{
	struct sim_packet packet = routed(11, GET, NODE_INFO, 0);

	edit_port(TO_C, 1);
	put16(wire.data + 16, 8);
	wire.data[34] = 2;
	assert_int_equal(smp_set(TO_C, PORT_INFO, 1), 0);
	route(TO_S1, 11, 2);
	route(TO_S1, 12, 2);
	assert_int_equal(wire_ask(&packet), 0);
	assert_int_equal(wire.received[0].packet.slid, 11);
	packet.dlid = 12;
	assert_int_equal(wire_ask(&packet), SILENCE);
}

static void an_sl_needs_an_operational_vl(void **state)
{
	struct sim_packet packet = datagram(LID_B);

	edit_port(TO_S1, 3);
	wire.data[43] = 0x20;
	assert_int_equal(smp_set(TO_S1, PORT_INFO, 3), 0);
	memcpy(wire.data, (uint8_t[8]){ 0xf1, 0x20 }, 8);
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x0103), 0);
	for (packet.sl = 0; packet.sl < 4; packet.sl++)
		assert_int_equal(a_reaches_b(&packet), packet.sl % 2);
	assert_int_equal(wire.stats->drops[SIM_DROP_VL], 2);
	packet.sl = 0; /* Another input has its own map. */
	assert_true(reaches(port_of(C, 1), &packet, port_of(B, 1)));
	packet = datagram(LID_A); /* The receiving end has too few VLs. */
	for (packet.sl = 1; packet.sl < 3; packet.sl++)
		assert_int_equal(reaches(port_of(B, 1), &packet, port_of(A, 1)), packet.sl == 1);
}

static void give_pkey(const char *path, unsigned number, uint16_t pkey)
{
	assert_int_equal(smp_get(path, PKEYS, number << 16), 0);
	put16(wire.data + 2, pkey);
	assert_int_equal(smp_set(path, PKEYS, number << 16), 0);
}

static void end_ports_check_the_p_key(void **state)
{
	struct sim_packet packet = datagram(LID_B);

	packet.pkey = 0x8005;
	assert_false(a_reaches_b(&packet));
	assert_int_equal(get32(received_trap(257)->mad + 80), 0x8005);
	give_pkey(TO_B, 0, 0x0005);
	assert_true(a_reaches_b(&packet));
	packet.pkey = 0x0005; /* Two limited members. */
	assert_false(a_reaches_b(&packet));
	packet.pkey = 0x8000; /* An empty entry is no partition. */
	assert_false(a_reaches_b(&packet));
	smp_get(TO_B, PORT_INFO, 0);
	assert_int_equal(get16(wire.data + 46), 3);
}

static void enforce(const char *path, unsigned number, unsigned bit)
{
	edit_port(path, number);
	wire.data[43] |= bit;
	assert_int_equal(smp_set(path, PORT_INFO, number), 0);
}

static void switch_ports_enforce_p_keys_when_told(void **state)
{
	struct sim_packet packet = datagram(LID_B);

	packet.pkey = 0x8005;
	give_pkey(TO_B, 0, 0x8005);
	assert_true(a_reaches_b(&packet));
	enforce(TO_S1, 1, 0x8);
	assert_false(a_reaches_b(&packet));
	assert_int_equal(get16(received_trap(259)->mad + 74 + 48), LID_S1);
	assert_int_equal(received_trap(259)->mad[74 + 50], 1);
	give_pkey(TO_S1, 1, 0x0005);
	assert_false(a_reaches_b(&packet));
	packet.pkey = 0x0005;
	assert_true(a_reaches_b(&packet));
	enforce(TO_S2, 1, 0x4);
	assert_false(a_reaches_b(&packet));
	give_pkey(TO_S2, 1, 0x8005);
	assert_true(a_reaches_b(&packet));
}

static void qp1_checks_the_q_key(void **state)
{
	struct sim_packet packet = datagram(LID_B);

	packet.qkey = 0x0b1b;
	assert_false(a_reaches_b(&packet));
	assert_int_equal(get32(received_trap(258)->mad + 80), 0x0b1b);
	assert_int_equal(wire.stats->drops[SIM_DROP_Q_KEY], 1);
}

static void set_mask(const char *path, uint16_t mask)
{
	memset(wire.data, 0, 64);
	assert_int_equal(smp_set(path, MFT, 1U << 28), 0);
	put16(wire.data + 2, mask);
	assert_int_equal(smp_set(path, MFT, 0), 0);
}

static unsigned multicast_copies(void)
{
	struct sim_packet packet = datagram(0xc001);

	packet.destination_qp = SIM_MULTICAST_QP;
	wire_send(port_of(A, 1), &packet);
	return wire.count;
}

static void multicast_follows_the_mft_up_to_multicast_fdb_top(void **state)
{
	static const uint16_t tops[][2] = { { 0xbfff, 1 }, { 0xc000, 1 }, { 0xc001, 3 }, { 0, 3 } };

	set_mask(TO_S1, 0x0e);
	set_mask(TO_S2, 0x0b);
	assert_int_equal(multicast_copies(), 3);
	assert_int_equal(wire.received[0].port, port_of(C, 1));
	assert_int_equal(wire.received[1].port, port_of(S2, 0));
	assert_int_equal(wire.received[2].port, port_of(B, 1));
	for (unsigned i = 0; i < 4; i++) {
		smp_get(TO_S2, SWITCH_INFO, 0);
		put16(wire.data + 18, tops[i][0]);
		assert_int_equal(smp_set(TO_S2, SWITCH_INFO, 0), 0);
		assert_int_equal(multicast_copies(), tops[i][1]);
	}
}

static void a_multicast_loop_repeats_but_ends(void **state)
{
	set_mask(TO_S1, 0x18);
	set_mask(TO_S2, 0x1a);
	assert_in_range(multicast_copies(), 3, MAX_RECEIVED);
	assert_true(wire.stats->drops[SIM_DROP_LOOP]);
}

static void a_cable_pulled_ahead_of_a_packet_loses_it(void **state)
{
	struct sim_packet packet = datagram(LID_B);

	sim_send(wire.sim, port_of(A, 1), &packet);
	wire_run(300);
	sim_unlink(wire.sim, port_of(A, 1)); /* The packet has passed this cable. */
	wire_run(SIM_US(1));
	assert_int_equal(wire.count, 1);
	sim_send(wire.sim, port_of(C, 1), &packet);
	wire_run(100);
	sim_unlink(wire.sim, port_of(S1, 3));
	wire_run(SIM_US(1));
	assert_int_equal(wire.count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COLD_TEST(a_directed_smp_fills_in_its_return_path),
		COLD_TEST(the_local_sma_answers_with_the_link_down),
		COLD_TEST(linux_refuses_some_directed_routes),
		COLD_TEST(a_directed_route_has_at_most_63_hops),
		COLD_TEST(nodes_on_the_way_discard_what_is_malformed),
		COLD_TEST(a_directed_route_needs_the_permissive_dlid),
		ACTIVE_TEST(a_route_may_start_and_end_by_lid),
		COLD_TEST(sminfo_goes_to_a_manager_if_there_is_one),
		ACTIVE_TEST(a_switch_can_host_software),
		COLD_TEST(smps_pass_in_init_and_data_needs_active),
		ACTIVE_TEST(lids_above_linear_fdb_top_are_dropped),
		ACTIVE_TEST(wrong_lft_entries_drop_packets),
		ACTIVE_TEST(a_port_has_all_the_lids_of_its_lmc),
		ACTIVE_TEST(an_sl_needs_an_operational_vl),
		ACTIVE_TEST(end_ports_check_the_p_key),
		ACTIVE_TEST(switch_ports_enforce_p_keys_when_told),
		ACTIVE_TEST(qp1_checks_the_q_key),
		ACTIVE_TEST(multicast_follows_the_mft_up_to_multicast_fdb_top),
		ACTIVE_TEST(a_multicast_loop_repeats_but_ends),
		ACTIVE_TEST(a_cable_pulled_ahead_of_a_packet_loses_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
