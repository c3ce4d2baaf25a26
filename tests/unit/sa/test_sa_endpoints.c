/* A second endpoint behind a host's port has its own LID, P_Keys and registrations. */
#include "tests/unit/sa/sa_tenants.h"

enum { SERVICE = 0x31, PATH = 0x35, BY_GIDS = 0xc };
/* The rig routes the 128 LIDs from a host's own to that host. */
enum { ADDED_LID = HOST_LID(1) + 64 };

#define ADDED_GUID UINT64_C(0x0200000000000001)

/* Host 2 and the added endpoint are in RED. Host 1, which carries that endpoint, is in BLUE. */
static uint32_t add_endpoint_at_host_1(void)
{
	const uint16_t keys[] = { 0xffff, BLUE, RED, BLUE };
	uint32_t added = fabric_add_endpoint(rig.fabric, rig.host[1], ADDED_GUID);

	rig.fabric->endpoints[added].lid = ADDED_LID;
	pkey_tables_put(rig.pkey_tables);
	rig.pkey_tables = pkey_tables_create(rig.fabric->endpoint_count);
	for (unsigned host = 0; host < HOSTS; host++)
		pkey_tables_add(rig.pkey_tables, rig.fabric->ports[rig.host[host]].endpoint,
				&keys[host], 1);
	pkey_tables_add(rig.pkey_tables, added, &(uint16_t){ RED }, 1);
	pkey_tables_close(rig.pkey_tables);
	rig_publish();
	return added;
}

/* Turns the request under way into one that the added endpoint sends, with its GID at `gid`. */
static int send_as_added(uint8_t *gid)
{
	put64(gid + 8, ADDED_GUID);
	rig.from.lid = ADDED_LID;
	return rig_send();
}

static uint8_t *ask_path(unsigned from, unsigned to)
{
	uint8_t *record = rig_request(from, GET, PATH, BY_GIDS);

	rig_put_gid(record + 8, to);
	rig_put_gid(record + 24, from);
	return record;
}

static void test_paths_go_by_the_endpoint_and_its_port(void **state)
{
	rig_link(rig.host[1], 4, SPEED_EDR, 1024);
	add_endpoint_at_host_1();
	assert_int_equal(send_as_added(ask_path(1, 2) + 24), 0);
	assert_int_equal(get16(rig_record(0) + 42), ADDED_LID);
	assert_int_equal(get16(rig_record(0) + 50), RED);
	assert_int_equal(rig_record(0)[54] & 0x3f, 3); /* The MTU of host 1's link. */
	assert_int_equal(send_as_added(ask_path(1, 3) + 24), 0x300);
	ask_path(1, 2);
	assert_int_equal(rig_send(), 0x300);
}

static void test_a_reused_index_inherits_no_registration(void **state)
{
	uint32_t added = add_endpoint_at_host_1();

	tenants_set_policy(2048);
	assert_int_equal(send_as_added(tenants_ask_service(1, SET, 5, RED) + 8), 0);
	assert_int_equal(send_as_added(tenants_ask_join(1, SET, IPV4_OF(RED), BROADCAST_LOW) + 16),
			 0);

	const struct group *broadcast = tenants_group(IPV4_OF(RED), BROADCAST_LOW);

	assert_int_equal(tenants_count(2, SERVICE, 0), 1);
	assert_int_equal(group_member_port(rig.fabric, &broadcast->members[0]), rig.host[1]);

	/* No view shows it absent, and it returns with the same GUID, LID and index. */
	fabric_remove_endpoint(rig.fabric, added);
	assert_int_equal(add_endpoint_at_host_1(), added);
	assert_int_equal(tenants_count(2, SERVICE, 0), 0);
	assert_int_equal(broadcast->member_count, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_paths_go_by_the_endpoint_and_its_port),

		rig_test(test_a_reused_index_inherits_no_registration),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
