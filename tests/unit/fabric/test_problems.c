#include "fabric/problems.h"

#include "fabric/topology/shape.h"
#include "tests/unit/unit.h"

static struct problems problems;
static struct fabric *fabric;
static int64_t now_us;
static unsigned announced;

static int64_t time_of_day_us(void *clock)
{
	return now_us;
}

static void observe(void *observer, const struct problem *problem, bool raised)
{
	announced += raised;
}

static int set_up(void **state)
{
	struct error err;

	fabric = shape_build("tree:2,2,2", &err);
	problems = (struct problems){ .fabric = fabric,
				      .time_of_day_us = time_of_day_us,
				      .observe = observe };
	now_us = 100;
	announced = 0;
	return 0;
}

static int tear_down(void **state)
{
	problems_release(&problems);
	fabric_destroy(fabric);
	return 0;
}

static void a_problem_is_where_its_subject_is(void **state)
{
	uint32_t port = fabric_port_at(fabric, 1, 1);

	fabric_disconnect(fabric, port);
	problems_raise(&problems, "link-errors", port, "errors");
	problems_raise(&problems, "table-not-written", 1, "not written");
	problems_raise(&problems, "store", 1, "full");

	const struct problem *link = problems_find(&problems, "link-errors", port);
	const struct problem *table = problems_find(&problems, "table-not-written", 1);

	assert_string_equal(link->places.list[0].at.name, "h00001");
	assert_string_equal(link->places.list[0].peer.name, "leaf0");
	assert_int_equal(link->places.list[0].peer.port, 2);
	assert_int_equal(table->severity, SEVERITY_CRITICAL);
	assert_string_equal(table->places.list[0].at.name, "leaf1");
	assert_int_equal(table->places.list[0].at.port, 0);
	assert_int_equal(table->places.list[0].peer.guid, 0);
	assert_int_equal(problems_find(&problems, "store", 1)->places.count, 0);
}

static void a_problem_keeps_its_start_and_is_announced_again_only_if_it_gets_worse(void **state)
{
	problems_raise(&problems, "link-errors", 1, "few");
	now_us = 200;
	problems_raise(&problems, "link-errors", 1, "more");
	assert_int_equal(announced, 1);
	problems_raise_at(&problems, "link-errors", 1,
			  (struct problem_details){ .severity = SEVERITY_CRITICAL }, "many");
	assert_int_equal(announced, 2);
	assert_int_equal(problems_find(&problems, "link-errors", 1)->since_us, 100);
	assert_string_equal(problems_find(&problems, "link-errors", 1)->message, "many");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(a_problem_is_where_its_subject_is, set_up,
						tear_down),
		cmocka_unit_test_setup_teardown(
			a_problem_keeps_its_start_and_is_announced_again_only_if_it_gets_worse,
			set_up, tear_down),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
