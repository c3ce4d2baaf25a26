/* The commands `drains`, `drain` and `undrain`. handlers.h declares their handlers. */
#pragma once

#include "daemon/control/call.h"

/* The drains in force as a new JSON list, which `status` shows too. */
json_t *cmd_drain_list(struct manager *manager);
