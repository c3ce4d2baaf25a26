/* The commands about port counters. */
#pragma once

#include "daemon/control/call.h"

/* Only a trusted caller may clear. */
void cmd_counters(struct call *call, const json_t *args);
void cmd_top(struct reply *reply, struct manager *manager);
