/* `weftctl why` and `weftctl path`: why a node does not work, and how one port reaches another. */
#pragma once

#include "ctl/command.h"

extern const struct command why_command, path_command;
