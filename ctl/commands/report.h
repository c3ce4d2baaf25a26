/* `weftctl report`: the fabric as one HTML page, from the daemon or from a capture. */
#pragma once

#include "ctl/command.h"

extern const struct command report_command;
