/* The commands that give the subnet to a standby, and stand for election again. */
#pragma once

#include "daemon/control/call.h"

void cmd_handover(struct call *call, const json_t *args);
void cmd_resume(struct call *call, const json_t *args);
