/* The command `events`. */
#pragma once

#include "ctl/command.h"

extern const struct command events_command;
