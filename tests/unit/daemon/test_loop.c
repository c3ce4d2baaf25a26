#include <unistd.h>

#include "daemon/loop.h"
#include "tests/unit/unit.h"

enum { NAP_US = 5000 };

static void nap(evutil_socket_t fd, short what, void *context)
{
	usleep(NAP_US);
}

/* Sleeping takes no processor time, as a slow disk takes none. */
static void a_turn_counts_every_callback_and_not_the_wait(void **state)
{
	struct event_base *base = events_create_base();
	uint64_t took_us, began_us = events_now_us();
	struct event *first = events_timer(base, nap, NULL),
		     *second = events_timer(base, nap, NULL);

	events_start_timer(first, NAP_US);
	assert_int_equal(events_run_turn(base, &took_us), 0);
	assert_in_range(took_us, NAP_US, events_now_us() - began_us - NAP_US);
	event_active(first, 0, 0);
	event_active(second, 0, 0);
	assert_int_equal(events_run_turn(base, &took_us), 0);
	assert_true(took_us >= 2 * NAP_US);
	events_free(first);
	events_free(second);
	event_base_free(base);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_turn_counts_every_callback_and_not_the_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
