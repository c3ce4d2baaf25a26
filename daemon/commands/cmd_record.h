/* The commands about the record as a whole. */
#pragma once

#include "daemon/control/call.h"

void cmd_backup(struct call *call, const json_t *args);
void cmd_forget(struct call *call, const json_t *args);
