#include "tests/unit/sa/sa_rig.h"

enum { MCMEMBER = 0x38 };
enum { PORT_GID = 16, QKEY = 32, MLID = 36, MTU = 38, PKEY = 40, RATE = 42, LIFE = 43, STATE = 48 };
enum { BROADCAST_MASK = 0x10083, IPOIB_MASK = 0x173f7, CM_MASK = 0x130c7, LEAVE_MASK = 0x10003 };

/* The upper half of an MGID, and the lower half of the broadcast one. */
#define IPV4 UINT64_C(0xff12401bffff0000)
#define RDMA_CM UINT64_C(0xff124001ffff0000)
#define BROADCAST UINT64_C(0xffffffff)

/* The other fields are as Linux copies them from the default broadcast group. */
static uint8_t *ask(unsigned host, uint8_t method, uint64_t mask, uint64_t high, uint64_t low,
		    uint8_t join_state)
{
	uint8_t *record = rig_request(host, method, MCMEMBER, mask);

	put64(record, high);
	put64(record + 8, low);
	rig_put_gid(record + PORT_GID, host);
	put32(record + QKEY, 0x0b1b);
	record[MTU] = 0x84;
	put16(record + PKEY, 0xffff);
	record[RATE] = 0x83;
	record[STATE] = join_state;
	return record;
}

static int join_broadcast(unsigned host)
{
	ask(host, SET, BROADCAST_MASK, IPV4, BROADCAST, 1);
	return rig_send();
}

static int join(unsigned host, uint64_t low, uint8_t join_state)
{
	ask(host, SET, IPOIB_MASK, IPV4, low, join_state);
	return rig_send();
}

static int leave(unsigned host, uint64_t low, uint8_t join_state)
{
	ask(host, DELETE, LEAVE_MASK, IPV4, low, join_state);
	return rig_send();
}

static uint8_t state_in(uint32_t mlid_index, unsigned host)
{
	assert_non_null(rig.groups->by_mlid[mlid_index]);
	return group_join_state(rig.groups->by_mlid[mlid_index], HOST_GUID(host));
}

static void test_broadcast_join_gets_the_whole_record(void **state)
{
	uint8_t expected[200] = { 0 };

	memcpy(expected, ask(1, SET, BROADCAST_MASK, IPV4, BROADCAST, 1), 56);
	put16(expected + MLID, 0xc000);
	expected[LIFE] = 0x92;
	expected[STATE] = 0x21;
	for (int attempt = 0; attempt < 2; attempt++) {
		rig.groups->any_stale = false;
		assert_int_equal(rig_send(), 0);
		assert_int_equal(rig.reply[3], 0x81);
		assert_memory_equal(rig_record(0), expected, sizeof(expected));
		assert_int_equal(rig.groups->any_stale, attempt == 0);
	}
	assert_int_equal(leave(1, BROADCAST, 1), 0);
	assert_int_equal(rig.reply[3], 0x95);
	assert_int_equal(state_in(0, 1), 0);
}

static void test_join_states_add_up_and_groups_end(void **state)
{
	assert_int_equal(join(0, 1, 2), 0x200);
	assert_int_equal(join(0, 1, 4), 0x200);
	assert_int_equal(join(0, 1, 0), 0x200);
	assert_int_equal(join(0, 1, 8), 0);
	assert_int_equal(get16(rig_record(0) + MLID), 0xc001);
	assert_int_equal(join(0, 1, 1), 0);
	assert_int_equal(rig_record(0)[STATE], 0x29);
	assert_int_equal(join(1, 1, 2), 0);
	assert_int_equal(join(2, 1, 4), 0);

	assert_int_equal(leave(0, 1, 3), 0x200);
	assert_int_equal(leave(3, 1, 1), 0x200);
	assert_int_equal(leave(0, 1, 1), 0);
	assert_int_equal(state_in(1, 0), 8);
	assert_int_equal(leave(0, 1, 8), 0);
	assert_null(rig.groups->by_mlid[1]);
	assert_int_equal(leave(1, 1, 2), 0x200);
}

static void test_rdma_cm_groups_suit_the_slowest_sound_host(void **state)
{
	rig_link(rig.host[2], 4, SPEED_QDR, 2048);
	rig_link(rig.host[3], 1, SPEED_SDR, 256);
	rig_publish();
	for (unsigned host = 0; host < HOSTS; host++) {
		put32(ask(host, SET, CM_MASK, RDMA_CM, 5, 1) + QKEY, 0x01234567);
		assert_int_equal(rig_send(), host == 3 ? 0x200 : 0);
		if (host == 3)
			break;
		assert_int_equal(get32(rig_record(0) + QKEY), 0x01234567);
		assert_int_equal(rig_record(0)[MTU], 0x84);
		assert_int_equal(rig_record(0)[RATE], 0x87);
	}

	uint8_t *record = ask(0, SET, IPOIB_MASK, RDMA_CM, 6, 1);

	record[MTU] = 0x85;
	record[RATE] = 0xc0;
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig_record(0)[MTU], 0x85);
	assert_int_equal(rig_record(0)[RATE], 0x90);
}

static void test_ibacm_joins_and_looks_up(void **state)
{
	for (unsigned host = 0; host < 2; host++) {
		uint8_t *record = ask(host, SET, 0x1b3f7, 0xff154001ffff0003, 0x04ULL << 56, 0x51);

		put32(record + QKEY, 0x80010000);
		assert_int_equal(rig_send(), 0);
		assert_int_equal(rig_record(0)[STATE], 0x51);
	}
	rig.request[3] = GET;
	put64(rig.request + 48, 1);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get16(rig_record(0) + MLID), 0xc001);
}

static void test_an_assigned_mgid_survives_a_retry(void **state)
{
	ask(0, SET, CM_MASK, 0, 0, 1);
	assert_int_equal(rig_send(), 0);

	uint64_t high = get64(rig_record(0)), low = get64(rig_record(0) + 8);

	assert_int_equal(high >> 32, 0xff12a01b);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get64(rig_record(0) + 8), low);
	ask(1, SET, CM_MASK, high, low, 1);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig.groups->count, 2);
	ask(0, SET, CM_MASK, 0, 0, 1);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig.groups->count, 3);
}

static void expect_refusal(int status, const char *reason)
{
	unsigned warnings = rig.warnings, groups = rig.groups->count;

	for (int attempt = 0; attempt < 3; attempt++, rig.request[15]++)
		assert_int_equal(rig_send(), status);
	assert_int_equal(rig.warnings, warnings + 1);
	assert_contains(rig.warning, "host1:1 ");
	assert_contains(rig.warning, reason);
	assert_int_equal(rig.groups->count, groups);
	assert_int_equal(state_in(0, 1), 0);
}

static void test_refusals_are_explained_once(void **state)
{
	ask(1, SET, IPOIB_MASK, IPV4, BROADCAST, 1)[MTU] = 0x04;
	expect_refusal(0x200, "ff12:401b:ffff::ffff:ffff: it asks for MTU above 2048, "
			      "but the group has MTU 2048");
	ask(1, SET, IPOIB_MASK, IPV4, 1, 1)[RATE] = 0x87;
	expect_refusal(0x200, "rate 40 Gb/s, but the new group would have rate 10 Gb/s");
	ask(1, SET, IPOIB_MASK, IPV4, 1, 1)[QKEY + 3] = 0x1c;
	expect_refusal(0x200, "Q_Key 0xb1c, but the new group would have Q_Key 0xb1b");
	ask(1, SET, IPOIB_MASK, RDMA_CM, 1, 1)[RATE] = 0x91;
	expect_refusal(0x200, "rate 200 Gb/s");
	ask(1, SET, IPOIB_MASK, RDMA_CM, 1, 1)[MTU] = 0x87;
	expect_refusal(0x200, "there is no MTU code 7");
	ask(1, SET, CM_MASK, RDMA_CM, 1, 1)[PKEY] = 0x80;
	expect_refusal(0x200, "not in partition 0x80ff");
	ask(1, SET, BROADCAST_MASK, 0xff12401b80010000, BROADCAST, 1);
	expect_refusal(0x600, "no such group");
	ask(1, SET, CM_MASK, 0xff12401b80010000, BROADCAST, 1);
	expect_refusal(0x200, "no IPoIB broadcast group with P_Key 0x8001");
	ask(1, SET, CM_MASK, PREFIX, 1, 1);
	expect_refusal(0x200, "not a valid multicast GID");
	ask(1, SET, CM_MASK, 0xff12a01b00000000, 1, 1);
	expect_refusal(0x200, "only the SA assigns");
	ask(1, SET, 0x83, IPV4, BROADCAST, 1);
	expect_refusal(0x600, "lacks");

	ask(1, SET, BROADCAST_MASK, IPV4, BROADCAST, 1);
	rig_link(rig.host[1], 1, SPEED_DDR, 4096);
	rig_publish();
	expect_refusal(0x200, "its link runs at 5 Gb/s, but the group has rate 10 Gb/s");
	rig_link(rig.host[1], 4, SPEED_EDR, 1024);
	rig_publish();
	expect_refusal(0x200, "its link has MTU 1024, but the group has MTU 2048");
}

static void test_joins_of_groups_without_listener_are_only_counted(void **state)
{
	for (unsigned host = 0; host < HOSTS; host++) {
		ask(host, SET, BROADCAST_MASK, IPV4, 0x16, 1);
		assert_int_equal(rig_send(), 0x600);
		ask(host, SET, IPOIB_MASK, IPV4, 2, 4);
		assert_int_equal(rig_send(), 0x200);
		assert_null(sa_latest_refusal(rig.sa, HOST_GUID(host)));
	}
	assert_int_equal(rig.warnings, 0);
	assert_int_equal(sa_load(rig.sa).joins_without_group, 2 * HOSTS);
}

static void set_default_partition(struct policy *policy)
{
	sa_set_policy(rig.sa, policy);
	policy_put(policy);
	sa_run(rig.sa);
}

static void test_a_partition_without_ipoib_is_one_problem(void **state)
{
	struct partition_member all = { .kind = MEMBER_ALL, .membership = MEMBER_FULL };
	struct partition partition = { (char[]){ "Default" }, PKEY_DEFAULT, ORIGIN_FILE,
				       .members = &all, .member_count = 1 };
	struct error err;

	set_default_partition(policy_create(&partition, 1, &err));
	for (unsigned host = 0; host < HOSTS; host++)
		assert_int_equal(join_broadcast(host), 0x600);
	assert_int_equal(rig.warnings, 1);
	assert_int_equal(rig.problems.count, 1);
	assert_int_equal(rig.problems.list->places.count, HOSTS);
	assert_contains(rig.problems.list->message,
			"partition Default has no IPoIB: host0:1, host1:1");
	assert_contains(rig.problems.list->advice, "Add `ipoib`");
	set_default_partition(rig_default_policy(2048, 8000));
	for (unsigned host = 0; host < HOSTS; host++)
		assert_int_equal(join_broadcast(host), 0);
	assert_int_equal(rig.problems.count, 0);
}

static void test_a_group_that_links_cannot_carry_is_foreseen(void **state)
{
	rig_link(rig.host[3], 4, SPEED_NDR, 4096);
	rig_publish();
	set_default_partition(rig_default_policy(2048, 400000));
	assert_int_equal(rig.problems.count, 1);
	assert_int_equal(rig.problems.list->severity, SEVERITY_WARNING);
	assert_contains(rig.problems.list->message, "3 ports cannot join");

	assert_int_equal(join_broadcast(1), 0x200);
	assert_int_equal(rig.problems.count, 1);
	assert_int_equal(rig.problems.list->severity, SEVERITY_CRITICAL);
	assert_int_equal(rig.problems.list->places.count, 3);
}

static void test_one_cause_is_logged_once_for_all_hosts(void **state)
{
	for (unsigned host = 0; host < HOSTS; host++) {
		ask(host, SET, IPOIB_MASK, IPV4, 1, 1)[RATE] = 0x87;
		assert_int_equal(rig_send(), 0x200);
		assert_non_null(sa_latest_refusal(rig.sa, HOST_GUID(host)));
	}
	assert_int_equal(rig.warnings, 1);
}

static void test_a_host_speaks_only_for_itself(void **state)
{
	assert_int_equal(join_broadcast(2), 0);
	rig_put_gid(ask(1, SET, BROADCAST_MASK, IPV4, BROADCAST, 1) + PORT_GID, 3);
	expect_refusal(0x200, "another port");
	rig_put_gid(ask(1, DELETE, LEAVE_MASK, IPV4, BROADCAST, 1) + PORT_GID, 2);
	assert_int_equal(rig_send(), 0x200);
	assert_int_equal(rig.groups->by_mlid[0]->member_count, 1);
	assert_int_equal(state_in(0, 2), 1);
}

static void test_link_local_gids_and_limited_keys_are_accepted(void **state)
{
	rig.config.subnet_prefix = 0xfec0000000000001;
	ask(1, SET, BROADCAST_MASK, IPV4, BROADCAST, 1)[PKEY] = 0x7f;
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get64(rig_record(0) + PORT_GID), PREFIX);
	assert_int_equal(get16(rig_record(0) + PKEY), 0xffff);
	rig.request[56 + PORT_GID + 7] = 2;
	assert_int_equal(rig_send(), 0x500);
}

static void test_one_host_cannot_use_up_the_mlids(void **state)
{
	rig.fabric->switches[RIGHT].mft_capacity = 16;
	rig_publish();
	for (unsigned host = 0; host < HOSTS; host++)
		for (unsigned i = 0; i < 5; i++)
			assert_int_equal(join(host, 10 * host + i, 1),
					 i < 4 - host / 3 ? 0 : 0x100);
	assert_contains(rig.warning, "all 16 MLIDs");
	assert_int_equal(rig.groups->mlid_index_end, 16);

	/* Joining is free, and a group that the creator has left no longer counts against it. */
	assert_int_equal(join(1, 0, 1), 0);
	assert_int_equal(leave(0, 0, 1), 0);
	assert_int_equal(leave(2, 20, 1), 0);
	assert_int_equal(join(1, 99, 1), 0x100);
	assert_contains(rig.warning, "already created 4 groups");
	assert_int_equal(join(0, 99, 1), 0);
	assert_int_equal(get16(rig_record(0) + MLID), 0xc009);
}

static void test_memberships_go_with_their_ports(void **state)
{
	for (unsigned host = 0; host < HOSTS; host++) {
		assert_int_equal(join_broadcast(host), 0);
		assert_int_equal(join(host, host, 1), 0);
	}
	assert_int_equal(join(0, 1, 1), 0);
	assert_int_equal(join(0, 2, 4), 0);
	rig.groups->any_stale = false;
	rig_publish();
	fabric_edit_endpoint(rig.fabric, rig.host[1])->restarts++;
	fabric_disconnect(rig.fabric, rig.host[2]);
	rig_publish_without_plan();
	assert_false(rig.groups->any_stale);

	rig_publish();
	for (unsigned host = 0; host < HOSTS; host++)
		assert_int_equal(state_in(0, host), host == 0 || host == 3);
	assert_int_equal(state_in(2, 0), 1);
	assert_null(rig.groups->by_mlid[3]);
	assert_int_equal(rig.groups->count, 4);

	assert_int_equal(join_broadcast(1), 0);
	fabric_disconnect(rig.fabric, rig.host[3]);
	rig_publish();
	assert_int_equal(state_in(0, 1), 1);
	assert_int_equal(state_in(0, 3), 0);
}

static void test_new_ipoib_settings_wait_for_an_empty_group(void **state)
{
	struct policy *next = rig_default_policy(4096, 32000);

	assert_int_equal(join_broadcast(0), 0);
	sa_set_policy(rig.sa, next);
	policy_put(next);
	assert_int_equal(rig.problems.count, 1);
	assert_contains(rig.warning, "restart weftd to move them to MTU 4096 and 40 Gb/s");
	assert_int_equal(join_broadcast(1), 0);
	assert_int_equal(rig_record(0)[MTU], 0x84);

	assert_int_equal(leave(0, BROADCAST, 1), 0);
	assert_int_equal(leave(1, BROADCAST, 1), 0);
	assert_int_equal(rig.problems.count, 0);
	assert_int_equal(join_broadcast(1), 0);
	assert_int_equal(rig_record(0)[MTU], 0x85);
	assert_int_equal(rig_record(0)[RATE], 0x87);

	sa_set_policy(rig.sa, rig.config.policy);
	fabric_edit_endpoint(rig.fabric, rig.host[1])->restarts++;
	rig_publish();
	assert_int_equal(rig.groups->by_mlid[0]->params.mtu, 2048);
}

static size_t list(unsigned host, uint64_t key, uint64_t mask)
{
	rig_put_gid(ask(host, GET_TABLE, mask, IPV4, 1, 8) + PORT_GID, 2);
	put64(rig.request + 36, key);
	rig_send();
	return rig_table_size();
}

static void test_only_the_manager_sees_members(void **state)
{
	assert_int_equal(join(1, 1, 1), 0);
	assert_int_equal(join(2, 1, 8), 0);
	for (unsigned key = 0; key < 2; key++) {
		assert_int_equal(list(key, key, 0), 2);
		assert_int_equal(rig.reply_length, 56 + 2 * 56);
		assert_int_equal(get64(rig_record(1) + PORT_GID + 8), 0);
		assert_int_equal(rig_record(1)[STATE], 0x20);
	}
	assert_int_equal(list(1, 0, 0x2), 1);
	assert_int_equal(get64(rig_record(0) + PORT_GID + 8), 0);
	assert_int_equal(list(1, 0, 0x8), 0);

	assert_int_equal(list(0, 1, 0), 3);
	assert_int_equal(list(0, 1, 0x10000), 1);
	assert_int_equal(get64(rig_record(0) + PORT_GID + 8), HOST_GUID(2));

	ask(1, GET, 0, 0, 0, 0);
	assert_int_equal(rig_send(), 0x400);
	ask(1, GET, 1, IPV4, 2, 0);
	assert_int_equal(rig_send(), 0x300);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_broadcast_join_gets_the_whole_record),
		rig_test(test_join_states_add_up_and_groups_end),
		rig_test(test_rdma_cm_groups_suit_the_slowest_sound_host),
		rig_test(test_ibacm_joins_and_looks_up),
		rig_test(test_an_assigned_mgid_survives_a_retry),
		rig_test(test_refusals_are_explained_once),
		rig_test(test_joins_of_groups_without_listener_are_only_counted),
		rig_test(test_a_partition_without_ipoib_is_one_problem),
		rig_test(test_a_group_that_links_cannot_carry_is_foreseen),
		rig_test(test_one_cause_is_logged_once_for_all_hosts),
		rig_test(test_a_host_speaks_only_for_itself),
		rig_test(test_link_local_gids_and_limited_keys_are_accepted),
		rig_test(test_one_host_cannot_use_up_the_mlids),
		rig_test(test_memberships_go_with_their_ports),
		rig_test(test_new_ipoib_settings_wait_for_an_empty_group),
		rig_test(test_only_the_manager_sees_members),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
