#include "daemon/control/call.h"

#include <stdlib.h>

void call_refuse_with_reason(struct call *call, const char *what)
{
	const char *reason = manager_status(call->host->manager)->reason;

	reply_refuse(&call->reply, "%s%s%s", what, *reason ? ": " : "", reason);
}

bool call_refuse_unless_trusted(struct call *call, const char *action)
{
	if (!call->trusted)
		reply_refuse(&call->reply,
			     "permission denied: only root or the daemon's user may %s", action);
	return !call->trusted;
}

bool call_refuse_unless_master(struct call *call)
{
	bool is_master = manager_status(call->host->manager)->state == SM_MASTER;

	if (!is_master)
		reply_refuse(&call->reply, "this manager is not master: ask the one that is");
	return !is_master;
}

void reply_warn_of_standbys(struct reply *reply, const struct manager *manager)
{
	char *names = manager_standbys_lacking(manager);

	if (!names)
		return;
	if (!json_object_get(reply->head, "warnings"))
		json_object_set_new(reply->head, "warnings", json_array());
	json_array_append_new(json_object_get(reply->head, "warnings"),
			      json_sprintf("the standby on %s lacks this change. If it runs, see "
					   "`weftctl status` there; if not, start it, or, if it is "
					   "gone for good, run `weftctl forget` with its name",
					   names));
	free(names);
}
