/* `weftctl health`: the status in the format, and with the exit codes, of a Nagios plug-in. */
#pragma once

#include "ctl/command.h"

/* The exit codes of a monitoring plug-in. */
enum health { HEALTH_OK, HEALTH_WARNING, HEALTH_CRITICAL, HEALTH_UNKNOWN };

extern const char *const health_names[HEALTH_UNKNOWN + 1];
extern const struct command health_command;
