/*
 * The emulated MAD layer of Linux, except RMPP (see test_sim_rmpp.c). Host 1 sends requests to host
 * 0.
 */
#include <errno.h>

#include "mad/capabilities.h"
#include "mad/smp.h"
#include "sim/faults.h"
#include "sim/tables.h"
#include "tests/unit/sim/kernel_rig.h"
#include "tests/unit/unit.h"

enum { SA = UMAD_CLASS_SUBN_ADM, DIRECTED = UMAD_CLASS_SUBN_DIRECTED_ROUTE, VENDOR = 0x30 };
enum { GET = UMAD_METHOD_GET, SET = UMAD_METHOD_SET };

static struct sim_file *server, *client;
static struct krig_message out, in;

static int start(void **state)
{
	krig_start("tree:2,2,1");
	server = krig_agent(0, SA, METHOD(GET));
	client = krig_agent(1, SA, 0);
	krig_request(&out, 0, SA, GET, 7);
	return 0;
}

static void send_from(struct sim_file *file, const struct krig_message *message)
{
	assert_int_equal(krig_write(file, message, MAD_SIZE), 0);
	krig_run_ms(1);
}

/* Passes a request to the server, and leaves the unsent response in `in`. */
static void ask_and_turn_around(void)
{
	send_from(client, &out);
	assert_int_equal(krig_read(server, &in), MAD_SIZE);
	in.mad[MAD_METHOD] = UMAD_METHOD_GET_RESP;
}

static bool reply_gets_through(void)
{
	static struct krig_message reply;

	send_from(server, &in);
	return krig_read(client, &reply) == MAD_SIZE;
}

static int add_agent(struct sim_file *file, struct sim_registration registration)
{
	return sim_file_register(file, &registration);
}

static void directed_request(uint16_t attribute, struct dr_path path)
{
	out = (struct krig_message){ .timeout_ms = 100, .addr.lid = PERMISSIVE_LID };
	smp_build(out.mad, GET, attribute, 0, 9, &path);
}

static bool is_sm(unsigned host)
{
	return krig.fabric->ports[krig_host(host)].capabilities & CAP_IS_SM;
}

static void a_method_has_one_owner_on_a_port(void **state)
{
	struct sim_file *other = krig_open(0);
	struct sim_registration older = krig_registration(SA, METHOD(GET));

	assert_int_equal(add_agent(other, krig_registration(SA, METHOD(GET) | METHOD(SET))),
			 -EINVAL);
	assert_int_equal(add_agent(other, krig_registration(SA, METHOD(SET))), 0);
	older.class_version = 1;
	assert_int_equal(add_agent(other, older), 1);
	assert_int_equal(add_agent(client, krig_registration(SA, METHOD(GET))), 1);
	assert_int_equal(sim_file_unregister(server, 0), 0);
	assert_int_equal(sim_file_unregister(server, 0), -EINVAL);
	assert_int_equal(add_agent(other, krig_registration(SA, METHOD(GET))), 2);
}

static void ask_hosts(struct sim_file *file, unsigned host, unsigned count)
{
	static uint32_t tid;

	while (count--) {
		krig_request(&out, host, UMAD_CLASS_SUBN_LID_ROUTED, GET, ++tid);
		put16(out.mad + MAD_ATTRIBUTE, UMAD_SM_ATTR_NODE_INFO);
		assert_int_equal(krig_write(file, &out, MAD_SIZE), 0);
	}
}

static void an_smp_is_outstanding_until_its_reply_or_timeout_or_a_link_goes(void **state)
{
	struct sim_file *file = krig_agent(1, UMAD_CLASS_SUBN_LID_ROUTED, 0);
	const struct sim_stats *stats = sim_stats(krig.sim);

	sim_mute(krig.sim, krig.fabric->ports[krig_host(2)].node, true);
	ask_hosts(file, 2, 3);
	ask_hosts(file, 3, 2);
	ask_hosts(krig_agent(0, UMAD_CLASS_SUBN_LID_ROUTED, 0), 2, 1);
	krig_run_ms(50);
	ask_hosts(file, 3, 2);
	assert_int_equal(stats->most_outstanding, 5);
	assert_int_equal(stats->most_outstanding_at_agent, 3);
	ask_hosts(file, 2, 1);
	krig_run_ms(200);
	ask_hosts(file, 2, 4);
	krig_run_ms(1);
	sim_unlink(krig.sim, krig_host(2));
	ask_hosts(file, 3, 4);
	assert_int_equal(stats->most_outstanding, 6);
	assert_int_equal(stats->most_outstanding_at_agent, 4);
}

static void an_sa_agent_awaits_16_responses_and_queues_further_requests(void **state)
{
	struct sim_file *file = krig_agent(0, UMAD_CLASS_SUBN_ADM, 0);
	size_t before = krig.packet_count;

	for (uint32_t tid = 1; tid <= 20; tid++) {
		krig_request(&out, 2, UMAD_CLASS_SUBN_ADM, UMAD_METHOD_REPORT, tid);
		assert_int_equal(krig_write(file, &out, MAD_SIZE), 0);
	}
	krig_run_ms(99);
	assert_int_equal(krig.packet_count - before, 16);
	assert_int_equal(krig_write(file, &out, MAD_SIZE), -EINVAL);
	krig_run_ms(99);
	assert_int_equal(krig.packet_count - before, 20);
	for (int i = 0; i < 16; i++)
		assert_int_equal(krig_read(file, &out), MAD_HEADER_SIZE);
	assert_int_equal(krig_read(file, &out), -EAGAIN);
}

static void the_limit_on_awaited_responses_follows_the_agents_class(void **state)
{
	static const struct {
		uint8_t agent_class, mad_class;
		unsigned sent;
	} cases[] = { { 0, SA, 128 },
		      { UMAD_CLASS_CM, UMAD_CLASS_CM, 128 },
		      { UMAD_CLASS_SUBN_LID_ROUTED, UMAD_CLASS_SUBN_LID_ROUTED, 128 },
		      { 0, UMAD_CLASS_SNMP, 130 },
		      { UMAD_CLASS_SNMP, SA, 130 } };

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		struct sim_file *file = krig_agent(0, cases[i].agent_class, 0);

		krig.packet_count = 0;
		for (uint32_t tid = 1; tid <= 130; tid++) {
			krig_request(&out, 2, cases[i].mad_class, UMAD_METHOD_TRAP, tid);
			assert_int_equal(krig_write(file, &out, MAD_SIZE), 0);
		}
		krig_run_ms(99);
		assert_int_equal(krig.packet_count, cases[i].sent);
		krig_run_ms(1000);
		assert_int_equal(krig.packet_count, 130);
	}
}

static void a_retry_waits_behind_the_queued_requests(void **state)
{
	for (uint32_t tid = 1; tid <= 32; tid++) {
		krig_request(&out, 2, SA, UMAD_METHOD_REPORT, tid);
		out.retries = 1;
		assert_int_equal(krig_write(client, &out, MAD_SIZE), 0);
	}
	krig_run_ms(1000);
	assert_int_equal(krig.packet_count, 64);
	for (unsigned i = 0; i < 64; i++)
		assert_int_equal(get32(krig.packets[i].mad + MAD_TID_LOW), i % 32 + 1);
}

static void a_file_has_32_agents(void **state)
{
	for (int id = 1; id < 32; id++)
		assert_int_equal(add_agent(client, krig_registration(0, 0)), id);
	assert_int_equal(add_agent(client, krig_registration(0, 0)), -ENOMEM);
}

static void bad_registrations_are_refused(void **state)
{
	const struct sim_registration bad[] = {
		{ .qpn = 2 },
		{ .qpn = 0, .mgmt_class = SA },
		{ .qpn = 1, .mgmt_class = DIRECTED },
		{ .qpn = 0, .mgmt_class = DIRECTED, .rmpp_version = 1 },
		{ .qpn = 1, .mgmt_class = SA, .rmpp_version = 2 },
		{ .qpn = 1, .mgmt_class = SA, .flags = 2 },
		{ .qpn = 1, .mgmt_class = VENDOR },
		{ .qpn = 1, .mgmt_class = 0x50 },
		{ .qpn = 1, .flags = UMAD_USER_RMPP },
	};

	for (size_t i = 0; i < sizeof(bad) / sizeof(*bad); i++)
		assert_int_equal(add_agent(client, bad[i]), -EINVAL);
}

static void a_split_device_has_one_qp(void **state)
{
	struct sim_file *smi = sim_file_open(krig.kernel, krig_host(2), SIM_QP0, NULL);
	struct sim_file *gsi = sim_file_open(krig.kernel, krig_host(2), SIM_QP1, NULL);

	assert_int_equal(add_agent(smi, krig_registration(SA, 0)), -EPROTONOSUPPORT);
	assert_int_equal(add_agent(gsi, krig_registration(DIRECTED, 0)), -EPROTONOSUPPORT);
	assert_int_equal(add_agent(smi, krig_registration(DIRECTED, 0)), 0);
	assert_int_equal(add_agent(gsi, krig_registration(SA, 0)), 0);
	sim_file_close(smi);
	sim_file_close(gsi);
}

static void vendor_requests_go_by_oui(void **state)
{
	struct sim_registration vendor = krig_registration(VENDOR, METHOD(GET));

	vendor.oui = 0x001405;
	assert_int_equal(add_agent(server, vendor), 1);
	assert_int_equal(add_agent(server, vendor), -EINVAL);
	vendor.oui = 0x0002c9;
	assert_int_equal(add_agent(server, vendor), 2);
	krig_request(&out, 0, VENDOR, GET, 1);
	put32(out.mad + 36, 0x001405);
	ask_and_turn_around();
	assert_int_equal(in.agent, 1);
}

static void unclaimed_gets_and_sets_are_answered(void **state)
{
	out.mad[MAD_METHOD] = SET;
	send_from(client, &out);
	assert_int_equal(krig_read(client, &in), MAD_SIZE);
	assert_int_equal(in.mad[MAD_METHOD], UMAD_METHOD_GET_RESP);
	assert_int_equal(get16(in.mad + MAD_STATUS), 0x000c);

	out.mad[MAD_METHOD] = GET;
	out.mad[MAD_CLASS_VERSION] = 1;
	send_from(client, &out);
	assert_int_equal(krig_read(client, &in), MAD_SIZE);
	assert_int_equal(get16(in.mad + MAD_STATUS), 0x000c);

	krig_request(&out, 0, SA, UMAD_SA_METHOD_GET_TABLE, 7);
	send_from(client, &out);
	assert_int_equal(krig_read(client, &in), -EAGAIN);
	assert_int_equal(krig_read(server, &in), -EAGAIN);
}

static void an_smp_of_no_hops_is_not_repeated_and_never_times_out(void **state)
{
	struct sim_file *asker = krig_agent(1, DIRECTED, 0);

	krig.sim->nodes[krig.fabric->ports[krig_host(1)].node].mute = true;
	directed_request(UMAD_SM_ATTR_NODE_INFO, (struct dr_path){ 0 });
	out.retries = 2;
	send_from(asker, &out);
	krig_run_ms(10000);
	assert_int_equal(krig.sim->stats.drops[SIM_DROP_FAULT], 1);
	assert_int_equal(krig_read(asker, &in), -EAGAIN);
}

static void only_sminfo_goes_to_the_program(void **state)
{
	struct sim_file *asker = krig_agent(1, DIRECTED, 0);
	struct dr_path to_host0 = { 2, { 0, 1, 1 } };

	assert_int_equal(sim_issm_open(krig.kernel, krig_host(0), &krig.files[krig.file_count++]),
			 0);
	directed_request(UMAD_SM_ATTR_SM_INFO, to_host0);
	send_from(asker, &out);
	assert_int_equal(krig_read(asker, &in), MAD_SIZE);
	assert_int_equal(get16(in.mad + MAD_STATUS), 0x800c);

	struct sim_file *manager = krig_agent(0, DIRECTED, METHOD(GET));

	send_from(asker, &out);
	assert_int_equal(krig_read(manager, &in), MAD_SIZE);
	smp_turn_around(in.mad, 0);
	send_from(manager, &in);
	assert_int_equal(krig_read(asker, &in), MAD_SIZE);
	assert_int_equal(get16(in.mad + MAD_STATUS), 0x8000);

	directed_request(UMAD_SM_ATTR_NODE_INFO, to_host0);
	send_from(asker, &out);
	assert_int_equal(krig_read(manager, &in), -EAGAIN);
	assert_int_equal(krig_read(asker, &in), MAD_SIZE);

	directed_request(0xfff0, to_host0);
	send_from(asker, &out);
	assert_int_equal(krig_read(manager, &in), -EAGAIN);
	assert_int_equal(krig_read(asker, &in), MAD_SIZE);
	assert_int_equal(get16(in.mad + MAD_STATUS), 0x800c);
}

static void the_wrong_m_key_fails_the_write_of_an_smp_of_no_hops(void **state)
{
	struct sim_file *asker = krig_agent(1, DIRECTED, 0);
	struct sim_settings *set = &krig.sim->ports[krig_host(1)].set;

	set->m_key = 5;
	set->protection = 2;
	directed_request(UMAD_SM_ATTR_NODE_INFO, (struct dr_path){ 0 });
	assert_int_equal(krig_write(asker, &out, MAD_SIZE), -EINVAL);
	krig_run_ms(1000);
	assert_int_equal(set->violations[SIM_BAD_M_KEY], 1);
	assert_int_equal(krig_read(asker, &in), -EAGAIN);
	put64(out.mad + SMP_M_KEY, 5);
	send_from(asker, &out);
	assert_int_equal(krig_read(asker, &in), MAD_SIZE);
}

static void a_manager_gets_no_trap_from_its_own_adapter(void **state)
{
	struct sim_file *manager =
		krig_agent(0, UMAD_CLASS_SUBN_LID_ROUTED, METHOD(UMAD_METHOD_TRAP));

	for (unsigned host = 0; host < 2; host++)
		assert_int_equal(sim_raise_trap(krig.sim, krig_host(host), 144), 0);
	krig_run_ms(1000);
	assert_int_equal(krig.packet_count, 2);
	assert_int_equal(krig_read(manager, &in), MAD_SIZE);
	assert_int_equal(be16toh(in.addr.lid), krig_lid(1));
	assert_int_equal(krig_read(manager, &in), -EAGAIN);
}

static void a_bad_route_fails_the_write(void **state)
{
	struct sim_file *asker = krig_agent(1, DIRECTED, 0);

	directed_request(UMAD_SM_ATTR_NODE_INFO, (struct dr_path){ 1, { 0, 2 } });
	assert_int_equal(krig_write(asker, &out, MAD_SIZE), -EINVAL);
	krig_run_ms(1000);
	assert_int_equal(krig_read(asker, &in), -EAGAIN);
}

static void bad_writes_are_refused(void **state)
{
	assert_int_equal(krig_write(client, &out, MAD_HEADER_SIZE), -EINVAL);
	assert_int_equal(krig_write(client, &out, MAD_SIZE + 1), -EINVAL);
	assert_int_equal(krig_write(client, &out, SA_DATA - 1), -EINVAL);
	assert_int_equal(krig_write(client, &out, SA_DATA), 0);
	out.agent = 31;
	assert_int_equal(krig_write(client, &out, MAD_SIZE), -EIO);
	out.agent = 32;
	assert_int_equal(krig_write(client, &out, MAD_SIZE), -EINVAL);
}

static void the_kernel_overwrites_the_upper_half_of_the_tid(void **state)
{
	put32(out.mad + MAD_TID, 0xdeadbeef);
	ask_and_turn_around();

	uint32_t upper = get32(in.mad + MAD_TID);

	assert_int_not_equal(upper, 0xdeadbeef);
	assert_int_equal(get32(in.mad + MAD_TID_LOW), 7);
	put32(in.mad + MAD_TID, 0);
	assert_false(reply_gets_through());
	put32(in.mad + MAD_TID, upper);
	assert_true(reply_gets_through());
}

static void timeout_0_loses_the_reply(void **state)
{
	out.timeout_ms = 0;
	ask_and_turn_around();
	assert_false(reply_gets_through());
}

static void duplicate_and_late_replies_are_dropped(void **state)
{
	ask_and_turn_around();
	assert_true(reply_gets_through());
	assert_false(reply_gets_through());
	ask_and_turn_around();
	krig_run_ms(100);
	assert_int_equal(krig_read(client, &out), MAD_HEADER_SIZE);
	assert_false(reply_gets_through());
}

static void a_timeout_follows_the_retries_with_only_the_header(void **state)
{
	out.retries = 2;
	send_from(client, &out);
	krig_run_ms(298);
	assert_int_equal(krig.packet_count, 3);
	assert_memory_equal(krig.packets[0].mad, krig.packets[2].mad, MAD_SIZE);
	assert_int_equal(krig_read(client, &in), -EAGAIN);
	krig_run_ms(1);
	assert_int_equal(krig_read(client, &in), MAD_HEADER_SIZE);
	assert_int_equal(in.status, ETIMEDOUT);
	assert_memory_equal(in.mad, krig.packets[0].mad, MAD_HEADER_SIZE);
}

static void other_send_failures_make_no_event(void **state)
{
	out.addr.pkey_index = SIM_MAX_PKEYS;
	send_from(client, &out);
	krig_run_ms(10000);
	assert_int_equal(krig.wakes, 0);
}

static void a_response_with_a_timeout_is_resent_and_times_out(void **state)
{
	ask_and_turn_around();
	in.timeout_ms = 10;
	in.retries = 1;
	send_from(server, &in);
	assert_int_equal(krig_write(server, &in, MAD_SIZE), -EINVAL);
	krig_run_ms(20);
	assert_int_equal(krig.packet_count, 3);
	assert_int_equal(krig_read(server, &in), MAD_HEADER_SIZE);
	assert_int_equal(in.status, ETIMEDOUT);
}

static void an_outstanding_tid_cannot_be_used_again(void **state)
{
	ask_and_turn_around();
	out.addr.lid = htobe16(krig_lid(2));
	assert_int_equal(krig_write(client, &out, MAD_SIZE), -EINVAL);
	assert_true(reply_gets_through());
	assert_int_equal(krig_write(client, &out, MAD_SIZE), 0);
}

static void a_received_address_block_addresses_the_sender(void **state)
{
	fabric_edit_endpoint(krig.fabric, krig_host(0))->lmc =
		fabric_edit_endpoint(krig.fabric, krig_host(1))->lmc = 2;
	sim_pkey_table(krig.sim, krig_host(0))[5] = 0x8012;
	sim_pkey_table(krig.sim, krig_host(1))[2] = 0x0012;
	out.addr.lid = htobe16(krig_lid(0) + 2);
	out.addr.path_bits = 1;
	out.addr.sl = 3;
	out.addr.pkey_index = 2;
	out.addr.qkey = htobe32(0x1234);
	ask_and_turn_around();
	assert_int_equal(krig.packets[0].qkey, UMAD_QKEY);
	assert_int_equal(be16toh(in.addr.lid), krig_lid(1) + 1);
	assert_int_equal(be32toh(in.addr.qpn), 1);
	assert_int_equal(in.addr.path_bits, 2);
	assert_int_equal(in.addr.sl, 3);
	assert_int_equal(in.addr.pkey_index, 5);

	in.addr.lid = htobe16(krig_lid(1));
	assert_false(reply_gets_through());
	in.addr.lid = htobe16(krig_lid(1) + 1);
	assert_true(reply_gets_through());
}

static void a_reply_needs_a_grh_if_the_request_had_one(void **state)
{
	out.addr.grh_present = 1;
	out.addr.flow_label = htobe32(0x12345);
	gid_put(out.addr.gid, LINK_LOCAL_PREFIX, 0x0200000000000002);
	out.addr.gid_index = 1;
	assert_int_equal(krig_write(client, &out, MAD_SIZE), -EINVAL);
	out.addr.gid_index = 0;
	ask_and_turn_around();
	assert_true(in.addr.grh_present);
	assert_int_equal(get64(in.addr.gid + 8), fabric_guid_of(krig.fabric, krig_host(1)));
	assert_int_equal(be32toh(in.addr.flow_label), 0x12345);
	in.addr.grh_present = 0;
	assert_false(reply_gets_through());
	in.addr.grh_present = 1;
	assert_true(reply_gets_through());
}

static void a_full_queue_takes_only_timeouts(void **state)
{
	struct sim_packet packet;

	send_from(client, &out);
	packet = krig.packets[0];
	for (unsigned i = 0; i < SIM_FILE_QUEUE_LIMIT + 10; i++)
		krig.behind_tap->receive(krig.behind_tap, krig_host(0), &packet);
	krig_request(&out, 2, SA, UMAD_SA_METHOD_GET_TABLE, 1);
	send_from(server, &out);
	krig_run_ms(100);
	for (unsigned i = 0; i < SIM_FILE_QUEUE_LIMIT; i++)
		assert_int_equal(krig_read(server, &in), MAD_SIZE);
	assert_int_equal(krig_read(server, &in), MAD_HEADER_SIZE);
}

static void issm_is_exclusive(void **state)
{
	struct sim_file *issm, *second;

	assert_false(is_sm(0));
	assert_int_equal(sim_issm_open(krig.kernel, krig_host(0), &issm), 0);
	assert_true(is_sm(0));
	assert_int_equal(sim_issm_open(krig.kernel, krig_host(0), &second), -EAGAIN);
	sim_file_close(issm);
	assert_false(is_sm(0));
}

static void device_removal_disconnects_open_files_for_good(void **state)
{
	struct sim_file *issm, *second;

	assert_int_equal(sim_issm_open(krig.kernel, krig_host(0), &issm), 0);
	sim_kernel_remove_device(krig.kernel, 0, true);
	assert_int_equal(krig.wakes, 1);
	assert_false(is_sm(0));
	assert_null(krig_open(0));
	assert_int_equal(sim_issm_open(krig.kernel, krig_host(0), &second), -ENODEV);
	send_from(client, &out);
	assert_int_equal(krig_read(client, &in), -EAGAIN);

	sim_kernel_remove_device(krig.kernel, 0, false);
	assert_int_equal(krig_read(server, &in), -EIO);
	assert_int_equal(krig_write(server, &out, MAD_SIZE), -EIO);
	krig_agent(0, SA, METHOD(GET));
	assert_int_equal(sim_issm_open(krig.kernel, krig_host(0), &second), 0);
	sim_file_close(issm);
	assert_true(is_sm(0));
	sim_file_close(second);
}

static void a_reboot_disconnects_files_but_a_pulled_cable_gives_no_event(void **state)
{
	assert_int_equal(sim_unlink(krig.sim, krig_host(1)), 0);
	krig_run_ms(1000);
	assert_int_equal(krig.wakes, 0);
	sim_reboot(krig.sim, 0, SIM_MS(10));
	krig_run_ms(1000);
	assert_true(sim_file_is_dead(server));
	assert_false(sim_file_is_dead(client));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, krig_stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(a_method_has_one_owner_on_a_port),
		TEST(an_smp_is_outstanding_until_its_reply_or_timeout_or_a_link_goes),
		TEST(an_sa_agent_awaits_16_responses_and_queues_further_requests),
		TEST(the_limit_on_awaited_responses_follows_the_agents_class),
		TEST(a_retry_waits_behind_the_queued_requests),
		TEST(a_file_has_32_agents),
		TEST(bad_registrations_are_refused),
		TEST(a_split_device_has_one_qp),
		TEST(vendor_requests_go_by_oui),
		TEST(unclaimed_gets_and_sets_are_answered),
		TEST(an_smp_of_no_hops_is_not_repeated_and_never_times_out),
		TEST(only_sminfo_goes_to_the_program),
		TEST(the_wrong_m_key_fails_the_write_of_an_smp_of_no_hops),
		TEST(a_manager_gets_no_trap_from_its_own_adapter),
		TEST(a_bad_route_fails_the_write),
		TEST(bad_writes_are_refused),
		TEST(the_kernel_overwrites_the_upper_half_of_the_tid),
		TEST(timeout_0_loses_the_reply),
		TEST(duplicate_and_late_replies_are_dropped),
		TEST(a_timeout_follows_the_retries_with_only_the_header),
		TEST(other_send_failures_make_no_event),
		TEST(a_response_with_a_timeout_is_resent_and_times_out),
		TEST(an_outstanding_tid_cannot_be_used_again),
		TEST(a_received_address_block_addresses_the_sender),
		TEST(a_reply_needs_a_grh_if_the_request_had_one),
		TEST(a_full_queue_takes_only_timeouts),
		TEST(issm_is_exclusive),
		TEST(device_removal_disconnects_open_files_for_good),
		TEST(a_reboot_disconnects_files_but_a_pulled_cable_gives_no_event),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
