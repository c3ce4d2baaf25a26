/* From a request line to its reply. A new command is one row in the table in commands.c. */
#pragma once

#include "daemon/control/call.h"

/* Takes any bytes. Fills in the reply, which the caller releases, or else sets finish. */
void command_run(struct call *call, const char *line, size_t length);
/* Ends the wait for finish(), whether or not it has returned true. The reply stays. */
void command_end_wait(struct call *call);
