/* `weftctl job`, which can take long lists of hosts and jobs from standard input. */
#pragma once

#include "ctl/command.h"

extern const struct command job_command;
