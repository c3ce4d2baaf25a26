#include "daemon/control/commands.h"

#include <string.h>

#include "daemon/commands/cmd_counters.h"
#include "daemon/commands/cmd_drain.h"
#include "daemon/commands/cmd_events.h"
#include "daemon/commands/cmd_handover.h"
#include "daemon/commands/cmd_opensm.h"
#include "daemon/commands/cmd_partition.h"
#include "daemon/commands/cmd_path.h"
#include "daemon/commands/cmd_port.h"
#include "daemon/commands/cmd_record.h"
#include "daemon/commands/cmd_reload.h"
#include "daemon/commands/cmd_report.h"
#include "daemon/commands/cmd_support.h"
#include "daemon/commands/cmd_sweep.h"
#include "daemon/commands/cmd_why.h"
#include "daemon/commands/listings.h"
#include "daemon/commands/verify_job.h"
#include "util/alloc.h"

struct command {
	const char *name;
	size_t max_args;
	bool changes; /* Only for trusted callers. */
	/* `args` is a list of strings, or NULL. */
	void (*run)(struct call *call, const json_t *args);
};

static void run_status(struct call *call, const json_t *args)
{
	cmd_status(&call->reply, call->host);
}

static void run_nodes(struct call *call, const json_t *args)
{
	cmd_nodes(&call->reply, manager_view(call->host->manager), call_argument(args, 0));
}

static void run_links(struct call *call, const json_t *args)
{
	cmd_links(&call->reply, manager_view(call->host->manager), call_argument(args, 0));
}

static void run_capture(struct call *call, const json_t *args)
{
	struct manager *manager = call->host->manager;
	const struct sweep_status *status = manager_status(manager);

	if (status->state != SM_MASTER)
		call_refuse_with_reason(call,
					"only the master knows the cables, and this one is not");
	else if (!status->sweeps)
		reply_refuse(&call->reply, "the first sweep has not finished yet");
	else
		cmd_capture(&call->reply, manager_view(manager));
}

static void run_routes(struct call *call, const json_t *args)
{
	struct view *view = manager_view(call->host->manager);

	if (view->plan)
		cmd_routes(&call->reply, view, call_argument(args, 0));
	else
		call_refuse_with_reason(call, "this manager has programmed no routes");
}

static void run_why(struct call *call, const json_t *args)
{
	struct evidence evidence = manager_evidence(call->host->manager);

	cmd_why(&call->reply, &evidence, call_argument(args, 0), call->trusted);
}

static void run_path(struct call *call, const json_t *args)
{
	struct evidence evidence = manager_evidence(call->host->manager);
	struct path_request request = { call_argument(args, 0), call_argument(args, 1),
					call->trusted };

	if (evidence.view->plan)
		cmd_path(&call->reply, &evidence, call->host->partition_mgr, request);
	else
		call_refuse_with_reason(call, "this manager has programmed no routes");
}

static void run_groups(struct call *call, const json_t *args)
{
	const struct groups *groups = manager_groups(call->host->manager);

	cmd_groups(&call->reply, manager_view(call->host->manager), groups, call_argument(args, 0));
}

static void run_top(struct call *call, const json_t *args)
{
	cmd_top(&call->reply, call->host->manager);
}

static bool finish_report(struct call *call)
{
	return topology_json_job_finish(call->topology_json, call->host->manager, &call->reply);
}

static void cancel_report(struct call *call)
{
	topology_json_job_release(call->topology_json);
}

static void run_report(struct call *call, const json_t *args)
{
	call->topology_json = topology_json_job_start(call->host);
	call->finish = finish_report;
	call->cancel = cancel_report;
}

static bool finish_partition(struct call *call)
{
	return cmd_partition_finish(call->partition, &call->reply);
}

static void cancel_partition(struct call *call)
{
	cmd_partition_destroy(call->partition);
	call->partition = NULL;
}

static void run_partition(struct call *call, const json_t *args)
{
	struct control_host *host = call->host;

	if (strcmp(call_argument(args, 0) ?: "list", "list") != 0)
		call->partition = cmd_partition_create(host, args, &call->reply);
	else if (json_array_size(args) > 2)
		reply_refuse(&call->reply, "usage: partition list [NAME]");
	else
		cmd_partition_list(&call->reply, manager_view(host->manager), host->partition_mgr,
				   call_argument(args, 1));
	if (call->partition) {
		call->finish = finish_partition;
		call->cancel = cancel_partition;
		host->wake(host);
	}
}

static const struct command commands[] = {
	{ .name = "status", .run = run_status },
	{ .name = "nodes", .max_args = 1, .run = run_nodes },
	{ .name = "links", .max_args = 1, .run = run_links },
	{ .name = "routes", .max_args = 1, .run = run_routes },
	{ .name = "why", .max_args = 1, .run = run_why },
	{ .name = "path", .max_args = 2, .run = run_path },
	{ .name = "groups", .max_args = 1, .run = run_groups },
	{ .name = "counters", .max_args = 2, .run = cmd_counters },
	{ .name = "top", .run = run_top },
	{ .name = "events", .max_args = 6, .run = cmd_events },
	{ .name = "log-level", .max_args = 1, .run = cmd_log_level },
	{ .name = "config", .changes = true, .run = run_config },
	{ .name = "trace", .max_args = 1, .changes = true, .run = cmd_trace },
	{ .name = "report", .run = run_report },
	{ .name = "capture", .run = run_capture },
	{ .name = "opensm", .run = cmd_opensm }, /* It refuses the untrusted itself. */
	{ .name = "sweep", .changes = true, .run = cmd_sweep },
	{ .name = "verify", .changes = true, .run = cmd_verify },
	{ .name = "rebalance", .changes = true, .run = cmd_rebalance },
	{ .name = "drain", .max_args = 2, .run = cmd_drain }, /* Anyone may list them. */
	{ .name = "undrain", .max_args = 2, .changes = true, .run = cmd_undrain },
	{ .name = "port", .max_args = 3, .changes = true, .run = cmd_port },
	{ .name = "led", .max_args = 2, .changes = true, .run = cmd_led },
	{ .name = "handover", .changes = true, .run = cmd_handover },
	{ .name = "resume", .changes = true, .run = cmd_resume },
	{ .name = "reload", .max_args = 1, .changes = true, .run = cmd_reload },
	{ .name = "partition", .max_args = SIZE_MAX, .changes = true, .run = run_partition },
	{ .name = "backup", .changes = true, .run = cmd_backup },
	{ .name = "forget", .max_args = 1, .changes = true, .run = cmd_forget },
};

static const struct command *find_or_refuse(struct reply *reply, const char *name)
{
	char known[512] = "";

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		size_t used = strlen(known);

		if (!strcmp(name, commands[i].name))
			return &commands[i];
		snprintf(known + used, sizeof(known) - used, " %s", commands[i].name);
	}
	reply_refuse(reply, "unknown command \"%.64s\"; the commands are:%s", name, known);
	return NULL;
}

static bool is_list_of_strings(const json_t *args)
{
	for (size_t i = 0; i < json_array_size(args); i++)
		if (!call_argument(args, i))
			return false;
	return json_is_array(args);
}

static void dispatch(struct call *call, const char *name, const json_t *args)
{
	struct reply *reply = &call->reply;
	const struct command *command = find_or_refuse(reply, name);

	if (!command)
		return;

	const char *action = command->run == run_partition ? "see or change partitions" : name;

	if (args && !is_list_of_strings(args))
		reply_refuse(reply, "\"args\" must be a list of strings");
	else if (json_array_size(args) > command->max_args)
		reply_refuse(reply, "too many arguments: %s takes at most %zu", name,
			     command->max_args);
	else if (!command->changes || !call_refuse_unless_trusted(call, action))
		command->run(call, args);
}

void command_run(struct call *call, const char *line, size_t length)
{
	json_error_t why;
	json_t *request = json_loadb(line, length, JSON_REJECT_DUPLICATES, &why);
	json_t *args = NULL;
	const char *name;

	if (request && !json_unpack_ex(request, &why, JSON_STRICT, "{s:s, s?o}", "command", &name,
				       "args", &args))
		dispatch(call, name, args);
	else
		reply_refuse(&call->reply,
			     "bad request: %s; send one line such as "
			     "{\"command\": \"routes\", \"args\": [\"leaf3\"]}",
			     why.text);
	json_decref(request);
}

void command_end_wait(struct call *call)
{
	if (call->cancel)
		call->cancel(call);
	verify_job_release(call->verify_job);
	call->verify_job = NULL;
	call->cancel = NULL;
	call->finish = NULL;
}
