#include "sa/sync/restore.h"
#include "tests/unit/sa/sa_tenants.h"

enum { ANY = 0xffff, INFORM_RECORD = 0xf3, QPN = 0x4711 };

/* Reports by host, and the last that each got. */
static struct inbox {
	unsigned count;
	uint8_t mad[256];
	struct mad_address to;
} inboxes[HOSTS];
static int (*send_reply)(struct sm_io *io, const struct mad_packet *packet);

static int take_report(struct sm_io *io, const struct mad_packet *packet)
{
	if (packet->bytes[3] != 0x06)
		return send_reply(io, packet);

	struct inbox *inbox = &inboxes[packet->address.lid / HOST_LID(0) - 1];

	assert_int_equal(packet->length, 256);
	assert_true(packet->timeout_ms > 0); /* Or the kernel would drop the answer. */
	inbox->count++;
	inbox->to = packet->address;
	memcpy(inbox->mad, packet->bytes, 256);
	return 0;
}

static int setup(void **state)
{
	rig_setup(state);
	memset(inboxes, 0, sizeof(inboxes));
	send_reply = rig.io.send;
	rig.io.send = take_report;
	for (unsigned host = 0; host < HOSTS; host++)
		rig.fabric->ports[rig.host[host]].state = PORT_ACTIVE;
	rig_publish();
	return 0;
}

static int subscribe_from(unsigned host, uint32_t qpn, uint16_t trap, uint64_t key)
{
	uint8_t *info = rig_request(host, SET, 0x03, 0);

	rig.from.qpn = qpn;
	put64(rig.request + 36, key);
	put16(info + 16, 0xffff);
	info[22] = info[23] = 1;
	put16(info + 24, trap == 64 ? 3 : ANY);
	put16(info + 26, trap);
	put32(info + 28, 0x999 << 8); /* Ignored: nobody can aim Reports at another QP. */
	put32(info + 32, trap == 64 ? 4 : 0xffffff);
	return rig_send();
}

static void subscribe(unsigned host, uint16_t trap)
{
	assert_int_equal(subscribe_from(host, QPN, trap, 0), 0);
}

static void pass_ms(unsigned ms)
{
	for (unsigned i = 0; i < ms; i++) {
		rig.now_us += MILLISECONDS(1);
		assert_true(sa_run(rig.sa) > rig.now_us);
	}
}

static void acknowledge(unsigned host, unsigned sender)
{
	rig_request(sender, 0x86, 0x02, 0);
	memcpy(rig.request + 8, inboxes[host].mad + 8, 8);
	assert_int_equal(rig_send(), SILENT);
}

static void expect(unsigned host, unsigned count, uint16_t trap, uint64_t guid)
{
	pass_ms(10);
	assert_int_equal(inboxes[host].count, count);
	assert_int_equal(get16(inboxes[host].mad + 56 + 4), trap);
	assert_int_equal(get64(inboxes[host].mad + 56 + 24), guid);
	acknowledge(host, host);
}

static void restart(unsigned host)
{
	fabric_edit_endpoint(rig.fabric, rig.host[host])->restarts++;
	rig_publish();
}

static void test_srp_daemon_hears_of_a_port_once_it_is_active(void **state)
{
	subscribe(1, 64);
	rig.fabric->ports[rig.host[2]].state = PORT_ARMED;
	restart(2);
	pass_ms(10);
	assert_int_equal(inboxes[1].count, 0);
	rig.fabric->ports[rig.host[2]].state = PORT_ACTIVE;
	rig_publish();
	assert_true(sa_reports_due(rig.sa) <= rig.now_us);
	expect(1, 1, 64, HOST_GUID(2));
	assert_int_equal(get32(inboxes[1].mad + 56), 0x83000004);
	assert_int_equal(get16(inboxes[1].mad + 56 + 6), HOST_LID(0));
	assert_int_equal(get64(inboxes[1].mad + 56 + 72), HOST_GUID(0));
	assert_true(inboxes[1].to.qpn == QPN && inboxes[1].to.pkey_index == 2);
	pass_ms(5000);
	assert_int_equal(inboxes[1].count, 1);
	assert_int_equal(sa_run(rig.sa), NO_DEADLINE);
}

static void test_only_the_subscriber_can_end_the_wait_for_a_report(void **state)
{
	for (uint32_t qpn = 1; qpn <= 17; qpn++)
		assert_int_equal(subscribe_from(1, qpn, ANY, 0), 0);
	restart(2);
	pass_ms(20);
	assert_int_equal(inboxes[1].count, 16);
	acknowledge(1, 3);
	pass_ms(20);
	assert_int_equal(inboxes[1].count, 16);
	acknowledge(1, 1);
	pass_ms(20);
	assert_int_equal(inboxes[1].count, 17);
}

static void test_an_unresponsive_subscriber_delays_nobody(void **state)
{
	subscribe(1, ANY);
	subscribe(3, ANY);
	restart(2);
	expect(3, 1, 65, HOST_GUID(2));
	expect(3, 2, 64, HOST_GUID(2));
	acknowledge(1, 3);
	pass_ms(20000);
	assert_int_equal(inboxes[1].count, 4 + 1);
	assert_int_equal(sa_run(rig.sa), NO_DEADLINE);
}

/* The subscriptions of 100 killed programs, on a port that stays up. */
static void test_dead_subscriptions_leave_room_for_the_living(void **state)
{
	for (uint32_t qpn = 1; qpn <= 100; qpn++)
		assert_int_equal(subscribe_from(1, qpn, 64, 0), 0);
	restart(2);
	for (unsigned second = 0, before = 0; second < 60; second++, before = inboxes[1].count) {
		pass_ms(1000);
		assert_in_range(inboxes[1].count - before, 0, 16);
	}
	assert_int_equal(inboxes[1].count, 4 * 100);
	subscribe(3, 64);
	for (unsigned count = 1; count <= 100; count++) {
		restart(2);
		expect(3, count, 64, HOST_GUID(2));
	}
	assert_int_equal(inboxes[1].count, 4 * 100 + 2);
}

static void test_tenants_hear_only_of_their_own(void **state)
{
	tenants_set_policy(2048);
	tenants_give_keys(0, RED, RED, BLUE);
	subscribe(1, ANY);
	subscribe(3, ANY);
	assert_int_equal(tenants_count(3, INFORM_RECORD, 0), 1);
	assert_int_equal(get32(rig_record(0) + 52) >> 8, 0);
	assert_int_equal(tenants_count(0, INFORM_RECORD, 1), 2);
	assert_int_equal(get32(rig_record(0) + 52) >> 8, QPN);

	assert_int_equal(tenants_join(2, IPV4_OF(RED), 7), 0);
	expect(1, 1, 66, 7);
	fabric_disconnect(rig.fabric, rig.host[2]);
	tenants_give_keys(0, RED, 0, BLUE);
	expect(1, 2, 65, HOST_GUID(2));
	expect(1, 3, 67, 7);
	assert_int_equal(inboxes[3].count, 0);
}

static void trap_from(unsigned host, uint16_t number)
{
	uint8_t notice[64];

	memset(notice, 0x77, sizeof(notice));
	put32(notice, 0x82000001);
	put16(notice + 4, number);
	sa_forward_trap(rig.sa, rig.host[host], notice);
}

static void test_key_traps_are_for_the_trusted_and_hold_no_key(void **state)
{
	assert_int_equal(subscribe_from(1, QPN, 256, 0), 0x200);
	assert_int_equal(subscribe_from(0, QPN, 256, 1), 0);
	subscribe(1, ANY);
	trap_from(2, 256);
	trap_from(2, 259);
	trap_from(2, 65);
	trap_from(2, 144);
	expect(0, 1, 256, 0);
	expect(1, 1, 144, UINT64_C(0x7777777777777777));
	assert_int_equal(get16(inboxes[1].mad + 56 + 6), HOST_LID(2));
	assert_int_equal(get64(inboxes[1].mad + 56 + 72), HOST_GUID(2));

	for (int i = 0; i < 100; i++)
		trap_from(3, 144);
	for (int i = 0; i < 100; i++) {
		pass_ms(10);
		acknowledge(1, 1);
	}
	assert_int_equal(inboxes[1].count, 1 + 20);
}

static void test_subscriptions_are_limited_and_end(void **state)
{
	for (uint32_t qpn = 1; qpn <= 257; qpn++)
		assert_int_equal(subscribe_from(1, qpn, 64, 0), qpn <= 256 ? 0 : 0x100);
	assert_int_equal(subscribe_from(1, 5, 64, 0), 0);
	rig.request[56 + 23] = 0;
	put32(rig.request + 56 + 28, 5 << 8);
	assert_int_equal(rig_send(), 0);
	assert_int_equal(rig_send(), 0x200);
	subscribe(1, 64);

	restart(2);
	rig.now_us += SECONDS(1);
	sa_run(rig.sa);
	pass_ms(4);
	assert_int_equal(inboxes[1].count, 16);
	pass_ms(150000);
	assert_int_equal(inboxes[1].count, 4 * 256);
	assert_int_equal(subscribe_from(1, 300, 64, 0), 0);
	assert_int_equal(tenants_count(0, INFORM_RECORD, 0), 256);
	restart(1);
	assert_int_equal(tenants_count(0, INFORM_RECORD, 0), 0);
}

static void test_a_subscriber_that_falls_behind_loses_the_oldest(void **state)
{
	subscribe(1, 144);
	for (int i = 0; i < 65536 + 10; i++) {
		rig.now_us += MILLISECONDS(100);
		trap_from(2, 144);
	}
	pass_ms(1);
	assert_int_equal(inboxes[1].count, 1);
	assert_contains(rig.warning, "misses up to 10");
}

static uint16_t own_keys[3];

static bool recall_own_keys(const struct attr_cache *cache, uint32_t end_port,
			    struct cached_pkeys *table)
{
	*table = (struct cached_pkeys){ own_keys, sizeof(own_keys) / sizeof(*own_keys) };
	return true;
}

static void test_reports_keep_their_partition_when_our_keys_move(void **state)
{
	struct journal rows = { 0 };

	rig.attr_cache.pkeys = recall_own_keys;
	memcpy(own_keys, (uint16_t[]){ 0x8010, 0xffff, 0x8020 }, sizeof(own_keys));
	rig.fabric->ports[rig.host[3]].state = PORT_INIT;
	rig_publish();
	sa_set_journal(rig.sa, &rows);
	subscribe(1, 64);
	sa_set_journal(rig.sa, NULL);

	uint16_t key = own_keys[rig.from.pkey_index];

	/* It subscribes anew in another partition, which the stored row then replaces. */
	memcpy(own_keys, (uint16_t[]){ 0xffff, 0x8020, 0x8010 }, sizeof(own_keys));
	subscribe(1, 64);
	sa_restore(rig.sa, &rows);
	rig.fabric->ports[rig.host[3]].state = PORT_ACTIVE;
	rig_publish();
	pass_ms(20);
	assert_int_equal(inboxes[1].count, 1);
	assert_int_equal(own_keys[inboxes[1].to.pkey_index], key);
	assert_int_not_equal(inboxes[1].to.pkey_index, rig.from.pkey_index);
	journal_release(&rows);
}

#define report_test(test) cmocka_unit_test_setup_teardown(test, setup, rig_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		report_test(test_srp_daemon_hears_of_a_port_once_it_is_active),
		report_test(test_only_the_subscriber_can_end_the_wait_for_a_report),
		report_test(test_an_unresponsive_subscriber_delays_nobody),
		report_test(test_dead_subscriptions_leave_room_for_the_living),
		report_test(test_tenants_hear_only_of_their_own),
		report_test(test_key_traps_are_for_the_trusted_and_hold_no_key),
		report_test(test_subscriptions_are_limited_and_end),
		report_test(test_reports_keep_their_partition_when_our_keys_move),
		report_test(test_a_subscriber_that_falls_behind_loses_the_oldest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
