/* The commands `port` and `led`. handlers.h declares their handlers. */
#pragma once

#include "daemon/control/call.h"

/* The ports that the administrator has disabled, as a new JSON list for `status`. */
json_t *cmd_port_list(struct manager *manager);
