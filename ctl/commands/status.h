/* The status, of every daemon that the command line fits. */
#pragma once

#include "ctl/command.h"

extern const struct command status_command;

/*
 * A list with each daemon's status, or only "error" for one that did not give it. If there are
 * several, each also has "name" and "socket". NULL, with `err` filled in, if there is none.
 */
json_t *status_gather(const struct invocation *invocation, struct error *err);
