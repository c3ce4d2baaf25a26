/* The fabric's records. Attributes are made and edited with libibmad's tables, not the SA's. */
#include "mad/capabilities.h"
#include "mad/smp.h"
#include "tests/unit/sa/sa_rig.h"
#include "util/alloc.h"

enum { NODE = 0x11, PORT = 0x12, SL2VL = 0x13, SWITCH = 0x14, LFT = 0x15, MFT = 0x17, SM = 0x18 };
enum { LINK = 0x20, GUIDS = 0x30, PKEYS = 0x33, VLARB = 0x36 };

#define BIT(n) (UINT64_C(1) << (n))

static unsigned recalls;
static uint32_t rival;

/* A block of a table holds its own modifier. */
static bool recall_rig(const struct attr_cache *attr_cache, uint32_t port, uint16_t attribute,
		       uint32_t modifier, uint8_t data[64])
{
	const struct port *self = &rig.fabric->ports[port];
	const struct endpoint *endpoint = fabric_endpoint_of(rig.fabric, port);

	recalls++;
	memset(data, 0, 64);
	switch (attribute) {
	case UMAD_SM_ATTR_NODE_INFO:
		field_set64(data, IB_NODE_GUID_F, rig.fabric->nodes[self->node].guid);
		field_set64(data, IB_NODE_PORT_GUID_F, endpoint->guid);
		return true;
	case UMAD_SM_ATTR_PORT_INFO:
		field_set(data, IB_PORT_LID_F, endpoint->lid);
		field_set(data, IB_PORT_CAPMASK_F, self->capabilities);
		field_set(data, IB_PORT_CAPMASK2_F, self->capabilities2);
		field_set(data, IB_PORT_GUID_CAP_F, 9);
		field_set(data, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, 2);
		return true;
	case UMAD_SM_ATTR_SWITCH_INFO:
		field_set(data, IB_SW_LINEAR_FDB_TOP_F, HOST_LID(3));
		field_set(data, IB_SW_PARTITION_ENFORCE_CAP_F, 64);
		return !self->number;
	case UMAD_SM_ATTR_SM_INFO:
		field_set64(data, IB_SMINFO_GUID_F, endpoint->guid);
		return port == rig.host[0] || port == rival;
	case UMAD_SM_ATTR_GUID_INFO:
		for (unsigned i = 0; i < 8; i++)
			put64(data + 8 * i,
			      aliases_get(&rig.aliases, endpoint->guid, modifier * 8 + i));
		return true;
	default:
		put32(data, modifier);
		return true;
	}
}

static bool recall_port(const struct attr_cache *cache, uint32_t port, struct cached_port *info)
{
	*info = (struct cached_port){ .guid_capacity = 9 };
	return true;
}

static bool recall_switch(const struct attr_cache *cache, uint32_t port, struct cached_switch *info)
{
	if (rig.fabric->ports[port].number)
		return false;
	*info = (struct cached_switch){ HOST_LID(3), 64 };
	return true;
}

static bool has_sm(const struct attr_cache *cache, uint32_t port)
{
	return port == rig.host[0] || port == rival;
}

static int setup(void **state)
{
	rig_setup(state);
	rig.attr_cache.get = recall_rig;
	rig.attr_cache.port_info = recall_port;
	rig.attr_cache.switch_info = recall_switch;
	rig.attr_cache.has_sm = has_sm;
	rival = NO_INDEX;
	return 0;
}

static size_t count(void)
{
	assert_int_equal(rig_send(), 0);
	return rig_table_size();
}

static int ask_with_key(unsigned host, uint64_t key)
{
	rig_request(host, GET_TABLE, PKEYS, 0);
	put64(rig.request + 36, key);
	return rig_send();
}

static void test_whole_tables(void **state)
{
	static const unsigned cases[][3] = {
		{ NODE, 112, 6 },	{ PORT, 72, 4 + 18 },
		{ SWITCH, 24, 2 },	{ LINK, 8, 12 },
		{ GUIDS, 72, 6 * 2 },	{ PKEYS, 72, 18 * 2 },
		{ SL2VL, 16, 4 + 162 }, { VLARB, 72, (4 + 18) * 4 },
		{ LFT, 72, 2 * 9 },	{ MFT, 72, 2 },
		{ SM, 32, 1 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		rig_request(0, GET_TABLE, cases[i][0], 0);
		put64(rig.request + 36, 1);
		assert_int_equal(count(), cases[i][2]);
		assert_int_equal(get16(rig.reply + 44) * 8, cases[i][1]);
		rig.request[3] = GET;
		assert_int_equal(rig_send(), cases[i][2] == 1 ? 0 : 0x400);
	}
}

/* `fields` has libibmad's field for each bit from `first_bit` on, and IB_NO_FIELD for a gap. */
static void check_bits(uint16_t attribute, uint16_t lid, unsigned first_bit,
		       const enum MAD_FIELDS *fields, size_t field_count)
{
	uint8_t found[112];

	put16(rig_request(1, GET, attribute, BIT(0)), lid);
	assert_int_equal(rig_send(), 0);
	memcpy(found, rig_record(0), sizeof(found));
	for (size_t i = 0; i < field_count; i++) {
		uint8_t *record = rig_request(1, GET, attribute, ~BIT(first_bit + i));
		uint8_t ones[8] = { 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff };

		if (fields[i] == IB_NO_FIELD)
			continue;
		memcpy(record, found, sizeof(found));
		mad_encode_field(record + 4, fields[i], ones);
		assert_int_equal(rig_send(), 0);
		put64(rig.request + 48, BIT(0) | BIT(first_bit + i));
		assert_int_equal(rig_send(), 0x300);
	}
}

#define CHECK_BITS(attribute, lid, first_bit, ...)                           \
	do {                                                                 \
		static const enum MAD_FIELDS all[] = { __VA_ARGS__ };        \
		check_bits(attribute, lid, first_bit, all, ARRAY_SIZE(all)); \
	} while (0)
#define P(name) IB_PORT_##name##_F
#define N(name) IB_NODE_##name##_F
#define S(name) IB_SW_##name##_F
#define GAP IB_NO_FIELD

static void test_each_bit_selects_its_field_and_no_other(void **state)
{
	CHECK_BITS(NODE, HOST_LID(2), 2, N(BASE_VERS), N(CLASS_VERS), N(TYPE), N(NPORTS),
		   N(SYSTEM_GUID), N(GUID), N(PORT_GUID), N(PARTITION_CAP), N(DEVID), N(REVISION),
		   N(LOCAL_PORT), N(VENDORID));
	CHECK_BITS(PORT, HOST_LID(2), 3, P(MKEY), P(GID_PREFIX), P(LID), P(SMLID), P(CAPMASK),
		   P(DIAG), P(MKEY_LEASE), P(LOCAL_PORT), P(LINK_WIDTH_ENABLED),
		   P(LINK_WIDTH_SUPPORTED), P(LINK_WIDTH_ACTIVE), P(LINK_SPEED_SUPPORTED), P(STATE),
		   P(PHYS_STATE), P(LINK_DOWN_DEF), P(MKEY_PROT_BITS), GAP, P(LMC),
		   P(LINK_SPEED_ACTIVE), P(LINK_SPEED_ENABLED), P(NEIGHBOR_MTU), P(SMSL), P(VL_CAP),
		   P(INIT_TYPE), P(VL_HIGH_LIMIT), P(VL_ARBITRATION_HIGH_CAP),
		   P(VL_ARBITRATION_LOW_CAP), P(INIT_TYPE_REPLY), P(MTU_CAP), P(VL_STALL_COUNT),
		   P(HOQ_LIFE), P(OPER_VLS), P(PART_EN_INB), P(PART_EN_OUTB), P(FILTER_RAW_INB),
		   P(FILTER_RAW_OUTB), P(MKEY_VIOL), P(PKEY_VIOL), P(QKEY_VIOL), P(GUID_CAP),
		   P(CLIENT_REREG), P(MCAST_PKEY_SUPR_ENAB), P(SUBN_TIMEOUT), GAP, P(RESP_TIME_VAL),
		   P(LOCAL_PHYS_ERR), P(OVERRUN_ERR), P(MAX_CREDIT_HINT), GAP, P(LINK_ROUND_TRIP),
		   P(CAPMASK2), P(LINK_SPEED_EXT_ACTIVE), P(LINK_SPEED_EXT_SUPPORTED), GAP,
		   P(LINK_SPEED_EXT_ENABLED));
	CHECK_BITS(SWITCH, SWITCH_LID(RIGHT), 2, S(LINEAR_FDB_CAP), S(RANDOM_FDB_CAP),
		   S(MCAST_FDB_CAP), S(LINEAR_FDB_TOP), S(DEF_PORT), S(DEF_MCAST_PRIM),
		   S(DEF_MCAST_NOT_PRIM), S(LIFE_TIME), S(STATE_CHANGE), S(OPT_SLTOVL_MAPPING),
		   S(LIDS_PER_PORT), S(PARTITION_ENFORCE_CAP), S(PARTITION_ENF_INB),
		   S(PARTITION_ENF_OUTB), S(FILTER_RAW_INB), S(FILTER_RAW_OUTB), S(ENHANCED_PORT0),
		   GAP, S(MCAST_FDB_TOP));
	CHECK_BITS(SM, HOST_LID(0), 2, IB_SMINFO_GUID_F, IB_SMINFO_KEY_F, IB_SMINFO_ACT_F,
		   IB_SMINFO_PRIO_F, IB_SMINFO_STATE_F);
}

static void expect_only_host2(unsigned most_recalls)
{
	recalls = 0;
	assert_int_equal(count(), 1);
	assert_int_equal(get16(rig_record(0)), HOST_LID(2));
	assert_in_range(recalls, 0, most_recalls);
}

static void test_a_lid_or_guid_leads_straight_to_its_port(void **state)
{
	fabric_edit_endpoint(rig.fabric, rig.host[2])->lmc = 2;
	rig_publish();
	aliases_set(&rig.aliases, HOST_GUID(2), 8, 0xa11a5);
	put16(rig_request(1, GET_TABLE, NODE, BIT(0)), HOST_LID(2) + 3);
	expect_only_host2(1);
	put64(rig_request(1, GET_TABLE, NODE, BIT(7)) + 16, HOST_GUID(2) - 1);
	expect_only_host2(1);
	put64(rig_request(1, GET_TABLE, NODE, BIT(8)) + 24, HOST_GUID(2));
	expect_only_host2(1);
	put16(rig_request(1, GET_TABLE, PORT, BIT(5)) + 20, HOST_LID(2));
	expect_only_host2(1);
	put64(rig_request(1, GET_TABLE, GUIDS, BIT(4)) + 8, 0xa11a5);
	expect_only_host2(4);
	assert_int_equal(rig_record(0)[2], 1);
	memcpy(rig_request(1, GET_TABLE, NODE, BIT(14)) + 44, "host2\0junk", 11);
	expect_only_host2(6);
	put16(rig_request(1, GET, NODE, BIT(0)), 0xffff);
	assert_int_equal(rig_send(), 0x300);
}

static void test_a_further_endpoint_does_not_repeat_its_ports_records(void **state)
{
	uint32_t added = fabric_add_endpoint(rig.fabric, rig.host[2], 0xadded);

	rig.fabric->endpoints[added].lid = HOST_LID(2) + 64;
	rig_publish();
	memcpy(rig_request(1, GET_TABLE, NODE, BIT(14)) + 44, "host2", 6);
	expect_only_host2(6);
	put16(rig_request(1, GET, NODE, BIT(0)), HOST_LID(2) + 64);
	assert_int_equal(rig_send(), 0x300);
}

static void test_capability_masks_and_old_requesters(void **state)
{
	rig.fabric->ports[rig.host[2]].capabilities = CAP_DEVICE_MANAGEMENT | CAP_EXTENDED_SPEEDS;
	rig.fabric->ports[rig.host[2]].capabilities2 = CAP2_HDR | CAP2_WIDTH_2X;
	rig_publish();
	put16(rig_request(1, GET_TABLE, PORT, BIT(53)) + 64, CAP2_HDR);
	assert_int_equal(count(), 0);
	rig.request[20] = 0x80;
	assert_int_equal(count(), 1);
	put32(rig_request(1, GET_TABLE, PORT, BIT(7)) + 24, CAP_DEVICE_MANAGEMENT);
	assert_int_equal(count(), 0);
	rig.request[20] = 0x80;
	assert_int_equal(count(), 1);
	assert_int_equal(field_get(rig_record(0) + 4, IB_PORT_LINK_SPEED_ACTIVE_F), 4);
	rig.request[55] |= BIT(2);
	rig.request[56 + 3] = 0x80;
	assert_int_equal(count(), 1);
	assert_int_equal(rig_record(0)[3], 0x80);
	assert_int_equal(field_get(rig_record(0) + 4, IB_PORT_LINK_SPEED_ACTIVE_F), 0);
}

static void test_links_from_either_end(void **state)
{
	fabric_edit_endpoint(rig.fabric, rig.host[3])->lmc = 1;
	rig_publish();
	put16(rig_request(1, GET_TABLE, LINK, BIT(3)) + 4, HOST_LID(3) + 1);
	assert_int_equal(count(), 1);
	assert_int_equal(get64(rig_record(0)), 0x0002020102000000);
	put64(rig_request(1, GET_TABLE, LINK, BIT(0) | BIT(3)), 0x0001000000020000);
	assert_int_equal(count(), 2);
	put64(rig_request(1, GET, LINK, BIT(1) | BIT(3)), 0x0000080000020000);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get64(rig_record(0)), 0x0001080800020000);
}

static uint32_t modifier_for(uint16_t attribute, uint64_t mask, uint64_t id)
{
	put64(rig_request(0, GET, attribute, mask), id);
	put64(rig.request + 36, 1);
	assert_int_equal(rig_send(), 0);
	return get32(rig_record(0) + 8);
}

static void test_blocks_of_tables(void **state)
{
	assert_int_equal(modifier_for(SL2VL, 7, 0x0002030800000000), 0x0308);
	assert_int_equal(modifier_for(SL2VL, 7, 0x0100030800000000), 0); /* An adapter. */
	assert_int_equal(modifier_for(VLARB, 7, 0x0002050300000000), 0x30005);
	assert_int_equal(modifier_for(PKEYS, 7, 0x0002000107000000), 0x70001);
	assert_int_equal(get16(rig_record(0) + 2), 0x0100); /* As saquery reads it. */
	assert_int_equal(modifier_for(LFT, 3, 0x0001000400000000), 0x02020202);
	put32(rig_request(0, GET, LFT, 3), 0x00010009);
	assert_int_equal(rig_send(), 0x300);
	put32(rig_request(0, GET, MFT, 3), 0x00011000);
	assert_int_equal(rig_send(), 0x300);
}

static void test_only_ports_that_share_a_partition_are_seen(void **state)
{
	static const uint16_t attributes[] = { NODE, PORT, GUIDS, SL2VL, VLARB, LINK };

	/* Hosts 1 and 2 are tenants together, and all but the switches are limited by default. */
	rig.pkey_tables = pkey_tables_create(rig.fabric->endpoint_count);
	for (unsigned sw = LEFT; sw <= RIGHT; sw++)
		pkey_tables_add(rig.pkey_tables, rig.fabric->ports[rig_switch_port(sw, 0)].endpoint,
				(uint16_t[]){ 0xffff }, 1);
	for (unsigned host = 0; host < HOSTS; host++)
		pkey_tables_add(rig.pkey_tables, rig.fabric->ports[rig.host[host]].endpoint,
				(uint16_t[]){ 0x7fff, 0x8001 }, host == 1 || host == 2 ? 2 : 1);
	pkey_tables_close(rig.pkey_tables);
	rig_publish();
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		for (unsigned host = 0; host < HOSTS; host++) {
			put16(rig_request(1, GET_TABLE, attributes[i], BIT(0)), HOST_LID(host));
			assert_int_equal(count() > 0, host == 1 || host == 2);
		}
	}
	rig_request(1, GET_TABLE, NODE, 0);
	assert_int_equal(count(), 4);
	rig_request(1, GET_TABLE, LINK, 0);
	assert_int_equal(count(), 8);
}

static void test_who_is_trusted(void **state)
{
	uint64_t allowed = HOST_GUID(3);

	assert_int_equal(ask_with_key(0, 1), 0);
	assert_int_equal(ask_with_key(0, 0), 0x200);
	assert_int_equal(ask_with_key(1, 1), 0x200);
	rig.fabric->ports[rig.host[1]].capabilities = CAP_IS_SM;
	rig_publish();
	assert_int_equal(ask_with_key(1, 1), 0x200);
	rival = rig.host[1];
	assert_int_equal(ask_with_key(1, 1), 0);
	rig.config.allowed_managers = &allowed;
	rig.config.allowed_manager_count = 1;
	assert_int_equal(ask_with_key(1, 1), 0x200);
	rig.config.allowed_manager_count = 0;
	rig.config.sa_key = 77;
	assert_int_equal(ask_with_key(0, 1), 0x200);
	assert_int_equal(ask_with_key(1, 1), 0x200);
	assert_int_equal(ask_with_key(2, 77), 0);
	assert_int_equal(ask_with_key(2, 78), SILENT);
	rig.config.sa_key = 1;
	assert_int_equal(ask_with_key(2, 1), 0);
}

static void test_a_table_too_large_is_refused_before_it_is_begun(void **state)
{
	for (unsigned i = 0; i < 17; i++) {
		uint32_t node = fabric_add_node(rig.fabric, 0x900 + i, NODE_SWITCH, 254);

		fabric_edit_endpoint(rig.fabric, fabric_port_at(rig.fabric, node, 0))->lid = 10 + i;
	}
	rig_publish();
	recalls = 0;
	rig_request(1, GET_TABLE, SL2VL, 0);
	assert_int_equal(rig_send(), 0x100);
	assert_int_equal(recalls, 0);
	put16(rig_request(1, GET_TABLE, SL2VL, BIT(0)), 10);
	assert_int_equal(count(), 255 * 255);
	for (unsigned i = 0; i < 255 * 255; i++)
		assert_int_equal(get32(rig_record(i) + 8), i % 255 << 8 | i / 255);
}

#define records_test(test) cmocka_unit_test_setup_teardown(test, setup, rig_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		records_test(test_whole_tables),
		records_test(test_each_bit_selects_its_field_and_no_other),
		records_test(test_a_lid_or_guid_leads_straight_to_its_port),
		records_test(test_a_further_endpoint_does_not_repeat_its_ports_records),
		records_test(test_capability_masks_and_old_requesters),
		records_test(test_links_from_either_end),
		records_test(test_blocks_of_tables),
		records_test(test_only_ports_that_share_a_partition_are_seen),
		records_test(test_who_is_trusted),
		records_test(test_a_table_too_large_is_refused_before_it_is_begun),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
