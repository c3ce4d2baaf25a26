/* The commands `drain` and `undrain`. */
#pragma once

#include "daemon/control/call.h"

void cmd_drain(struct call *call, const json_t *args);
void cmd_undrain(struct call *call, const json_t *args);
/* The drains in force, as a new list. */
json_t *cmd_drain_list(struct manager *manager);
