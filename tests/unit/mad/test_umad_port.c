#include "tests/unit/unit.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>

#include "mad/umad/umad_port.h"
#include "mad/wire.h"
#include "tests/unit/mad/fake_umad.h"

enum { PATIENCE_MS = 60000 };

static const struct port_choice choice = { { "smi0", 1 }, { "mlx5_0", 1 }, 0xa, 1 };
static const ib_mad_addr_t somewhere;
static struct mad_port *port;

static struct inbox {
	uint32_t count;
	struct mad_packet last; /* Without its bytes. */
} inbox;

static int plug_in(void **state)
{
	fake_umad_reset();
	fake_umad.ports[0] = (struct fake_port){ "smi0", 1, .guid = 0xa };
	fake_umad.ports[1] = (struct fake_port){ "mlx5_0", 1, .guid = 0xa };
	inbox = (struct inbox){ 0 };
	return 0;
}

static int open_port(void **state)
{
	struct error err;

	plug_in(state);
	return mad_port_open(&choice, &port, &err);
}

static int close_port(void **state)
{
	mad_port_close(port);
	return fake_umad.close_count - fake_umad.open_count;
}

/* Packets carry their serial number, at both ends. */
static void arrive(enum port_queue queue, uint32_t serial, int length)
{
	static uint8_t mad[MAD_RECEIVE_MAX + 1];

	put32(mad + MAD_TID_LOW, serial);
	mad[length - 1] = serial & 0xff;
	fake_umad_arrive(queue, &somewhere, 0, mad, length);
}

static void receive_in_order(void *context, const struct mad_packet *packet)
{
	assert_int_equal(get32(packet->bytes + MAD_TID_LOW), inbox.count);
	assert_int_equal(packet->bytes[packet->length - 1], inbox.count & 0xff);
	inbox.count++;
	inbox.last = *packet;
}

static bool is_readable(enum port_queue queue, int timeout_ms)
{
	struct pollfd wanted = { reader_event_fd(mad_port_reader(port, queue)), .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) == 1;
}

static void receive_until(enum port_queue queue, uint32_t count)
{
	while (inbox.count < count) {
		assert_true(is_readable(queue, PATIENCE_MS));
		reader_deliver(mad_port_reader(port, queue), receive_in_order, NULL);
	}
}

static void registers_each_class_on_its_device(void **state)
{
	const long smp = 1 << 1 | 1 << 2 | 1 << 5;
	const long sa = 1 << 1 | 1 << 2 | 1 << 0x12 | 1 << 0x13 | 1 << 0x14 | 1 << 0x15;
	const struct fake_agent expected[] = { { QUEUE_SMP, 0x81, 1, 0, smp },
					       { QUEUE_SMP, 0x01, 1, 0, smp },
					       { QUEUE_SA, 0x03, 2, 1, sa },
					       { QUEUE_SA, 0x04, 1, 0, 0 } };

	assert_string_equal(fake_umad.opened[QUEUE_SMP], "smi0");
	assert_string_equal(fake_umad.opened[QUEUE_SA], "mlx5_0");
	assert_int_equal(fake_umad.agent_count, 4);
	assert_memory_equal(fake_umad.agents, expected, sizeof(expected));
}

static void expect_refusal(int code, const char *words)
{
	struct error err;

	assert_int_equal(mad_port_open(&choice, &port, &err), code);
	assert_contains(err.text, words);
	assert_int_equal(fake_umad.close_count, fake_umad.open_count);
	plug_in(NULL);
}

static void tells_refusals_apart(void **state)
{
	fake_umad.register_errno = EINVAL;
	expect_refusal(-EBUSY, "another subnet manager is running on smi0:1");
	fake_umad.register_errno = EACCES;
	expect_refusal(-EACCES, "cannot register with smi0:1: Permission denied");
	fake_umad.open_errno = EPERM;
	expect_refusal(-EACCES, "/dev/infiniband/umad*");
	fake_umad.open_errno = ENOENT;
	expect_refusal(-ENODEV, "cannot open smi0:1");
	fake_umad.issm_path = "";
	expect_refusal(-ENODEV, "cannot set IsSM on smi0:1");
	fake_umad.issm_path = NULL;
	fake_umad.open_errno = EPERM;
	expect_refusal(-ENODEV, "ib_umad");
}

static void a_reply_goes_to_exactly_the_requests_address(void **state)
{
	ib_mad_addr_t from = {
		.qpn = htobe32(0x123456),
		.lid = htobe16(0x1234),
		.sl = 5,
		.path_bits = 3,
		.grh_present = 1,
		.gid_index = 2,
		.hop_limit = 255,
		.traffic_class = 9,
		.gid = { 0xfe, 0x80, [15] = 7 },
		.flow_label = htobe32(0xabcde),
		.pkey_index = 0x102,
	};
	uint8_t mad[FAKE_SENT_MAX] = { 1, UMAD_CLASS_SUBN_ADM, [FAKE_SENT_MAX - 1] = 0x77 };
	struct mad_packet reply = { .bytes = mad, .length = sizeof(mad), .retries = 3 };

	fake_umad_arrive(QUEUE_SA, &from, 0, mad, MAD_SIZE);
	receive_until(QUEUE_SA, 1);
	assert_int_equal(inbox.last.address.lid, 0x1234);
	assert_int_equal(inbox.last.address.flow_label, 0xabcde);
	assert_false(inbox.last.timed_out);

	reply.address = inbox.last.address;
	assert_int_equal(mad_port_send(port, &reply), 0);
	from.qkey = htobe32(0x80010000);
	assert_memory_equal(&fake_umad.sent_address, &from, sizeof(from));
	assert_int_equal(fake_umad.sent_file, QUEUE_SA);
	assert_int_equal(fake_umad.sent_length, sizeof(mad));
	assert_memory_equal(fake_umad.sent, mad, sizeof(mad));
	assert_int_equal(fake_umad.sent_retries, 3);
}

static void an_unanswered_request_returns_as_a_header(void **state)
{
	uint8_t mad[MAD_SIZE] = { 1, UMAD_CLASS_SUBN_LID_ROUTED };
	struct mad_packet request = { .bytes = mad, .length = sizeof(mad), .timeout_ms = 200 };

	assert_int_equal(mad_port_send(port, &request), 0);
	assert_int_equal(fake_umad.sent_file, QUEUE_SMP);
	assert_int_equal(fake_umad.agents[fake_umad.sent_agent].class, UMAD_CLASS_SUBN_LID_ROUTED);
	assert_int_equal(fake_umad.sent_timeout_ms, 200);
	fake_umad_arrive(QUEUE_SMP, &somewhere, ETIMEDOUT, mad, MAD_HEADER_SIZE);
	receive_until(QUEUE_SMP, 1);
	assert_true(inbox.last.timed_out);
	assert_int_equal(inbox.last.length, MAD_HEADER_SIZE);
	mad[MAD_CLASS] = UMAD_CLASS_DEVICE_MGMT;
	assert_int_equal(mad_port_send(port, &request), -EPROTONOSUPPORT);
}

static void long_messages_are_reread_up_to_the_limit(void **state)
{
	arrive(QUEUE_SA, 0, MAD_SIZE + 1);
	arrive(QUEUE_SA, 99, MAD_RECEIVE_MAX + 1);
	arrive(QUEUE_SA, 99, MAD_HEADER_SIZE - 1);
	arrive(QUEUE_SA, 1, MAD_RECEIVE_MAX);
	receive_until(QUEUE_SA, 2);
	assert_int_equal(inbox.last.length, MAD_RECEIVE_MAX);
	assert_int_equal(mad_port_report(port).oversized, 1);
	assert_int_equal(mad_port_report(port).oversized, 0);
}

static void an_sa_flood_is_shed_but_no_smp_is(void **state)
{
	enum { REQUESTS = 60000, SMPS = 10000 };
	uint64_t shed;

	for (uint32_t i = 0; i < REQUESTS; i++)
		arrive(QUEUE_SA, i, MAD_SIZE);
	for (uint32_t i = 0; i < SMPS; i++)
		arrive(QUEUE_SMP, i, MAD_SIZE);
	fake_umad_wait_until_read(QUEUE_SA);
	receive_until(QUEUE_SMP, SMPS);

	shed = mad_port_report(port).shed;
	assert_in_range(shed, 1, REQUESTS - 45000);
	inbox.count = 0;
	reader_deliver(mad_port_reader(port, QUEUE_SA), receive_in_order, NULL);
	assert_in_range(inbox.count, 1, 1024);
	receive_until(QUEUE_SA, REQUESTS - shed);
	reader_deliver(mad_port_reader(port, QUEUE_SA), receive_in_order, NULL);
	assert_int_equal(inbox.count, REQUESTS - shed);
	assert_false(is_readable(QUEUE_SA, 0));
}

static void a_new_kernel_reports_removal_to_the_reader(void **state)
{
	int error;

	fake_umad.read_errno = EIO;
	while (!(error = mad_port_report(port).error))
		sched_yield();
	assert_int_equal(error, -EIO);
}

static void an_old_kernel_only_refuses_sends(void **state)
{
	uint8_t mad[MAD_SIZE] = { 1, UMAD_CLASS_SUBN_DIRECTED_ROUTE };
	struct mad_packet request = { .bytes = mad, .length = sizeof(mad) };

	fake_umad.send_errno = EINVAL;
	assert_int_equal(mad_port_send(port, &request), -EINVAL);
	assert_int_equal(mad_port_report(port).error, 0); /* It was only a duplicate. */
	assert_int_equal(fake_umad.agent_count, 4);

	fake_umad.register_errno = EPIPE;
	assert_int_equal(mad_port_send(port, &request), -EINVAL);
	assert_int_equal(mad_port_report(port).error, -ENODEV);
}

#define port_test(test) cmocka_unit_test_setup_teardown(test, open_port, close_port)

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(tells_refusals_apart, plug_in),
		port_test(registers_each_class_on_its_device),
		port_test(a_reply_goes_to_exactly_the_requests_address),
		port_test(an_unanswered_request_returns_as_a_header),
		port_test(long_messages_are_reread_up_to_the_limit),
		port_test(an_sa_flood_is_shed_but_no_smp_is),
		port_test(a_new_kernel_reports_removal_to_the_reader),
		port_test(an_old_kernel_only_refuses_sends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
