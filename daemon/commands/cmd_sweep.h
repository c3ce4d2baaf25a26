/* The commands that ask for a sweep, and answer when it is over. */
#pragma once

#include "daemon/control/call.h"

void cmd_sweep(struct call *call, const json_t *args);
void cmd_rebalance(struct call *call, const json_t *args);
void cmd_verify(struct call *call, const json_t *args);
