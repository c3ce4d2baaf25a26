/* `weftctl events`: prints the daemon's history, and with --follow each new event. */
#pragma once

#include "ctl/command.h"

extern const struct command events_command;
