/* The status as a check for Nagios and its kin. */
#pragma once

#include "ctl/command.h"

extern const struct command health_command;
