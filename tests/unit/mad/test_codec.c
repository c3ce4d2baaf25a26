/* The InfiniBand codec against libibmad's field tables, on attributes that hold random bytes. */
#include "tests/unit/unit.h"

#include "mad/encoding.h"
#include "mad/infiniband/codec.h"
#include "mad/smp.h"
#include "util/rng.h"

enum { ROUNDS = 2000 };

static const struct codec *const codec = &infiniband_codec;
static struct rng rng = { 1 };

static union smp_data decode(uint16_t attribute, const uint8_t *wire)
{
	union smp_data data;

	assert_true(codec->decode(attribute, (struct encoded){ wire, SMP_DATA_SIZE }, &data));
	return data;
}

static union smp_data decode_random(uint16_t attribute, uint8_t wire[SMP_DATA_SIZE])
{
	for (size_t i = 0; i < SMP_DATA_SIZE; i += 8)
		put64(wire + i, rng_next(&rng));
	return decode(attribute, wire);
}

static void assert_encodes_as(uint16_t attribute, const union smp_data *data, const uint8_t *wire)
{
	uint8_t bytes[MAX_SMP_DATA];

	assert_int_equal(codec->encode(attribute, data, bytes).length, SMP_DATA_SIZE);
	assert_memory_equal(bytes, wire, SMP_DATA_SIZE);
}

#define SAME(member, field) assert_int_equal(info->member, field_get(wire, IB_##field##_F))
#define SAME64(member, field) assert_int_equal(info->member, field_get64(wire, IB_##field##_F))
/* Gives a member and its field the same new value, within `mask`. */
#define CHANGE(member, field, mask) \
	field_set(wire, IB_##field##_F, info->member = rng_next(&rng) & (mask))

static unsigned widths_in(unsigned field)
{
	unsigned widths = 0;

	for (unsigned bit = 1; bit <= 16; bit *= 2)
		widths |= field & bit ? 1u << width_from_code(bit) : 0;
	return widths;
}

static void assert_same_link(const struct port_info *info, const uint8_t *wire)
{
	unsigned enabled = field_get(wire, IB_PORT_LINK_SPEED_EXT_ENABLED_F);

	assert_int_equal(info->mtu_capacity, mtu_from_code(field_get(wire, IB_PORT_MTU_CAP_F)));
	assert_int_equal(info->neighbor_mtu,
			 mtu_from_code(field_get(wire, IB_PORT_NEIGHBOR_MTU_F)));
	assert_int_equal(info->vl_capacity, vls_from_code(field_get(wire, IB_PORT_VL_CAP_F)));
	assert_int_equal(info->operational_vls, vls_from_code(field_get(wire, IB_PORT_OPER_VLS_F)));
	assert_int_equal(info->width,
			 width_from_code(field_get(wire, IB_PORT_LINK_WIDTH_ACTIVE_F)));
	assert_int_equal(info->widths_supported,
			 widths_in(field_get(wire, IB_PORT_LINK_WIDTH_SUPPORTED_F)));
	assert_int_equal(info->widths_enabled,
			 widths_in(field_get(wire, IB_PORT_LINK_WIDTH_ENABLED_F)));
	/* libibmad 44 has no XDR fields, so their byte is taken apart here. */
	assert_int_equal(info->speeds_supported,
			 (field_get(wire, IB_PORT_LINK_SPEED_SUPPORTED_F) & 7) << 1 |
				 field_get(wire, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F) << 5 |
				 (wire[56] >> 3 & 1) << 9);
	assert_int_equal(info->speeds_enabled,
			 (field_get(wire, IB_PORT_LINK_SPEED_ENABLED_F) & 7) << 1 |
				 (enabled == 30 ? 0 : enabled & 15) << 5 | (wire[56] & 1) << 9);
	assert_int_equal(info->speeds_active,
			 (field_get(wire, IB_PORT_LINK_SPEED_ACTIVE_F) & 7) << 1 |
				 field_get(wire, IB_PORT_LINK_SPEED_EXT_ACTIVE_F) << 5 |
				 !!(wire[56] & 0x60) << 9 | !!(wire[56] & 0x40) << 10);
}

static void port_info_decodes_as_libibmad_does(void **state)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint8_t wire[SMP_DATA_SIZE];
		union smp_data data = decode_random(UMAD_SM_ATTR_PORT_INFO, wire);
		const struct port_info *info = &data.port_info;

		SAME64(m_key, PORT_MKEY);
		SAME64(subnet_prefix, PORT_GID_PREFIX);
		SAME(lid, PORT_LID);
		SAME(sm_lid, PORT_SMLID);
		SAME(m_key_lease_s, PORT_MKEY_LEASE);
		SAME(m_key_protection, PORT_MKEY_PROT_BITS);
		SAME(lmc, PORT_LMC);
		SAME(sm_sl, PORT_SMSL);
		SAME(vl_high_limit, PORT_VL_HIGH_LIMIT);
		SAME(vl_stall_count, PORT_VL_STALL_COUNT);
		SAME(subnet_timeout, PORT_SUBN_TIMEOUT);
		SAME(head_of_queue_lifetime, PORT_HOQ_LIFE);
		SAME(phy_error_threshold, PORT_LOCAL_PHYS_ERR);
		SAME(overrun_threshold, PORT_OVERRUN_ERR);
		SAME(enforce_inbound, PORT_PART_EN_INB);
		SAME(enforce_outbound, PORT_PART_EN_OUTB);
		SAME(state, PORT_STATE);
		SAME(physical_state, PORT_PHYS_STATE);
		SAME(link_down_default, PORT_LINK_DOWN_DEF);
		SAME(client_reregister, PORT_CLIENT_REREG);
		SAME(capabilities, PORT_CAPMASK);
		SAME(capabilities2, PORT_CAPMASK2);
		SAME(guid_capacity, PORT_GUID_CAP);
		SAME(vlarb_low_capacity, PORT_VL_ARBITRATION_LOW_CAP);
		SAME(vlarb_high_capacity, PORT_VL_ARBITRATION_HIGH_CAP);
		assert_same_link(info, wire);
		assert_int_equal(codec->decode_m_key(info->as_read), info->m_key);
	}
}

static void leave_link_modes(uint8_t *wire)
{
	field_set(wire, IB_PORT_LINK_WIDTH_ENABLED_F, 0);
	field_set(wire, IB_PORT_LINK_SPEED_ENABLED_F, 0);
	field_set(wire, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 0);
}

static void a_set_of_port_info_returns_all_other_bits_as_read(void **state)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint8_t wire[SMP_DATA_SIZE];
		union smp_data data = decode_random(UMAD_SM_ATTR_PORT_INFO, wire);
		struct port_info *info = &data.port_info;

		leave_link_modes(wire);
		assert_encodes_as(UMAD_SM_ATTR_PORT_INFO, &data, wire);

		field_set64(wire, IB_PORT_MKEY_F, info->m_key = rng_next(&rng));
		field_set64(wire, IB_PORT_GID_PREFIX_F, info->subnet_prefix = rng_next(&rng));
		CHANGE(lid, PORT_LID, 0xffff);
		CHANGE(sm_lid, PORT_SMLID, 0xffff);
		CHANGE(m_key_lease_s, PORT_MKEY_LEASE, 0xffff);
		CHANGE(m_key_protection, PORT_MKEY_PROT_BITS, 3);
		CHANGE(lmc, PORT_LMC, 7);
		CHANGE(sm_sl, PORT_SMSL, 15);
		CHANGE(vl_high_limit, PORT_VL_HIGH_LIMIT, 255);
		CHANGE(vl_stall_count, PORT_VL_STALL_COUNT, 7);
		CHANGE(subnet_timeout, PORT_SUBN_TIMEOUT, 31);
		CHANGE(head_of_queue_lifetime, PORT_HOQ_LIFE, 31);
		CHANGE(phy_error_threshold, PORT_LOCAL_PHYS_ERR, 15);
		CHANGE(overrun_threshold, PORT_OVERRUN_ERR, 15);
		CHANGE(enforce_inbound, PORT_PART_EN_INB, 1);
		CHANGE(enforce_outbound, PORT_PART_EN_OUTB, 1);
		CHANGE(state, PORT_STATE, 15);
		CHANGE(physical_state, PORT_PHYS_STATE, 15);
		CHANGE(link_down_default, PORT_LINK_DOWN_DEF, 15);
		CHANGE(client_reregister, PORT_CLIENT_REREG, 1);
		info->neighbor_mtu = 2048;
		field_set(wire, IB_PORT_NEIGHBOR_MTU_F, 4);
		info->operational_vls = 15;
		field_set(wire, IB_PORT_OPER_VLS_F, 5);
		assert_encodes_as(UMAD_SM_ATTR_PORT_INFO, &data, wire);
	}
}

static void only_the_link_modes_that_change_are_written(void **state)
{
	uint8_t wire[SMP_DATA_SIZE];
	union smp_data data = decode_random(UMAD_SM_ATTR_PORT_INFO, wire);
	struct port_info *info = &data.port_info;

	leave_link_modes(wire);
	info->speeds_enabled = SPEEDS_BASIC | SPEEDS_EXTENDED | SPEEDS_XDR;
	info->toggled_speeds = SPEEDS_XDR | 8 * SPEEDS_FDR; /* Up to HDR. */
	field_set(wire, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 7);
	wire[56] = (wire[56] & ~7) | 6;
	assert_encodes_as(UMAD_SM_ATTR_PORT_INFO, &data, wire);

	info->toggled_speeds = info->speeds_enabled & ~SPEEDS_SDR;
	info->new_widths = 1 << 1 | 1 << 2 | 1 << 12;
	field_set(wire, IB_PORT_LINK_SPEED_ENABLED_F, 1);
	field_set(wire, IB_PORT_LINK_SPEED_EXT_ENABLED_F, 30);
	field_set(wire, IB_PORT_LINK_WIDTH_ENABLED_F, 1 | 16 | 8);
	assert_encodes_as(UMAD_SM_ATTR_PORT_INFO, &data, wire);
}

static void a_record_shows_all_of_port_info_but_the_key(void **state)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint8_t wire[SMP_DATA_SIZE], shown[SMP_DATA_SIZE];
		union smp_data data = decode_random(UMAD_SM_ATTR_PORT_INFO, wire);

		codec->show_port_info(data.port_info.as_read, shown);
		field_set64(wire, IB_PORT_MKEY_F, 0);
		field_set(wire, IB_PORT_CLIENT_REREG_F, 0);
		assert_memory_equal(shown, wire, SMP_DATA_SIZE);
	}
}

static void switch_info_agrees_with_libibmad(void **state)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint8_t wire[SMP_DATA_SIZE];
		union smp_data data = decode_random(UMAD_SM_ATTR_SWITCH_INFO, wire);
		struct switch_info *info = &data.switch_info;

		SAME(lft_top, SW_LINEAR_FDB_TOP);
		SAME(mft_top, SW_MCAST_FDB_TOP);
		SAME(lifetime, SW_LIFE_TIME);
		SAME(port_state_change, SW_STATE_CHANGE);
		SAME(lft_capacity, SW_LINEAR_FDB_CAP);
		SAME(mft_capacity, SW_MCAST_FDB_CAP);
		SAME(enforcement_capacity, SW_PARTITION_ENFORCE_CAP);
		SAME(optimized_sl2vl, SW_OPT_SLTOVL_MAPPING);
		SAME(can_enforce_inbound, SW_PARTITION_ENF_INB);
		SAME(can_enforce_outbound, SW_PARTITION_ENF_OUTB);
		SAME(enhanced_port0, SW_ENHANCED_PORT0);
		assert_encodes_as(UMAD_SM_ATTR_SWITCH_INFO, &data, wire);
		CHANGE(lft_top, SW_LINEAR_FDB_TOP, 0xffff);
		CHANGE(mft_top, SW_MCAST_FDB_TOP, 0xffff);
		CHANGE(lifetime, SW_LIFE_TIME, 31);
		CHANGE(port_state_change, SW_STATE_CHANGE, 1);
		assert_encodes_as(UMAD_SM_ATTR_SWITCH_INFO, &data, wire);
	}
}

static void node_info_agrees_with_libibmad(void **state)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint8_t wire[SMP_DATA_SIZE];
		union smp_data data = decode_random(UMAD_SM_ATTR_NODE_INFO, wire);
		const struct node_info *info = &data.node_info;

		SAME64(system_guid, NODE_SYSTEM_GUID);
		SAME64(guid, NODE_GUID);
		SAME64(port_guid, NODE_PORT_GUID);
		SAME(vendor_id, NODE_VENDORID);
		SAME(revision, NODE_REVISION);
		SAME(partition_capacity, NODE_PARTITION_CAP);
		SAME(device_id, NODE_DEVID);
		SAME(base_version, NODE_BASE_VERS);
		SAME(class_version, NODE_CLASS_VERS);
		SAME(type, NODE_TYPE);
		SAME(port_count, NODE_NPORTS);
		SAME(local_port, NODE_LOCAL_PORT);
		memset(wire + 40, 0, SMP_DATA_SIZE - 40);
		assert_encodes_as(UMAD_SM_ATTR_NODE_INFO, &data, wire);
	}
}

static void sm_info_agrees_with_libibmad(void **state)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint8_t wire[SMP_DATA_SIZE];
		union smp_data data = decode_random(UMAD_SM_ATTR_SM_INFO, wire);
		const struct sm_info *info = &data.sm_info;

		SAME64(guid, SMINFO_GUID);
		SAME64(sm_key, SMINFO_KEY);
		SAME(activity, SMINFO_ACT);
		SAME(priority, SMINFO_PRIO);
		SAME(state, SMINFO_STATE);
		memset(wire + 21, 0, SMP_DATA_SIZE - 21);
		assert_encodes_as(UMAD_SM_ATTR_SM_INFO, &data, wire);
	}
}

static void trap_144_agrees_with_libibmad(void **state)
{
	union smp_data data = { .notice = { true, 144, 1, 0x1234, .capabilities = 0x2651e84a,
					    .sm_priority_changed = true } };
	const struct trap_notice *info = &data.notice;
	uint8_t wire[MAX_SMP_DATA];

	codec->encode(UMAD_ATTR_NOTICE, &data, wire);
	for (int pass = 0; pass < 2; pass++, data = decode(UMAD_ATTR_NOTICE, wire)) {
		SAME(is_generic, NOTICE_IS_GENERIC);
		SAME(number, NOTICE_TRAP_NUMBER);
		SAME(producer_type, NOTICE_PRODUCER);
		SAME(issuer_lid, NOTICE_ISSUER_LID);
		SAME(issuer_lid, NOTICE_DATA_144_LID);
		SAME(capabilities, NOTICE_DATA_144_CAPMASK);
		assert_true(info->sm_priority_changed && !info->link_modes_changed);
	}
}

static void table_blocks_keep_their_order(void **state)
{
	uint8_t wire[SMP_DATA_SIZE];
	union smp_data mft = decode_random(UMAD_SM_ATTR_MCAST_FT, wire);
	union smp_data keys = decode(UMAD_SM_ATTR_PKEY_TABLE, wire);
	union smp_data guids = decode(UMAD_SM_ATTR_GUID_INFO, wire);
	union smp_data vlarb = decode(UMAD_SM_ATTR_VL_ARB_TABLE, wire);

	for (size_t i = 0; i < 32; i++) {
		assert_int_equal(mft_mask_get(mft.mft, codec->ports_per_mask, i),
				 get16(wire + 2 * i));
		assert_int_equal(keys.pkeys[i], get16(wire + 2 * i));
		assert_int_equal(vlarb.vlarb[i].vl << 8 | vlarb.vlarb[i].weight,
				 get16(wire + 2 * i));
	}
	assert_int_equal(guids.guids[7], field_get64(wire, IB_GI_GUID7_F));
	assert_int_equal(decode(UMAD_SM_ATTR_SLVL_TABLE, wire).sl2vl,
			 field_get64(wire, IB_SLTOVL_MAPPING_TABLE_F));
	assert_encodes_as(UMAD_SM_ATTR_PKEY_TABLE, &keys, wire);
	assert_encodes_as(UMAD_SM_ATTR_GUID_INFO, &guids, wire);
	assert_encodes_as(UMAD_SM_ATTR_VL_ARB_TABLE, &vlarb, wire);
	mft_mask_set(mft.mft, codec->ports_per_mask, 6, 0x8001);
	put16(wire + 12, 0x8001);
	assert_encodes_as(UMAD_SM_ATTR_MCAST_FT, &mft, wire);
}

static void assert_modifier(uint16_t attribute, struct smp_modifier modifier, uint32_t wire)
{
	static const struct dr_path path = { 2, { 0, 1, 7 } };
	struct smp smp = { UMAD_METHOD_GET, attribute, .modifier = modifier, .tid = 9, .m_key = 5 };
	uint8_t mad[MAX_MAD_SIZE];

	assert_int_equal(codec->build_smp(mad, &smp, &path), MAD_SIZE);
	assert_int_equal(field_get(mad, IB_MAD_ATTRMOD_F), wire);
	assert_int_equal(field_get(mad, IB_MAD_ATTRID_F), attribute);
	assert_int_equal(field_get(mad, IB_DRSMP_HOPCNT_F), 2);
	assert_int_equal(field_get64(mad, IB_MAD_TRID_F), 9);
	assert_int_equal(field_get64(mad, IB_MAD_MKEY_F), 5);
	assert_true(codec->parse_smp(mad, MAD_SIZE, &smp));
	assert_true(smp_modifier_equal(smp.modifier, modifier));
}

static void modifiers_are_packed_by_attribute(void **state)
{
	assert_modifier(UMAD_SM_ATTR_PORT_INFO, MODIFIER(.port = 254, .extended_speeds = 1),
			0x800000fe);
	assert_modifier(UMAD_SM_ATTR_PKEY_TABLE, MODIFIER(.block = 0x123, .port = 9), 0x90123);
	assert_modifier(UMAD_SM_ATTR_SLVL_TABLE, MODIFIER(.port = 2, .in_port = 0x81), 0x8102);
	assert_modifier(UMAD_SM_ATTR_VL_ARB_TABLE, MODIFIER(.block = 3, .port = 7), 0x30007);
	assert_modifier(UMAD_SM_ATTR_MCAST_FT, MODIFIER(.block = 511, .position = 15), 0xf00001ff);
	assert_modifier(UMAD_SM_ATTR_LINEAR_FT, MODIFIER(.block = 767), 767);
	assert_modifier(UMAD_SM_ATTR_SM_INFO, MODIFIER(.control = SMINFO_DISCOVER), 5);
	/* The low byte of a modifier that means nothing must not pass for a handover. */
	assert_int_equal(codec->decode_modifier(UMAD_SM_ATTR_SM_INFO, 0x101).control, 0);
}

static void short_packets_and_other_base_versions_are_refused(void **state)
{
	uint8_t mad[MAD_SIZE] = { 1, UMAD_CLASS_SUBN_DIRECTED_ROUTE, 1, UMAD_METHOD_GET };
	struct mad_packet packet = { .bytes = mad, .length = MAD_SIZE };
	union smp_data data;
	struct smp smp;

	assert_int_equal(codec->classify(&packet), MAD_SMP_REQUEST);
	assert_false(codec->parse_smp(mad, MAD_SIZE - 1, &smp));
	assert_false(codec->decode(UMAD_SM_ATTR_PORT_INFO, (struct encoded){ mad, 63 }, &data));
	packet.timed_out = true;
	assert_int_equal(codec->classify(&packet), MAD_SMP_REPLY);
	mad[MAD_BASE_VERSION] = 0x80;
	assert_int_equal(codec->classify(&packet), MAD_IGNORED);
	assert_false(codec->parse_smp(mad, MAD_SIZE, &smp));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(port_info_decodes_as_libibmad_does),
		cmocka_unit_test(a_set_of_port_info_returns_all_other_bits_as_read),
		cmocka_unit_test(only_the_link_modes_that_change_are_written),
		cmocka_unit_test(a_record_shows_all_of_port_info_but_the_key),
		cmocka_unit_test(switch_info_agrees_with_libibmad),
		cmocka_unit_test(node_info_agrees_with_libibmad),
		cmocka_unit_test(sm_info_agrees_with_libibmad),
		cmocka_unit_test(trap_144_agrees_with_libibmad),
		cmocka_unit_test(table_blocks_keep_their_order),
		cmocka_unit_test(modifiers_are_packed_by_attribute),
		cmocka_unit_test(short_packets_and_other_base_versions_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
