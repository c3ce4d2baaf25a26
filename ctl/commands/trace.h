/* The command `trace`. */
#pragma once

#include "ctl/command.h"

extern const struct command trace_command;
