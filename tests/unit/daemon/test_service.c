#include "daemon/service.h"
#include "tests/unit/unit.h"

static void once_ends_at_rest(void **state)
{
	struct sweep_status status = { .state = SM_MASTER, .sweeps = 1, .subnet_up = true };

	assert_false(service_once_is_over(&status, 59));
	assert_true(service_once_is_over(&status, 60));
	status.is_idle = true;
	assert_true(service_once_is_over(&status, 0));
}

static void once_lets_a_repair_finish_but_not_for_ever(void **state)
{
	struct sweep_status status = { .state = SM_MASTER, .sweeps = 9, .routes_broken = true };

	assert_false(service_once_is_over(&status, 60));
	assert_true(service_once_is_over(&status, 70));
	status.routes_broken = false;
	assert_true(service_once_is_over(&status, 60));
}

static void once_waits_briefly_for_a_port_and_as_long_as_it_takes_for_a_first_sweep(void **state)
{
	struct sweep_status status = { .state = SM_DISCOVERING };

	assert_false(service_once_is_over(&status, 100));
	status.is_idle = true;
	assert_false(service_once_is_over(&status, 4));
	assert_true(service_once_is_over(&status, 5));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(once_ends_at_rest),
		cmocka_unit_test(once_lets_a_repair_finish_but_not_for_ever),
		cmocka_unit_test(
			once_waits_briefly_for_a_port_and_as_long_as_it_takes_for_a_first_sweep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
