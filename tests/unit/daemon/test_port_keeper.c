#include "tests/unit/unit.h"

#include <errno.h>
#include <sched.h>

#include "daemon/loop.h"
#include "daemon/port_keeper.h"
#include "mad/wire.h"
#include "tests/unit/mad/fake_umad.h"
#include "tests/unit/scratch.h"

/* A stand-in for the manager, which records the port keeper's calls. */
static struct manager {
	unsigned opened, closed, received, runs;
	struct error reason;
	struct port_mark mark;
} spy;

static struct event_base *base;
static struct event *after;
static struct port_keeper *keeper;
static const struct state_lookup lookup = { ".", "." };

void manager_mark_port(struct manager *manager, const struct port_mark *mark)
{
	manager->mark = *mark;
}

void manager_port_opened(struct manager *manager)
{
	manager->opened++;
}

void manager_port_closed(struct manager *manager, const char *reason)
{
	manager->closed++;
	error_format(&manager->reason, "%s", reason);
}

void manager_receive(struct manager *manager, const struct mad_packet *packet)
{
	manager->received++;
}

static void count_run(evutil_socket_t fd, short what, void *context)
{
	spy.runs++;
}

static int set_up(void **state)
{
	char any_port[] = "";

	scratch_enter(state);
	fake_umad_reset();
	spy = (struct manager){ 0 };
	base = loop_create_base();
	after = loop_timer(base, count_run, NULL);
	keeper = port_keeper_create(base, &spy, &(struct config){ .port = any_port }, &lookup,
				    after);
	return 0;
}

static int tear_down(void **state)
{
	port_keeper_destroy(keeper);
	loop_free(after);
	event_base_free(base);
	return scratch_leave(state);
}

static const char *tend(void)
{
	struct error err;

	assert_int_equal(port_keeper_tend(keeper, &err), 0);
	return port_keeper_name(keeper);
}

static void waits_for_a_device_and_then_a_link(void **state)
{
	uint8_t mad[MAD_SIZE] = { 1, UMAD_CLASS_SUBN_DIRECTED_ROUTE };
	struct mad_packet request = { .bytes = mad, .length = sizeof(mad) };

	assert_string_equal(tend(), "");
	assert_string_equal(tend(), "");
	assert_int_equal(spy.closed, 1);
	assert_int_equal(port_keeper_send(keeper, &request), -ENODEV);

	fake_umad.ports[0] = (struct fake_port){ "mlx5_0", 1, .guid = 0xa };
	assert_string_equal(tend(), "");
	assert_contains(spy.reason.text, "has no link");

	fake_umad.ports[0].link = true;
	assert_string_equal(tend(), "mlx5_0:1");
	assert_int_equal(spy.opened, 1);
	assert_int_equal(port_keeper_send(keeper, &request), 0);

	event_base_loop(base, EVLOOP_NONBLOCK);
	spy.runs = 0;
	fake_umad_arrive(0, &(ib_mad_addr_t){ 0 }, 0, mad, sizeof(mad));
	while (!spy.received)
		event_base_loop(base, EVLOOP_ONCE);
	assert_int_equal(spy.runs, 1);
}

static void returns_to_the_same_guid_under_a_new_name(void **state)
{
	fake_umad.ports[0] = (struct fake_port){ "mlx5_0", 1, 0xa, .link = true };
	assert_string_equal(tend(), "mlx5_0:1");

	fake_umad.read_errno = EIO;
	while (*tend())
		sched_yield();
	assert_contains(spy.reason.text, "mlx5_0:1 has gone away");
	assert_int_equal(fake_umad.close_count, 2);

	fake_umad.read_errno = 0;
	fake_umad.ports[0].guid = 0xb;
	assert_string_equal(tend(), "");
	fake_umad.ports[1] = (struct fake_port){ "mlx5_1", 1, 0xa, .link = false };
	assert_string_equal(tend(), "mlx5_1:1");
	assert_int_equal(spy.opened, 2);
}

static void does_not_wait_for_another_manager_to_leave(void **state)
{
	struct error err;

	fake_umad.ports[0] = (struct fake_port){ "mlx5_0", 1, 0xa, .link = true };
	fake_umad.register_errno = EINVAL;
	assert_int_equal(port_keeper_tend(keeper, &err), -EBUSY);
	assert_int_equal(spy.opened, 0);
}

static void marks_the_state_with_the_port_that_it_opens(void **state)
{
	fake_umad.ports[0] = (struct fake_port){ "mlx5_0", 1, 0xa, .link = true };
	tend();
	assert_string_equal(spy.mark.name, "mlx5_0:1");
	assert_int_equal(spy.mark.guid, 0xa);
}

#define keeper_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		keeper_test(waits_for_a_device_and_then_a_link),
		keeper_test(returns_to_the_same_guid_under_a_new_name),
		keeper_test(marks_the_state_with_the_port_that_it_opens),
		keeper_test(does_not_wait_for_another_manager_to_leave),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
