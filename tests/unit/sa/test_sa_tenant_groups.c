#include "sa/mcast/refusals.h"
#include "tests/unit/sa/sa_tenants.h"

#define SOLICITED(n) (UINT64_C(0x1ff000000) | (n))

static int setup(void **state)
{
	rig_setup(state);
	rig.config.share_solicited_node_mlid = true;
	tenants_set_policy(1024);
	tenants_give_keys(RED, RED, BLUE, BLUE & 0x7fff);
	return 0;
}

static void test_each_partition_has_its_own_groups(void **state)
{
	assert_int_equal(rig.groups->count, 3);
	assert_int_equal(tenants_count(1, 0x38, 0), 2);
	assert_int_equal(tenants_count(3, 0x38, 0), 1);
	assert_int_equal(tenants_join(3, IPV4_OF(BLUE), 7), 0);
	assert_int_equal(rig_record(0)[38], 0x83);
	assert_int_equal(tenants_join(3, IPV4_OF(RED), 1), 0x200);
	assert_int_equal(tenants_join(3, IPV4_OF(RED), 7), 0x200);

	put16(tenants_ask_join(1, SET, IPV4_OF(RED), 7) + 40, 0xffff);
	assert_int_equal(rig_send(), 0x200);
	assert_contains(rig.warning, "P_Key 0xffff, but the new group would have P_Key 0x8001");
}

static void test_groups_follow_the_policy(void **state)
{
	assert_int_equal(tenants_join(2, IPV4_OF(BLUE), BROADCAST_LOW), 0);
	assert_int_equal(tenants_join(3, IPV4_OF(BLUE), 7), 0);
	tenants_set_policy(4096);
	tenants_set_policy(4096);
	assert_int_equal(rig.problems.count, 1);
	assert_int_equal(rig.warnings, 1);
	assert_int_equal(tenants_group(IPV4_OF(BLUE), BROADCAST_LOW)->params.mtu, 1024);

	tenants_give_keys(RED, RED, 0, BLUE);
	assert_int_equal(tenants_group(IPV4_OF(BLUE), BROADCAST_LOW)->member_count, 0);
	assert_int_equal(tenants_group(IPV4_OF(BLUE), BROADCAST_LOW)->params.mtu, 4096);
	assert_int_equal(tenants_group(IPV4_OF(BLUE), 7)->member_count, 1);
	assert_int_equal(rig.problems.count, 0);

	tenants_set_policy(0);
	assert_int_equal(rig.groups->count, 2);
}

static void test_a_listed_group_moves_into_the_smallest_table(void **state)
{
	rig.fabric->switches[LEFT].mft_capacity = 3;
	rig_publish();
	tenants_set_policy(0);
	assert_int_equal(tenants_join(1, IPV4_OF(RED), 7), 0);
	tenants_set_policy(2048);
	assert_int_equal(tenants_join(2, IPV4_OF(BLUE), BROADCAST_LOW), 0x100);
	tenants_ask_join(1, DELETE, IPV4_OF(RED), 7);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(tenants_join(2, IPV4_OF(BLUE), BROADCAST_LOW), 0);
	assert_in_range(get16(rig_record(0) + 36), 0xc000, 0xc002);
}

static uint16_t solicit(unsigned host, uint16_t pkey, unsigned n)
{
	assert_int_equal(tenants_join(host, IPV6_OF(pkey), SOLICITED(n)), 0);
	return get16(rig_record(0) + 36);
}

static void test_solicited_node_groups_share_an_mlid(void **state)
{
	uint16_t red = solicit(1, RED, 0);

	assert_int_not_equal(solicit(2, BLUE, 0), red);
	rig.groups->any_stale = false;
	for (unsigned n = 1; n < 1024; n++)
		assert_int_equal(solicit(1, RED, n), red);
	assert_int_equal(tenants_join(1, IPV6_OF(RED), SOLICITED(1024)), 0x100);
	for (unsigned n = 0; n < 1024; n++) {
		assert_false(rig.groups->any_stale);
		tenants_ask_join(1, DELETE, IPV6_OF(RED), SOLICITED(n * 7 % 1024));
		assert_int_equal(rig_send(), 0);
	}
	assert_true(rig.groups->any_stale);

	/* The MLID is free again, for any group. */
	assert_int_equal(tenants_join(2, IPV4_OF(BLUE), 7), 0);
	assert_int_equal(get16(rig_record(0) + 36), red);
	assert_int_not_equal(solicit(1, RED, 0), red);

	rig.config.share_solicited_node_mlid = false;
	assert_int_not_equal(solicit(1, RED, 1), solicit(1, RED, 2));
}

static void test_a_sender_that_starts_to_listen_changes_the_tree(void **state)
{
	solicit(1, RED, 0);
	tenants_ask_join(0, SET, IPV6_OF(RED), SOLICITED(0))[48] = 8;
	assert_int_equal(rig_send(), 0);
	rig.groups->any_stale = false;
	solicit(0, RED, 1);
	assert_true(rig.groups->any_stale);
}

static unsigned critical_problems(void)
{
	unsigned count = 0;

	for (size_t i = 0; i < rig.problems.count; i++)
		count += rig.problems.list[i].severity == SEVERITY_CRITICAL;
	return count;
}

static void test_a_host_without_ipoib_is_a_problem(void **state)
{
	rig_link(rig.host[1], 4, SPEED_EDR, 1024);
	rig_link(rig.host[2], 4, SPEED_EDR, 512);
	rig_publish();
	assert_int_equal(tenants_join(1, IPV4_OF(RED), 1), 0x200);
	/* Linux asks so only in the moment in which it loses the key. */
	assert_int_equal(tenants_join(2, IPV4_OF(RED), BROADCAST_LOW), 0x200);
	assert_contains(sa_latest_refusal(rig.sa, HOST_GUID(2))->reason, "not in partition 0x8001");
	assert_int_equal(critical_problems(), 0);
	assert_int_equal(tenants_join(1, IPV4_OF(RED), BROADCAST_LOW), 0x200);
	assert_int_equal(tenants_join(2, IPV4_OF(BLUE), BROADCAST_LOW), 0x200);
	assert_int_equal(critical_problems(), 2);
	assert_string_equal(rig.problems.list[0].kind, "join-refused");
	assert_contains(rig.problems.list[0].message, "host1:1");
	assert_contains(rig.problems.list[0].message, "MTU 1024, but the group has MTU 2048");

	fabric_disconnect(rig.fabric, rig.host[2]);
	rig_link(rig.host[1], 4, SPEED_EDR, 4096);
	rig_publish();
	sa_run(rig.sa);
	assert_int_equal(rig.problems.count, 1);
	assert_int_equal(tenants_join(1, IPV4_OF(RED), BROADCAST_LOW), 0);
	assert_int_equal(rig.problems.count, 0);
	assert_null(sa_latest_refusal(rig.sa, HOST_GUID(1)));
}

static int join_for(unsigned host, unsigned other, uint64_t key)
{
	rig_put_gid(tenants_ask_join(host, SET, IPV4_OF(RED), 1) + 16, other);
	put64(rig.request + 36, key);
	return rig_send();
}

static void test_proxies_need_trust_and_the_partition(void **state)
{
	rig.config.sa_key = 77;
	assert_int_equal(join_for(1, 0, 0), 0x200);
	assert_int_equal(join_for(1, 0, 1), 0x200);
	assert_int_equal(join_for(0, 2, 77), 0x200);
	assert_int_equal(join_for(2, 0, 77), 0x200);
	assert_int_equal(join_for(1, 0, 77), 0);
	assert_int_equal(rig_record(0)[49], 0x80);
	assert_int_equal(group_join_state(tenants_group(IPV4_OF(RED), 1), HOST_GUID(0)), 1);

	rig.config.sa_key = 1;
	assert_int_equal(join_for(0, 1, 0), 0);
	assert_int_equal(join_for(2, 1, 0), 0x200);
}

#define tenant_test(test) cmocka_unit_test_setup_teardown(test, setup, rig_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		tenant_test(test_each_partition_has_its_own_groups),
		tenant_test(test_groups_follow_the_policy),
		tenant_test(test_a_listed_group_moves_into_the_smallest_table),
		tenant_test(test_solicited_node_groups_share_an_mlid),
		tenant_test(test_a_sender_that_starts_to_listen_changes_the_tree),
		tenant_test(test_a_host_without_ipoib_is_a_problem),
		tenant_test(test_proxies_need_trust_and_the_partition),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
