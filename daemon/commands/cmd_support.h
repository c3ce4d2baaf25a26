/* The commands that serve a bug report. */
#pragma once

#include "daemon/control/call.h"

void cmd_log_level(struct call *call, const json_t *args);
void run_config(struct call *call, const json_t *args);
void cmd_trace(struct call *call, const json_t *args);
