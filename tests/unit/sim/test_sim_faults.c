/* Faults in the emulated fabric, and the traps that report them. */
#include <errno.h>

#include "tests/unit/sim/sim_wire.h"
#include "util/rng.h"

#define TRAINING SIM_MS(50)
#define SUBNET_TIMEOUT (UINT64_C(4096) << 18)

static struct sim_packet expect_trap(unsigned number, uint64_t within_ns)
{
	wire_run(within_ns);

	const struct sim_packet *trap = received_trap(number);

	assert_non_null(trap);
	return trap ? *trap : (struct sim_packet){ 0 };
}

static void repress(struct sim_packet trap, uint16_t dlid, uint64_t m_key)
{
	trap.mad[3] = REPRESS;
	trap.dlid = dlid;
	put64(trap.mad + 24, m_key);
	assert_int_equal(wire_ask(&trap), SILENCE);
}

static void a_switch_sends_trap_128_for_link_down_and_up(void **state)
{
	assert_int_equal(sim_unlink(wire.sim, port_of(B, 1)), 0);
	assert_int_equal(sim_unlink(wire.sim, port_of(B, 1)), -ENOTCONN);

	struct sim_packet trap = expect_trap(128, SIM_MS(1));

	assert_int_equal(trap.slid, LID_S2);
	assert_int_equal(trap.mad[1], 1);
	assert_int_equal(get32(trap.mad + 64), 0x81000002);
	assert_int_equal(get16(trap.mad + 70), LID_S2);
	assert_int_equal(get16(trap.mad + 74), LID_S2);
	smp_get(TO_S2, SWITCH_INFO, 0);
	assert_true(wire.data[11] & 4);
	assert_int_equal(sim_relink(wire.sim, port_of(B, 1)), 0);
	assert_int_equal(sim_relink(wire.sim, port_of(B, 1)), -EBUSY);
	expect_trap(128, TRAINING + SIM_MS(1));
	repress(trap, LID_S2, 0); /* This TID is that of the replaced trap. */
	assert_int_equal(wire.stats->represses, 0);
}

static void a_trap_is_sent_once_and_repressed_with_its_tid_and_key(void **state)
{
	edit_port(TO_S2, 0);
	put64(wire.data, 9);
	assert_int_equal(smp_set(TO_S2, PORT_INFO, 0), 0);
	sim_unlink(wire.sim, port_of(B, 1));

	struct sim_packet trap = expect_trap(128, SIM_MS(1)), other = trap;

	other.mad[8] ^= 1;
	repress(other, LID_S2, 9);
	repress(trap, LID_S2, 0);
	wire_run(3 * SUBNET_TIMEOUT);
	assert_null(received_trap(128));
	assert_int_equal(wire.stats->represses, 0);
	assert_int_equal(smp_get(TO_S2, NOTICE, 0), 0);
	assert_int_equal(get16(wire.data + 4), 128);
	repress(trap, LID_S2, 9);
	assert_int_equal(wire.stats->represses, 1);
}

static void the_managers_own_adapter_traps_from_lid_0(void **state)
{
	sim_modify_capabilities(wire.sim, port_of(A, 1), 0x2, 0);

	struct sim_packet trap = expect_trap(144, SIM_MS(1));

	assert_int_equal(trap.slid, 0);
	assert_int_equal(get16(trap.mad + 76), LID_A);
	assert_true(get32(trap.mad + 80) & 0x2);
	repress(trap, 0, 0);
	assert_int_equal(wire.stats->represses, 0);
	repress(trap, LID_A, 0);
	assert_int_equal(wire.stats->represses, 1);
}

static void violations_raise_one_trap_in_each_subnet_timeout(void **state)
{
	sim_raise_trap(wire.sim, port_of(B, 1), 257);
	expect_trap(257, SIM_MS(1));
	sim_raise_trap(wire.sim, port_of(B, 1), 257);
	wire_run(SUBNET_TIMEOUT);
	assert_null(received_trap(257));
	sim_raise_trap(wire.sim, port_of(B, 1), 257);
	expect_trap(257, SIM_MS(1));
}

static void an_adapter_traps_only_when_active(void **state)
{
	sim_set_description(wire.sim, B, "before any manager");
	give_lids_and_routes();
	assert_int_equal(wire.stats->traps, 0);
	sim_set_description(wire.sim, B, "renamed");
	wire_run(SUBNET_TIMEOUT);
	assert_int_equal(wire.count, 0);
	set_every_port(PORT_ARMED);
	set_every_port(PORT_ACTIVE);
	wire_run(SUBNET_TIMEOUT);
	assert_int_equal(wire.stats->traps, 0);
	sim_set_description(wire.sim, B, "renamed again");
	assert_int_equal(get16(expect_trap(144, SIM_MS(1)).mad + 84), 1);
}

static void error_counters_and_commands_raise_traps(void **state)
{
	static const uint16_t numbers[] = { 128, 131, 144, 145, 256, 257, 258, 259 };

	sim_count_errors(wire.sim, port_of(S2, 2), "LocalLinkIntegrityErrors", 1);
	assert_int_equal(get32(expect_trap(129, SIM_MS(1)).mad + 75), LID_S2 << 8 | 2);
	sim_count_errors(wire.sim, port_of(S2, 2), "ExcessiveBufferOverrunErrors", 1);
	expect_trap(130, SIM_MS(1));
	for (unsigned i = 0; i < 8; i++) {
		assert_int_equal(sim_raise_trap(wire.sim, port_of(S1, 2), numbers[i]), 0);
		assert_int_equal(expect_trap(numbers[i], SIM_MS(1)).slid, LID_S1);
	}
	assert_int_equal(sim_raise_trap(wire.sim, port_of(S1, 2), 64), -EINVAL);
}

static void a_reboot_loses_all_that_was_set(void **state)
{
	sim_reboot(wire.sim, S2, SIM_S(1));
	wire_run(SIM_S(1));
	assert_int_equal(truth(B, 1)->state, PORT_DOWN);
	assert_int_equal(wire.events[S2][SIM_EVENT_REBOOT], 1);
	wire_run(TRAINING);
	assert_int_equal(truth(S2, 3)->state, PORT_INIT);
	assert_int_equal(true_endpoint(S2, 0)->lid, 0);
	assert_int_equal(smp_get(TO_S2, SWITCH_INFO, 0), 0);
	assert_int_equal(get16(wire.data + 6), 0);
	assert_int_equal(smp_get(TO_S2, LFT, 0), 0);
	assert_memory_not_equal(wire.data, "\377\3\1\3\3\0\2", 7);
}

static void a_mute_switch_still_forwards(void **state)
{
	sim_mute(wire.sim, S2, true);
	assert_int_equal(smp_get(TO_S2, NODE_INFO, 0), SILENCE);
	assert_int_equal(smp_get(TO_B, NODE_INFO, 0), 0);
	sim_unlink(wire.sim, port_of(B, 1));
	wire_run(SIM_MS(1));
	assert_int_equal(wire.count, 0);
	sim_mute(wire.sim, S2, false);
	assert_int_equal(smp_get(TO_S2, SWITCH_INFO, 0), 0);
	assert_true(wire.data[11] & 4);
}

static void a_set_whose_response_is_lost_is_still_applied(void **state)
{
	sim_impair(wire.sim, B, &(struct sim_impairment){ .request_loss = 1, .sets_only = true });
	assert_int_equal(set_state(TO_B, 1, PORT_ARMED), SILENCE);
	assert_int_equal(truth(B, 1)->state, PORT_INIT);
	sim_impair(wire.sim, B, &(struct sim_impairment){ .reply_loss = 1, .sets_only = true });
	assert_int_equal(set_state(TO_B, 1, PORT_ARMED), SILENCE);
	assert_int_equal(truth(B, 1)->state, PORT_ARMED);
	sim_impair(wire.sim, NO_INDEX,
		   &(struct sim_impairment){ .reply_loss = 1, .attribute = LED });
	assert_int_equal(smp_get(TO_S1, LED, 0), SILENCE);
	assert_int_equal(set_state(TO_B, 1, PORT_ARMED), INVALID);
}

static void send_burst(unsigned count)
{
	struct sim_packet packet = directed(TO_S1, GET, NODE_INFO, 0);

	for (packet.mad[15] = 0; packet.mad[15] < count; packet.mad[15]++)
		sim_send(wire.sim, port_of(A, 1), &packet);
	wire_run(SIM_S(1));
}

static void a_refused_attribute_is_answered_and_not_applied(void **state)
{
	sim_refuse_attribute(wire.sim, S1, &(struct sim_refusal){ LED, .status = UNSUPPORTED });
	assert_int_equal(smp_get(TO_S1, LED, 0), UNSUPPORTED);
	assert_int_equal(smp_get(TO_S1, NODE_INFO, 0), 0);
	assert_int_equal(smp_get(TO_S2, LED, 0), 0);

	sim_refuse_attribute(wire.sim, S1,
			     &(struct sim_refusal){ SL2VL, INVALID, true, true, 0x0201 });
	memset(wire.data, 0x11, 8);
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x0102), 0);
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x20002), 0); /* Every input, to another port. */
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x20001), INVALID);
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x0201), INVALID);
	assert_int_equal(smp_get(TO_S1, SL2VL, 0x0201), 0);
	assert_int_equal(wire.data[0], 0x01);
	assert_int_equal(wire.stats->refusals, 3);
	assert_int_equal(wire.stats->rejected_sets[SIM_REJECTED_VALUE], 0);

	sim_refuse_attribute(wire.sim, S1, &(struct sim_refusal){ 0 });
	assert_int_equal(smp_set(TO_S1, SL2VL, 0x0201), 0);
}

/* How long S1 takes to answer a PortInfo request and a Get(NodeInfo) queued behind it. */
static uint64_t both_answered_ms(unsigned method, unsigned number)
{
	struct sim_packet first = directed(TO_S1, method, PORT_INFO, number);
	struct sim_packet second = directed(TO_S1, GET, NODE_INFO, 0);
	uint64_t start_ns = sim_clock(wire.sim)->now_ns;

	sim_send(wire.sim, port_of(A, 1), &first);
	sim_send(wire.sim, port_of(A, 1), &second);
	wire_run(SIM_S(1));
	assert_int_equal(wire.count, 2);
	assert_int_equal(get16(wire.received[1].packet.mad + 16), NODE_INFO);
	return (wire.received[1].when_ns - start_ns) / SIM_MS(1);
}

static void a_slow_port_0_holds_up_its_agent(void **state)
{
	assert_int_equal(sim_slow_port0(wire.sim, B, SIM_MS(500), false), -EINVAL);
	edit_port(TO_S1, 0);
	sim_set_agent_time(wire.sim, S1, SIM_MS(3));
	assert_int_equal(sim_slow_port0(wire.sim, S1, SIM_MS(500), false), 0);
	assert_int_equal(both_answered_ms(GET, 0), 503);
	assert_int_equal(both_answered_ms(GET, 0x80000000), 503);
	assert_int_equal(both_answered_ms(GET, 1), 6);
	sim_slow_port0(wire.sim, S1, SIM_MS(500), true);
	assert_int_equal(both_answered_ms(GET, 0), 6);
	assert_int_equal(both_answered_ms(SET, 0), 503);
}

static void a_port_0_that_is_down_takes_a_lid_but_no_state(void **state)
{
	assert_int_equal(sim_port0_down(wire.sim, S2, true), -EINVAL);
	assert_int_equal(sim_port0_down(wire.sim, S1, true), 0);
	sim_reboot(wire.sim, S1, 0);
	wire_run(2 * TRAINING);
	give_lids_and_routes();
	assert_int_equal(set_state(TO_S1, 0, PORT_DOWN), 0);
	assert_int_equal(set_state(TO_S1, 0, PORT_ARMED), INVALID);
	assert_int_equal(wire.data[32] & 15, PORT_DOWN);

	struct sim_packet by_lid = routed(LID_S1, GET, NODE_INFO, 0);

	assert_int_equal(wire_ask(&by_lid), 0);
	sim_port0_down(wire.sim, S1, false);
	expect_trap(128, SIM_MS(1));
	assert_int_equal(set_state(TO_S1, 0, PORT_ARMED), 0);
}

static void a_device_refuses_the_capabilities_that_it_lacks(void **state)
{
	/* IsTrapSupported, IsSLMappingSupported, ClientReregistration and MulticastFDBTop. */
	const uint32_t optional = 0x8 | 0x40 | 0x02000000 | 0x40000000;

	sim_set_lacking(wire.sim, S2, SIM_ALL_FEATURES);
	sim_set_lacking(wire.sim, B, SIM_ALL_FEATURES);
	wire_run(2 * TRAINING);
	give_lids_and_routes();
	smp_get(TO_B, PORT_INFO, 1);
	assert_int_equal(get32(wire.data + 20) & optional, 0);
	smp_get(TO_S2, PORT_INFO, 0);
	assert_int_equal(get32(wire.data + 20) & optional, 0);
	assert_int_equal(smp_get(TO_S2, SL2VL, 0x0102), 0x08);
	assert_int_equal(smp_get(TO_S2, VL_ARB, 0x10001), 0x08);
	assert_int_equal(smp_get(TO_S2, PKEYS, 0x10000), INVALID);
	smp_get(TO_S2, SWITCH_INFO, 0);
	put16(wire.data + 18, 0xc000);
	assert_int_equal(smp_set(TO_S2, SWITCH_INFO, 0), 0);
	assert_int_equal(get16(wire.data + 18), 0);
	assert_int_equal(get16(wire.data + 14), 0);
	sim_unlink(wire.sim, port_of(B, 1));
	wire_run(SIM_MS(1));
	assert_null(received_trap(128));

	sim_set_lacking(wire.sim, S2, 0);
	wire_run(2 * TRAINING);
	assert_int_equal(smp_get(TO_S2, SL2VL, 0x0102), 0);
	assert_int_equal(smp_get(TO_S2, VL_ARB, 0x10001), 0);
	assert_int_equal(smp_get(TO_S2, PKEYS, 0x10000), 0);
}

static void a_full_vl15_queue_drops_silently(void **state)
{
	send_burst(20);
	assert_int_equal(wire.count, 9); /* One is served while eight wait. */
	assert_int_equal(wire.received[1].when_ns - wire.received[0].when_ns, SIM_US(20));
	assert_int_equal(wire.stats->drops[SIM_DROP_VL15_FULL], 11);
}

static void jitter_reorders(void **state)
{
	bool reordered = false;

	sim_impair(wire.sim, S1,
		   &(struct sim_impairment){ .delay_ns = SIM_MS(5), .jitter_ns = SIM_MS(5) });
	send_burst(8);
	assert_int_equal(wire.count, 8);
	for (unsigned i = 0; i < 8; i++) {
		assert_in_range(wire.received[i].when_ns, SIM_MS(5), SIM_MS(11));
		reordered |= wire.received[i].packet.mad[15] != i;
	}
	assert_true(reordered);
}

static void links_flap_degrade_and_move(void **state)
{
	uint32_t port = port_of(B, 1);

	assert_int_equal(sim_flap(wire.sim, port, SIM_MS(100), 2), 0);
	for (unsigned step = 0; step < 6; step++) {
		wire_run(step ? TRAINING : SIM_MS(25));
		assert_int_equal(truth(B, 1)->state,
				 step == 0 || step == 2 ? PORT_DOWN : PORT_INIT);
	}
	for (unsigned width = 2; width--;) {
		assert_int_equal(sim_degrade(wire.sim, port, width), 0);
		wire_run(TRAINING);
		assert_int_equal(truth(S2, 1)->width, width ?: 4);
	}
	assert_int_equal(sim_link(wire.sim, port, port_of(S1, 9)), -EBUSY);
	sim_unlink(wire.sim, port);
	assert_int_equal(sim_link(wire.sim, port, port_of(S1, 9)), 0);
	wire_run(TRAINING);
	assert_int_equal(smp_get("\1\11", NODE_INFO, 0), 0);
	assert_int_equal(truth(B, 1)->speed, SPEED_EDR);
}

static void a_node_can_duplicate_another_nodes_guids(void **state)
{
	for (unsigned original = A; original <= B; original++) {
		sim_duplicate_guid(wire.sim, B, original);
		wire_run(TRAINING);
		assert_int_equal(smp_get(TO_B, NODE_INFO, 0), 0);
		assert_int_equal(get64(wire.data + 12), 0x1000 * (original + 1));
		assert_int_equal(get64(wire.data + 20), 0x1000 * (original + 1) + 1);
	}
}

static struct sim_packet random_smp(struct rng *rng)
{
	static const char *const paths[] = { TO_A, TO_S1, TO_C, TO_S2, TO_B };
	uint32_t modifier = rng_chance(rng, 0.5) ? rng_below(rng, 5) : rng_next(rng) & 0x9003011f;

	for (unsigned i = 8; i < 64; i++)
		wire.data[i] = rng_below(rng, 3) ? 0 : rng_next(rng);

	struct sim_packet packet = directed(paths[rng_below(rng, 5)], GET + rng_below(rng, 2),
					    DESCRIPTION + rng_below(rng, 12), modifier);

	while (rng_chance(rng, 0.6))
		packet.mad[rng_below(rng, 2) ? rng_below(rng, 36) : 128 + rng_below(rng, 70)] =
			rng_below(rng, 2) ? rng_below(rng, 6) : rng_next(rng);
	return packet;
}

static struct sim_stats run_at_random(uint64_t seed)
{
	struct rng rng = { seed };

	wire_active(NULL);
	for (unsigned i = 0; i < 2000; i++) {
		struct sim_packet packet = random_smp(&rng);

		put64(wire.data, 0);
		if (!rng_below(&rng, 200))
			sim_reboot(wire.sim, rng_below(&rng, NODES), SIM_MS(3));
		wire_send(port_of(A, 1), &packet);
	}
	return *wire.stats;
}

static void random_packets_are_survived_and_replay_exactly(void **state)
{
	for (uint64_t seed = 0; seed < 4; seed++) {
		struct sim_stats first = run_at_random(seed), second = run_at_random(seed);

		assert_true(first.sets[LFT] && first.rejected_sets[SIM_REJECTED_VALUE]);
		assert_memory_equal(&first, &second, sizeof(first));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		ACTIVE_TEST(a_switch_sends_trap_128_for_link_down_and_up),
		ACTIVE_TEST(a_trap_is_sent_once_and_repressed_with_its_tid_and_key),
		ACTIVE_TEST(the_managers_own_adapter_traps_from_lid_0),
		ACTIVE_TEST(violations_raise_one_trap_in_each_subnet_timeout),
		COLD_TEST(an_adapter_traps_only_when_active),
		ACTIVE_TEST(error_counters_and_commands_raise_traps),
		ACTIVE_TEST(a_reboot_loses_all_that_was_set),
		ACTIVE_TEST(a_mute_switch_still_forwards),
		COLD_TEST(a_set_whose_response_is_lost_is_still_applied),
		COLD_TEST(a_refused_attribute_is_answered_and_not_applied),
		COLD_TEST(a_slow_port_0_holds_up_its_agent),
		COLD_TEST(a_port_0_that_is_down_takes_a_lid_but_no_state),
		COLD_TEST(a_device_refuses_the_capabilities_that_it_lacks),
		COLD_TEST(a_full_vl15_queue_drops_silently),
		COLD_TEST(jitter_reorders),
		COLD_TEST(links_flap_degrade_and_move),
		COLD_TEST(a_node_can_duplicate_another_nodes_guids),
		COLD_TEST(random_packets_are_survived_and_replay_exactly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
