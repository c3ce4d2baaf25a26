#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mad/infiniband/codec.h"
#include "mad/smp.h"
#include "mad/window.h"
#include "util/alloc.h"

enum { MAX_SENT = 1024, TIMEOUT_MS = 200, RETRIES = 3, MAX_SMPS = 32 };

struct rig {
	struct sm_io io;
	struct window_callbacks host;
	struct window *window;
	uint64_t now_us;
	uint8_t sent[MAX_SENT][MAD_SIZE];
	uint32_t timeouts_ms[MAX_SENT];
	size_t sent_count, answered;
	unsigned outcomes[SMP_UNREACHABLE + 1], suspicions;
	uint8_t last_hop; /* Of every route; 0 for none at all. */
	bool is_cut;
	int send_result;
};

static uint64_t now_us(struct sm_io *io)
{
	return CONTAINER_OF(io, struct rig, io)->now_us;
}

static int send_mad(struct sm_io *io, const struct mad_packet *packet)
{
	struct rig *rig = CONTAINER_OF(io, struct rig, io);

	/* The kernel drops the reply to a request that was sent without a timeout. */
	assert_int_not_equal(packet->timeout_ms, 0);
	assert_int_equal(packet->address.lid, PERMISSIVE_LID);
	assert_in_range(rig->sent_count, 0, MAX_SENT - 1);
	rig->timeouts_ms[rig->sent_count] = packet->timeout_ms;
	memcpy(rig->sent[rig->sent_count++], packet->bytes, MAD_SIZE);
	return rig->send_result;
}

static bool route(struct window_callbacks *host, const struct smp_request *request,
		  struct dr_path *path)
{
	struct rig *rig = CONTAINER_OF(host, struct rig, host);

	*path = (struct dr_path){ 2, { 0, 1, rig->last_hop } };
	return rig->last_hop;
}

static bool is_cut(struct window_callbacks *host, const struct dr_path *path)
{
	return CONTAINER_OF(host, struct rig, host)->is_cut;
}

static void suspect(struct window_callbacks *host, const struct smp_request *request)
{
	CONTAINER_OF(host, struct rig, host)->suspicions++;
}

static void done(const struct smp_request *request, const struct smp_result *result)
{
	((struct rig *)request->owner)->outcomes[result->outcome]++;
}

static int set_up(void **state)
{
	struct rig *rig = xcalloc(1, sizeof(*rig));

	rig->io = (struct sm_io){ .now_us = now_us, .send = send_mad };
	rig->host = (struct window_callbacks){ route, is_cut, .suspect = suspect };
	rig->last_hop = 7;
	rig->window =
		window_create(&rig->io, &infiniband_codec, &rig->host,
			      (struct window_limits){ MAX_SMPS, TIMEOUT_MS, .retries = RETRIES });
	*state = rig;
	return 0;
}

static int tear_down(void **state)
{
	window_destroy(((struct rig *)*state)->window);
	free(*state);
	return 0;
}

/* The modifier tells the test which target a packet is for. */
static void submit(struct rig *rig, uint32_t first_target, uint32_t targets, unsigned each)
{
	static const struct smp_handler handler = { .done = done };

	for (uint32_t target = first_target; target < first_target + targets; target++)
		for (unsigned i = 0; i < each; i++)
			window_submit(rig->window,
				      &(struct smp_request){ &handler, rig, target,
							     .modifier.block = target,
							     .attribute = UMAD_SM_ATTR_LINEAR_FT });
	window_run(rig->window);
}

static void fill(const struct smp_request *request, union smp_data *data)
{
	data->lft[0] = ((struct rig *)request->owner)->sent_count;
}

static const struct smp_handler get = { .done = done }, set = { fill, done, .queue = QUEUE_TABLES };

/* As submit(), for a request of any kind. */
static void submit_like(struct rig *rig, struct smp_request like, uint32_t targets)
{
	like.owner = rig;
	like.attribute = like.attribute ?: UMAD_SM_ATTR_GUID_INFO;
	for (uint32_t end = like.target + targets; like.target < end; like.target++) {
		like.modifier.block = like.target;
		window_submit(rig->window, &like);
	}
	window_run(rig->window);
}

static void deliver(struct rig *rig, const uint8_t *mad)
{
	window_receive(rig->window, &(struct mad_packet){ .bytes = mad, .length = MAD_SIZE });
	window_run(rig->window);
}

static uint8_t *reply_to(struct rig *rig, size_t index, uint16_t status)
{
	static uint8_t mad[MAD_SIZE];

	memcpy(mad, rig->sent[index], MAD_SIZE);
	smp_turn_around(mad, status);
	put32(mad + MAD_TID, 0xdeadbeef); /* The kernel's half. */
	return mad;
}

static void answer_next(struct rig *rig, size_t count)
{
	while (count--)
		deliver(rig, reply_to(rig, rig->answered++, 0));
}

/* The kernel returns the header alone. */
static void time_out(struct rig *rig, size_t index)
{
	uint8_t *header = xmemdup(rig->sent[index], MAD_HEADER_SIZE, 1);

	window_receive(rig->window, &(struct mad_packet){ .bytes = header,
							  .length = MAD_HEADER_SIZE,
							  .timed_out = true });
	window_run(rig->window);
	free(header);
}

static size_t in_flight(const struct rig *rig)
{
	return rig->sent_count - rig->answered;
}

static uint32_t tid_of(const struct rig *rig, size_t index)
{
	return get32(rig->sent[index] + MAD_TID_LOW);
}

static void one_target_gets_two_at_once(void **state)
{
	struct rig *rig = *state;

	submit(rig, 5, 1, 50);
	for (int i = 0; i < 48; i++) {
		assert_int_equal(in_flight(rig), 2);
		answer_next(rig, 1);
	}
	answer_next(rig, 2);
	assert_int_equal(rig->outcomes[SMP_ANSWERED], 50);
	assert_int_equal(window_pending(rig->window, QUEUE_DISCOVERY), 0);
}

static void total_grows_to_the_limit_and_halves_once_on_loss(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 500, 1);
	assert_int_equal(in_flight(rig), 4);
	answer_next(rig, 100);
	assert_int_equal(in_flight(rig), MAX_SMPS);

	size_t before = rig->sent_count;

	rig->now_us++;
	time_out(rig, rig->answered++);
	time_out(rig, rig->answered++);
	assert_int_equal(rig->sent_count, before + 2);
	/* Only the retries' answers show that packets were lost, and no node silent. */
	answer_next(rig, MAX_SMPS - 2);
	assert_int_equal(in_flight(rig), MAX_SMPS);
	answer_next(rig, MAX_SMPS);
	assert_in_range(in_flight(rig), MAX_SMPS / 2, MAX_SMPS / 2 + 2);
}

static void pass_time(struct rig *rig, unsigned ms)
{
	for (unsigned i = 0; i < ms; i++) {
		rig->now_us += 1000;
		window_run(rig->window);
	}
}

static void slow_targets_never_get_more_than_max_smps(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 500, 1);
	pass_time(rig, TIMEOUT_MS - 1);
	assert_int_equal(rig->sent_count, MAX_SMPS);
}

static void silent_hosts_leave_room_for_a_switch(void **state)
{
	struct rig *rig = *state;

	submit_like(rig, (struct smp_request){ &get, .target = 1, .target_kind = TARGET_HOST },
		    500);
	pass_time(rig, TIMEOUT_MS - 1);
	assert_int_equal(rig->sent_count, MAX_SMPS * 3 / 4);
	submit(rig, 0, 1, 1);
	assert_int_equal(rig->sent_count, MAX_SMPS * 3 / 4 + 1);
	assert_int_equal(get32(rig->sent[rig->sent_count - 1] + MAD_MODIFIER), 0);
}

static void retries_of_silent_hosts_leave_room_for_other_hosts(void **state)
{
	struct rig *rig = *state;

	submit_like(rig, (struct smp_request){ &get, .target = 1, .target_kind = TARGET_HOST }, 24);
	pass_time(rig, TIMEOUT_MS - 1);
	while (rig->answered < 24)
		time_out(rig, rig->answered++);
	assert_int_equal(in_flight(rig), MAX_SMPS / 4);
	submit_like(rig, (struct smp_request){ &get, .target = 99, .target_kind = TARGET_HOST }, 1);
	assert_int_equal(in_flight(rig), MAX_SMPS / 4 + 1);
}

static void each_retry_waits_longer(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 1, 1);
	for (size_t i = 0; i <= RETRIES; i++) {
		assert_int_equal(rig->timeouts_ms[i], TIMEOUT_MS + i * TIMEOUT_MS / 2);
		time_out(rig, i);
	}
	assert_int_equal(rig->outcomes[SMP_SILENT], 1);
}

static void a_long_request_gets_a_second_and_its_target_to_itself(void **state)
{
	struct rig *rig = *state;

	submit_like(rig, (struct smp_request){ &get, .wait = WAIT_LONG }, 1);
	submit(rig, 0, 1, 2);
	assert_int_equal(rig->timeouts_ms[0], 1000);
	assert_int_equal(in_flight(rig), 1);
	answer_next(rig, 1);
	assert_int_equal(in_flight(rig), 2);
}

static void a_set_and_a_get_of_one_thing_never_fly_together(void **state)
{
	struct rig *rig = *state;

	submit(rig, 3, 1, 1);
	submit_like(rig,
		    (struct smp_request){ &set, .target = 3, .attribute = UMAD_SM_ATTR_LINEAR_FT },
		    1);
	assert_int_equal(in_flight(rig), 1);
	answer_next(rig, 1);
	assert_int_equal(rig->sent[1][MAD_METHOD], UMAD_METHOD_SET);
}

static void a_write_overtakes_a_long_queue_of_reads(void **state)
{
	struct rig *rig = *state;

	submit(rig, 3, 1, 50);
	submit_like(rig, (struct smp_request){ &set, .target = 3 }, 1);
	answer_next(rig, 1);
	assert_int_equal(rig->sent[2][MAD_METHOD], UMAD_METHOD_SET);
}

static void a_detached_set_repeats_its_data_and_the_queued_ones_end(void **state)
{
	struct rig *rig = *state;

	submit_like(rig, (struct smp_request){ &set, .target = 3 }, 1);
	submit_like(rig, (struct smp_request){ &set, .target = 3 }, 1);
	window_detach(rig->window, QUEUE_TABLES);
	assert_int_equal(rig->outcomes[SMP_UNREACHABLE], 1);
	time_out(rig, rig->answered++);
	assert_memory_equal(rig->sent[1] + SMP_DATA, rig->sent[0] + SMP_DATA, SMP_DATA_SIZE);
	answer_next(rig, 1);
	assert_int_equal(rig->outcomes[SMP_ANSWERED], 1);
}

static void a_target_is_slow_only_beside_the_others(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 4, 1);
	pass_time(rig, 1);
	answer_next(rig, 3);
	assert_false(window_is_slow(rig->window, 3));
	pass_time(rig, 30);
	assert_true(window_is_slow(rig->window, 3));
	answer_next(rig, 1);
	submit(rig, 0, 3, 1);
	pass_time(rig, 30);
	answer_next(rig, 3);
	assert_false(window_is_slow(rig->window, 3));
}

static void silent_targets_leave_the_window(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 8, 1);
	rig->now_us = window_run(rig->window);
	assert_in_range(rig->now_us, 1, MILLISECONDS(TIMEOUT_MS) / 4);
	window_run(rig->window);
	assert_int_equal(rig->sent_count, 8);
}

static void silence_ends_all_that_waits_for_that_target(void **state)
{
	struct rig *rig = *state;

	submit(rig, 3, 1, 1);
	for (size_t i = 0; i < RETRIES; i++) {
		time_out(rig, i);
		assert_int_equal(tid_of(rig, i + 1), tid_of(rig, 0));
	}
	submit(rig, 3, 1, 10);
	time_out(rig, RETRIES);
	assert_int_equal(rig->outcomes[SMP_SILENT], 10);
	assert_int_equal(window_pending(rig->window, QUEUE_DISCOVERY), 1);
	assert_int_equal(rig->suspicions, 1);
}

static void a_request_that_the_kernel_forgets_still_ends(void **state)
{
	struct rig *rig = *state;

	for (int failing = 0; failing < 2; failing++) {
		rig->send_result = failing ? -EINVAL : 0;
		submit(rig, 0, 1, 1);
		for (int i = 0; i < 20 && window_pending(rig->window, QUEUE_DISCOVERY); i++) {
			uint64_t deadline = window_run(rig->window);

			rig->now_us = MIN(deadline, rig->now_us + SECONDS(1));
		}
		assert_int_equal(rig->outcomes[SMP_SILENT], failing + 1);
	}
	assert_int_equal(rig->sent_count, 2 * (RETRIES + 1));
	assert_int_not_equal(tid_of(rig, 0), tid_of(rig, 1));
}

static void a_reply_must_match_its_request(void **state)
{
	static const size_t places[] = { MAD_METHOD,	MAD_ATTRIBUTE + 1,    MAD_MODIFIER + 3,
					 SMP_HOP_COUNT, SMP_INITIAL_PATH + 2, MAD_TID_LOW };
	struct rig *rig = *state;

	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		submit(rig, 0, 1, 1);

		uint8_t *wrong = reply_to(rig, rig->sent_count - 1, 0);

		wrong[places[i]] ^= 4;
		deliver(rig, wrong);
		assert_int_equal(rig->outcomes[SMP_ANSWERED], i);
		deliver(rig, reply_to(rig, rig->sent_count - 1, 0));
		deliver(rig, reply_to(rig, rig->sent_count - 1, 0));
		assert_int_equal(rig->outcomes[SMP_ANSWERED], i + 1);
	}
}

static void busy_is_retried_and_other_statuses_are_not(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 1, 1);
	deliver(rig, reply_to(rig, 0, UMAD_STATUS_BUSY));
	assert_int_equal(rig->sent_count, 1);
	rig->now_us = window_run(rig->window);
	window_run(rig->window);
	deliver(rig, reply_to(rig, 1, UMAD_STATUS_INVALID_ATTR_VALUE));
	assert_int_equal(rig->sent_count, 2);
	assert_int_equal(rig->outcomes[SMP_REJECTED], 1);
}

static void a_mended_route_is_taken_at_once(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 1, 1);
	rig->last_hop = 9;
	window_reroute(rig->window);
	window_run(rig->window);
	assert_int_equal(rig->sent_count, 1); /* Its reply may still come by the old one. */
	rig->is_cut = true;
	window_reroute(rig->window);
	window_run(rig->window);
	assert_int_equal(rig->sent[1][SMP_INITIAL_PATH + 2], 9);
	assert_int_not_equal(tid_of(rig, 0), tid_of(rig, 1));
	rig->last_hop = 0;
	window_reroute(rig->window);
	window_run(rig->window);
	assert_int_equal(rig->outcomes[SMP_UNREACHABLE], 1);
}

static void a_try_across_a_dead_link_counts_while_its_reply_could_come(void **state)
{
	struct rig *rig = *state;

	window_set_limits(rig->window, (struct window_limits){ 1, TIMEOUT_MS, .retries = RETRIES });
	submit(rig, 0, 1, 2);
	rig->now_us += 1000;
	deliver(rig, reply_to(rig, 0, 0));
	assert_int_equal(rig->sent_count, 2);
	rig->is_cut = true;
	window_reroute(rig->window);

	uint64_t due_us = window_run(rig->window);

	assert_int_equal(rig->sent_count, 2);
	assert_in_range(due_us - rig->now_us, 1000, 4000);
	rig->now_us = due_us;
	window_run(rig->window);
	assert_int_equal(rig->sent_count, 3);
}

static void a_route_that_stays_cut_is_tried_again_only_once(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 1, 1);
	rig->is_cut = true;
	for (int i = 0; i < 5; i++) {
		window_reroute(rig->window);
		window_run(rig->window);
	}
	assert_int_equal(rig->sent_count, 2);
	rig->last_hop = 9;
	window_reroute(rig->window);
	window_run(rig->window);
	assert_int_equal(rig->sent_count, 3);
}

static void cancelling_ends_every_request_once(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 10, 5);
	window_cancel_all(rig->window);
	answer_next(rig, rig->sent_count);
	assert_int_equal(rig->outcomes[SMP_UNREACHABLE], 50);
	assert_int_equal(rig->outcomes[SMP_ANSWERED], 0);
	assert_int_equal(window_pending(rig->window, QUEUE_DISCOVERY), 0);
}

static void a_target_is_lossy_from_its_third_miss_until_it_has_been_well(void **state)
{
	struct rig *rig = *state;

	submit(rig, 7, 1, 1);
	for (int miss = 0; miss < 3; miss++) {
		assert_false(window_misses_often(rig->window, 7));
		rig->now_us += MILLISECONDS(10);
		time_out(rig, rig->answered++);
	}
	answer_next(rig, 1);
	assert_true(window_misses_often(rig->window, 7));
	rig->now_us += SECONDS(3);
	assert_false(window_misses_often(rig->window, 7));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_target_gets_two_at_once),
		TEST(total_grows_to_the_limit_and_halves_once_on_loss),
		TEST(silent_targets_leave_the_window),
		TEST(a_target_is_lossy_from_its_third_miss_until_it_has_been_well),
		TEST(slow_targets_never_get_more_than_max_smps),
		TEST(silent_hosts_leave_room_for_a_switch),
		TEST(retries_of_silent_hosts_leave_room_for_other_hosts),
		TEST(each_retry_waits_longer),
		TEST(a_long_request_gets_a_second_and_its_target_to_itself),
		TEST(a_set_and_a_get_of_one_thing_never_fly_together),
		TEST(a_write_overtakes_a_long_queue_of_reads),
		TEST(a_detached_set_repeats_its_data_and_the_queued_ones_end),
		TEST(a_target_is_slow_only_beside_the_others),
		TEST(silence_ends_all_that_waits_for_that_target),
		TEST(a_request_that_the_kernel_forgets_still_ends),
		TEST(a_reply_must_match_its_request),
		TEST(busy_is_retried_and_other_statuses_are_not),
		TEST(a_mended_route_is_taken_at_once),
		TEST(a_try_across_a_dead_link_counts_while_its_reply_could_come),
		TEST(a_route_that_stays_cut_is_tried_again_only_once),
		TEST(cancelling_ends_every_request_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
