#include "tests/soak/harness/control_client.h"

#include <stdlib.h>

#include "daemon/commands/handlers.h"
#include "daemon/control/request_line.h"
#include "tests/unit/unit.h"
#include "util/alloc.h"

#define POLL_NS SIM_US(200)
#define PATIENCE_NS SIM_S(60)

struct client {
	struct control_host host;
	struct testbed *testbed;
	struct sm_harness *harness;
	struct call call;
	struct sim_timer poll;
	json_t *answer;
};

static void wake(struct control_host *host)
{
	sm_harness_wake(CONTAINER_OF(host, struct client, host)->harness);
}

static void offload(struct control_host *host, struct sm_job *job)
{
	job->work(job);
	job->done(job);
}

static const char *port_name(struct control_host *host)
{
	return "mlx5_0:1";
}

static void poll_call(struct sim_timer *timer)
{
	struct client *client = CONTAINER_OF(timer, struct client, poll);
	struct call *call = &client->call;

	if (call->finish && !call->finish(call)) {
		sim_timer_set(sim_clock(client->testbed->sim), timer,
			      testbed_now(client->testbed) + POLL_NS);
		return;
	}

	struct evbuffer *line = evbuffer_new();

	call_end(call);
	while (!reply_write_piece(&call->reply, line))
		continue;
	reply_release(&call->reply);
	client->answer = json_loadb((const char *)evbuffer_pullup(line, -1),
				    evbuffer_get_length(line), 0, NULL);
	evbuffer_free(line);
	assert_non_null(client->answer);
}

static char *request_line(const char *words)
{
	char *copy = xstrdup(words), *rest = copy;
	json_t *request = json_pack("{s:s, s:[]}", "command", strsep(&rest, " "), "args");

	while (rest)
		json_array_append_new(json_object_get(request, "args"),
				      json_string(strsep(&rest, " ")));

	char *line = json_dumps(request, 0);

	json_decref(request);
	free(copy);
	return line;
}

struct client *client_send_to(struct testbed *testbed, struct sm_harness *harness,
			      const char *words)
{
	struct client *client = xcalloc(1, sizeof(*client));
	char *line = request_line(words);

	*client = (struct client){
		.host = { .manager = harness->manager,
			  .wake = wake,
			  .offload = offload,
			  .port_name = port_name,
			  .handlers = command_handlers,
			  .partition_mgr = manager_partition_mgr(harness->manager) },
		.testbed = testbed,
		.harness = harness,
		.call = { .host = &client->host },
		.poll = { poll_call },
	};
	request_line_start(&client->call, &(struct caller){ PERMISSIONS_ALL, "root", "root" }, line,
			   strlen(line));
	free(line);
	poll_call(&client->poll);
	return client;
}

struct client *client_send(struct testbed *testbed, const char *words)
{
	return client_send_to(testbed, testbed->harness, words);
}

bool client_has_answer(const struct client *client)
{
	return client->answer;
}

json_t *client_receive(struct client *client)
{
	uint64_t deadline_ns = testbed_now(client->testbed) + PATIENCE_NS;

	while (!client->answer && testbed_now(client->testbed) < deadline_ns)
		testbed_run(client->testbed, POLL_NS);
	if (!client->answer)
		fail_msg("no answer: the manager is %s",
			 manager_status(client->host.manager)->phase);

	json_t *answer = client->answer;

	free(client);
	return answer;
}

void client_hang_up(struct client *client)
{
	sim_timer_stop(sim_clock(client->testbed->sim), &client->poll);
	call_end(&client->call);
	reply_release(&client->call.reply);
	json_decref(client->answer);
	free(client);
}

json_t *client_ask(struct testbed *testbed, const char *words)
{
	return client_receive(client_send(testbed, words));
}

void client_assert_true(json_t *answer, const char *field)
{
	if (!json_is_true(json_object_get(answer, field)))
		fail_msg("%s is not true in %s", field, json_dumps(answer, 0));
	json_decref(answer);
}

void client_assert_refusal(json_t *answer, const char *part)
{
	if (!json_object_get(answer, "error"))
		fail_msg("not refused: %s", json_dumps(answer, 0));
	assert_contains(json_string_value(json_object_get(answer, "error")), part);
	json_decref(answer);
}
