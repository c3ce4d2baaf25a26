#include "daemon/commands/cmd_reload.h"

#include <string.h>

#include "daemon/commands/listings.h"
#include "daemon/partitions/policy_warnings.h"

static void run_dry_reload(struct call *call)
{
	struct control_host *host = call->host;
	struct error err;
	struct config *config = host->read_config(host, &err);

	if (config)
		reload_preview(&call->reply, manager_view(host->manager), host->partition_mgr,
			       config);
	else
		reply_refuse(&call->reply, "a reload would be refused: %s", err.text);
	config_destroy(config);
}

/* What has been answered must outlast a takeover too. */
static bool finish_reload(struct call *call)
{
	if (call->host->reloads_ended < call->awaited)
		return false;
	if (*call->host->reload_refusal.text) {
		reply_refuse(&call->reply, "reload refused, the old configuration stays: %s",
			     call->host->reload_refusal.text);
		return true;
	}
	if (manager_standby_lags(call->host->manager))
		return false;

	const struct partition_mgr *partition_mgr = call->host->partition_mgr;
	json_t *warnings = policy_warnings(partition_mgr_policy(partition_mgr),
					   partition_mgr_config(partition_mgr));

	call->reply.head = reply_pack("{s:b}", "reloaded", true);
	if (json_array_size(warnings))
		json_object_set(call->reply.head, "warnings", warnings);
	json_decref(warnings);
	if (manager_status(call->host->manager)->state == SM_MASTER)
		reply_warn_of_standbys(&call->reply, call->host->manager);
	return true;
}

void cmd_reload(struct call *call, const json_t *args)
{
	const char *flag = call_argument(args, 0);

	if (flag) {
		if (!strcmp(flag, "--dry-run"))
			run_dry_reload(call);
		else
			reply_refuse(&call->reply,
				     "too many arguments: reload takes only --dry-run");
		return;
	}
	call->awaited = call->host->reload(call->host);
	if (!finish_reload(call))
		call->finish = finish_reload;
	call->host->wake(call->host);
}
