/* The answers of `reload --dry-run` and `reload`. Each has a list "warnings", which may be empty.
 */
#pragma once

#include "daemon/control/call.h"

/*
 * The settings, partitions and ports that a reload would change, if it read `config`. Returns NULL,
 * with `err` filled in, if the reload would be refused.
 */
json_t *reload_preview(struct control_host *host, const struct config *config, struct error *err);
/* The answer to a reload that has succeeded. `view` and `lmc` are those from before it. */
json_t *reload_outcome(struct control_host *host, const struct view *view, unsigned lmc);
