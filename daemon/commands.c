#include "daemon/commands.h"

#include <string.h>

#include "daemon/diagnosis.h"
#include "daemon/drain_call.h"
#include "daemon/inspection.h"
#include "daemon/partition_call.h"
#include "daemon/path.h"
#include "daemon/port_call.h"
#include "daemon/report_counters.h"
#include "daemon/report_events.h"
#include "daemon/report_portrait.h"
#include "daemon/reports.h"
#include "daemon/why.h"
#include "util/alloc.h"

enum { MAX_SWEEPS_FOR_READBACK = 4 };

struct command {
	const char *name;
	size_t max_args;
	bool changes; /* Only for trusted callers. */
	/* `args` is a list of strings, or NULL. */
	void (*run)(struct call *call, const json_t *args);
};

/* NULL if it was not given. */
static const char *argument(const json_t *args, size_t index)
{
	return json_string_value(json_array_get(args, index));
}

/* Says `what`, and then the manager's own account of why. */
static void refuse_with_reason(struct call *call, const char *what)
{
	const char *reason = manager_status(call->host->manager)->reason;

	reply_refuse(&call->reply, "%s%s%s", what, *reason ? ": " : "", reason);
}

static void run_status(struct call *call, const json_t *args)
{
	report_status(&call->reply, call->host->manager, call->host->port_name(call->host));
}

static void run_nodes(struct call *call, const json_t *args)
{
	report_nodes(&call->reply, manager_view(call->host->manager), argument(args, 0));
}

static void run_links(struct call *call, const json_t *args)
{
	report_links(&call->reply, manager_view(call->host->manager), argument(args, 0));
}

static void run_capture(struct call *call, const json_t *args)
{
	struct manager *manager = call->host->manager;
	const struct sweep_status *status = manager_status(manager);

	if (status->state != SM_MASTER)
		refuse_with_reason(call, "only the master knows the cables, and this one is not");
	else if (!status->sweeps)
		reply_refuse(&call->reply, "the first sweep has not finished yet");
	else
		report_capture(&call->reply, manager_view(manager));
}

static void run_routes(struct call *call, const json_t *args)
{
	struct view *view = manager_view(call->host->manager);

	if (view->plan)
		report_routes(&call->reply, view, argument(args, 0));
	else
		refuse_with_reason(call, "this manager has programmed no routes");
}

static void run_why(struct call *call, const json_t *args)
{
	struct evidence evidence = manager_evidence(call->host->manager);

	report_why(&call->reply, &evidence, argument(args, 0), call->trusted);
}

static void run_path(struct call *call, const json_t *args)
{
	struct evidence evidence = manager_evidence(call->host->manager);
	struct path_request request = { argument(args, 0), argument(args, 1), call->trusted };

	if (evidence.view->plan)
		report_path(&call->reply, &evidence, call->host->tenancy, request);
	else
		refuse_with_reason(call, "this manager has programmed no routes");
}

static void run_groups(struct call *call, const json_t *args)
{
	const struct groups *groups = manager_groups(call->host->manager);

	report_groups(&call->reply, manager_view(call->host->manager), groups, argument(args, 0));
}

static void run_counters(struct call *call, const json_t *args)
{
	report_counters(&call->reply, call->host, args, call->trusted);
}

static void run_top(struct call *call, const json_t *args)
{
	report_top(&call->reply, call->host->manager);
}

static bool refuse_sweep(struct call *call)
{
	enum sm_state state = manager_status(call->host->manager)->state;

	if (!*call->host->port_name(call->host))
		refuse_with_reason(call, "cannot sweep without a port");
	else if (state == SM_STANDBY)
		refuse_with_reason(call, "cannot sweep while standing by");
	else if (state == SM_NOT_ACTIVE)
		refuse_with_reason(call, "cannot sweep");
	else
		return false;
	return true;
}

static bool finish_sweep(struct call *call)
{
	if (refuse_sweep(call))
		return true;
	if (manager_status(call->host->manager)->sweeps < call->awaited)
		return false;
	run_status(call, NULL);
	return true;
}

static void await_sweep(struct call *call, uint64_t (*request)(struct manager *manager),
			bool (*finish)(struct call *call))
{
	if (refuse_sweep(call))
		return;
	call->awaited = request(call->host->manager);
	call->sweeps_asked++;
	call->finish = finish;
	call->host->wake(call->host);
}

static void run_sweep(struct call *call, const json_t *args)
{
	await_sweep(call, manager_request_sweep, finish_sweep);
}

static void run_rebalance(struct call *call, const json_t *args)
{
	await_sweep(call, manager_request_rebalance, finish_sweep);
}

static bool finish_inspection(struct call *call)
{
	call->reply.head = inspection_report(call->inspection);
	return call->reply.head != NULL;
}

static bool finish_readback(struct call *call)
{
	struct manager *manager = call->host->manager;

	if (refuse_sweep(call))
		return true;
	if (manager_status(manager)->sweeps < call->awaited)
		return false;

	struct view *readback = manager_take_readback(manager);

	if (readback) {
		call->inspection = inspection_start(call->host, readback);
		call->finish = finish_inspection;
	} else if (manager_view(manager)->plan && call->sweeps_asked < MAX_SWEEPS_FOR_READBACK) {
		/* Another client has taken it. */
		await_sweep(call, manager_request_sweep, finish_readback);
	} else {
		refuse_with_reason(call, "no tables were read back");
		return true;
	}
	return false;
}

static void run_verify(struct call *call, const json_t *args)
{
	await_sweep(call, manager_request_sweep, finish_readback);
}

static bool finish_report(struct call *call)
{
	return portrait_job_finish(call->portrait, call->host->manager, &call->reply);
}

static void run_report(struct call *call, const json_t *args)
{
	call->portrait = portrait_job_start(call->host);
	call->finish = finish_report;
}

static bool has_rival_in(const struct sweep_status *status, enum sm_state state)
{
	for (size_t i = 0; i < status->manager_count; i++)
		if (status->managers[i].state == state)
			return true;
	return false;
}

/* An offer that was accepted proves little. The new master is at work once our port names it. */
static bool has_successor(struct manager *manager)
{
	const struct sweep_status *status = manager_status(manager);
	const struct fabric *fabric = manager_view(manager)->fabric;

	return status->state != SM_MASTER && has_rival_in(status, SM_MASTER) &&
	       status->master_lid &&
	       status->master_lid != fabric->ports[fabric->own_port].found_lid;
}

static bool finish_handover(struct call *call)
{
	struct manager *manager = call->host->manager;
	const struct sweep_status *status = manager_status(manager);

	if (has_successor(manager)) {
		run_status(call, NULL);
	} else if (status->state == SM_MASTER && !status->handing_over) {
		reply_refuse(&call->reply,
			     "no standby has taken the subnet, so this manager stays master; one "
			     "that has handed over, or is standby_only, needs `weftctl resume`");
		manager_set_yielding(manager, call->was_yielding);
	} else if (status->state == SM_DISCOVERING && !status->master_lid) {
		refuse_with_reason(call, "lost sight of the fabric during the handover");
	} else {
		return false;
	}
	return true;
}

static void run_handover(struct call *call, const json_t *args)
{
	const struct sweep_status *status = manager_status(call->host->manager);

	if (status->state != SM_MASTER) {
		refuse_with_reason(call, "cannot hand over, since this manager is not master");
	} else if (!has_rival_in(status, SM_STANDBY)) {
		reply_refuse(&call->reply, "cannot hand over: there is no standby%s",
			     has_rival_in(status, SM_NOT_ACTIVE)
				     ? "; a manager that is not active may need `weftctl resume`"
				     : "");
	} else {
		call->was_yielding = status->yielding;
		call->finish = finish_handover;
		manager_set_yielding(call->host->manager, true);
		call->host->wake(call->host);
	}
}

static void run_resume(struct call *call, const json_t *args)
{
	manager_set_yielding(call->host->manager, false);
	call->host->wake(call->host);
	run_status(call, NULL);
}

static bool finish_partition(struct call *call)
{
	return partition_call_finish(call->partition, &call->reply);
}

static void run_partition(struct call *call, const json_t *args)
{
	struct control_host *host = call->host;

	if (strcmp(argument(args, 0) ?: "list", "list") != 0)
		call->partition = partition_call_create(host, args, &call->reply);
	else if (json_array_size(args) > 2)
		reply_refuse(&call->reply, "usage: partition list [NAME]");
	else
		report_partitions(&call->reply, manager_view(host->manager), host->tenancy,
				  argument(args, 1));
	if (call->partition) {
		call->finish = finish_partition;
		host->wake(host);
	}
}

static void run_dry_reload(struct call *call)
{
	struct control_host *host = call->host;
	struct error err;
	struct config *config = host->read_config(host, &err);

	if (config)
		report_preview(&call->reply, manager_view(host->manager), host->tenancy, config);
	else
		reply_refuse(&call->reply, "a reload would be refused: %s", err.text);
	config_destroy(config);
}

static void run_reload(struct call *call, const json_t *args)
{
	const char *flag = argument(args, 0);
	struct error err;

	if (flag) {
		if (!strcmp(flag, "--dry-run"))
			run_dry_reload(call);
		else
			reply_refuse(&call->reply,
				     "too many arguments: reload takes only --dry-run");
		return;
	}
	if (call->host->reload(call->host, &err)) {
		reply_refuse(&call->reply, "reload refused, the old configuration stays: %s",
			     err.text);
		return;
	}
	call->reply.head = reply_pack("{s:b}", "reloaded", true);
	if (tenancy_is_kept(call->host->tenancy))
		json_object_set_new(call->reply.head, "warnings",
				    reply_pack("[s]", tenancy_kept_warning));
	call->host->wake(call->host);
}

static const struct command commands[] = {
	{ .name = "status", .run = run_status },
	{ .name = "nodes", .max_args = 1, .run = run_nodes },
	{ .name = "links", .max_args = 1, .run = run_links },
	{ .name = "routes", .max_args = 1, .run = run_routes },
	{ .name = "why", .max_args = 1, .run = run_why },
	{ .name = "path", .max_args = 2, .run = run_path },
	{ .name = "groups", .max_args = 1, .run = run_groups },
	{ .name = "counters", .max_args = 2, .run = run_counters },
	{ .name = "top", .run = run_top },
	{ .name = "events", .max_args = 6, .run = run_events },
	{ .name = "log-level", .max_args = 1, .run = run_log_level },
	{ .name = "config", .changes = true, .run = run_config },
	{ .name = "trace", .max_args = 1, .changes = true, .run = run_trace },
	{ .name = "report", .run = run_report },
	{ .name = "capture", .run = run_capture },
	{ .name = "sweep", .changes = true, .run = run_sweep },
	{ .name = "verify", .changes = true, .run = run_verify },
	{ .name = "rebalance", .changes = true, .run = run_rebalance },
	{ .name = "drain", .max_args = 1, .run = drain_call_drain }, /* Anyone may list them. */
	{ .name = "undrain", .max_args = 1, .changes = true, .run = drain_call_undrain },
	{ .name = "port", .max_args = 3, .changes = true, .run = port_call_port },
	{ .name = "led", .max_args = 2, .changes = true, .run = port_call_led },
	{ .name = "handover", .changes = true, .run = run_handover },
	{ .name = "resume", .changes = true, .run = run_resume },
	{ .name = "reload", .max_args = 1, .changes = true, .run = run_reload },
	{ .name = "partition", .max_args = SIZE_MAX, .changes = true, .run = run_partition },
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
		if (!argument(args, i))
			return false;
	return json_is_array(args);
}

static void dispatch(struct call *call, const char *name, const json_t *args)
{
	struct reply *reply = &call->reply;
	const struct command *command = find_or_refuse(reply, name);

	if (!command)
		return;
	if (args && !is_list_of_strings(args))
		reply_refuse(reply, "\"args\" must be a list of strings");
	else if (json_array_size(args) > command->max_args)
		reply_refuse(reply, "too many arguments: %s takes at most %zu", name,
			     command->max_args);
	else if (command->changes && !call->trusted)
		reply_refuse(reply, "permission denied: only root or the daemon's user may %s",
			     command->run == run_partition ? "see or change partitions" : name);
	else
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
	port_call_end(call);
	inspection_release(call->inspection);
	call->inspection = NULL;
	partition_call_destroy(call->partition);
	call->partition = NULL;
	portrait_job_release(call->portrait);
	call->portrait = NULL;
	call->finish = NULL;
	call->sweeps_asked = 0;
}
