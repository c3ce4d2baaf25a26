/*
 * The answers that only read. Each fills in a blank reply, with the data or with a refusal, and
 * leaves the bulk of the work to the reply's pieces. `name` is what the user typed, or NULL for
 * all. weftctl(8) describes the fields.
 */
#pragma once

#include "daemon/control/control_host.h"
#include "daemon/control/reply.h"

void cmd_status(struct reply *reply, struct control_host *host);
void cmd_nodes(struct reply *reply, struct view *view, const char *name);
void cmd_links(struct reply *reply, struct view *view, const char *name);
void cmd_capture(struct reply *reply, struct view *view);
/* The view must have a plan. */
void cmd_routes(struct reply *reply, struct view *view, const char *name);
void cmd_groups(struct reply *reply, struct view *view, const struct groups *groups,
		const char *name);
void cmd_partition_list(struct reply *reply, const struct view *view,
			const struct partition_mgr *partition_mgr, const char *name);
/* What reloading would change, if it gave `config`. */
void reload_preview(struct reply *reply, const struct view *view,
		    struct partition_mgr *partition_mgr, const struct config *config);
