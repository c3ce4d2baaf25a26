/* The command `reload`, and its dry run. */

#include "daemon/commands/handlers.h"
#include "daemon/commands/reload_preview.h"
#include "daemon/partitions/policy_warnings.h"
#include "util/alloc.h"

static void run_dry_reload(struct call *call)
{
	struct control_host *host = call->host;
	struct error err;
	struct config *config = host->read_config(host, &err);

	if (config)
		reload_preview(&call->reply, manager_view(host->manager), host->partition_mgr,
			       config);
	else
		reply_refuse(&call->reply, ERROR_RELOAD_REFUSED, "a reload would be refused: %s",
			     err.text);
	config_destroy(config);
}

/* A reload that has been confirmed must outlast a takeover, so this also waits for the standbys. */
static bool finish_reload(struct call *call)
{
	const uint64_t *awaited = call->state;

	if (call->host->reloads_ended < *awaited)
		return false;
	if (*call->host->reload_refusal.text) {
		reply_refuse(&call->reply, ERROR_RELOAD_REFUSED,
			     "reload refused, the old configuration stays: %s",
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
		call_warn_of_standbys(call);
	return true;
}

void cmd_reload(struct call *call)
{
	if (call_flag(call, "dry-run")) {
		run_dry_reload(call);
		return;
	}

	uint64_t awaited = call->host->reload(call->host);

	call->state = xmemdup(&awaited, 1, sizeof(awaited));
	if (!finish_reload(call))
		call->finish = finish_reload;
	call->host->wake(call->host);
}
