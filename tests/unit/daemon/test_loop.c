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
	struct event_base *base = loop_create_base();
	uint64_t took_us, began_us = loop_now_us();
	struct event *first = loop_timer(base, nap, NULL), *second = loop_timer(base, nap, NULL);

	loop_start_timer(first, NAP_US);
	assert_int_equal(loop_run_turn(base, &took_us), 0);
	assert_in_range(took_us, NAP_US, loop_now_us() - began_us - NAP_US);
	event_active(first, 0, 0);
	event_active(second, 0, 0);
	assert_int_equal(loop_run_turn(base, &took_us), 0);
	assert_true(took_us >= 2 * NAP_US);
	loop_free(first);
	loop_free(second);
	event_base_free(base);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_turn_counts_every_callback_and_not_the_wait),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
