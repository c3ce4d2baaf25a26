/* The commands `drain` and `undrain`. */
#pragma once

#include "daemon/control/call.h"

void drain_call_drain(struct call *call, const json_t *args);
void drain_call_undrain(struct call *call, const json_t *args);
/* The drains in force, as a new list. */
json_t *drain_call_list(struct manager *manager);
