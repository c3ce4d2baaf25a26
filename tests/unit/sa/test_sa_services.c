#include "tests/unit/sa/sa_tenants.h"

enum { SERVICE = 0x31, LEASE = 28, KEY = 32 };

static int offer(unsigned host, uint64_t id, uint16_t pkey)
{
	tenants_ask_service(host, SET, id, pkey);
	return rig_send();
}

static void test_only_the_trusted_see_keys(void **state)
{
	assert_int_equal(offer(1, 5, 0xffff), 0);
	assert_int_equal(get64(rig_record(0) + KEY), 0);
	assert_int_equal(get32(rig_record(0) + LEASE), UINT32_MAX);
	assert_int_equal(tenants_count(1, SERVICE, 1), 1);
	assert_int_equal(get64(rig_record(0) + KEY), 0);
	assert_int_equal(tenants_count(0, SERVICE, 1), 1);
	assert_int_equal(rig_record(0)[KEY + 15], 0x5a);

	tenants_ask_service(1, DELETE, 5, 0xffff);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get64(rig_record(0) + KEY), 0);
	assert_int_equal(rig_send(), 0x300);
}

static void test_every_data_field_has_its_mask_bit(void **state)
{
	assert_int_equal(offer(1, 5, 0xffff), 0);
	for (unsigned bit = 7, end = 112; bit <= 36; bit++) {
		end += bit < 23 ? 1 : bit < 31 ? 2 : bit < 35 ? 4 : 8;
		rig_request(2, GET, SERVICE, UINT64_C(1) << bit)[end - 1] = 1;
		assert_int_equal(rig_send(), 0x300);
		put64(rig.request + 48, (UINT64_C(0x3fffffff) << 7) ^ (UINT64_C(1) << bit));
		assert_int_equal(rig_send(), 0);
	}
}

static void test_leases_run_down_and_renew(void **state)
{
	for (int renewal = 0; renewal < 2; renewal++) {
		put32(tenants_ask_service(1, SET, 5, 0) + LEASE, 10);
		rig.request[55] |= 0x10;
		assert_int_equal(rig_send(), 0);
		rig.now_us += SECONDS(7);
		assert_int_equal(tenants_count(2, SERVICE, 0), 1);
		assert_int_equal(get32(rig_record(0) + LEASE), 3);
	}
	assert_int_equal(sa_run(rig.sa), rig.now_us + SECONDS(3));
	rig.now_us += SECONDS(3);
	assert_int_equal(tenants_count(2, SERVICE, 0), 0);
	assert_int_equal(sa_run(rig.sa), NO_DEADLINE);
}

static void test_tenants_keep_to_their_own(void **state)
{
	tenants_give_keys(0, RED, RED, BLUE);
	assert_int_equal(offer(1, 5, BLUE), 0x200);
	assert_int_equal(offer(1, 5, RED), 0);
	assert_int_equal(offer(1, 6, 0xffff), 0);
	assert_int_equal(offer(1, 7, 0), 0);
	assert_int_equal(tenants_count(1, SERVICE, 0), 3);
	assert_int_equal(tenants_count(2, SERVICE, 0), 2);
	assert_int_equal(tenants_count(3, SERVICE, 0), 0);
	rig_put_gid(tenants_ask_service(2, DELETE, 5, RED) + 8, 1);
	assert_int_equal(rig_send(), 0x200);
	rig.request[3] = SET;
	assert_int_equal(rig_send(), 0x200);

	tenants_give_keys(0, 0, RED, BLUE);
	assert_int_equal(tenants_count(1, SERVICE, 0), 2);
}

static void test_one_host_cannot_fill_the_table(void **state)
{
	for (unsigned id = 0; id <= 512; id++) {
		assert_int_equal(offer(1, id, 0), id < 512 ? 0 : 0x100);
		assert_int_equal(offer(2 + id % 2, id, 0), 0);
	}
	fabric_edit_endpoint(rig.fabric, rig.host[1])->restarts++;
	fabric_disconnect(rig.fabric, rig.host[2]);
	rig_publish();
	assert_int_equal(offer(3, 1, 0), 0);
	assert_int_equal(tenants_count(0, SERVICE, 0), 256);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_only_the_trusted_see_keys),
		rig_test(test_every_data_field_has_its_mask_bit),
		rig_test(test_leases_run_down_and_renew),
		rig_test(test_tenants_keep_to_their_own),
		rig_test(test_one_host_cannot_fill_the_table),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
