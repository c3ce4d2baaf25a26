/* The answer of `reload --dry-run`: the settings, partitions and ports that would change. */
#pragma once

#include "daemon/control/call.h"

/* Fills in a blank reply with what a reload would change, if it read `config`. */
void reload_preview(struct reply *reply, const struct view *view,
		    struct partition_mgr *partition_mgr, const struct config *config);
