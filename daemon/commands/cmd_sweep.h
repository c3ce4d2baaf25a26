/* The commands that ask for a sweep, and answer when it is over. */
#pragma once

#include "daemon/control/call.h"

void sweep_call_sweep(struct call *call, const json_t *args);
void sweep_call_rebalance(struct call *call, const json_t *args);
void sweep_call_verify(struct call *call, const json_t *args);
