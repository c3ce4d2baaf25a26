/* weftctl's command line, against the control socket. */
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ctl/cli.h"
#include "daemon/control/listener.h"
#include "tests/unit/daemon/control_rig.h"
#include "tests/unit/joins.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"
#include "util/log.h"

static struct run {
	char *argv[10];
	int argc;
	FILE *out_file; /* In place of `out`. */
	char out[8192], errors[8192];
	enum cli_status status;
} run;

static void *run_cli(void *arg)
{
	FILE *out = run.out_file ?: fmemopen(run.out, sizeof(run.out), "w");
	FILE *errors = fmemopen(run.errors, sizeof(run.errors), "w");

	run.status = cli_run(run.argc, run.argv, out, errors);
	fclose(out);
	fclose(errors);
	return NULL;
}

static void serve_as_weftd(void)
{
	rig_run(1);
	rig.manager.status.full_sweeps += rig.sweeps_requested;
	if (rig.sweeps_requested)
		rig.manager.evidence.now_us = 2500000;
	call_queue_poll(rig.calls);
}

static void assert_printable(const char *text)
{
	for (; *text; text++)
		assert_true(*text == '\n' || (*text >= ' ' && *text <= '~'));
}

/* Runs weftctl on the rig's socket, in a thread, while this one keeps calling `serve`. */
static enum cli_status run_with(void (*serve)(void), FILE *out, const char *const *words)
{
	pthread_t thread;

	run = (struct run){ { (char *)"weftctl", (char *)"--socket", rig.path },
			    3,
			    .out_file = out };
	while (*words)
		run.argv[run.argc++] = (char *)*words++;
	assert_int_equal(pthread_create(&thread, NULL, run_cli, NULL), 0);
	while (pthread_tryjoin_np(thread, NULL))
		serve();
	assert_printable(run.out);
	assert_printable(run.errors);
	return run.status;
}

#define WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define weftctl(...) run_with(serve_as_weftd, NULL, WORDS(__VA_ARGS__))

static void assert_prints(enum cli_status status, const char *expected)
{
	assert_string_equal(run.errors, "");
	assert_int_equal(status, CLI_DONE);
	assert_contains(run.out, expected);
}

static void assert_fails(enum cli_status status, const char *cause)
{
	assert_int_equal(status, CLI_FAILED);
	assert_contains(run.errors, cause);
	assert_string_equal(run.out, "");
}

static void test_status(void **state)
{
	assert_prints(weftctl("status"),
		      "State     master\n"
		      "Subnet    up\n"
		      "Port      mlx5_0:1, LID 2, GUID 0x0000000000010001\n"
		      "Master    host0 HCA-1:1, LID 2, GUID 0x0000000000010001, priority 0 (this "
		      "manager)\n"
		      "Standby   none\n"
		      "Fabric    3 switches, 6 adapter ports, 8 links, 0 multicast groups\n"
		      "Routing   fattree, verified\n"
		      "Sweeps    3 finished, the last in 12.5 ms; now idle\n"
		      "SMPs      100 Gets, 50 Sets, 1 timeout\n"
		      "Problems  none\n");
}

static void test_status_fits_one_screen(void **state)
{
	size_t lines = 0;

	for (int i = 0; i < 30; i++) {
		problems_raise(&rig.manager.problems, "mute", i, "leaf%d is silent", i);
		if (i == 23)
			assert_prints(weftctl("status"), "leaf23 is silent");
	}
	assert_prints(weftctl("status"), "Problems  30\n  warning mute: leaf0 is silent\n");
	assert_contains(run.out, "and 25 more");
	for (const char *text = run.out; *text; text++)
		lines += *text == '\n';
	assert_true(lines < 24);
}

static void test_a_flood_of_warnings_hides_nothing(void **state)
{
	struct problems *problems = &rig.manager.problems;

	log_set_level(LEVEL_ERROR);
	for (int i = 0; i < 5000; i++)
		problems_raise(problems, "mute", i, "leaf%d is silent", i);
	problems_raise(problems, "table-not-written", 7, "leaf7 takes no table");
	assert_prints(weftctl("status"), "Problems  5001\n  critical table-not-written: leaf7");
	assert_contains(run.out, "and 4995 more of this kind, of which --json lists 1019\n");
	assert_answer(rig_ask("status", NULL), "{'unlisted_problems': {'mute': 3976}}");
	weftctl("health");
	assert_contains(run.out, "CRITICAL - 5001 problems; table-not-written");
	assert_contains(run.out, "critical=1 warnings=5000");
	for (int i = 0; i < 4999; i++)
		problems_clear(problems, "mute", i);
	problems_clear_kind(problems, "table-not-written");
	assert_prints(weftctl("status"), "Problems  1\n  warning mute: leaf4999 is silent\n");
	problems_clear(problems, "mute", 4999);
	assert_prints(weftctl("status"), "Problems  none\n");
}

static void test_tables(void **state)
{
	assert_prints(weftctl("nodes", "host0"),
		      "NAME         TYPE     GUID                LID  PORTS  LINKS\n"
		      "host0 HCA-1  adapter  0x0000000000010000    2      1      1\n");
	assert_prints(weftctl("links", "leaf1:3"),
		      "FROM     TO       STATE   LINK   Gbit/s   MTU  VLS\n"
		      "leaf1:3  leaf0:4  active  4xEDR     100  4096    8\n");
	assert_prints(weftctl("links", "leaf0:3"), "No links.\n");
	assert_prints(weftctl("routes"), "leaf2   0x0000000000000102    7       9         0");
	assert_prints(weftctl("routes", "leaf1"), "\n  2         3  host0 HCA-1:1  ");
	fabric_edit_endpoint(rig.manager.view->fabric, 0)->lid = 16;
	fabric_edit_endpoint(rig.manager.view->fabric, 0)->lmc = 2;
	assert_prints(weftctl("nodes", "leaf0"), "  16-19  ");
}

static void test_groups(void **state)
{
	assert_prints(weftctl("groups"), "No multicast groups.\n");
	groups_set_join_state(rig.manager.groups, rig_add_group("ff12::1", 1), HOST_GUID + 1,
			      JOIN_FULL | JOIN_SEND_ONLY);
	assert_prints(weftctl("groups"),
		      "ff12::1  0xc001  0xffff  0x00000b1b  2048  10 Gb/s   0        1\n");
	assert_prints(weftctl("groups", "0xc001"),
		      "host0 HCA-1:1  0x0000000000010001    2  full,send-only");
}

static void test_a_hostile_name_is_shown_as_it_is_typed(void **state)
{
	assert_prints(weftctl("nodes"), "\n" HOSTILE_NAME "  adapter");
	assert_prints(weftctl("links", HOSTILE_NAME), "\n" HOSTILE_NAME ":1  leaf2:2");
	assert_prints(weftctl("links", HOSTILE_DESCRIPTION), "leaf2:2");
}

static void test_json_with_options_anywhere(void **state)
{
	json_t *expected = rig_ask("nodes", "leaf1");

	assert_int_equal(weftctl("nodes", "--json", "--", "leaf1"), CLI_DONE);
	assert_ptr_equal(strchr(run.out, '\n'), run.out + strlen(run.out) - 1);

	json_t *printed = json_loads(run.out, 0, NULL);

	assert_true(json_equal(printed, expected));
	json_decref(printed);
	json_decref(expected);
	assert_int_equal(weftctl("--json", "routes", "host0"), CLI_FAILED);
	assert_refusal(json_loads(run.out, 0, NULL), "is not a switch");
}

static void test_sweep_and_reload(void **state)
{
	assert_prints(weftctl("sweep"), "The sweep took 2.5 s.");
	assert_prints(weftctl("reload"), "reloaded");
	rig.reload_refusal = "weft.yaml:3: unknown key";
	assert_fails(weftctl("reload"), "weft.yaml:3: unknown key");
}

static void assert_wrong_usage(enum cli_status status, const char *cause)
{
	assert_int_equal(status, CLI_WRONG_USAGE);
	assert_contains(run.errors, cause);
	assert_contains(run.errors, "Usage: weftctl ");
	assert_string_equal(run.out, "");
}

static void test_usage(void **state)
{
	assert_prints(weftctl("--help"), "  routes [SWITCH...]");
	assert_prints(weftctl("partition", "--help"), "weftctl partition delete NAME\n");
	assert_wrong_usage(weftctl("status", "--dry-run"), "status does not take --dry-run");
	assert_prints(weftctl("--version"), "weftctl " PACKAGE_VERSION "\n");
	assert_wrong_usage(weftctl("--timeout=1"), "no command");
	assert_wrong_usage(weftctl("partition", "add", "red"), "partition add needs MEMBER");
	assert_wrong_usage(weftctl("drain", "--force"), "drain needs NODE");
	assert_wrong_usage(weftctl("port", "off", "leaf0:1"), "disable, enable, reset");
	assert_wrong_usage(weftctl("stats\x1b"), "unknown command \"stats\\x1b\"");
	assert_wrong_usage(weftctl("path", "host0", "HCA-1", "host1"), "put quotes");
	assert_wrong_usage(weftctl("status", "--jason"), "unknown option \"--jason\"");
	assert_wrong_usage(weftctl("status", "-json"), "unknown option \"-json\"");
	assert_wrong_usage(weftctl("status", "--socket"), "--socket needs a value");
	assert_wrong_usage(weftctl("status", "--socket="), "--socket needs a value");
	assert_wrong_usage(weftctl("status", "--timeout", "5s"), "1 to 86400 seconds");
}

static void test_a_write_error_is_a_failure(void **state)
{
	assert_fails(run_with(serve_as_weftd, fopen("/dev/full", "w"), WORDS("nodes")),
		     "cannot write the output: No space left");
}

static void do_nothing(void)
{
	poll(NULL, 0, 10);
}

static void test_no_daemon(void **state)
{
	char *too_long = xasprintf("%s/%0100d", rig.directory, 0);

	assert_fails(run_with(do_nothing, NULL, WORDS("status", "--timeout=1")), "timed out");
	control_close(rig.control);
	rig.control = NULL;
	assert_fails(run_with(do_nothing, NULL, WORDS("status")), "weftd is not running");
	assert_fails(run_with(do_nothing, NULL, WORDS("status", "--socket", too_long)), "too long");
	free(too_long);
}

static void assert_json_error(enum cli_status status, enum cli_status expected, const char *code)
{
	assert_int_equal(status, expected);
	assert_contains(run.errors, "weftctl: ");
	assert_code(json_loads(run.out, 0, NULL), code);
}

static void test_every_error_has_a_code_in_json(void **state)
{
	assert_json_error(weftctl("--json"), CLI_WRONG_USAGE, "usage");
	assert_json_error(weftctl("nodes", "--jason", "--json"), CLI_WRONG_USAGE, "usage");
	assert_json_error(weftctl("--json", "log-level", "loud"), CLI_WRONG_USAGE, "usage");
	assert_json_error(weftctl("--json", "groups", "x"), CLI_WRONG_USAGE, "usage");
	assert_json_error(weftctl("--json", "why", "nobody"), CLI_FAILED, "not-found");
	assert_json_error(weftctl("--json", "plan", "tree:x"), CLI_FAILED, "invalid");
	assert_json_error(weftctl("--json", "support-bundle", rig.path), CLI_FAILED, "conflict");
	assert_json_error(weftctl("--json", "query", "NodeInfo", "nobody"), CLI_FAILED,
			  "not-found");
	rig.manager.status.state = SM_DISCOVERING;
	assert_json_error(weftctl("--json", "export", "hosts"), CLI_FAILED, "not-master");
	assert_json_error(run_with(do_nothing, NULL, WORDS("--json", "top", "--timeout=1")),
			  CLI_FAILED, "timeout");
	control_close(rig.control);
	rig.control = NULL;
	for (const char *const *command = WORDS("status", "events", "report", "sweep"); *command;
	     command++)
		assert_json_error(run_with(do_nothing, NULL, WORDS("--json", *command)), CLI_FAILED,
				  "no-daemon");
	assert_int_equal(run_with(do_nothing, NULL, WORDS("--json", "health")), 3);
	assert_answer(json_loads(run.out, 0, NULL), "{'health': 'UNKNOWN', 'code': 'no-daemon'}");
}

static struct listener other;
static const char *other_answer;

static void serve_as_another(void)
{
	int fd = accept(other.fd, NULL, NULL);

	if (fd >= 0) {
		rig_send(fd, other_answer);
		close(fd);
	}
}

static enum cli_status answered_with(const char *answer, const char *command)
{
	other_answer = answer;
	return run_with(serve_as_another, NULL, WORDS(command));
}

static void test_odd_answers(void **state)
{
	struct error err;

	control_close(rig.control);
	rig.control = NULL;
	assert_int_equal(listener_open(&other, rig.path, &err), 0);
	assert_fails(answered_with("{\"nodes\": [", "nodes"), "hung up");
	assert_fails(answered_with("220 ready\n", "nodes"), "is not weftd");
	assert_fails(answered_with("{\"error\": \"too many clients\"}\n", "nodes"), "too many");
	assert_json_error(run_with(serve_as_another, NULL, WORDS("--json", "nodes")), CLI_FAILED,
			  "failed");
	other_answer = "{\"error\": \"no\", \"code\": \"denied\"}\n";
	assert_json_error(
		run_with(serve_as_another, NULL, WORDS("--json", "query", "NodeInfo", "leaf0")),
		CLI_FAILED, "denied");
	assert_prints(answered_with("{}\n", "status"), "State     -\n");
	assert_prints(answered_with("{\"nodes\": [1, {\"name\": \"\\u001b\"}]}\n", "nodes"),
		      "\\x1b");
	listener_close(&other);
}

/* Plays a daemon whose history is replaced after the first request, and which then stops. */
static void serve_a_replaced_history(void)
{
	static const char *const script[][2] = {
		{ "\"events\"", "{\"last_id\": 7, \"events\": [{\"id\": 7}]}\n" },
		{ "\"after\":7", "{\"last_id\": 1, \"events\": []}\n" },
		{ "\"after\":0", "{\"last_id\": 1, \"events\": [{\"id\": 1}]}\n" },
		{ "\"after\":1", "{\"error\": \"stopping\"}\n" },
	};
	static size_t step;
	char request[256] = "";
	int fd = accept(other.fd, NULL, NULL);

	if (fd < 0)
		return;
	assert_true(recv(fd, request, sizeof(request) - 1, 0) > 0);
	assert_true(step < ARRAY_SIZE(script));
	assert_contains(request, script[step][0]);
	rig_send(fd, script[step++][1]);
	close(fd);
}

static void test_a_follower_reads_a_replaced_history_from_its_start(void **state)
{
	struct error err;

	control_close(rig.control);
	rig.control = NULL;
	assert_int_equal(listener_open(&other, rig.path, &err), 0);
	run_with(serve_a_replaced_history, NULL, WORDS("--json", "events", "--follow"));
	assert_contains(run.out, "{\"id\": 7}\n{\"id\": 1}\n{\"error\"");
	listener_close(&other);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIG_TEST(test_status),
		RIG_TEST(test_status_fits_one_screen),
		RIG_TEST(test_a_flood_of_warnings_hides_nothing),
		RIG_TEST(test_tables),
		RIG_TEST(test_groups),
		RIG_TEST(test_a_hostile_name_is_shown_as_it_is_typed),
		RIG_TEST(test_json_with_options_anywhere),
		RIG_TEST(test_sweep_and_reload),
		RIG_TEST(test_usage),
		RIG_TEST(test_a_write_error_is_a_failure),
		RIG_TEST(test_no_daemon),
		RIG_TEST(test_every_error_has_a_code_in_json),
		RIG_TEST(test_odd_answers),
		RIG_TEST(test_a_follower_reads_a_replaced_history_from_its_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
