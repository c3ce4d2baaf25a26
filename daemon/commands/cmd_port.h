/* The commands `port` and `led`. */
#pragma once

#include "daemon/control/call.h"

void port_call_port(struct call *call, const json_t *args);
void port_call_led(struct call *call, const json_t *args);
/* The ports that have been disabled, as a new list. */
json_t *port_call_list(struct manager *manager);
