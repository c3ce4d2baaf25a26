/* A standby's reading of a master whose answers are long, cut short or wrong. */
#include <stdlib.h>
#include <sys/param.h>

#include "config/partition.h"
#include "sa/mcast/ipoib.h"
#include "sa/sync/standby_copy.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/rng.h"

enum { MASTER_LID = 7, MEMBER_BYTES = 3000 * MCMEMBER_RECORD_SIZE };

static uint8_t request[MAD_SIZE], answer[SA_DATA + PAGE_HEADER_SIZE + PAGE_BYTES];
static uint8_t image_bytes[MEMBER_BYTES + OLD_IMAGE_SECTIONS * sizeof(uint32_t)];
static const struct blob image = { image_bytes, .length = sizeof(image_bytes) };
static uint64_t clock_us;
static struct problems problems;
static struct standby_copy standby_copy;
static struct policy policy;

static uint64_t now_us(struct sm_io *io)
{
	return clock_us;
}

static int send_request(struct sm_io *io, const struct mad_packet *packet)
{
	assert_int_equal(packet->address.pkey_index, 2);
	assert_int_equal(packet->address.sl, 3);
	memcpy(request, packet->bytes, sizeof(request));
	return 0;
}

static int set_up(void **state)
{
	static struct sm_io io = { now_us, .send = send_request };
	struct rng rng = { 1 };

	standby_copy = (struct standby_copy){ &io, .problems = &problems };
	put32(image_bytes + 4, MEMBER_BYTES);
	for (size_t i = 0; i < MEMBER_BYTES; i++)
		image_bytes[8 + i] = rng_next(&rng) | 0x80; /* No row of a known kind. */
	return 0;
}

static int tear_down(void **state)
{
	standby_copy_reset(&standby_copy);
	problems_release(&problems);
	problems = (struct problems){ 0 };
	return 0;
}

/* Waits for the next request, and begins its answer. Returns the attribute. */
static uint16_t next_request(void)
{
	clock_us = MAX(clock_us, standby_copy.due_us);
	standby_copy_run(&standby_copy,
			 &(struct mad_address){ MASTER_LID, 1, .pkey_index = 2, .sl = 3 }, 0,
			 &policy);
	memset(answer, 0, sizeof(answer));
	memcpy(answer, request, MAD_HEADER_SIZE);
	answer[MAD_METHOD] = UMAD_SA_METHOD_GET_TABLE_RESP;
	return get16(request + MAD_ATTRIBUTE);
}

static void reply(size_t length)
{
	uint8_t *exact = xmemdup(answer, length, 1);
	struct mad_packet packet = { { .lid = MASTER_LID }, exact, .length = length };

	assert_true(standby_copy_receive(&standby_copy, &packet));
	free(exact);
}

static size_t make_page(void)
{
	assert_int_equal(next_request(), IMAGE_ATTRIBUTE);

	size_t offset = get32(request + SA_DATA + PAGE_OFFSET);
	size_t length = MIN(PAGE_BYTES, image.length - offset);

	memcpy(answer + SA_DATA, request + SA_DATA, PAGE_HEADER_SIZE);
	put64(answer + SA_DATA + PAGE_GENERATION, rng_digest(image.bytes, image.length));
	put32(answer + SA_DATA + PAGE_TOTAL, image.length);
	memcpy(answer + SA_DATA + PAGE_HEADER_SIZE, image.bytes + offset, length);
	return SA_DATA + PAGE_HEADER_SIZE + length;
}

static void read_image(size_t longest_answer)
{
	do {
		size_t length = make_page();

		reply(MIN(length, longest_answer));
	} while (standby_copy.image.arriving.length);
}

static void assert_copied(void)
{
	assert_int_equal(standby_copy.copy.sections[SECTION_ROWS].length, image.length);
	assert_memory_equal(standby_copy.copy.sections[SECTION_ROWS].bytes, image.bytes,
			    image.length);
}

static void assert_old_members_copied(void)
{
	assert_int_equal(standby_copy.copy.sections[SECTION_MEMBERS].length, MEMBER_BYTES);
	assert_memory_equal(standby_copy.copy.sections[SECTION_MEMBERS].bytes, image_bytes + 8,
			    MEMBER_BYTES);
}

static void an_unchanged_image_is_read_once(void **state)
{
	read_image(SIZE_MAX);
	make_page();
	assert_int_equal(get64(request + SA_DATA + PAGE_GENERATION),
			 rng_digest(image.bytes, image.length));
	reply(SA_DATA + PAGE_HEADER_SIZE);
	assert_int_equal(standby_copy.failed_passes, 0);
	assert_copied();
}

static void an_image_arrives_without_rmpp(void **state)
{
	read_image(MAD_SIZE);
	assert_copied();
}

/* A master of release 0.1.0 sends sections. */
static void a_section_past_the_end_keeps_the_old_copy(void **state)
{
	assert_int_equal(next_request(), IMAGE_ATTRIBUTE);
	put16(answer + MAD_STATUS, SA_BAD_VERSION);
	reply(MAD_SIZE);
	read_image(SIZE_MAX);
	assert_int_equal(get32(request + SA_DATA + PAGE_VERSION), OLD_IMAGE_VERSION);
	put32(image_bytes + 4, UINT32_MAX);
	read_image(SIZE_MAX);
	assert_int_equal(standby_copy.failed_passes, 1);
	assert_old_members_copied();
}

static void a_table_cut_short_is_no_copy(void **state)
{
	for (int turn = 0; turn < 20; turn++) {
		if (next_request() == IMAGE_ATTRIBUTE)
			continue;
		put16(answer + SA_ATTRIBUTE_OFFSET, MCMEMBER_RECORD_SIZE / 8);
		sa_field_put(&mcmember_layout, answer + SA_DATA, MCMEMBER_JOIN_STATE, 1);
		reply(MAD_SIZE);
	}
	assert_false(standby_copy.has_copy);
	assert_int_equal(problems.count, 1);
	assert_contains(problems.list[0].message, "cut short");
}

/* As OpenSM, to a port that is in none of its partitions. Only the broadcast group exists. */
static void answer_with_nothing_but_a_path(uint16_t attribute)
{
	size_t dgid = SA_DATA + sa_field_at(&path_layout, PATH_DGID);

	if (attribute == IMAGE_ATTRIBUTE)
		put16(answer + MAD_STATUS, UMAD_STATUS_ATTR_NOT_SUPPORTED);
	if (attribute != path_layout.attribute || !mgid_is_broadcast(request + dgid)) {
		reply(SA_DATA);
		return;
	}
	memcpy(answer + dgid, request + dgid, GID_SIZE);
	sa_field_put(&path_layout, answer + SA_DATA, PATH_DLID, FIRST_MLID + 5);
	reply(SA_DATA + PATH_RECORD_SIZE);
}

static void hidden_groups_are_asked_for_by_name(void **state)
{
	struct partition_group broadcast = partition_broadcast_group(0x20, 2048, 8000, 0);
	struct partition blue = { .ipoib = true, .groups = &broadcast, .group_count = 1 };
	const struct blob *paths = &standby_copy.copy.sections[SECTION_GROUP_PATHS];
	unsigned asked = 0;

	policy = (struct policy){ .partitions = &blue, .count = 1 };
	for (int turn = 0; turn < 20 && !standby_copy.is_announced; turn++) {
		uint16_t attribute = next_request();

		asked += attribute == path_layout.attribute;
		answer_with_nothing_but_a_path(attribute);
	}
	policy = (struct policy){ 0 };
	assert_int_equal(asked, 3);
	assert_int_equal(paths->length, PATH_RECORD_SIZE);
	assert_int_equal(sa_field_get(&path_layout, paths->bytes, PATH_DLID), FIRST_MLID + 5);
	assert_int_equal(standby_copy.failed_passes, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(an_unchanged_image_is_read_once, set_up, tear_down),
		cmocka_unit_test_setup_teardown(an_image_arrives_without_rmpp, set_up, tear_down),
		cmocka_unit_test_setup_teardown(a_section_past_the_end_keeps_the_old_copy, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(a_table_cut_short_is_no_copy, set_up, tear_down),
		cmocka_unit_test_setup_teardown(hidden_groups_are_asked_for_by_name, set_up,
						tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
