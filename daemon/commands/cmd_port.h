/* The commands `port` and `led`. */
#pragma once

#include "daemon/control/call.h"

void cmd_port(struct call *call, const json_t *args);
void cmd_led(struct call *call, const json_t *args);
/* The ports that have been disabled, as a new list. */
json_t *cmd_port_list(struct manager *manager);
