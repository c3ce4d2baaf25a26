/* weftctl diff: how the cables differ from those of a capture. */
#pragma once

#include "ctl/command.h"

extern const struct command diff_command;
