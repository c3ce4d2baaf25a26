/*
 * weftsim's event loop. It serves clients, and advances virtual time in step with the real clock.
 */
#pragma once

#include "sim/program/emulation.h"
#include "util/error.h"

enum { SERVER_MAX_CLIENTS = 4096 };

/*
 * Accepts clients on `listening_fd`, and drivers of raw ports on `raw_fd` unless that is negative.
 * Prints `greeting` once signals are handled, and returns 0 after SIGTERM or SIGINT; or a negative
 * errno.
 */
int server_run(struct emulation *emulation, int listening_fd, int raw_fd, const char *greeting,
	       struct error *err);
