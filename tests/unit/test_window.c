#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mad/window.h"
#include "util/alloc.h"

enum { MAX_SENT = 1024, TIMEOUT_MS = 200, RETRIES = 3, MAX_SMPS = 32 };

struct rig {
	struct sm_io io;
	struct window_host host;
	struct window *window;
	uint64_t now_us;
	uint8_t sent[MAX_SENT][MAD_SIZE];
	size_t sent_count, answered;
	unsigned outcomes[SMP_UNREACHABLE + 1], suspicions;
	uint8_t last_hop; /* Of every route; 0 for none at all. */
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
	assert_int_equal(packet->timeout_ms, TIMEOUT_MS);
	assert_int_equal(packet->address.lid, PERMISSIVE_LID);
	assert_in_range(rig->sent_count, 0, MAX_SENT - 1);
	memcpy(rig->sent[rig->sent_count++], packet->bytes, MAD_SIZE);
	return rig->send_result;
}

static bool route(struct window_host *host, const struct smp_request *request, struct dr_path *path)
{
	struct rig *rig = CONTAINER_OF(host, struct rig, host);

	*path = (struct dr_path){ 2, { 0, 1, rig->last_hop } };
	return rig->last_hop;
}

static void suspect(struct window_host *host, const struct smp_request *request)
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
	rig->host = (struct window_host){ route, .suspect = suspect };
	rig->last_hop = 7;
	rig->window = window_create(&rig->io, &rig->host,
				    (struct window_limits){ MAX_SMPS, TIMEOUT_MS, RETRIES });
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
							     .modifier = target,
							     .attribute = UMAD_SM_ATTR_LINEAR_FT });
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
	assert_int_equal(window_pending(rig->window), 0);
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
	answer_next(rig, MAX_SMPS);
	assert_in_range(in_flight(rig), MAX_SMPS / 2, MAX_SMPS / 2 + 2);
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
	assert_int_equal(window_pending(rig->window), 1);
	assert_int_equal(rig->suspicions, 1);
}

static void a_request_that_the_kernel_forgets_still_ends(void **state)
{
	struct rig *rig = *state;

	for (int failing = 0; failing < 2; failing++) {
		rig->send_result = failing ? -EINVAL : 0;
		submit(rig, 0, 1, 1);
		for (int i = 0; i < 20 && window_pending(rig->window); i++) {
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
	window_reroute(rig->window);
	window_run(rig->window);
	assert_int_equal(rig->sent_count, 1);
	rig->last_hop = 9;
	window_reroute(rig->window);
	window_run(rig->window);
	assert_int_equal(rig->sent[1][SMP_INITIAL_PATH + 2], 9);
	assert_int_not_equal(tid_of(rig, 0), tid_of(rig, 1));
	rig->last_hop = 0;
	window_reroute(rig->window);
	window_run(rig->window);
	assert_int_equal(rig->outcomes[SMP_UNREACHABLE], 1);
}

static void cancelling_ends_every_request_once(void **state)
{
	struct rig *rig = *state;

	submit(rig, 0, 10, 5);
	window_cancel(rig->window);
	answer_next(rig, rig->sent_count);
	assert_int_equal(rig->outcomes[SMP_UNREACHABLE], 50);
	assert_int_equal(rig->outcomes[SMP_ANSWERED], 0);
	assert_int_equal(window_pending(rig->window), 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(one_target_gets_two_at_once),
		TEST(total_grows_to_the_limit_and_halves_once_on_loss),
		TEST(silent_targets_leave_the_window),
		TEST(silence_ends_all_that_waits_for_that_target),
		TEST(a_request_that_the_kernel_forgets_still_ends),
		TEST(a_reply_must_match_its_request),
		TEST(busy_is_retried_and_other_statuses_are_not),
		TEST(a_mended_route_is_taken_at_once),
		TEST(cancelling_ends_every_request_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
