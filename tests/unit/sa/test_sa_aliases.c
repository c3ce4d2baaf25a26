#include "tests/unit/sa/sa_tenants.h"

#define ALIAS UINT64_C(0x0014050000000001)

static bool recall_guid_cap(const struct attr_cache *cache, uint32_t port, struct cached_port *info)
{
	*info = (struct cached_port){ .guid_capacity = 12 };
	return true;
}

static int edit(unsigned host, uint8_t method, unsigned index, uint64_t guid)
{
	uint8_t *record = rig_request(host, method, 0x30, 3 | 0x10 << index % 8);

	rig.attr_cache.port_info = recall_guid_cap;
	put16(record, HOST_LID(host));
	record[2] = index / 8;
	put64(record + 8 + 8 * (size_t)(index % 8), guid);
	return rig_send();
}

static uint64_t set(unsigned host, unsigned index, uint64_t guid)
{
	assert_int_equal(edit(host, SET, index, guid), 0);
	assert_int_equal(rig_record(0)[2], index / 8);
	return get64(rig_record(0) + 8 + 8 * (size_t)(index % 8));
}

static void test_assignment_is_stable(void **state)
{
	uint64_t guid = set(1, 9, 0);

	assert_int_equal(aliases_owner(&rig.aliases, guid), HOST_GUID(1));
	assert_int_equal(set(1, 9, 0), guid);
	assert_int_not_equal(set(2, 9, 0), guid);
	assert_int_equal(edit(1, DELETE, 9, UINT64_MAX), 0);
	assert_int_equal(aliases_owner(&rig.aliases, guid), 0);
	assert_int_equal(set(1, 9, 0), guid);
}

static void test_refusals(void **state)
{
	assert_int_equal(set(1, 1, ALIAS), ALIAS);
	assert_int_equal(get64(rig_record(0) + 8), HOST_GUID(1));
	assert_int_equal(set(1, 1, ALIAS), ALIAS);
	assert_int_equal(set(1, 2, ALIAS), 0);
	assert_int_equal(set(2, 1, ALIAS), 0);
	assert_int_equal(set(1, 1, HOST_GUID(2)), 0);
	assert_int_equal(set(1, 1, HOST_GUID(2) - 1), 0);
	assert_int_equal(set(1, 12, ALIAS + 1), 0);
	assert_int_equal(edit(1, SET, 16, 0), 0x300);
	assert_int_equal(edit(1, SET, 0, 0), 0x200);

	assert_int_equal(edit(2, DELETE, 1, 0), 0);
	put16(rig.request + 56, HOST_LID(1));
	assert_int_equal(rig_send(), 0x200);
	assert_int_equal(aliases_get(&rig.aliases, HOST_GUID(1), 1), ALIAS);
}

static void test_what_hangs_on_an_alias_goes_with_it(void **state)
{
	const struct group *group = tenants_group(IPV4_OF(0xffff), BROADCAST_LOW);

	set(1, 1, ALIAS);
	assert_int_equal(tenants_join(1, IPV4_OF(0xffff), BROADCAST_LOW), 0);
	for (unsigned host = 1; host <= 2; host++) {
		put64(tenants_ask_join(host, SET, IPV4_OF(0xffff), BROADCAST_LOW) + 24, ALIAS);
		assert_int_equal(rig_send(), host == 1 ? 0 : 0x200);
		put64(tenants_ask_service(host, SET, 5, 0) + 16, ALIAS);
		assert_int_equal(rig_send(), host == 1 ? 0 : 0x200);
	}
	assert_int_equal(group_find_member(group, ALIAS)->port_guid, HOST_GUID(1));
	assert_int_equal(edit(1, DELETE, 1, 0), 0);
	assert_int_equal(group->member_count, 1);
	assert_int_equal(group_join_state(group, HOST_GUID(1)), 1);
	assert_int_equal(tenants_count(1, 0x31, 0), 0);
}

static void test_aliases_do_not_escape_the_group_limit(void **state)
{
	rig.fabric->switches[LEFT].mft_capacity = 4;
	rig_publish();
	set(1, 1, ALIAS);
	assert_int_equal(tenants_join(1, IPV4_OF(0xffff), 1), 0);
	put64(rig.request + 56 + 24, ALIAS);
	assert_int_equal(rig_send(), 0);
	tenants_ask_join(1, DELETE, IPV4_OF(0xffff), 1);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(tenants_join(1, IPV4_OF(0xffff), 2), 0x100);
	assert_int_equal(edit(1, DELETE, 1, 0), 0);
	assert_int_equal(tenants_join(1, IPV4_OF(0xffff), 2), 0);
}

static void test_an_alias_outlasts_its_port_until_claimed(void **state)
{
	set(1, 1, ALIAS);
	fabric_disconnect(rig.fabric, rig.host[1]);
	rig_publish();
	assert_int_equal(aliases_owner(&rig.aliases, ALIAS), HOST_GUID(1));
	assert_int_equal(set(2, 3, ALIAS), ALIAS);
	assert_int_equal(aliases_get(&rig.aliases, HOST_GUID(1), 1), 0);

	uint32_t node = fabric_add_node(rig.fabric, ALIAS - 1, NODE_ADAPTER, 1);

	fabric_set_port_guid(rig.fabric, fabric_port_at(rig.fabric, node, 1), ALIAS);
	rig_publish();
	assert_int_equal(aliases_owner(&rig.aliases, ALIAS), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_assignment_is_stable),
		rig_test(test_refusals),
		rig_test(test_what_hangs_on_an_alias_goes_with_it),
		rig_test(test_aliases_do_not_escape_the_group_limit),
		rig_test(test_an_alias_outlasts_its_port_until_claimed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
