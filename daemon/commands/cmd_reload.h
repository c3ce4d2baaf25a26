/* The command `reload`, and its dry run. */
#pragma once

#include "daemon/control/call.h"

void cmd_reload(struct call *call, const json_t *args);
