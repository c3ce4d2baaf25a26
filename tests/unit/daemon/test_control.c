/* The control socket's file, its framing and its limits. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "daemon/control/listener.h"
#include "tests/unit/daemon/control_rig.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/rng.h"

#define STATUS "{\"command\": \"status\"}\n"
#define NODES "{\"command\": \"nodes\"}\n"
#define RELOAD "{\"command\": \"reload\"}\n"
#define SWEEP "{\"command\": \"sweep\"}\n"
#define IS_MASTER "{'state': 'master'}"

/* With MANY_SWITCHES, the answer to `nodes` is larger than a socket's buffer. */
enum { MANY_SWITCHES = 600, OTHER_USER = 60000 };

static void assert_cannot_open(const char *path, const char *cause)
{
	struct error err;

	assert_null(rig_open(path, &err));
	assert_contains(err.text, cause);
}

static void test_makes_directories_for_all_to_reach(void **state)
{
	char *path = xasprintf("%s/run/weft/s", rig.directory);
	mode_t mask = umask(077);
	struct error err;
	struct control *control = rig_open(path, &err);
	struct stat file;

	umask(mask);
	assert_int_equal(stat(path, &file), 0);
	assert_int_equal(file.st_mode, S_IFSOCK | 0666);
	control_close(control);
	for (int depth = 0; depth < 2; depth++) {
		*strrchr(path, '/') = '\0';
		assert_int_equal(stat(path, &file), 0);
		assert_int_equal(file.st_mode & 0777, 0755);
		assert_int_equal(rmdir(path), 0);
	}
	free(path);
}

static void test_replaces_only_a_stale_socket(void **state)
{
	struct listener crashed;
	struct error err;

	assert_cannot_open(rig.path, "another daemon is listening");
	assert_answer(rig_ask("status", NULL), IS_MASTER);
	control_close(rig.control);

	close(creat(rig.path, 0600));
	assert_cannot_open(rig.path, "is not a socket");
	assert_int_equal(unlink(rig.path), 0);

	assert_int_equal(listener_open(&crashed, rig.path, &err), 0);
	close(crashed.fd);
	rig.control = rig_open(rig.path, &err);
	assert_answer(rig_ask("status", NULL), IS_MASTER);
}

static void test_leaves_a_successors_socket(void **state)
{
	struct control *old = rig.control;
	struct error err;

	assert_int_equal(unlink(rig.path), 0);
	rig.control = rig_open(rig.path, &err);
	control_close(old);
	assert_answer(rig_ask("status", NULL), IS_MASTER);
}

static void test_refuses_unusable_paths(void **state)
{
	char *too_long = xasprintf("%s/%0100d", rig.directory, 0);
	char *under_a_file = xasprintf("%s/s", rig.path);

	assert_cannot_open(too_long, "too long");
	assert_cannot_open(under_a_file, "Not a directory");
	assert_cannot_open("", "empty");
	free(too_long);
	free(under_a_file);
}

static void test_answers_in_order_after_a_half_close(void **state)
{
	int fd = rig_connect();

	rig_send(fd, SWEEP "\r\n\n{\"command\": \"rel");
	rig_run(10);
	rig_send(fd, "oad\"}\r\nnonsense\n{\"command\": \"groups\"}");
	shutdown(fd, SHUT_WR);
	rig_run(10);
	assert_int_equal(rig.reloads, 0);
	rig.manager.status.full_sweeps += 2;
	call_queue_poll(rig.calls);

	assert_answer(rig_receive(fd), IS_MASTER);
	assert_answer(rig_receive(fd), "{'reloaded': true}");
	assert_refusal(rig_receive(fd), "bad request");
	assert_answer(rig_receive(fd), "{'groups': []}");
	assert_null(rig_receive(fd));
	close(fd);
}

static void test_garbage_is_refused_line_by_line(void **state)
{
	struct rng rng = { 1 };
	int fd = rig_connect();

	for (int round = 0; round < 500; round++) {
		char line[] = "{\"command\": \"nodes\", \"args\": [\"leaf1\"]}\n";
		size_t length = strlen(line);

		for (uint32_t edits = 1 + rng_below(&rng, 8); edits; edits--) {
			char byte = (char)rng_next(&rng);

			line[rng_below(&rng, length - 1)] = byte == '\n' ? 0 : byte;
		}
		assert_int_equal(send(fd, line, length, 0), length);

		json_t *answer = rig_receive(fd);

		assert_true(json_object_get(answer, "error") || json_object_get(answer, "nodes"));
		json_decref(answer);
	}
	close(fd);
}

/* Sends more than a socket holds, while the daemon reads. */
static void send_long(int fd, const char *text)
{
	for (size_t left = strlen(text); left; rig_run(1)) {
		ssize_t sent = send(fd, text, left, MSG_DONTWAIT | MSG_NOSIGNAL);

		if (sent < 0 && errno != EAGAIN)
			break;
		text += sent < 0 ? 0 : sent;
		left -= sent < 0 ? 0 : sent;
	}
}

static void assert_size_limit(int fd, int bytes, const char *refusal)
{
	char *longest = xasprintf("%*s", bytes, STATUS);
	char nested[CONTROL_MAX_REQUEST] = "";

	memset(nested, '[', sizeof(nested) - 1);
	rig_send(fd, nested);
	rig_send(fd, "\n");
	assert_refusal(rig_receive(fd), "bad request");
	send_long(fd, longest);
	assert_answer(rig_receive(fd), IS_MASTER);
	rig_send(fd, " ");
	send_long(fd, longest);
	assert_refusal(rig_receive(fd), refusal);
	assert_null(rig_receive(fd));
	close(fd);
	free(longest);
}

static void test_request_size_limit(void **state)
{
	assert_size_limit(rig_connect(), REQUEST_MAX_BYTES, "longer than 4194304 bytes");
}

static void test_one_request_a_pass(void **state)
{
	int fds[] = { rig_connect(), rig_connect() };

	for (int i = 0; i < 100; i++)
		rig_send(fds[i % 2], RELOAD);
	for (int pass = 0; pass < 300; pass++) {
		unsigned before = rig.reloads;

		rig_run(1);
		assert_in_range(rig.reloads - before, 0, 1);
	}
	assert_int_equal(rig.reloads, 100);
	close(fds[0]);
	close(fds[1]);
}

/* Asks for a long answer, and reads none of it. */
static int stall(void)
{
	int fd = rig_connect();

	rig_send(fd, NODES RELOAD);
	rig_run(100);
	return fd;
}

static void test_a_stalled_reader_keeps_its_view_and_delays_nobody(void **state)
{
	rig_publish(MANY_SWITCHES);

	int fd = stall();

	assert_int_equal(rig.manager.view->references, 2);
	assert_int_equal(rig.reloads, 0);
	rig_publish(1);
	assert_answer(rig_ask("status", NULL), "{'switches': 1}");

	json_t *answer = rig_receive(fd);

	assert_int_equal(json_array_size(json_object_get(answer, "nodes")), 3 * MANY_SWITCHES);
	json_decref(answer);
	assert_answer(rig_receive(fd), "{'reloaded': true}");
	close(fd);
}

/* If the daemon's send() raised SIGPIPE, that would kill this test. */
static void test_a_reader_may_leave_halfway(void **state)
{
	rig_publish(MANY_SWITCHES);
	close(stall());
	rig_run(10);
	assert_int_equal(rig.manager.view->references, 1);
}

static void test_the_oldest_view_is_given_up(void **state)
{
	int fds[CALL_MAX_VIEWS + 1];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		rig_publish(MANY_SWITCHES);
		fds[i] = stall();
	}
	assert_null(rig_receive(fds[0]));

	json_t *answer = rig_receive(fds[1]);

	assert_non_null(json_object_get(answer, "nodes"));
	json_decref(answer);
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
}

struct timers {
	struct event *events[8];
	size_t count;
};

static int note_timer(const struct event_base *base, const struct event *event, void *arg)
{
	struct timers *timers = arg;

	timers->events[timers->count++] = (struct event *)event;
	return timers->count == ARRAY_SIZE(timers->events);
}

/* Fires every pending timer at once. Returns how many there were. */
static unsigned expire_timers(void)
{
	struct timers timers = { 0 };
	unsigned expired = 0;

	event_base_foreach_event(rig.host.base, note_timer, &timers);
	for (size_t i = 0; i < timers.count; i++) {
		if (event_pending(timers.events[i], EV_TIMEOUT, NULL)) {
			event_active(timers.events[i], EV_TIMEOUT, 0);
			expired++;
		}
	}
	rig_run(1);
	return expired;
}

static void test_idle_clients_are_dropped(void **state)
{
	rig_publish(MANY_SWITCHES);

	int fds[] = { rig_connect(), rig_connect(), stall() };

	rig_send(fds[1], "{\"comm");
	rig_run(2);
	assert_int_equal(expire_timers(), ARRAY_SIZE(fds));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		assert_null(rig_receive(fds[i]));
		close(fds[i]);
	}
}

static void test_waiting_for_a_sweep_has_an_end(void **state)
{
	int patient = rig_connect(), gone = rig_connect();

	rig_send(patient, SWEEP);
	shutdown(patient, SHUT_WR);
	rig_send(gone, SWEEP);
	rig_run(10);
	close(gone);
	assert_int_equal(expire_timers(), 2);
	for (int second = 1; second < CALL_WAIT_SECONDS; second++)
		assert_in_range(expire_timers(), 0, 1);
	assert_refusal(rig_receive(patient), "not finished after 600 seconds");
	close(patient);
}

static void test_accepts_again_once_descriptors_are_back(void **state)
{
	struct rlimit usual, tight;
	int next = dup(0);

	close(next);
	assert_int_equal(getrlimit(RLIMIT_NOFILE, &usual), 0);
	tight = (struct rlimit){ next + 1, usual.rlim_max };
	assert_int_equal(setrlimit(RLIMIT_NOFILE, &tight), 0);

	int fd = rig_connect();

	assert_int_equal(setrlimit(RLIMIT_NOFILE, &usual), 0);
	assert_int_equal(expire_timers(), 1);
	rig_send(fd, STATUS);
	assert_answer(rig_receive(fd), IS_MASTER);
	close(fd);
}

/* Changing the effective user needs root, so others skip the test. */
static int connect_as(uid_t uid)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	if (geteuid() || seteuid(uid))
		skip();

	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", rig.path);

	int rc = connect(fd, (struct sockaddr *)&address, sizeof(address));

	assert_int_equal(seteuid(0), 0);
	assert_int_equal(rc, 0);
	rig_run(1);
	return fd;
}

static void test_other_users_may_only_read(void **state)
{
	int fd = connect_as(OTHER_USER);

	rig_send(fd, SWEEP RELOAD STATUS);
	assert_refusal(rig_receive(fd), "only root or the daemon's user may run `sweep`");
	assert_refusal(rig_receive(fd), "only root or the daemon's user may run `reload`");
	assert_answer(rig_receive(fd), IS_MASTER);
	rig_send(fd, "{\"command\": \"verify\"}\n{\"command\": \"rebalance\"}\n");
	assert_refusal(rig_receive(fd), "only root or the daemon's user may run `verify`");
	assert_refusal(rig_receive(fd), "only root or the daemon's user may run `rebalance`");
	rig_send(fd, "{\"command\": \"opensm\"}\n");
	assert_refusal(rig_receive(fd), "only root or the daemon's user may run `opensm`");
	assert_int_equal(rig.reloads + rig.sweeps_requested + rig.rebalances_requested, 0);
	close(fd);
}

static void test_other_users_send_only_short_requests(void **state)
{
	assert_size_limit(connect_as(OTHER_USER), CONTROL_MAX_REQUEST, "longer than 65536 bytes");
	assert_size_limit(connect_as(RIG_SCHEDULER_UID), REQUEST_MAX_BYTES, "longer than 4194304");
}

static void test_the_scheduler_may_announce_jobs_and_nothing_else(void **state)
{
	int scheduler = connect_as(RIG_SCHEDULER_UID), other = connect_as(OTHER_USER);

	for (const struct command_spec *command = command_table; command->name; command++) {
		/* An unknown argument stops a permitted command before it runs. */
		char *request =
			xasprintf("{\"command\": \"%s\", \"args\": {\"x\": 1}}\n", command->name);
		bool reads = command->permission == PERMISSION_READ;

		rig_send(scheduler, request);
		assert_code(rig_receive(scheduler),
			    reads || !strncmp(command->name, "job ", 4) ? "usage" : "denied");
		rig_send(other, request);
		assert_code(rig_receive(other), reads ? "usage" : "denied");
		free(request);
	}
	close(scheduler);
	close(other);
}

static void assert_turned_away(int fd)
{
	assert_refusal(rig_receive(fd), "too many clients");
	close(fd);
}

static void test_other_users_cannot_lock_root_out(void **state)
{
	int fds[CONTROL_MAX_CLIENTS];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		uid_t uid = OTHER_USER + i / CONTROL_MAX_CLIENTS_PER_USER;

		fds[i] = connect_as(uid);
		if ((i + 1) % CONTROL_MAX_CLIENTS_PER_USER == 0)
			assert_turned_away(connect_as(uid));
	}
	assert_turned_away(connect_as(OTHER_USER - 1));
	assert_answer(rig_ask("reload", NULL), "{'reloaded': true}");
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		rig_send(fds[i], STATUS);
		assert_answer(rig_receive(fds[i]), IS_MASTER);
		close(fds[i]);
	}
}

static void test_privileged_clients_have_a_limit_too(void **state)
{
	int fds[CONTROL_MAX_CLIENTS];

	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		fds[i] = rig_connect();
	assert_turned_away(rig_connect());
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++)
		close(fds[i]);
	rig_run(CONTROL_MAX_CLIENTS);
	assert_answer(rig_ask("status", NULL), IS_MASTER);
}

/* A carrier with no socket: it asks for one command, and keeps the reply. */
struct memory_client {
	struct queued_call queued;
	const char *command;
	bool has_answer;
};

static void start_from_memory(struct queued_call *queued)
{
	const char *command = CONTAINER_OF(queued, struct memory_client, queued)->command;

	call_start(&queued->call, &queued->caller, command_find(command), NULL);
}

static void keep_piece(struct queued_call *queued, bool is_last)
{
	CONTAINER_OF(queued, struct memory_client, queued)->has_answer = is_last;
	if (!is_last)
		call_queue_add(rig.calls, queued);
}

static void test_a_second_carrier_shares_the_queue(void **state)
{
	static const struct carrier carrier = { .start = start_from_memory, .send = keep_piece };
	struct memory_client client = {
		{ &carrier, { PERMISSIONS_ALL, "root", "root" }, .output = evbuffer_new() },
		.command = "sweep"
	};
	struct evbuffer *output = client.queued.output;

	call_queue_add(rig.calls, &client.queued);
	assert_answer(rig_ask("status", NULL), IS_MASTER);
	assert_int_equal(rig.sweeps_requested, 1);
	assert_false(client.has_answer);
	rig.manager.status.full_sweeps += 2;
	call_queue_poll(rig.calls);
	rig_run(2);
	assert_true(client.has_answer);
	assert_answer(json_loadb((char *)evbuffer_pullup(output, -1), evbuffer_get_length(output),
				 0, NULL),
		      IS_MASTER);
	evbuffer_free(output);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_makes_directories_for_all_to_reach),
		RIG_TEST(test_replaces_only_a_stale_socket),
		RIG_TEST(test_leaves_a_successors_socket),
		RIG_TEST(test_refuses_unusable_paths),
		RIG_TEST(test_answers_in_order_after_a_half_close),
		RIG_TEST(test_garbage_is_refused_line_by_line),
		RIG_TEST(test_request_size_limit),
		RIG_TEST(test_one_request_a_pass),
		RIG_TEST(test_a_second_carrier_shares_the_queue),
		RIG_TEST(test_a_stalled_reader_keeps_its_view_and_delays_nobody),
		RIG_TEST(test_a_reader_may_leave_halfway),
		RIG_TEST(test_the_oldest_view_is_given_up),
		RIG_TEST(test_idle_clients_are_dropped),
		RIG_TEST(test_waiting_for_a_sweep_has_an_end),
		RIG_TEST(test_accepts_again_once_descriptors_are_back),
		RIG_TEST(test_other_users_may_only_read),
		RIG_TEST(test_other_users_send_only_short_requests),
		RIG_TEST(test_the_scheduler_may_announce_jobs_and_nothing_else),
		RIG_TEST(test_other_users_cannot_lock_root_out),
		RIG_TEST(test_privileged_clients_have_a_limit_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
