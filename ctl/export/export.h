/* `weftctl export`: writes the fabric in the formats of other programs. */
#pragma once

#include "ctl/command.h"

extern const struct command export_command;
