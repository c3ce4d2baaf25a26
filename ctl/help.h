/* The text of --help. A forwarded command is described from the daemon's command table. */
#pragma once

#include "ctl/command.h"

#define DEFAULT_SOCKET_DIRECTORY "/run/weft"

enum { DEFAULT_TIMEOUT_SECONDS = 30 };

/* Describes one command or, if `command` is NULL, lists them all with the common options. */
void help_print(FILE *out, const struct command *command);
