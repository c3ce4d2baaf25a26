/* PortInfo, port states and M_Key on the emulated devices. */
#include "tests/unit/sim/sim_wire.h"
#include "util/alloc.h"

#define BIT_31 0x80000000U
#define TRAINING SIM_MS(50)

static void wrong_values_are_refused_by_name(void **state)
{
	static const struct {
		unsigned offset, size, value;
		const char *rule;
	} cases[] = {
		{ 16, 2, 0, ": LID is not a unicast" },
		{ 16, 2, 0xc000, ": LID is not a unicast" },
		{ 34, 1, 7, "aligned" },
		{ 18, 2, 0, "MasterSMLID" },
		{ 18, 2, 0xffff, "MasterSMLID" },
		{ 29, 1, 8, "LinkWidthEnabled" },
		{ 32, 1, 2, "PortState" },
		{ 32, 1, 5, "PortState" },
		{ 33, 1, 0x50, "PortPhysicalState" },
		{ 32, 2, 0x0320, "on the way to Armed" },
		{ 33, 1, 3, "LinkDownDefaultState" },
		{ 35, 1, 8, "LinkSpeedEnabled" },
		{ 36, 1, 0, "NeighborMTU" },
		{ 36, 1, 0x60, "NeighborMTU" },
		{ 43, 1, 0x50, "OperationalVLs" },
		{ 63, 1, 4, "LinkSpeedExtEnabled" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		edit_port(TO_B, 1);
		if (cases[i].size == 2)
			put16(wire.data + cases[i].offset, cases[i].value);
		else
			wire.data[cases[i].offset] = cases[i].value;
		assert_int_equal(smp_set(TO_B, PORT_INFO, BIT_31 | 1), INVALID);
		assert_int_equal(wire.stats->rejected_sets[SIM_REJECTED_VALUE], i + 1);
		assert_contains(wire.stats->last_rejection[SIM_REJECTED_VALUE], cases[i].rule);
		assert_contains(wire.stats->last_rejection[SIM_REJECTED_VALUE], "b:1");
		assert_int_equal(true_endpoint(B, 1)->lid, 0);
	}
	assert_int_equal(smp_get(TO_S1, PORT_INFO, SWITCH_PORTS + 1), INVALID);
}

static void some_devices_apply_the_valid_fields_of_a_refused_set(void **state)
{
	wire_start(SPEED_QDR, 0x1175, NULL);
	edit_port(TO_B, 1);
	wire.data[36] = 0;
	assert_int_equal(smp_set(TO_B, PORT_INFO, 1), INVALID);
	assert_int_equal(true_endpoint(B, 1)->lid, 64);
}

static void written_fields_are_kept(void **state)
{
	uint8_t wanted[64];

	edit_port(TO_B, 1);
	put64(wire.data + 8, 0xfec0000000000001);
	wire.data[27] = 9;
	wire.data[34] = 2;
	wire.data[36] = 0x35;
	wire.data[38] = 4;
	wire.data[43] = 0x20;
	wire.data[51] = 18;
	wire.data[53] = 0x88;
	memcpy(wanted, wire.data, 64);
	wanted[32] |= PORT_INIT;
	wanted[33] = 0x52;
	wire.data[42] = 0xf2; /* Adapters ignore VLStallCount, HOQLife and enforcement. */
	wire.data[43] |= 0x0c;
	wire.data[29] = wire.data[35] = wire.data[63] = 0; /* No change. */
	assert_int_equal(smp_set(TO_B, PORT_INFO, BIT_31), 0);
	assert_memory_equal(wire.data, wanted, 64);
	assert_int_equal(truth(B, 1)->mtu, 1024);
	assert_int_equal(wire.events[B][SIM_EVENT_LID_CHANGE], 1);
	assert_int_equal(wire.events[B][SIM_EVENT_SM_CHANGE], 1);
	edit_port(TO_B, 1);
	wire.data[43] = 0;
	assert_int_equal(smp_set(TO_B, PORT_INFO, 1), 0);
	assert_int_equal(truth(B, 1)->data_vls, 2);
	assert_int_equal(wire.events[B][SIM_EVENT_LID_CHANGE], 1);
}

static void external_ports_need_no_lid_and_show_no_capabilities(void **state)
{
	edit_port(TO_S2, 1);
	put32(wire.data + 16, 0);
	wire.data[42] = 0xf2;
	assert_int_equal(smp_set(TO_S2, PORT_INFO, 1), 0);
	assert_int_equal(wire.data[42], 0xf2);
	assert_int_equal(get32(wire.data + 20), 0);
	assert_int_equal(wire.data[28], 3);
}

static void port_state_goes_from_init_to_armed_to_active(void **state)
{
	assert_int_equal(set_state(TO_B, 1, PORT_ACTIVE), INVALID);
	assert_int_equal(set_state(TO_B, 1, PORT_ARMED), 0);
	assert_int_equal(set_state(TO_B, 1, PORT_ARMED), INVALID);
	assert_int_equal(set_state(TO_B, 1, PORT_ACTIVE), INVALID);
	assert_contains(wire.stats->last_rejection[SIM_REJECTED_STATE], "peer");
	assert_int_equal(set_state(TO_S2, 1, PORT_ARMED), 0);
	assert_int_equal(set_state(TO_B, 1, PORT_ACTIVE), 0);
	assert_int_equal(wire.events[B][SIM_EVENT_ACTIVE], 1);
	assert_int_equal(set_state(TO_B, 1, PORT_ACTIVE), INVALID);
	assert_int_equal(set_state(TO_B, 1, PORT_ARMED), INVALID);
	assert_int_equal(set_state(TO_S2, 9, PORT_ARMED), INVALID);
	assert_int_equal(wire.stats->rejected_sets[SIM_REJECTED_STATE], 6);
	assert_int_equal(wire.stats->rejected_sets[SIM_REJECTED_VALUE], 0);
}

static void only_an_enhanced_port_0_has_a_state(void **state)
{
	assert_int_equal(set_state(TO_S1, 0, PORT_ARMED), 0);
	assert_int_equal(set_state(TO_S1, 0, PORT_ACTIVE), 0);
	assert_int_equal(set_state(TO_S2, 0, PORT_ARMED), INVALID);
	assert_int_equal(wire.stats->rejected_sets[SIM_REJECTED_VALUE], 1);
	edit_port(TO_S2, 0);
	wire.data[34] = 3;
	wire.data[36] = 0;
	assert_int_equal(smp_set(TO_S2, PORT_INFO, 0), 0);
	assert_int_equal(true_endpoint(S2, 0)->lid, 64);
	assert_int_equal(true_endpoint(S2, 0)->lmc, 0);
}

static void down_restarts_both_ends_after_training(void **state)
{
	assert_int_equal(set_state(TO_B, 1, PORT_DOWN), 0);
	assert_int_equal(wire.data[32] & 15, PORT_DOWN);
	assert_int_equal(truth(S2, 1)->state, PORT_DOWN);
	assert_int_equal(wire.events[B][SIM_EVENT_DOWN], 1);
	assert_int_equal(smp_get(TO_B, NODE_INFO, 0), SILENCE);
	wire_run(TRAINING);
	assert_int_equal(truth(B, 1)->state, PORT_INIT);
	assert_int_equal(truth(S2, 1)->state, PORT_INIT);
	assert_int_equal(true_endpoint(B, 1)->lid, LID_B);
}

static int set_physical(const char *path, unsigned number, unsigned physical)
{
	edit_port(path, number);
	wire.data[33] = physical << 4;
	return smp_set(path, PORT_INFO, number);
}

static void a_disabled_port_stays_down_until_it_polls(void **state)
{
	assert_int_equal(set_physical(TO_S2, 1, 3), 0);
	wire_run(2 * TRAINING);
	assert_int_equal(truth(B, 1)->state, PORT_DOWN);
	assert_int_equal(set_physical(TO_S2, 1, 2), 0);
	wire_run(TRAINING);
	assert_int_equal(truth(B, 1)->state, PORT_INIT);
	assert_int_equal(set_physical(TO_B, 1, 3), SILENCE);
}

static void enabled_widths_and_speeds_count_at_the_next_training(void **state)
{
	edit_port(TO_S2, 1);
	wire.data[29] = 1;
	wire.data[63] = 30;
	assert_int_equal(smp_set(TO_S2, PORT_INFO, 1), 0);
	assert_int_equal(wire.data[63], 3); /* Ignored without bit 31. */
	edit_port(TO_S2, 1);
	wire.data[63] = 1;
	assert_int_equal(smp_set(TO_S2, PORT_INFO, BIT_31 | 1), 0);
	assert_int_equal(truth(B, 1)->width, 4);
	assert_int_equal(set_state(TO_S2, 1, PORT_DOWN), 0);
	wire_run(TRAINING);
	assert_int_equal(truth(B, 1)->width, 1);
	assert_int_equal(truth(B, 1)->speed, SPEED_FDR);
}

static void an_adapter_port_is_set_only_through_itself(void **state)
{
	edit_port(TO_C, 2);
	assert_int_equal(smp_set(TO_C, PORT_INFO, 2), 0);
	assert_int_equal(true_endpoint(C, 2)->lid, 0);
	edit_port(TO_C2, 0);
	assert_int_equal(smp_set(TO_C2, PORT_INFO, 0), 0);
	assert_int_equal(true_endpoint(C, 2)->lid, 64);
	assert_int_equal(true_endpoint(C, 1)->lid, 0);
}

static void client_reregister_is_echoed_and_not_kept(void **state)
{
	for (unsigned able = 0; able < 2; able++) {
		wire_start(able ? SPEED_EDR : SPEED_SDR, 0x2c9, NULL);
		edit_port(TO_B, 1);
		assert_int_equal(wire.data[20] >> 1 & 1, able);
		wire.data[51] = 0x80;
		assert_int_equal(smp_set(TO_B, PORT_INFO, 1), 0);
		assert_int_equal(wire.data[51] >> 7, able);
		assert_int_equal(wire.events[B][SIM_EVENT_REREGISTER], able);
		smp_get(TO_B, PORT_INFO, 1);
		assert_int_equal(wire.data[51], 0);
	}
}

static void every_speed_shows_in_its_field(void **state)
{
	static const struct {
		unsigned speed, base, extended, extended2, mask, mask2;
	} cases[] = {
		{ SPEED_SDR, 1, 0, 0, 0, 0 },		{ SPEED_DDR, 2, 0, 0, 0, 0 },
		{ SPEED_QDR, 4, 0, 0, 0, 0 },		{ SPEED_FDR10, 4, 0, 0, 0x4000, 0 },
		{ SPEED_FDR, 4, 1, 0, 0x4000, 0 },	{ SPEED_EDR, 4, 2, 0, 0x4000, 0 },
		{ SPEED_HDR, 4, 4, 0, 0xc000, 0x30 },	{ SPEED_NDR, 4, 8, 0, 0xc000, 0x430 },
		{ SPEED_XDR, 4, 8, 1, 0xc000, 0x1c30 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		wire_start(cases[i].speed, 0x2c9, NULL);
		assert_int_equal(smp_get(TO_B, PORT_INFO, BIT_31), cases[i].mask ? 0 : INVALID);
		assert_int_equal(smp_get(TO_B, PORT_INFO, 0), 0);
		assert_int_equal(wire.data[31], 2);
		assert_int_equal(wire.data[35] >> 4, cases[i].base);
		assert_int_equal(wire.data[62] >> 4, cases[i].extended);
		assert_int_equal(wire.data[56] >> 5, cases[i].extended2);
		assert_int_equal(get32(wire.data + 20) & 0xc000, cases[i].mask);
		assert_int_equal(get16(wire.data + 60), cases[i].mask2);
		assert_int_equal(smp_get(TO_B, 0xff90, 1), cases[i].mask ? 0 : UNSUPPORTED);
		assert_int_equal(wire.data[15], cases[i].speed == SPEED_FDR10);
	}
}

static void the_ends_of_a_link_may_differ_in_mtu_and_vl_cap(void **state)
{
	struct sim_options options = sim_default_options();
	bool mtu = false, vls = false, base = false;
	uint8_t host[64], leaf[64];

	for (options.seed = 0; options.seed < 64; options.seed++) {
		options.mixed_devices = options.seed >= 48;
		wire_start(SPEED_EDR, 0x2c9, &options);
		sim_port_info(wire.sim, port_of(A, 1), host);
		sim_port_info(wire.sim, port_of(S1, 1), leaf);
		mtu |= !options.mixed_devices && host[41] != leaf[41];
		vls |= !options.mixed_devices && host[37] != leaf[37];
		base |= fabric_is_base_port0(sim_fabric(wire.sim), port_of(S1, 0));
	}
	assert_true(mtu && vls && base);
}

static void a_fresh_adapter_lowers_mtu_and_vls_to_its_peers(void **state)
{
	struct sim_options options = sim_default_options();
	bool differed = false;

	for (options.seed = 0; options.seed < 16; options.seed++) {
		wire_start(SPEED_EDR, 0x2c9, &options);
		differed |= truth(A, 1)->data_vls != truth(B, 1)->data_vls;
		sim_unlink(wire.sim, port_of(A, 1));
		sim_unlink(wire.sim, port_of(B, 1));
		sim_link(wire.sim, port_of(A, 1), port_of(B, 1));
		wire_run(TRAINING);
		assert_int_equal(truth(A, 1)->mtu, truth(B, 1)->mtu);
		assert_int_equal(truth(A, 1)->data_vls, truth(B, 1)->data_vls);
	}
	assert_true(differed);
}

/* Sets an M_Key on the port. The SMPs that the test builds afterwards lack that key. */
static void protect(const char *path, unsigned level, unsigned lease_s)
{
	wire.m_key = 0x5ec2e7;
	edit_port(path, 0);
	put64(wire.data, wire.m_key);
	put16(wire.data + 26, lease_s);
	wire.data[34] = level << 6;
	assert_int_equal(smp_set(path, PORT_INFO, 0), 0);
	wire.m_key = 7;
}

static void the_m_key_check_follows_the_protection_level(void **state)
{
	for (unsigned level = 0; level < 4; level++) {
		protect(TO_B, level, 0);
		assert_int_equal(smp_get(TO_B, PORT_INFO, 0), level < 2 ? 0 : SILENCE);
		if (level < 2)
			assert_int_equal(get64(wire.data), level ? 0 : 0x5ec2e7);
		assert_int_equal(smp_set(TO_B, LED, 0), SILENCE);
		if (!level)
			assert_int_equal(get64(received_trap(256)->mad + 74 + 14), 7);
	}
	wire.m_key = 0x5ec2e7;
	edit_port(TO_B, 0);
	assert_int_equal(get16(wire.data + 44), 6);
	put16(wire.data + 44, 0);
	assert_int_equal(smp_set(TO_B, PORT_INFO, 0), 0);
	assert_int_equal(get16(wire.data + 44), 0);
}

static void port_0_holds_a_switchs_m_key(void **state)
{
	protect(TO_S2, 2, 0);
	assert_int_equal(smp_get(TO_S2, PORT_INFO, 1), SILENCE);
	assert_int_equal(smp_get(TO_B, PORT_INFO, 1), 0);
}

static void the_m_key_lease_runs_from_a_violation_until_a_valid_smp(void **state)
{
	protect(TO_B, 2, 2);
	wire_run(SIM_S(3));
	assert_int_equal(smp_get(TO_B, NODE_INFO, 0), SILENCE);
	wire.m_key = 0x5ec2e7;
	assert_int_equal(smp_get(TO_B, NODE_INFO, 0), 0);
	wire.m_key = 7;
	wire_run(SIM_S(3));
	assert_int_equal(smp_get(TO_B, NODE_INFO, 0), SILENCE);
	wire_run(SIM_S(1));
	assert_int_equal(smp_get(TO_B, NODE_INFO, 0), SILENCE);
	wire_run(SIM_S(1));
	assert_int_equal(smp_get(TO_B, PORT_INFO, 0), 0);
	assert_int_equal(get64(wire.data), 0x5ec2e7);
	assert_int_equal(smp_set(TO_B, LED, 0), SILENCE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		COLD_TEST(wrong_values_are_refused_by_name),
		COLD_TEST(some_devices_apply_the_valid_fields_of_a_refused_set),
		COLD_TEST(written_fields_are_kept),
		COLD_TEST(external_ports_need_no_lid_and_show_no_capabilities),
		COLD_TEST(port_state_goes_from_init_to_armed_to_active),
		COLD_TEST(only_an_enhanced_port_0_has_a_state),
		ACTIVE_TEST(down_restarts_both_ends_after_training),
		COLD_TEST(a_disabled_port_stays_down_until_it_polls),
		COLD_TEST(enabled_widths_and_speeds_count_at_the_next_training),
		COLD_TEST(an_adapter_port_is_set_only_through_itself),
		COLD_TEST(client_reregister_is_echoed_and_not_kept),
		COLD_TEST(every_speed_shows_in_its_field),
		COLD_TEST(the_ends_of_a_link_may_differ_in_mtu_and_vl_cap),
		COLD_TEST(a_fresh_adapter_lowers_mtu_and_vls_to_its_peers),
		ACTIVE_TEST(the_m_key_check_follows_the_protection_level),
		COLD_TEST(port_0_holds_a_switchs_m_key),
		COLD_TEST(the_m_key_lease_runs_from_a_violation_until_a_valid_smp),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
