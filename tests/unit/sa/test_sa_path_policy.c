/* Paths under partitions, QoS and aliases; and MultiPathRecords. */
#include "tests/unit/sa/sa_rig.h"

enum { GET_MULTI = 0x14, BY_GIDS = 0xc, BY_SERVICE = 0x3, BY_PKEY = 0x2000, BY_SL = 0x8000 };

/* Host 0 manages. Host 1 is a full member of partition 5, and hosts 2 and 3 are limited ones. */
static void make_tenants(void)
{
	static const uint16_t keys[HOSTS][2] = {
		{ 0xffff }, { 0x7fff, 0x8005 }, { 0x7fff, 0x0005 }, { 0x7fff, 0x0005 }
	};
	struct partition tenant = { .name = (char *)"tenant", .pkey = 5, .sl = 2 };
	struct policy *policy = policy_create(&tenant, 1, &(struct error){ 0 });

	sa_set_policy(rig.sa, policy);
	policy_put(policy);
	rig.pkey_tables = pkey_tables_create(rig.fabric->endpoint_count);
	for (unsigned host = 0; host < HOSTS; host++)
		pkey_tables_add(rig.pkey_tables, rig.fabric->ports[rig.host[host]].endpoint,
				keys[host], host ? 2 : 1);
	pkey_tables_close(rig.pkey_tables);
	rig_publish();
}

static uint8_t *ask(unsigned requester, unsigned from, unsigned to, uint64_t mask)
{
	uint8_t *record = rig_request(requester, GET, 0x35, BY_GIDS | mask);

	rig_put_gid(record + 8, to);
	rig_put_gid(record + 24, from);
	return record;
}

static void expect_path(uint16_t pkey, unsigned sl)
{
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get16(rig_record(0) + 50), pkey);
	assert_int_equal(rig_record(0)[53] & 15, sl);
}

static void test_keys_are_shared_pairwise(void **state)
{
	make_tenants();
	ask(1, 1, 2, 0);
	expect_path(0x8005, 2);
	ask(2, 2, 1, 0);
	expect_path(0x0005, 2);
	ask(2, 2, 0, 0);
	expect_path(0x7fff, 0);
	ask(2, 2, 2, 0);
	expect_path(0x7fff, 0);
	put16(ask(2, 2, 1, BY_PKEY) + 50, 0x8005);
	expect_path(0x8005, 2);
	put16(ask(2, 2, 1, BY_PKEY) + 50, 0xffff);
	assert_int_equal(rig_send(), 0x300);
	ask(0, 2, 3, 0);
	assert_int_equal(rig_send(), 0x300);
	ask(3, 1, 2, 0);
	assert_int_equal(rig_send(), 0x300);
	/* Not even whether a hidden GID goes with a LID. */
	put16(ask(2, 2, 3, 0x10) + 40, HOST_LID(1));
	assert_int_equal(rig_send(), 0x300);
	rig_request(2, GET_TABLE, 0x35, 0);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig_table_size(), 9);
	/* The switches have no keys yet. */
	put16(rig_request(1, GET, 0x35, 0x10) + 40, SWITCH_LID(LEFT));
	assert_int_equal(rig_send(), SILENT);
}

static void test_the_sl(void **state)
{
	struct qos_range service = { 0x0100000000000010, 0x0100000000000020, 6 };

	make_tenants();
	rig.config.qos = (struct qos){ .enabled = true, .services = &service, .service_count = 1 };
	put64(ask(1, 1, 2, BY_SERVICE), service.last_id);
	expect_path(0x8005, 6);
	put64(ask(1, 1, 2, BY_SERVICE | BY_SL), service.last_id);
	assert_int_equal(rig_send(), 0x300);
	put64(ask(1, 1, 2, BY_SERVICE), service.last_id + 1);
	expect_path(0x8005, 2);
	ask(1, 1, 2, BY_SL)[53] = 3;
	expect_path(0x8005, 3);
	for (int type = QOS_ADAPTER; type <= QOS_ROUTER; type++) {
		rig.config.qos.ports[type].sl2vl[2] = QOS_DROP;
		ask(1, 1, 2, 0);
		assert_int_equal(rig_send(), type <= QOS_SWITCH ? 0x300 : 0);
		rig.config.qos.ports[type].sl2vl[2] = 0;
	}
}

static void test_aliases_are_ends(void **state)
{
	uint8_t *record = ask(1, 1, 2, 0);

	aliases_set(&rig.aliases, HOST_GUID(1), 1, 0xa1);
	aliases_set(&rig.aliases, HOST_GUID(3), 9, 0xa3);
	put64(record + 16, 0xa3);
	put64(record + 32, 0xa1);
	assert_int_equal(rig_send(), 0);
	assert_memory_equal(rig_record(0) + 8, record + 8, 32);
	assert_int_equal(get32(rig_record(0) + 40), HOST_LID(3) << 16 | HOST_LID(1));
}

/* From hosts 0 and 1 to hosts 2 and 3. */
static uint8_t *ask_multi(unsigned requester, uint64_t mask)
{
	uint8_t *record = rig_request(requester, GET_MULTI, 0x3a, 0x180000 | mask);

	record[15] = record[16] = 2;
	for (unsigned host = 0; host < HOSTS; host++)
		rig_put_gid(record + 24 + 16 * host, host);
	return record;
}

static void test_multipath(void **state)
{
	ask_multi(1, 0);
	assert_int_equal(rig_send_packet(56 + 24 + 64, false), 0);
	assert_int_equal(get16(rig.reply + 16), 0x35);
	assert_int_equal(rig_table_size(), 4);
	assert_int_equal(rig_send_packet(56 + 24 + 63, false), 0x200);

	uint8_t *record = ask_multi(1, 0xc40);

	record[5] = 2;
	record[10] = 0x83; /* Exactly 1024. */
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig_table_size(), 2);
	for (unsigned i = 0; i < 2; i++) {
		assert_int_equal(get32(rig_record(i) + 40), HOST_LID(2 + i) << 16 | HOST_LID(i));
		assert_int_equal(rig_record(i)[54], 0x83);
	}
	record = ask_multi(1, 0x210000);
	record[13] = 0x11;
	record[23] = 0x88;
	assert_int_equal(rig_send(), 0);
	assert_int_equal(get64(rig_record(3)), 0x1100000000000088);
	ask_multi(1, 0x10000);
	assert_int_equal(rig_send(), 0x600);
	ask_multi(1, 0)[16] = 0;
	assert_int_equal(rig_send(), 0x200);
	make_tenants();
	ask_multi(2, 0);
	assert_int_equal(rig_send(), 0x500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		rig_test(test_keys_are_shared_pairwise),
		rig_test(test_the_sl),
		rig_test(test_aliases_are_ends),
		rig_test(test_multipath),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
