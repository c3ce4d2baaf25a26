/* `query` and `set`: one attribute of one node, asked over the wire with no daemon. */
#pragma once

#include "ctl/command.h"

extern const struct command query_command, set_command;
