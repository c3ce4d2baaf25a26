#include "daemon/control/call.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/protocol/arguments.h"
#include "daemon/record/record_jobs.h"
#include "util/alloc.h"

static const struct command_handler *handler_of(const struct call *call)
{
	const struct command_handler *handler = call->host->handlers;

	while (handler->command && strcmp(handler->command, call->command->name) != 0)
		handler++;
	assert(handler->command);
	return handler;
}

void call_start(struct call *call, const struct caller *caller, const struct command_spec *command,
		const json_t *args)
{
	struct error err;

	call->command = command;
	call->shows_more = caller->permissions & command->shows_more_with;
	if (!(caller->permissions & command->permission)) {
		reply_refuse(&call->reply, ERROR_DENIED,
			     "permission denied: only %s%s may run `%s`",
			     command->permission == PERMISSION_JOBS ? "scheduler_user, " : "",
			     caller->who_may, command->name);
		return;
	}

	enum error_code code = arguments_check(command, args, &call->args, &err);

	if (code) {
		reply_refuse(&call->reply, code, "%s", err.text);
		return;
	}
	if (command_is_audited(command) && !json_is_true(json_object_get(call->args, "dry-run")))
		call->audit = (struct audit_request){ command, caller->who ?: "unknown",
						      json_deep_copy(args) ?: json_object() };
	handler_of(call)->run(call);
}

void call_end(struct call *call)
{
	if (call->audit.given)
		audit_trail_add(call->host, &call->audit, &call->reply);
	if (call->cancel)
		call->cancel(call);
	free(call->state);
	json_decref(call->args);
	json_decref(call->audit.given);
	call->audit.given = NULL;
	call->finish = NULL;
	call->cancel = NULL;
	call->state = NULL;
	call->args = NULL;
}

/* A misspelt name would otherwise look like an argument that was not given. */
static const json_t *argument(const struct call *call, const char *name)
{
	assert(command_argument(call->command, name));
	return json_object_get(call->args, name);
}

const char *call_text(const struct call *call, const char *name)
{
	return json_string_value(argument(call, name));
}

bool call_flag(const struct call *call, const char *name)
{
	return json_is_true(argument(call, name));
}

int64_t call_number(const struct call *call, const char *name, int64_t absent)
{
	const json_t *value = argument(call, name);

	return value ? json_integer_value(value) : absent;
}

const json_t *call_list(const struct call *call, const char *name)
{
	return argument(call, name);
}

void call_wait(struct call *call, bool (*finish)(struct call *call))
{
	call->finish = finish;
	call->host->wake(call->host);
}

void call_refuse_with_reason(struct call *call, enum error_code code, const char *what)
{
	const char *reason = manager_status(call->host->manager)->reason;

	reply_refuse(&call->reply, code, "%s%s%s", what, *reason ? ": " : "", reason);
}

void call_refuse_lookup(struct call *call, int rc, const struct error *err)
{
	reply_refuse(&call->reply, rc == -ENOTUNIQ ? ERROR_AMBIGUOUS : ERROR_NOT_FOUND, "%s",
		     err->text);
}

bool call_refuse_unless_master(struct call *call)
{
	bool is_master = manager_status(call->host->manager)->state == SM_MASTER;

	if (!is_master)
		call_refuse_with_reason(call, ERROR_NOT_MASTER, "this manager is not master");
	return !is_master;
}

bool call_refuse_unless_routed(struct call *call)
{
	struct manager *manager = call->host->manager;
	bool is_master = manager_status(manager)->state == SM_MASTER;

	if (manager_view(manager)->plan)
		return false;
	call_refuse_with_reason(call, is_master ? ERROR_NOT_READY : ERROR_NOT_MASTER,
				"this manager has programmed no routes");
	return true;
}

bool call_lookup(struct call *call, const char *name, struct place *place)
{
	struct error err;
	int rc = fabric_lookup(manager_view(call->host->manager)->fabric, call_text(call, name),
			       place, &err);

	if (rc < 0)
		call_refuse_lookup(call, rc, &err);
	return rc == 0;
}

bool call_find_set_in(struct call *call, const char *name, const struct fabric *fabric,
		      struct place_set *set)
{
	const json_t *list = call_list(call, name);
	const char **words = xcalloc(json_array_size(list), sizeof(*words));
	struct error err;

	for (size_t i = 0; i < json_array_size(list); i++)
		words[i] = json_string_value(json_array_get(list, i));

	int rc = place_set_find(set, fabric, words, json_array_size(list), &err);

	free(words);
	if (rc < 0) {
		reply_refuse(&call->reply, rc == -E2BIG ? ERROR_LIMIT : ERROR_USAGE, "%s",
			     err.text);
		place_set_release(set);
	}
	return rc == 0;
}

bool call_find_set(struct call *call, const char *name, struct place_set *set)
{
	return call_find_set_in(call, name, manager_view(call->host->manager)->fabric, set);
}

bool call_find_known(struct call *call, const char *name, struct place_set *set,
		     struct place_set *earlier)
{
	struct evidence evidence = manager_evidence(call->host->manager);

	if (!call_find_set(call, name, set))
		return false;
	if (!evidence.known_cabling)
		return true;
	if (!call_find_set_in(call, name, evidence.known_cabling, earlier)) {
		place_set_release(set);
		return false;
	}
	place_set_absorb(set, evidence.view->fabric, earlier, evidence.known_cabling);
	return true;
}

bool call_select_ports_in(struct call *call, const char *name, const struct fabric *fabric)
{
	struct reply *reply = &call->reply;
	struct place_set set = { 0 }, earlier = { 0 };
	bool is_selective = json_array_size(call_list(call, name));
	bool is_of_view = fabric == manager_view(call->host->manager)->fabric;

	if (is_selective && !(is_of_view ? call_find_known(call, name, &set, &earlier)
					 : call_find_set_in(call, name, fabric, &set)))
		return false;
	if (earlier.count && !set.count)
		error_format(&set.why_unknown, "that has not been on the fabric since weftd "
					       "started; `weftctl why` says where it was");
	place_set_release(&earlier);
	if (is_selective && !set.count) {
		reply_refuse(reply, ERROR_NOT_FOUND, "%s", set.why_unknown.text);
		place_set_release(&set);
		return false;
	}
	reply->head = reply_pack(set.unknown.count ? "{s:[]}" : "{}", "unknown");
	for (size_t i = 0; i < set.unknown.count; i++)
		json_array_append_new(json_object_get(reply->head, "unknown"),
				      reply_text(set.unknown.names[i]));
	if (is_selective)
		reply->ports = place_set_ports(&set, fabric);
	place_set_release(&set);
	return true;
}

bool call_select_ports(struct call *call, const char *name)
{
	return call_select_ports_in(call, name, manager_view(call->host->manager)->fabric);
}

bool call_lookup_set(struct call *call, const char *name, struct place_set *set)
{
	if (!call_find_set(call, name, set))
		return false;
	if (set->unknown.count)
		reply_refuse(&call->reply, ERROR_NOT_FOUND, "%s", set->why_unknown.text);
	else if (*set->ambiguity.text)
		reply_refuse(&call->reply, ERROR_AMBIGUOUS, "%s", set->ambiguity.text);
	else
		return true;
	place_set_release(set);
	return false;
}

void call_warn(struct call *call, const char *format, ...)
{
	json_t *head = call->reply.head;
	va_list args;

	if (!json_object_get(head, "warnings"))
		json_object_set_new(head, "warnings", json_array());
	va_start(args, format);
	json_array_append_new(json_object_get(head, "warnings"), json_vsprintf(format, args));
	va_end(args);
}

const struct job *call_find_job(struct call *call, const char *name)
{
	const struct job_list *jobs = manager_record_jobs(call->host->manager)->latest.list;
	uint32_t index = job_list_find(jobs, call_text(call, name));

	if (index != NO_INDEX)
		return jobs->jobs[index];
	reply_refuse(&call->reply, ERROR_NOT_FOUND, "no running job has the ID \"%.64s\"",
		     call_text(call, name));
	return NULL;
}

bool call_expand_job(struct call *call, const struct job **job)
{
	*job = call_text(call, "job") ? call_find_job(call, "job") : NULL;
	if (!*job)
		return !call_text(call, "job");
	if (!call_list(call, "node"))
		json_object_set_new(call->args, "node", json_array());
	json_array_append_new(json_object_get(call->args, "node"), reply_text((*job)->hosts));
	return true;
}

void call_warn_of_standbys(struct call *call)
{
	char *names = manager_standbys_lacking(call->host->manager);

	if (names)
		call_warn(
			call,
			"the standby on %s lacks this change. If it runs, see `weftctl status` "
			"there; if not, start it, or, if it is gone for good, run `weftctl forget` "
			"with its name",
			names);
	free(names);
}
