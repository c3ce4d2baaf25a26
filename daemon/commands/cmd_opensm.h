/* The request "opensm": OpenSM's files, a part at a time, from one snapshot. */
#pragma once

#include "daemon/control/call.h"

/* The answer has the M_Key in it, so only a trusted caller gets it. */
void cmd_opensm(struct call *call, const json_t *args);
