/* The commands about the record as a whole. */
#pragma once

#include "daemon/control/call.h"

void record_call_backup(struct call *call, const json_t *args);
void record_call_forget(struct call *call, const json_t *args);
