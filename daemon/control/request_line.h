/*
 * Parses a request line of the control socket: {"command": NAME, "args": ARGS}. ARGS is an object
 * of named arguments, or a list of the words of a command line, or left out.
 */
#pragma once

#include "daemon/control/call.h"

/* Parses `line`, which may hold any bytes. Then it calls call_start(), or refuses the call. */
void request_line_start(struct call *call, const struct caller *caller, const char *line,
			size_t length);
