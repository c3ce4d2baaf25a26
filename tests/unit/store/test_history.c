#include <stdlib.h>
#include <unistd.h>

#include "daemon/event_log.h"
#include "daemon/trace.h"
#include "mad/redact.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

static int64_t noon(void)
{
	return 1;
}

static void add_events(struct history *history, unsigned count)
{
	while (count--)
		history_add(history,
			    &(struct history_event){ .kind = "link-down",
						     .message = "'); DROP TABLE events; --",
						     .to = { UINT64_MAX, 2, "leaf\"3", 19 } });
}

static void test_the_newest_events_outlast_a_restart(void **state)
{
	char directory[] = "/tmp/weft-test-XXXXXX";

	assert_non_null(mkdtemp(directory));

	char *path = xasprintf("%s/history.db", directory), *aside = xasprintf("%s.corrupt", path);
	struct history *history = history_open(directory, 10);

	add_events(history, 25);
	history_close(history);
	history = history_open(directory, 100);
	assert_int_equal(history_last_id(history), 25);
	assert_null(history_get(history, 15));
	assert_int_equal(history_get(history, 16)->to.guid, UINT64_MAX);
	assert_string_equal(history_get(history, 25)->to.name, "leaf\"3");
	history_close(history);

	FILE *file = fopen(path, "w");

	fputs("no database at all", file);
	fclose(file);
	history = history_open(directory, 10);
	add_events(history, 1);
	assert_int_equal(history_last_id(history), 1);
	history_close(history);
	assert_int_equal(unlink(aside), 0);
	assert_int_equal(unlink(path), 0);
	assert_int_equal(rmdir(directory), 0);
	free(path);
	free(aside);
}

static void raise_problem(struct event_log *event_log, uint64_t subject)
{
	event_log_problem(event_log,
			  &(struct problem){ "mute", subject, .message = (char[]){ "mute" } },
			  true);
}

static void test_a_random_faults_displaces_nothing_else(void **state)
{
	struct history *history = history_open("", HISTORY_EVENTS);
	struct event_log *event_log = event_log_create(history, noon);

	for (unsigned i = 0; i < 100; i++)
		raise_problem(event_log, 0);
	assert_int_equal(history_last_id(history), EVENT_LOG_SUBJECT_BURST);
	for (unsigned i = 1; i <= EVENT_LOG_BURST; i++)
		raise_problem(event_log, i);
	assert_int_equal(history_last_id(history), EVENT_LOG_BURST);
	event_log_note(event_log, "reload", "reloaded");
	assert_int_equal(history_last_id(history), EVENT_LOG_BURST + 1);

	for (unsigned second = 0; second < 60; second++)
		event_log_tick(event_log);
	assert_contains(history_get(history, EVENT_LOG_BURST + 2)->message,
			"100 events about problems");
	for (unsigned i = 1; i <= 100; i++)
		raise_problem(event_log, i);
	assert_int_equal(history_last_id(history),
			 EVENT_LOG_BURST + 2 + 60 / EVENT_LOG_SECONDS_PER_EVENT);
	event_log_destroy(event_log);
	history_close(history);
}

static void test_keys_are_blanked(void **state)
{
	static const struct {
		unsigned mad_class, attribute, kept, key, key_size;
	} cases[] = {
		{ 0x81, 0x11, 64, 24, 8 }, /* Any SMP's M_Key. */
		{ 0x81, 0x15, 72, 64, 8 }, /* PortInfo */
		{ 0x01, 0x20, 71, 72, 8 }, /* SMInfo */
		{ 0x01, 0x02, 87, 88, 8 }, /* Trap 256 */
		{ 0x01, 0x02, 79, 80, 4 }, /* Trap 258 */
		{ 0x03, 0x02, 79, 80, 8 }, /* The same in a Report. */
		{ 0x03, 0x35, 56, 36, 8 }, /* The SA's header. */
		{ 0x03, 0x12, 59, 60, 8 }, /* PortInfoRecord */
		{ 0x03, 0x12, 123, 124, 132 }, /* Those after it. */
		{ 0x03, 0x18, 67, 68, 8 }, /* SMInfoRecord */
		{ 0x03, 0x31, 87, 88, 16 }, /* ServiceRecord */
		{ 0x03, 0x3b, 44, 56, 200 }, /* ServiceAssociationRecord */
		{ 0x04, 0x12, 64, 24, 8 },     { 0x0a, 0x12, 23, 24, 232 },
	};
	static const uint8_t zeros[MAD_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint8_t mad[MAD_SIZE];

		memset(mad, 0xee, sizeof(mad));
		mad[MAD_CLASS] = cases[i].mad_class;
		put16(mad + MAD_ATTRIBUTE, cases[i].attribute);
		if (cases[i].attribute == UMAD_ATTR_NOTICE)
			put16(mad + (mad_is_smp(mad) ? 64 : 56) + 4,
			      cases[i].key_size == 4 ? 258 : 256);
		mad_redact(mad);
		assert_memory_equal(mad + cases[i].key, zeros, cases[i].key_size);
		assert_int_equal(mad[cases[i].kept], 0xee);
	}
}

static void test_a_slow_reader_loses_the_oldest(void **state)
{
	static const uint8_t bytes[MAD_HEADER_SIZE];
	struct trace trace = { 0 };
	struct reply reply = { 0 };

	trace_report(&trace, UINT64_MAX, &reply);
	reply_release(&reply);
	for (unsigned i = 0; i < TRACE_PACKETS + 7; i++)
		trace_add(&trace, &(struct mad_packet){ .bytes = bytes, .length = sizeof(bytes) },
			  true);
	trace_report(&trace, 0, &reply);
	assert_int_equal(json_integer_value(json_object_get(reply.head, "lost")), 7);
	assert_int_equal(reply.end, TRACE_PACKETS_PER_REPLY);
	reply_release(&reply);
	for (unsigned second = 0; second <= TRACE_IDLE_SECONDS; second++)
		trace_tick(&trace);
	assert_null(trace.ring);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_the_newest_events_outlast_a_restart),
		cmocka_unit_test(test_a_random_faults_displaces_nothing_else),
		cmocka_unit_test(test_keys_are_blanked),
		cmocka_unit_test(test_a_slow_reader_loses_the_oldest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
