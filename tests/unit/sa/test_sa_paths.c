#include "mad/capabilities.h"
#include "tests/unit/joins.h"
#include "tests/unit/sa/sa_rig.h"

enum { PATH = 0x35, IPOIB_MASK = 0x340c };
enum { DGID = 8, SGID = 24, DLID = 40, SLID = 42, HOPS = 47, NUMB = 49, PKEY = 50, SL = 53 };
enum { MTU = 54, RATE = 55, LIFE = 56, PREFERENCE = 57 };
enum { ABOVE = 0x00, BELOW = 0x40, EXACTLY = 0x80, BEST = 0xc0 };

/* Every way of naming the ends is filled in; the mask chooses. */
static uint8_t *ask(unsigned from, unsigned to, uint8_t method, uint64_t mask)
{
	uint8_t *record = rig_request(from, method, PATH, mask);

	rig_put_gid(record + DGID, to);
	rig_put_gid(record + SGID, from);
	put16(record + DLID, HOST_LID(to));
	put16(record + SLID, HOST_LID(from));
	record[NUMB] = 1;
	put16(record + PKEY, 0xffff);
	return record;
}

static void expect_path(unsigned mtu_code, unsigned rate_code)
{
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig_record(0)[MTU], EXACTLY | mtu_code);
	assert_int_equal(rig_record(0)[RATE], EXACTLY | rate_code);
}

static void test_ipoib_gets_the_whole_record(void **state)
{
	uint8_t expected[200] = { [DLID] = 1,	 [DLID + 1] = 0x80, [SLID + 1] = 0x80,
				  [NUMB] = 0x80, [PKEY] = 0xff,	    [PKEY + 1] = 0xff,
				  [MTU] = 0x85,	 [RATE] = 0x90,	    [LIFE] = 0x92 };

	rig_put_gid(expected + DGID, 2);
	rig_put_gid(expected + SGID, 0);
	ask(0, 2, GET, IPOIB_MASK);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig.reply[3], 0x81);
	assert_memory_equal(rig_record(0), expected, sizeof(expected));
}

static void test_hints_never_fail_a_query(void **state)
{
	/* rdma_cm for IPv4 and IPv6, SRP, srp_daemon, libibmad, and ibacm with much filled in. */
	static const uint64_t masks[] = { 0x780f, 0x3c0f, 0x300f, 0x2030, 0x000c, 0xef3f };

	for (size_t i = 0; i < sizeof(masks) / sizeof(*masks); i++) {
		uint8_t *record = ask(1, 3, GET, masks[i]);

		put64(record, 0x0000000001064853);
		put32(record + 44, 0x01234540); /* FlowLabel and HopLimit */
		record[48] = 0x68;
		record[NUMB] = 0x81;
		put16(record + 52, 0xabc2); /* QoSClass and SL */
		expect_path(5, 16);

		const uint8_t *path = rig_record(0);

		assert_int_equal(get64(path), masks[i] & 3 ? 0x01064853 : 0);
		assert_memory_equal(path + DGID, record + DGID, 36);
		assert_int_equal(path[HOPS], 0);
		assert_int_equal(path[48], masks[i] & 0x400 ? 0x68 : 0);
		assert_int_equal(path[SL] & 0xf, masks[i] & 0x8000 ? 2 : 0);
	}
}

static void test_srp_daemon_finds_its_own_lid(void **state)
{
	ask(1, 1, GET, 0x124c)[44] = 0x80;
	expect_path(5, 16);
	assert_int_equal(get16(rig_record(0) + DLID), HOST_LID(1));
	assert_int_equal(rig_record(0)[LIFE], EXACTLY | 0);
}

static void test_the_programmed_route_counts_in_both_directions(void **state)
{
	rig_link(rig_switch_port(LEFT, 8), 1, SPEED_QDR, 1024);
	rig_publish();
	ask(0, 2, GET, IPOIB_MASK);
	expect_path(5, 16);

	rig.routes[RIGHT][HOST_LID(0)] = 8;
	rig_publish();
	expect_path(3, 3);
	ask(2, 0, GET, IPOIB_MASK);
	expect_path(3, 3);
	ask(1, 2, GET, IPOIB_MASK);
	expect_path(5, 16);
}

static int select_by(unsigned offset, uint8_t wanted)
{
	ask(0, 2, GET, IPOIB_MASK | 0x30000u << 2 * (offset - MTU))[offset] = wanted;
	return rig_send() ? -get16(rig.reply + 4) : rig_record(0)[offset] - EXACTLY;
}

static void test_selectors(void **state)
{
	assert_int_equal(select_by(MTU, ABOVE | 4), 5);
	assert_int_equal(select_by(MTU, ABOVE | 5), -0x300);
	assert_int_equal(select_by(MTU, BELOW | 4), 3);
	assert_int_equal(select_by(MTU, BELOW | 1), -0x300);
	assert_int_equal(select_by(MTU, EXACTLY | 2), 2);
	assert_int_equal(select_by(MTU, EXACTLY | 6), -0x200);
	assert_int_equal(select_by(MTU, BEST), 5);

	/* 120 Gb/s, code 10, carries less than 100 Gb/s, code 16. */
	assert_int_equal(select_by(RATE, ABOVE | 10), 16);
	assert_int_equal(select_by(RATE, ABOVE | 13), -0x300);
	assert_int_equal(select_by(RATE, BELOW | 3), 5);
	assert_int_equal(select_by(RATE, EXACTLY | 7), 7);
	assert_int_equal(select_by(RATE, EXACTLY | 17), -0x300);
	assert_int_equal(select_by(RATE, EXACTLY | 1), -0x200);

	assert_int_equal(select_by(LIFE, ABOVE | 18), -0x300);
	assert_int_equal(select_by(LIFE, BELOW | 0), -0x300);
	assert_int_equal(select_by(LIFE, EXACTLY | 18), 18);
}

static void test_no_rate_code_is_above_the_ceiling(void **state)
{
	rig_link(rig.host[0], 4, SPEED_NDR, 4096);
	rig_link(rig.host[1], 4, SPEED_NDR, 4096);
	rig_publish();
	ask(0, 1, GET, IPOIB_MASK);
	expect_path(5, 21);
	rig.config.max_rate_code = 18;
	expect_path(5, 18);
	rig_link(rig.host[1], 1, SPEED_HDR, 4096);
	rig_publish();
	expect_path(5, 7); /* 50 Gb/s has code 20. */

	struct policy *policy = rig_default_policy(2048, 400000);

	sa_set_policy(rig.sa, policy);
	policy_put(policy);
	assert_int_equal(rig.groups->by_mlid[0]->params.rate_mbps, 300000);
}

static void test_an_end_is_told_only_rates_that_it_knows(void **state)
{
	rig_link(rig_switch_port(LEFT, 7), 2, SPEED_EDR, 4096);
	rig_publish();
	ask(0, 2, GET, IPOIB_MASK);
	expect_path(5, 7); /* 50 Gb/s, code 20, came with 2x links. */

	for (unsigned host = 0; host <= 2; host += 2) {
		expect_path(5, 7);
		rig.fabric->ports[rig.host[host]].capabilities = CAP_MASK2 | CAP_EXTENDED_SPEEDS;
		rig.fabric->ports[rig.host[host]].capabilities2 = CAP2_WIDTH_2X;
		rig_publish();
	}
	expect_path(5, 20);

	rig_link(rig_switch_port(LEFT, 7), 1, SPEED_FDR, 4096);
	rig_link(rig.host[3], 4, SPEED_QDR, 4096);
	rig_publish();
	expect_path(5, 11);
	ask(0, 3, GET, IPOIB_MASK);
	expect_path(5, 3);

	rig_link(rig.host[0], 4, SPEED_NDR, 4096);
	rig_link(rig.host[1], 4, SPEED_XDR, 4096);
	rig_publish();
	ask(0, 1, GET, IPOIB_MASK);
	expect_path(5, 21);
}

static void test_switches_are_ends(void **state)
{
	struct port *port0 = &rig.fabric->ports[rig_switch_port(RIGHT, 0)];

	port0->mtu = 1024;
	rig_publish();
	put16(ask(0, 0, GET, 0x30) + DLID, SWITCH_LID(RIGHT));
	expect_path(5, 16);
	assert_int_equal(get64(rig_record(0) + DGID + 8),
			 fabric_guid_of(rig.fabric, rig_switch_port(RIGHT, 0)));

	rig.fabric->switches[RIGHT].enhanced_port0 = true;
	rig_publish();
	expect_path(3, 16);
	put16(rig.request + 56 + SLID, SWITCH_LID(LEFT));
	expect_path(3, 16);
	put16(rig.request + 56 + DLID, SWITCH_LID(LEFT));
	expect_path(1, 2);
}

static void test_two_hosts_back_to_back(void **state)
{
	fabric_destroy(rig.fabric);
	rig.fabric = fabric_create();
	for (unsigned host = 0; host < 2; host++) {
		uint32_t node = fabric_add_node(rig.fabric, 1 + host, NODE_ADAPTER, 2);

		rig.host[host] = fabric_port_at(rig.fabric, node, 2);
		fabric_set_port_guid(rig.fabric, rig.host[host], HOST_GUID(host));
		fabric_edit_endpoint(rig.fabric, rig.host[host])->lid = HOST_LID(host);
	}
	fabric_connect(rig.fabric, rig.host[0], rig.host[1]);
	rig_link(rig.host[0], 4, SPEED_FDR, 2048);
	rig_publish();
	ask(1, 0, GET, IPOIB_MASK);
	expect_path(4, 12);
}

static void test_lmc(void **state)
{
	fabric_edit_endpoint(rig.fabric, rig.host[0])->lmc =
		fabric_edit_endpoint(rig.fabric, rig.host[2])->lmc = 1;
	rig_link(rig_switch_port(LEFT, 7), 4, SPEED_EDR, 2048);
	rig.routes[LEFT][HOST_LID(2) + 1] = rig.routes[RIGHT][HOST_LID(0) + 1] = 8;
	rig_publish();

	ask(0, 2, GET_TABLE, 0x0c);
	rig_send();
	assert_int_equal(rig_table_size(), 4);
	for (unsigned i = 0; i < 4; i++) {
		assert_int_equal(get16(rig_record(i) + SLID), HOST_LID(0) + i % 2);
		assert_int_equal(get16(rig_record(i) + DLID), HOST_LID(2) + (i == 1 || i == 2));
		assert_int_equal(rig_record(i)[MTU], i == 1 ? 0x85 : 0x84);
		assert_int_equal(rig_record(i)[PREFERENCE] > 0, i >= 2);
	}
	ask(0, 2, GET_TABLE, 0x100c)[NUMB] = 3;
	rig_send();
	assert_int_equal(rig_table_size(), 3);

	assert_int_equal(select_by(MTU, EXACTLY | 5), 5);
	assert_int_equal(get16(rig_record(0) + DLID), HOST_LID(2) + 1);
	rig.from.lid++;
	rig.from.path_bits = 1;
	assert_int_equal(rig_send(), 0);
}

static void test_tables_with_open_ends(void **state)
{
	ask(0, 0, GET_TABLE, 0);
	rig_send();
	assert_int_equal(rig.reply_length, 56 + 6 * 6 * 64);

	ask(0, 3, GET_TABLE, 0x04);
	rig_send();
	assert_int_equal(rig_table_size(), 6);
	for (size_t i = 0; i < 6; i++)
		assert_int_equal(get16(rig_record(i) + DLID), HOST_LID(3));

	ask(0, 3, GET_TABLE, 0x30);
	rig_send();
	assert_int_equal(rig_table_size(), 1);
	ask(0, 9, GET_TABLE, 0x0c);
	rig_send();
	assert_int_equal(rig_table_size(), 0);
	ask(0, 3, GET, 0x04);
	expect_path(5, 16);
}

static void test_a_table_too_large_is_refused(void **state)
{
	for (unsigned host = 0; host < HOSTS; host++)
		fabric_edit_endpoint(rig.fabric, rig.host[host])->lmc = 7;
	rig_publish();
	ask(0, 0, GET_TABLE, 0);
	assert_int_equal(rig_send(), 0x100);
	assert_int_equal(rig.reply[3], 0x92);
	ask(0, 0, GET_TABLE, 0x1000);
	rig_send();
	assert_int_equal(rig_table_size(), 36);
}

static void test_keys_and_prefixes(void **state)
{
	uint8_t *record = ask(0, 2, GET, IPOIB_MASK);

	put16(record + PKEY, 0x7fff);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get16(rig_record(0) + PKEY), 0x7fff);
	put16(record + PKEY, 0x8001);
	assert_int_equal(rig_send(), 0x300);

	rig.config.subnet_prefix = 0xfec0000000000001;
	put64(ask(0, 2, GET, IPOIB_MASK) + DGID, rig.config.subnet_prefix);
	assert_int_equal(rig_send(), 0);
	assert_memory_equal(rig_record(0) + DGID, record + DGID, 32);
	put64(record + DGID, 0xfec0000000000002);
	assert_int_equal(rig_send(), 0x500);

	put16(ask(0, 2, GET, 0x3c) + DLID, HOST_LID(3));
	assert_int_equal(rig_send(), 0x200);
	put16(ask(0, 2, GET, 0x30) + DLID, 0xbfff);
	assert_int_equal(rig_send(), 0x300);
}

static void test_a_port_that_may_be_new_is_awaited(void **state)
{
	ask(0, 9, GET, IPOIB_MASK);
	assert_int_equal(rig_send(), SILENT);
	rig.now_us += SECONDS(1);
	assert_int_equal(rig_send(), SILENT);
	rig.now_us += SECONDS(1);
	assert_int_equal(rig_send(), 0x300);

	fabric_disconnect(rig.fabric, rig.host[3]);
	rig_publish();
	ask(0, 3, GET, IPOIB_MASK);
	assert_int_equal(rig_send(), 0x300);
}

static void test_broken_routes_give_no_path(void **state)
{
	/* A loop, an empty port, the wrong host, the switch itself, no such port, no entry. */
	static const uint8_t wrong_ports[] = { 8, 5, 2, 0, 9, 255 };

	for (size_t i = 0; i < sizeof(wrong_ports); i++) {
		rig.routes[RIGHT][HOST_LID(2)] = wrong_ports[i];
		rig_publish();
		ask(0, 2, GET, IPOIB_MASK);
		assert_int_equal(rig_send(), SILENT);
		ask(2, 0, GET, IPOIB_MASK);
		assert_int_equal(rig_send(), 0);
		assert_int_equal(rig_record(0)[NUMB] & 0x80, 0);
		ask(2, 0, GET, 0x780f)[NUMB] = 0x81;
		assert_int_equal(rig_send(), SILENT);
	}
}

static void test_path_to_a_group(void **state)
{
	uint8_t *record = ask(0, 0, GET, 0x04);

	put64(record + DGID, 0xff12401bffff0000);
	put64(record + DGID + 8, 0xffffffff);
	expect_path(4, 3);
	assert_int_equal(get16(rig_record(0) + DLID), 0xc000);
	put64(rig.request + 48, 0x0c);
	assert_int_equal(rig_send(), 0x300);
	groups_set_join_state(rig.groups, rig.groups->by_mlid[0], HOST_GUID(0), JOIN_FULL);
	expect_path(4, 3);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_ipoib_gets_the_whole_record),
		rig_test(test_hints_never_fail_a_query),
		rig_test(test_srp_daemon_finds_its_own_lid),
		rig_test(test_the_programmed_route_counts_in_both_directions),
		rig_test(test_selectors),
		rig_test(test_no_rate_code_is_above_the_ceiling),
		rig_test(test_an_end_is_told_only_rates_that_it_knows),
		rig_test(test_switches_are_ends),
		rig_test(test_two_hosts_back_to_back),
		rig_test(test_lmc),
		rig_test(test_tables_with_open_ends),
		rig_test(test_a_table_too_large_is_refused),
		rig_test(test_keys_and_prefixes),
		rig_test(test_a_port_that_may_be_new_is_awaited),
		rig_test(test_broken_routes_give_no_path),
		rig_test(test_path_to_a_group),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
