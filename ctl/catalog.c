#include "ctl/catalog.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "ctl/audit/audit.h"
#include "ctl/commands/backup.h"
#include "ctl/commands/diff.h"
#include "ctl/commands/explain.h"
#include "ctl/commands/health.h"
#include "ctl/commands/maintenance.h"
#include "ctl/commands/plan.h"
#include "ctl/commands/report.h"
#include "ctl/commands/status.h"
#include "ctl/commands/support.h"
#include "ctl/commands/trace.h"
#include "ctl/export/export.h"
#include "ctl/import/import.h"
#include "ctl/query/query.h"
#include "ctl/show/show.h"
#include "ctl/show/show_counters.h"
#include "ctl/show/show_events.h"
#include "ctl/show/show_partitions.h"
#include "ctl/show/show_quality.h"
#include "ctl/show/show_status.h"

enum { SWEEP_TIMEOUT_SECONDS = 630 }; /* The daemon gives up first, and says so. */

static int fail_unless_verified(const json_t *answer)
{
	return json_is_true(json_object_get(answer, "verified")) ? CLI_DONE : CLI_FAILED;
}

static int check_partition(const struct invocation *invocation, struct error *err)
{
	if (invocation->option_count &&
	    (!invocation->arg_count || strcmp(invocation->args[0], "create") != 0))
		return error_set(err, -EINVAL,
				 "--ipoib, --index0 and --sl are only for partition create");
	return 0;
}

#define COMMAND(...) (&(const struct command){ __VA_ARGS__ })
#define OPTIONS(...) ((const char *const[]){ __VA_ARGS__, NULL })

const struct command *const catalog[] = {
	/* Ask */
	&status_command,
	&health_command,
	&why_command,
	&path_command,

	COMMAND("nodes", "[NODE]", "switches, adapters and routers", .max_args = 1,
		.show = show_nodes),
	COMMAND("links", "[NODE[:PORT]]", "cables, with state and rate", .max_args = 1,
		.show = show_links),
	COMMAND("routes", "[SWITCH]", "a summary of each switch, or one's forwarding table",
		.max_args = 1, .show = show_routes),
	COMMAND("groups", "[MGID|MLID]", "multicast groups, or one's members", .max_args = 1,
		.show = show_groups),
	COMMAND("counters", "[clear] [NODE[:PORT]]", "ports with errors, or one node's counters",
		.max_args = 2, .show = show_counters),
	COMMAND("top", "", "the links with most errors, traffic and waiting", .show = show_top),
	&events_command,
	&report_command,
	&diff_command,
	&export_command,

	/* Steer */
	&drain_command,
	&undrain_command,
	&port_command,
	&led_command,
	COMMAND("sweep", "", "reread the whole fabric, and wait until that is done",
		.timeout_seconds = SWEEP_TIMEOUT_SECONDS, .show = show_sweep),
	COMMAND("verify", "", "read the switches' tables back, and check and measure them",
		.timeout_seconds = SWEEP_TIMEOUT_SECONDS, .show = show_quality,
		.verdict = fail_unless_verified),
	COMMAND("rebalance", "", "solve the routes anew, and wait until they are written",
		.timeout_seconds = SWEEP_TIMEOUT_SECONDS, .show = show_sweep),
	COMMAND("handover", "", "give the subnet to a standby, and yield until resume",
		.timeout_seconds = SWEEP_TIMEOUT_SECONDS, .show = show_status),
	COMMAND("resume", "", "stand for election again, with our own priority",
		.show = show_status),
	COMMAND("reload", "[--dry-run]", "reread the configuration, or show what that would change",
		.options = OPTIONS("dry-run"), .timeout_seconds = SWEEP_TIMEOUT_SECONDS,
		.show = show_reload),
	COMMAND("partition", "VERB ...", "list partitions, or change those made at run time",
		"  list [NAME]\n"
		"  create NAME PKEY [--ipoib] [--index0] [--sl SL] [MEMBER...]\n"
		"  delete NAME\n"
		"  add NAME MEMBER...   a GUID, all or gpu[1-8]; limited unless =full follows\n"
		"  remove NAME MEMBER...\n"
		"  drop-kept            drop the partitions that no file defines any more\n",
		OPTIONS("ipoib", "index0", "sl="), .max_args = SIZE_MAX,
		.timeout_seconds = SWEEP_TIMEOUT_SECONDS, .check = check_partition,
		.show = show_partition),
	&forget_command,
	&backup_command,

	/* For a bug report */
	&config_command,
	&log_level_command,
	&trace_command,
	&support_bundle_command,

	/* With no daemon */
	&audit_command,
	&query_command,
	&set_command,
	&import_command,
	&restore_command,
	COMMAND("plan", "TOPOLOGY", "route a capture, or a shape such as tree:18,36,18",
		"  --routing NAME         an engine, or the path of a plug-in\n"
		"  --routing-file PATH    the tables for the file engine\n"
		"  --without NODE[:PORT]  then take this away, and repair; may be repeated\n",
		OPTIONS("routing=", "routing-file=", "without="), .min_args = 1, .max_args = 1,
		.answer = plan_command_answer, .show = show_quality,
		.verdict = fail_unless_verified),
	NULL,
};
