/* `weftctl status`, which covers every daemon that --port and --socket match. */
#pragma once

#include "ctl/command.h"

extern const struct command status_command;

/*
 * Returns a new list with each daemon's status, or an error for one that did not give it. If there
 * are several daemons, each item also has "name" and "socket". If there is none, it returns an
 * error in place of the list.
 */
json_t *status_gather(const struct invocation *invocation);
