/* The scheduler alone. A request's modifier says how many records its search finds. */
#include "sa/scheduler.h"
#include "tests/unit/unit.h"

enum { PORTS = 128, GET = 0x01, GET_TABLE = 0x12, PER_RUN = SCHEDULER_BUDGET / STEPS_PER_SLICE };
enum { LARGEST = SA_MAX_TABLE_BYTES / PATH_RECORD_SIZE };

static struct bench {
	struct sm_io io;
	struct scheduler scheduler;
	uint64_t now_us, tid;
	unsigned answers[PORTS], refusals[PORTS], steps;
} bench;

static uint64_t now_us(struct sm_io *io)
{
	return bench.now_us;
}

static int take_reply(struct sm_io *io, const struct mad_packet *packet)
{
	(get16(packet->bytes + 4) ? bench.refusals : bench.answers)[packet->address.lid]++;
	return 0;
}

static int serve(struct scheduler *scheduler, struct query *query)
{
	static const uint8_t record[PATH_RECORD_SIZE];
	int status = SA_OK;

	query->pattern.layout = &path_layout;
	while (status == SA_OK && query->record_count < get32(query->packet->bytes + 20)) {
		if (!query_step(query))
			return SA_UNFINISHED;
		bench.steps++;
		status = query_add(query, record);
	}
	return status;
}

static int setup(void **state)
{
	bench = (struct bench){ .io = { now_us, take_reply },
				.scheduler = { &bench.io, serve },
				.now_us = SECONDS(1) };
	scheduler_reserve(&bench.scheduler, PORTS);
	return 0;
}

static int teardown(void **state)
{
	scheduler_release(&bench.scheduler);
	return 0;
}

static void submit(uint32_t port, uint8_t method, uint32_t records)
{
	uint8_t mad[MAD_SIZE] = { 1, 3, 2, method };

	put64(mad + 8, ++bench.tid);
	put32(mad + 20, records);
	scheduler_submit(&bench.scheduler, port,
			 &(struct mad_packet){ { .lid = port }, mad, .length = sizeof(mad) });
}

static void drain(void)
{
	for (bool more = true; more;) {
		bench.steps = 0;
		more = scheduler_run(&bench.scheduler) != NO_DEADLINE;
		assert_in_range(bench.steps, 0, SCHEDULER_BUDGET + QUERY_STEPS_PER_SLICE);
	}
	assert_int_equal(bench.scheduler.queue_bytes + bench.scheduler.unfinished_bytes, 0);
}

static void test_a_flood_is_capped_and_others_run_slices(void **state)
{
	submit(1, GET, 1);
	assert_int_equal(bench.answers[1], 1);
	for (int i = 0; i < 10000; i++)
		submit(1, GET, 1);
	assert_in_range(bench.answers[1], 2, PER_RUN);
	assert_in_range(bench.scheduler.queue_bytes, 1, MAX_REQUESTER_QUEUE_BYTES + 1024);
	for (int i = 0; i < 100; i++)
		submit(2, GET, 1);
	assert_int_equal(scheduler_run(&bench.scheduler), bench.now_us);
	assert_int_equal(bench.answers[2], 100);
	submit(3, GET, 1);
	assert_int_equal(bench.answers[3], 1);
	drain();
	assert_in_range(bench.answers[1], 1000, 2000);
}

static void test_full_queues_have_a_place_for_a_newcomer(void **state)
{
	for (uint32_t port = 1; port < PORTS; port++)
		for (int i = 0; i < 2000; i++)
			submit(port, GET, 1);
	assert_in_range(bench.scheduler.queue_bytes, 1, MAX_QUEUE_BYTES + PORTS * 1024);
	submit(0, GET, 1);
	scheduler_run(&bench.scheduler);
	assert_int_equal(bench.answers[0], 1);
}

static void test_a_repeated_request_makes_one_table(void **state)
{
	submit(1, GET_TABLE, 10000);
	bench.tid--;
	submit(1, GET_TABLE, 10000);
	drain();
	assert_int_equal(bench.answers[1], 1);
	submit(1, GET_TABLE, 10000); /* Left unfinished, for the leak checker. */
}

static void test_tables_are_paid_for_in_time(void **state)
{
	for (int i = 0; i < 10; i++)
		submit(1, GET_TABLE, LARGEST);
	drain();
	assert_int_equal(bench.answers[1], 2);
	assert_int_equal(bench.refusals[1], 8);
	submit(1, GET, 1);
	submit(2, GET_TABLE, 10);
	bench.now_us += SECONDS(1);
	submit(1, GET_TABLE, 10);
	assert_int_equal(bench.answers[1] + bench.answers[2], 5);
}

static void test_many_hosts_together_are_bounded_too(void **state)
{
	unsigned answers = 0;

	for (uint32_t port = 1; port < 20; port++)
		submit(port, GET_TABLE, LARGEST / 2);
	while (scheduler_run(&bench.scheduler) != NO_DEADLINE)
		assert_in_range(bench.scheduler.unfinished_bytes, 0, 4 * SA_MAX_TABLE_BYTES);
	for (uint32_t port = 20; port < 40; port++) {
		submit(port, GET_TABLE, LARGEST / 2);
		drain();
	}
	for (uint32_t port = 1; port < 40; port++)
		answers += bench.answers[port];
	assert_in_range(answers, 8, 17);
	submit(0, GET_TABLE, 10);
	assert_int_equal(bench.answers[0], 1);
}

#define bench_test(test) cmocka_unit_test_setup_teardown(test, setup, teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		bench_test(test_a_flood_is_capped_and_others_run_slices),
		bench_test(test_full_queues_have_a_place_for_a_newcomer),
		bench_test(test_a_repeated_request_makes_one_table),
		bench_test(test_tables_are_paid_for_in_time),
		bench_test(test_many_hosts_together_are_bounded_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
