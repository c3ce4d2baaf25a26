#include "ctl/catalog.h"

#include "ctl/audit/audit.h"
#include "ctl/commands/backup.h"
#include "ctl/commands/diff.h"
#include "ctl/commands/events.h"
#include "ctl/commands/health.h"
#include "ctl/commands/job.h"
#include "ctl/commands/plan.h"
#include "ctl/commands/report.h"
#include "ctl/commands/status.h"
#include "ctl/commands/support.h"
#include "ctl/commands/trace.h"
#include "ctl/commands/why.h"
#include "ctl/export/export.h"
#include "ctl/import/import.h"
#include "ctl/query/query.h"
#include "ctl/show/show.h"
#include "ctl/show/show_counters.h"
#include "ctl/show/show_maintenance.h"
#include "ctl/show/show_partitions.h"
#include "ctl/show/show_path.h"
#include "ctl/show/show_quality.h"
#include "ctl/show/show_status.h"

static int fail_unless_verified(const json_t *answer)
{
	return json_is_true(json_object_get(answer, "verified")) ? CLI_DONE : CLI_FAILED;
}

static int fail_unless_found(const json_t *answer)
{
	return json_is_true(json_object_get(answer, "found")) ? CLI_DONE : CLI_FAILED;
}

#define COMMAND(...) (&(const struct command){ __VA_ARGS__ })
#define FORWARDED(word, ...) COMMAND(.name = word, .is_forwarded = true, __VA_ARGS__)
#define OPTIONS(...) ((const char *const[]){ __VA_ARGS__, NULL })

const struct command *const catalog[] = {
	/* Commands that only read */
	&status_command,
	&health_command,
	&why_command,
	FORWARDED("path", .show = show_path, .verdict = fail_unless_found),

	FORWARDED("nodes", .show = show_nodes),
	FORWARDED("links", .show = show_links),
	FORWARDED("routes", .show = show_routes),
	FORWARDED("groups", .show = show_groups),
	FORWARDED("counters", .show = show_counters),
	FORWARDED("top", .show = show_top),
	&events_command,
	&report_command,
	&diff_command,
	&export_command,

	/* Commands that change the fabric or the manager */
	FORWARDED("drain", .show = show_drains),
	FORWARDED("undrain", .show = show_drains),
	FORWARDED("port", .show = show_port),
	FORWARDED("led", .show = show_led),
	FORWARDED("sweep", .show = show_sweep),
	FORWARDED("verify", .show = show_quality, .verdict = fail_unless_verified),
	FORWARDED("rebalance", .show = show_sweep),
	FORWARDED("handover", .show = show_status),
	FORWARDED("resume", .show = show_status),
	FORWARDED("reload", .show = show_reload),
	FORWARDED("partition", .show = show_partition),
	&job_command,
	FORWARDED("forget", .show = show_forget),
	FORWARDED("acknowledge", .show = show_acknowledge),
	FORWARDED("accept-cabling", .show = show_accept_cabling),
	&backup_command,

	/* Commands for a bug report */
	FORWARDED("config", .show = show_config),
	FORWARDED("log-level", .show = show_log_level),
	&trace_command,
	&support_bundle_command,

	/* Commands that need no daemon */
	&audit_command,
	&query_command,
	&set_command,
	&import_command,
	&restore_command,
	COMMAND("plan", "TOPOLOGY", "route a capture, or a shape such as tree:18,36,18",
		"  --routing NAME         an engine, or the path of a plug-in\n"
		"  --routing-file PATH    the tables for the file engine\n"
		"  --jobs FILE            then start these jobs, each a line of ID and HOSTLIST\n"
		"  --without NODE[:PORT]  then take this away, and repair; may be repeated\n",
		OPTIONS("routing=", "routing-file=", "jobs=", "without="), .min_args = 1,
		.max_args = 1, .answer = plan_command_answer, .show = show_quality,
		.verdict = fail_unless_verified),
	NULL,
};
