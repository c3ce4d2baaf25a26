#include "tests/unit/sa/sa_rig.h"
#include "util/rng.h"

static void test_class_port_info(void **state)
{
	rig_request(1, GET, 0x01, 0);
	assert_int_equal(rig_send(), 0);

	const uint8_t *info = rig_record(0);

	assert_int_equal(get32(info), 0x01022600); /* Versions; multicast, multipath, mask match. */
	assert_true(get32(info + 4) >> 5 & 1 << 12); /* Send-only full members. */
	assert_int_equal(info[7] & 0x1f, 16);
	assert_int_equal(get64(info + 32), 0x0000000180010000);
}

static void test_unsupported_requests_get_a_status(void **state)
{
	static const struct {
		uint8_t method, reply;
		uint16_t attribute, status;
	} cases[] = {
		{ GET, 0x81, 0x16, 0x0c },    { SET, 0x81, 0xf3, 0x0c },
		{ SET, 0x81, 0x35, 0x0c },    { GET, 0x81, 0x03, 0x0c },
		{ DELETE, 0x95, 0x11, 0x0c }, { GET_TABLE, 0x92, 0x01, 0x0c },
		{ 0x14, 0x94, 0x35, 0x0c },   { 0x13, 0x92, 0x39, 0x08 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		rig_request(2, cases[i].method, cases[i].attribute, 0);
		assert_int_equal(rig_send(), cases[i].status);
		assert_int_equal(rig.reply[3], cases[i].reply);
	}
	rig_request(2, GET, 0x01, 0);
	rig.request[2] = 1;
	assert_int_equal(rig_send(), 0x04);
}

static void test_what_is_no_request_is_dropped(void **state)
{
	/* Base version, class, GetResp, Send, Trap, TrapRepress, and a wrong SM_Key. */
	static const uint8_t changes[][2] = { { 0, 2 }, { 1, 4 }, { 3, 0x81 }, { 3, 3 },
					      { 3, 5 }, { 3, 7 }, { 43, 2 } };

	for (size_t i = 0; i < sizeof(changes) / sizeof(*changes); i++) {
		rig_request(0, GET, 0x35, 0);
		rig.request[changes[i][0]] = changes[i][1];
		assert_int_equal(rig_send(), SILENT);
	}
	rig_request(0, GET, 0x35, 0);
	assert_int_equal(rig_send_packet(256, true), SILENT);
	for (size_t length = 24; length <= 256; length++)
		assert_int_equal(rig_send_packet(length, false), length < 56 + 64 ? SILENT : 0);
}

static void test_silence_until_ready(void **state)
{
	rig_request(9, GET, 0x01, 0);
	assert_int_equal(rig_send(), SILENT);
	rig_request(0, GET, 0x16, 0);
	rig_publish_without_plan();
	assert_int_equal(rig_send(), SILENT);
	rig_publish();
	assert_int_equal(rig_send(), 0x0c);
	sa_publish(rig.sa, NULL);
	assert_int_equal(rig_send(), SILENT);
}

/* A sound request with a few bits flipped gets much further than pure noise. */
static void make_garbage(struct rng *rng)
{
	static const uint8_t methods[] = { GET, SET, SET, GET_TABLE, DELETE };
	unsigned host = rng_below(rng, HOSTS);
	bool is_path = rng_chance(rng, 0.3);
	uint8_t *record = rig_request(host, methods[rng_below(rng, sizeof(methods))],
				      is_path ? 0x35 : 0x38, is_path ? 0x340c : 0x130c7);

	if (is_path) {
		rig_put_gid(record + 8, rng_below(rng, HOSTS));
		rig_put_gid(record + 24, host);
		put32(record + 48, 0x0001ffff);
	} else {
		put64(record, 0xff124001ffff0000);
		record[15] = rng_below(rng, 24);
		rig_put_gid(record + 16, host);
		put16(record + 40, 0xffff);
		record[48] = 1 << rng_below(rng, 4);
	}
	if (rng_chance(rng, 0.2))
		put64(rig.request + 48, rng_next(rng));
	for (unsigned flips = rng_below(rng, 4) * rng_below(rng, 8); flips; flips--)
		rig.request[rng_below(rng, 120)] ^= 1 << rng_below(rng, 8);
}

static void check_groups(uint32_t capacity)
{
	assert_in_range(rig.groups->mlid_index_end, 1, capacity);
	for (uint32_t mlid_index = 1; mlid_index < rig.groups->mlid_index_end; mlid_index++) {
		const struct group *group = rig.groups->by_mlid[mlid_index];
		uint8_t states = 0;

		if (!group)
			continue;
		for (unsigned host = 0; host < HOSTS; host++)
			states |= group_join_state(group, HOST_GUID(host));
		assert_true(states & 9);
		assert_ptr_equal(groups_find(rig.groups, group->params.mgid), group);
	}
}

static void test_garbage(void **state)
{
	struct rng rng = { 1 };
	unsigned accepted = 0, refused = 0;

	rig.fabric->switches[LEFT].mft_capacity = 32;
	rig_publish();
	for (int i = 0; i < 50000; i++) {
		make_garbage(&rng);
		rig.now_us += MILLISECONDS(10);

		int status = rig_send_packet(
			rng_chance(&rng, 0.05) ? 24 + rng_below(&rng, 232) : 256, false);

		accepted += status == 0;
		refused += status > 0;
		if (rng_chance(&rng, 0.005)) {
			fabric_edit_endpoint(rig.fabric, rig.host[rng_below(&rng, HOSTS)])
				->restarts++;
			rig_publish();
		}
		check_groups(32);
	}
	assert_true(accepted > 5000 && refused > 5000);

	for (unsigned host = 0; host < HOSTS; host++)
		fabric_edit_endpoint(rig.fabric, rig.host[host])->restarts++;
	rig_publish();
	assert_int_equal(rig.groups->count, 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_class_port_info),
		rig_test(test_unsupported_requests_get_a_status),
		rig_test(test_what_is_no_request_is_dropped),
		rig_test(test_silence_until_ready),
		rig_test(test_garbage),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
