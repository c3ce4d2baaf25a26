/* The commands `port` and `led`. */
#pragma once

#include "daemon/call.h"

void port_call_port(struct call *call, const json_t *args);
void port_call_led(struct call *call, const json_t *args);
/* Ends the wait of any call. A Set that is under way goes on. */
void port_call_end(struct call *call);
