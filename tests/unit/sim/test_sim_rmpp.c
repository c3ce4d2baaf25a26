/* RMPP between emulated kernels. Host 0 answers host 1's GetTable. */
#include <errno.h>

#include "sim/faults.h"
#include "sim/kernel/state.h"
#include "tests/unit/sim/kernel_rig.h"
#include "tests/unit/unit.h"

enum { SA = UMAD_CLASS_SUBN_ADM, GET_TABLE = UMAD_SA_METHOD_GET_TABLE, ACK = 2, STOP = 3 };

static struct sim_file *server, *client;
static struct krig_message table, in;
static unsigned lost_type, lost_segment, losses;

static bool lose(uint32_t port, struct sim_packet *packet)
{
	if (!losses || packet->mad[RMPP_TYPE] != lost_type ||
	    get32(packet->mad + RMPP_SEGMENT) != lost_segment)
		return true;
	losses--;
	return false;
}

static void plan_loss(unsigned type, unsigned segment, unsigned count)
{
	lost_type = type;
	lost_segment = segment;
	losses = count;
	krig.filter = lose;
}

static void fill(struct krig_message *message)
{
	message->mad[RMPP_FLAGS] = RMPP_ACTIVE;
	for (size_t i = SA_DATA; i < sizeof(message->mad); i++)
		message->mad[i] = rng_mix(i);
}

/* Passes a GetTable to the server, and leaves the unsent response in `table`. */
static void ask(uint32_t tid)
{
	krig_request(&in, 0, SA, GET_TABLE, tid);
	in.timeout_ms = 30000;
	assert_int_equal(krig_write(client, &in, MAD_SIZE), 0);
	krig_run_ms(1);
	assert_int_equal(krig_read(server, &table), MAD_SIZE);
	table.mad[MAD_METHOD] = UMAD_SA_METHOD_GET_TABLE_RESP;
	table.retries = 3;
	fill(&table);
	krig.packet_count = 0;
}

static void answer(size_t data_size)
{
	assert_int_equal(krig_write(server, &table, SA_DATA + data_size), 0);
	krig_run_ms(10);
}

static void expect_table(size_t data_size)
{
	assert_int_equal(krig_read(client, &in), SA_DATA + data_size);
	assert_memory_equal(in.mad + SA_SM_KEY, table.mad + SA_SM_KEY,
			    SA_DATA - SA_SM_KEY + data_size);
	assert_int_equal(krig_read(client, &in), -EAGAIN);
}

static void expect_packet(size_t index, unsigned type, unsigned flags, uint32_t segment,
			  uint32_t length)
{
	assert_true(index < krig.packet_count);

	const uint8_t *mad = krig.packets[index].mad;

	assert_int_equal(mad[RMPP_VERSION], 1);
	assert_int_equal(mad[RMPP_TYPE], type);
	assert_int_equal(mad[RMPP_FLAGS], flags);
	assert_int_equal(get32(mad + RMPP_SEGMENT), segment);
	assert_int_equal(get32(mad + RMPP_LENGTH), length);
}

static int start(void **state)
{
	krig_start("tree:2,2,1");
	server = krig_agent(0, SA, METHOD(GET_TABLE) | METHOD(UMAD_SA_METHOD_GET_MULTI));
	client = krig_agent(1, SA, 0);
	ask(0);
	return 0;
}

static void tables_keep_their_exact_length(void **state)
{
	static const size_t sizes[] = { 0, 64, 199, 200, 201, 400, 13000, 13001, 39000 };

	for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++) {
		ask(1 + i);
		answer(sizes[i]);
		expect_table(sizes[i]);
	}
	krig_run_ms(20000);
	assert_int_equal(krig_read(server, &in), -EAGAIN);
}

static void the_wire_shows_windows_and_payload_lengths(void **state)
{
	answer(66 * 200 + 8);
	assert_int_equal(krig.packet_count, 67 + 3);
	expect_packet(0, RMPP_TYPE_DATA, RMPP_ACTIVE | RMPP_FIRST, 1, 66 * 220 + 28);
	expect_packet(1, ACK, RMPP_ACTIVE, 1, 65);
	assert_int_equal(krig.packets[1].mad[MAD_METHOD], GET_TABLE);
	expect_packet(65, RMPP_TYPE_DATA, RMPP_ACTIVE, 65, 0);
	expect_packet(66, ACK, RMPP_ACTIVE, 65, 129);
	expect_packet(68, RMPP_TYPE_DATA, RMPP_ACTIVE | RMPP_LAST, 67, 28);
	expect_packet(69, ACK, RMPP_ACTIVE, 67, 129);
}

static void an_empty_table_is_one_segment(void **state)
{
	answer(0);
	expect_packet(0, RMPP_TYPE_DATA, RMPP_ACTIVE | RMPP_FIRST | RMPP_LAST, 1, 20);
}

static void without_the_active_flag_a_mad_is_256_bytes(void **state)
{
	table.mad[RMPP_FLAGS] = 0;
	table.mad[RMPP_TYPE] = 9;
	assert_int_equal(krig_write(server, &table, MAD_SIZE + 1), -EINVAL);
	answer(64);
	assert_int_equal(krig_read(client, &in), MAD_SIZE);
	assert_int_equal(in.mad[RMPP_TYPE], 0);
}

static void a_short_buffer_leaves_the_message_queued(void **state)
{
	size_t header = sizeof(struct ib_user_mad);

	answer(1000);
	assert_int_equal(sim_file_read(client, &in, header + MAD_SIZE - 1), -EINVAL);
	assert_int_equal(sim_file_read(client, &in, header + MAD_SIZE), -ENOSPC);
	assert_int_equal(in.length, header + SA_DATA + 1000);
	assert_int_equal(sim_file_next_size(client), in.length);
	assert_memory_equal(in.mad + SA_DATA, table.mad + SA_DATA, SA_DATA_SIZE);
	expect_table(1000);
}

static void a_lost_segment_is_resent_after_two_seconds(void **state)
{
	plan_loss(RMPP_TYPE_DATA, 3, 3);
	answer(1000);
	krig_run_ms(3 * 2000 - 20);
	assert_int_equal(krig_read(client, &in), -EAGAIN);
	krig_run_ms(20);
	expect_table(1000);
}

static void a_lost_last_ack_does_not_deliver_twice(void **state)
{
	plan_loss(ACK, 5, 1);
	answer(1000);
	krig_run_ms(20000);
	expect_table(1000);
	assert_int_equal(losses, 0);
	/* The request has been answered, so the repeated segments get no ACK. */
	assert_int_equal(krig_read(server, &in), MAD_HEADER_SIZE);
	assert_int_equal(in.status, ETIMEDOUT);
}

static void a_response_that_nobody_awaits_gets_no_ack(void **state)
{
	krig_run_ms(30000);
	assert_int_equal(krig_read(client, &in), MAD_HEADER_SIZE);
	answer(1000);
	krig_run_ms(4 * 2000);
	assert_int_equal(krig.packet_count, 4);
	expect_packet(3, RMPP_TYPE_DATA, RMPP_ACTIVE | RMPP_FIRST, 1, 5 * 220);
	assert_int_equal(krig_read(server, &in), MAD_HEADER_SIZE);
	assert_int_equal(in.status, ETIMEDOUT);
}

static void without_retries_one_loss_ends_the_transfer(void **state)
{
	plan_loss(RMPP_TYPE_DATA, 3, 1);
	table.retries = 0;
	answer(1000);
	krig_run_ms(2000);
	assert_int_equal(krig_read(server, &in), MAD_HEADER_SIZE);
	assert_int_equal(in.status, ETIMEDOUT);
	assert_int_equal(in.mad[MAD_METHOD], UMAD_SA_METHOD_GET_TABLE_RESP);
	assert_int_equal(krig_read(client, &in), -EAGAIN);
}

static void a_response_in_flight_cannot_be_sent_again(void **state)
{
	assert_int_equal(krig_write(server, &table, 1000), 0);
	assert_int_equal(krig_write(server, &table, 1000), -EINVAL);
	table.addr.lid = htobe16(krig_lid(2));
	assert_int_equal(krig_write(server, &table, 1000), 0);
}

static bool stop_instead(uint32_t port, struct sim_packet *packet)
{
	if (packet->mad[RMPP_TYPE] == ACK) {
		packet->mad[RMPP_TYPE] = STOP;
		packet->mad[RMPP_STATUS] = 1;
	}
	return true;
}

static void a_stopped_transfer_makes_no_event(void **state)
{
	krig.filter = stop_instead;
	answer(1000);
	krig_run_ms(20000);
	assert_int_equal(krig.packet_count, 2);
	assert_int_equal(krig_read(server, &in), -EAGAIN);
}

static void a_request_can_use_rmpp_too(void **state)
{
	krig_request(&table, 0, SA, UMAD_SA_METHOD_GET_MULTI, 5);
	fill(&table);
	assert_int_equal(krig_write(client, &table, 700), 0);
	krig_run_ms(10);
	assert_int_equal(krig_read(server, &in), 700);
	assert_memory_equal(in.mad + SA_DATA, table.mad + SA_DATA, 700 - SA_DATA);
	expect_packet(krig.packet_count - 1, ACK, RMPP_ACTIVE, 0, 1);

	struct sim_packet last_ack = krig.packets[krig.packet_count - 2];

	krig.packet_count = 0;
	krig.behind_tap->receive(krig.behind_tap, krig_host(1), &last_ack);
	krig_run_ms(1);
	expect_packet(0, ACK, RMPP_ACTIVE, 0, 1);
	table = in;
	table.mad[MAD_METHOD] = UMAD_SA_METHOD_GET_MULTI_RESP;
	answer(500);
	expect_table(500);
}

static bool announce_window_of_3(uint32_t port, struct sim_packet *packet)
{
	if (packet->mad[RMPP_TYPE] == ACK && !get32(packet->mad + RMPP_SEGMENT))
		put32(packet->mad + RMPP_WINDOW_END, 3);
	return true;
}

static void a_response_starts_with_the_window_that_the_requester_announced(void **state)
{
	krig.filter = announce_window_of_3;
	krig_request(&table, 0, SA, UMAD_SA_METHOD_GET_MULTI, 5);
	fill(&table);
	assert_int_equal(krig_write(client, &table, 700), 0);
	krig_run_ms(10);
	assert_int_equal(krig_read(server, &table), 700);
	table.mad[MAD_METHOD] = UMAD_SA_METHOD_GET_MULTI_RESP;
	krig.packet_count = 0;
	answer(1000);
	expect_packet(2, RMPP_TYPE_DATA, RMPP_ACTIVE, 3, 0);
	expect_packet(3, ACK, RMPP_ACTIVE, 1, 65);
	expect_table(1000);
}

static void a_program_may_do_rmpp_itself(void **state)
{
	struct sim_registration own = krig_registration(SA, 0);

	own.flags = UMAD_USER_RMPP;
	client = krig_open(2);
	assert_int_equal(sim_file_register(client, &own), 0);
	ask(1);
	answer(500);
	assert_int_equal(krig_read(client, &in), MAD_SIZE);
	assert_int_equal(krig.packet_count, 1);

	in.mad[MAD_METHOD] = GET_TABLE;
	in.mad[RMPP_TYPE] = ACK;
	in.mad[RMPP_FLAGS] = RMPP_ACTIVE;
	put32(in.mad + RMPP_WINDOW_END, 2);
	assert_int_equal(krig_write(client, &in, MAD_SIZE + 1), -EINVAL);
	assert_int_equal(krig_write(client, &in, MAD_SIZE), 0);
	krig_run_ms(10);
	assert_int_equal(krig_read(client, &in), MAD_SIZE);
	assert_int_equal(get32(in.mad + RMPP_SEGMENT), 2);
	assert_int_equal(krig_read(client, &in), -EAGAIN);
}

static void tables_survive_loss_and_reordering(void **state)
{
	struct sim_impairment bad = { .request_loss = 0.01,
				      .reply_loss = 0.01,
				      .jitter_ns = SIM_US(200) };

	answer(0);
	expect_table(0);
	for (unsigned round = 1; round <= 10; round++) {
		ask(round);
		table.retries = 7;
		sim_impair(krig.sim, NO_INDEX, &bad);
		answer(3000 * (size_t)round);
		krig_run_ms(29000);
		sim_impair(krig.sim, NO_INDEX, &(struct sim_impairment){ 0 });
		expect_table(3000 * (size_t)round);
	}
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, krig_stop)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(tables_keep_their_exact_length),
		TEST(the_wire_shows_windows_and_payload_lengths),
		TEST(an_empty_table_is_one_segment),
		TEST(without_the_active_flag_a_mad_is_256_bytes),
		TEST(a_short_buffer_leaves_the_message_queued),
		TEST(a_lost_segment_is_resent_after_two_seconds),
		TEST(a_lost_last_ack_does_not_deliver_twice),
		TEST(a_response_that_nobody_awaits_gets_no_ack),
		TEST(without_retries_one_loss_ends_the_transfer),
		TEST(a_response_in_flight_cannot_be_sent_again),
		TEST(a_stopped_transfer_makes_no_event),
		TEST(a_request_can_use_rmpp_too),
		TEST(a_response_starts_with_the_window_that_the_requester_announced),
		TEST(a_program_may_do_rmpp_itself),
		TEST(tables_survive_loss_and_reordering),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
