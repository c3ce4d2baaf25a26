/* The SA's tables, through a real store and back into a new SA. */
#include "sa/sync/restore.h"
#include "store/store.h"
#include "tests/unit/sa/sa_tenants.h"
#include "tests/unit/scratch.h"

#define ALIAS UINT64_C(0x0014050000000001)

enum { SERVICE = 0x31, LEASE = 28, INFORM_RECORD = 0xf3 };

static struct journal journal;
static void *scratch;

static bool recall_guid_cap(const struct attr_cache *cache, uint32_t port, struct cached_port *info)
{
	*info = (struct cached_port){ .guid_capacity = 12 };
	return true;
}

static int setup(void **state)
{
	scratch_enter(&scratch);
	rig_setup(state);
	rig.attr_cache.port_info = recall_guid_cap;
	for (unsigned host = 0; host < HOSTS; host++)
		rig.fabric->ports[rig.host[host]].state = PORT_ACTIVE;
	rig_publish();
	sa_set_journal(rig.sa, &journal);
	sa_write_all(rig.sa);
	return 0;
}

static int teardown(void **state)
{
	rig_teardown(state);
	journal_release(&journal);
	return scratch_leave(&scratch);
}

static struct journal through_store(void)
{
	struct guid2lid guid2lid = { 0 };
	struct error err;
	struct store *store = store_open("state", NULL, &guid2lid, &err);

	assert_int_equal(store_put_now(store, store_rows(&journal), &err), 0);
	store_close(store);
	store = store_open("state", NULL, &guid2lid, &err);

	struct journal rows = store_take_rows(store);

	store_close(store);
	return rows;
}

static bool restart(uint32_t stopped_s)
{
	struct journal rows = through_store(), aged = { 0 };
	struct row row;

	for (size_t at = 0; journal_next(&rows, &at, &row);) {
		row.age_s = stopped_s;
		journal_add(&aged, &row);
	}
	sa_destroy(rig.sa);
	groups_destroy(rig.groups);
	aliases_release(&rig.aliases);
	rig.groups = groups_create();
	rig.sa = sa_create(&(struct sa_context){ &rig.io, &rig.config, rig.config.policy,
						 rig.groups, &rig.aliases, &rig.attr_cache,
						 .problems = &rig.problems });
	sa_set_journal(rig.sa, &journal);
	rig_publish();

	bool is_complete = sa_restore(rig.sa, &aged);

	journal_release(&rows);
	journal_release(&aged);
	return is_complete;
}

static void edit_alias(unsigned host, uint8_t method)
{
	uint8_t *record = rig_request(host, method, 0x30, 3 | 0x20);

	put16(record, HOST_LID(host));
	put64(record + 16, ALIAS);
	assert_int_equal(rig_send(), 0);
}

static void subscribe(unsigned host, uint16_t trap, bool wanted)
{
	uint8_t *info = rig_request(host, SET, 0x03, 0);

	put16(info + 16, 0xffff);
	info[22] = 1;
	info[23] = wanted;
	put16(info + 24, 0xffff);
	put16(info + 26, trap);
	assert_int_equal(rig_send(), 0);
}

static void offer(unsigned host, uint64_t id, uint32_t lease_s)
{
	put32(tenants_ask_service(host, SET, id, 0xffff) + LEASE, lease_s);
	rig.request[55] |= 0x10;
	assert_int_equal(rig_send(), 0);
}

static void join(unsigned host, uint8_t method, uint64_t low)
{
	tenants_ask_join(host, method, IPV4_OF(0xffff), low);
	assert_int_equal(rig_send(), 0);
}

static const struct group *group_of(uint64_t low)
{
	return tenants_group(IPV4_OF(0xffff), low);
}

static void test_every_kind_returns(void **state)
{
	join(1, SET, BROADCAST_LOW);
	join(1, SET, 1);
	join(2, SET, 2);
	join(3, SET, 2);
	join(1, DELETE, 1);
	edit_alias(1, SET);
	offer(1, 5, UINT32_MAX);
	subscribe(2, 64, true);

	struct group before = *group_of(2);

	assert_true(restart(0));
	assert_null(group_of(1));
	assert_true(group_of(BROADCAST_LOW)->permanent);
	assert_int_equal(group_join_state(group_of(BROADCAST_LOW), HOST_GUID(1)), JOIN_FULL);
	assert_false(group_of(2)->permanent);
	assert_int_equal(group_of(2)->mlid_index, 2);
	assert_int_equal(group_of(2)->member_count, 2);
	assert_int_equal(group_of(2)->creator_guid, HOST_GUID(2));
	assert_int_equal(group_of(2)->params.qkey, before.params.qkey);
	assert_int_equal(group_of(2)->params.rate_mbps, before.params.rate_mbps);
	assert_int_equal(aliases_get(&rig.aliases, HOST_GUID(1), 1), ALIAS);
	assert_int_equal(tenants_count(0, SERVICE, 1), 1);
	assert_int_equal(rig_record(0)[32 + 15], 0x5a);
	assert_int_equal(tenants_count(2, INFORM_RECORD, 0), 1);
}

static void test_what_is_deleted_after_a_restart_stays_deleted(void **state)
{
	edit_alias(1, SET);
	offer(1, 5, UINT32_MAX);
	subscribe(2, 64, true);
	subscribe(2, 65, true);
	subscribe(2, 64, false);
	restart(0);
	subscribe(2, 65, false);
	edit_alias(1, DELETE);
	tenants_ask_service(1, DELETE, 5, 0xffff);
	assert_int_equal(rig_send(), 0);
	restart(0);
	assert_int_equal(aliases_owner(&rig.aliases, ALIAS), 0);
	assert_int_equal(tenants_count(0, SERVICE, 1), 0);
	assert_int_equal(tenants_count(2, INFORM_RECORD, 0), 0);
}

static void test_leases_run_on_meanwhile(void **state)
{
	offer(1, 5, 10);
	offer(1, 6, 100);
	restart(30);
	assert_int_equal(tenants_count(0, SERVICE, 1), 1);
	assert_int_equal(get32(rig_record(0) + LEASE), 70);
}

static void test_a_port_that_restarted_loses_all_for_good(void **state)
{
	join(1, SET, 1);
	offer(1, 5, UINT32_MAX);
	rig.fabric->ports[rig.host[1]].state = PORT_INIT;
	assert_true(restart(0));
	assert_null(group_of(1));
	rig.fabric->ports[rig.host[1]].state = PORT_ACTIVE;
	restart(0);
	assert_null(group_of(1));
	assert_int_equal(tenants_count(0, SERVICE, 1), 0);
}

static void test_a_port_that_left_the_partition_is_dropped(void **state)
{
	tenants_give_keys(0, RED, RED, 0);
	tenants_ask_service(1, SET, 5, RED);
	assert_int_equal(rig_send(), 0);
	sa_set_journal(rig.sa, NULL); /* It happens while we are stopped. */
	tenants_give_keys(0, 0, RED, 0);
	assert_false(restart(0));
	tenants_give_keys(0, RED, RED, 0);
	assert_int_equal(tenants_count(2, SERVICE, 0), 0);
}

static void test_new_ipoib_parameters_apply_at_once(void **state)
{
	join(1, SET, BROADCAST_LOW);
	join(1, SET, 1);
	policy_put(rig.config.policy);
	rig.config.policy = rig_default_policy(4096, 8000);
	assert_false(restart(0));
	assert_int_equal(group_of(BROADCAST_LOW)->params.mtu, 4096);
	assert_int_equal(group_of(BROADCAST_LOW)->member_count, 0);
	assert_null(group_of(1));
}

static void test_rows_of_other_shapes_are_dropped(void **state)
{
	static const uint8_t zeros[UINT8_MAX];

	for (unsigned kind = 0; kind < 8; kind++)
		for (unsigned size = 1; size < 40; size++)
			journal_add(&journal,
				    &(struct row){ HOST_GUID(1), zeros, zeros, .kind = kind,
						   .name_size = size, .value_size = size });
	restart(0);
	assert_int_equal(rig.groups->count, 1);
	assert_int_equal(rig.aliases.count, 0);
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_every_kind_returns),
		TEST(test_what_is_deleted_after_a_restart_stays_deleted),
		TEST(test_leases_run_on_meanwhile),
		TEST(test_a_port_that_restarted_loses_all_for_good),
		TEST(test_a_port_that_left_the_partition_is_dropped),
		TEST(test_new_ipoib_parameters_apply_at_once),
		TEST(test_rows_of_other_shapes_are_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
