/* `weftctl health`: the status in the format, and with the exit codes, of a Nagios plug-in. */
#pragma once

#include "ctl/command.h"

extern const struct command health_command;
