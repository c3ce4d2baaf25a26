/* `weftctl status`, which covers every daemon that --port and --socket match. */
#pragma once

#include "ctl/command.h"

extern const struct command status_command;

/*
 * Returns a new list with each daemon's status, or an error for a daemon that did not answer. If
 * there are several daemons, each item also has "name" and "socket". If there is no daemon, the
 * result is an error in place of the list.
 */
json_t *status_gather(const struct invocation *invocation);
