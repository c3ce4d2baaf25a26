/*
 * Lines for the control socket, each from a caller who may only read and then from root. The first
 * caller must change nothing. Each must get one line of JSON in bounded time, and an error must
 * have a code that its command declares.
 */
#include <stdlib.h>
#include <string.h>

#include "daemon/commands/handlers.h"
#include "daemon/control/request_line.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/fuzz_testbed.h"
#include "util/alloc.h"

enum { SETUP = SETUP_TENANTS, MAX_LINES = 16, PATIENCE_S = 60, MAX_PIECES = 1000 };

struct desk {
	struct control_host host;
	struct testbed *testbed;
	struct sm_job *job;
	bool is_changed, has_time_passed;
};

static void wake(struct control_host *host)
{
	struct desk *desk = CONTAINER_OF(host, struct desk, host);

	desk->is_changed = true;
	sm_harness_wake(desk->testbed->harness);
}

static uint64_t reload(struct control_host *host)
{
	sm_harness_configure(CONTAINER_OF(host, struct desk, host)->testbed->harness,
			     fuzz_testbed_config(SETUP));
	wake(host);
	return ++host->reloads_ended;
}

static struct config *read_config(struct control_host *host, struct error *err)
{
	return fuzz_testbed_config(SETUP_KEYS | SETUP_LMC);
}

static void offload(struct control_host *host, struct sm_job *job)
{
	CONTAINER_OF(host, struct desk, host)->job = job;
}

static const char *port_name(struct control_host *host)
{
	return "mlx5_0:1";
}

static void pass_time(struct desk *desk)
{
	struct sm_job *job = desk->job;

	desk->has_time_passed = true;
	desk->job = NULL;
	if (job) {
		job->work(job);
		job->done(job);
	}
	testbed_run(desk->testbed, SIM_MS(10));
}

static void check_code(const struct command_spec *command, const char *name)
{
	unsigned declared = command ? command_errors(command) : ERROR_USAGE;

	for (unsigned code = 1; code < ERROR_CODES_END; code <<= 1)
		if (declared & code && !strcmp(name, error_code_name(code)))
			return;
	fuzz_fail("the code \"%s\" is not declared for %s", name,
		  command ? command->name : "a bad request");
}

static void check_reply(struct reply *reply, const struct command_spec *command)
{
	struct evbuffer *out = evbuffer_new();
	json_error_t why;

	for (unsigned pieces = 0; !reply_write_piece(reply, out); pieces++)
		if (pieces == MAX_PIECES)
			fuzz_fail("a reply does not end");

	size_t length = evbuffer_get_length(out);
	const char *text = (const char *)evbuffer_pullup(out, -1);
	json_t *object = json_loadb(text, length, JSON_REJECT_DUPLICATES, &why);

	if (!json_is_object(object) || memchr(text, '\n', length) != text + length - 1)
		fuzz_fail("a reply is not one JSON object on one line: %.*s", (int)length, text);
	if (json_object_get(object, "error")) {
		check_code(command, json_string_value(json_object_get(object, "code")) ?: "");
		fuzz_check_message(json_string_value(json_object_get(object, "error")) ?: "");
	}
	json_decref(object);
	evbuffer_free(out);
}

static void ask(struct desk *desk, struct input line, unsigned permissions)
{
	struct call call = { .host = &desk->host };
	uint64_t deadline_ns = testbed_now(desk->testbed) + SIM_S(PATIENCE_S);
	char *exact = xmemdup(line.data, line.size, 1);

	request_line_start(&call, &(struct caller){ permissions, "root", "root" }, exact,
			   line.size);
	free(exact);
	while (call.finish && !call.finish(&call)) {
		if (testbed_now(desk->testbed) > deadline_ns)
			fuzz_fail("a request has no reply after %d s", PATIENCE_S);
		pass_time(desk);
	}
	call_end(&call);
	check_reply(&call.reply, call.command);
	reply_release(&call.reply);
}

static void renew(struct desk *desk)
{
	if (desk->testbed)
		testbed_destroy(desk->testbed);
	*desk = (struct desk){
		.host = { .reload = reload,
			  .read_config = read_config,
			  .wake = wake,
			  .offload = offload,
			  .port_name = port_name,
			  .handlers = command_handlers },
		.testbed = fuzz_testbed_create(SETUP),
	};
	desk->host.manager = desk->testbed->harness->manager;
	desk->host.partition_mgr = manager_partition_mgr(desk->host.manager);
}

static void run(const uint8_t *data, size_t size)
{
	/* Most inputs change nothing, and so leave their world to the next. */
	static struct desk desk;
	struct input input = { data, size };
	bool is_used = false;

	if (!desk.testbed)
		renew(&desk);
	for (unsigned i = 0; i < MAX_LINES && input.size; i++) {
		struct input line = input_until(&input, "\n");

		desk.is_changed = false;
		ask(&desk, line, PERMISSION_READ);
		if (desk.is_changed)
			fuzz_fail("a caller who may only read has changed something");
		ask(&desk, line, PERMISSIONS_ALL);
		if (desk.is_changed)
			fuzz_testbed_settle(desk.testbed);
		is_used |= desk.is_changed;
	}
	if (is_used || desk.has_time_passed)
		renew(&desk);
}

const struct fuzzer control_fuzzer = { "control", run, NULL };
