/* The command `events`. */
#pragma once

#include "daemon/control/call.h"

/* Takes --since=1h, --node=NODE[:PORT] and --after=ID, each as one word or as two. */
void cmd_events(struct call *call, const json_t *args);
