/* The commands that give the subnet to a standby, and stand for election again. */
#pragma once

#include "daemon/control/call.h"

void handover_call_handover(struct call *call, const json_t *args);
void handover_call_resume(struct call *call, const json_t *args);
