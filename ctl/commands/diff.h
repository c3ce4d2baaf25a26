/* `weftctl diff`: compares the fabric's cables with those of an earlier capture. */
#pragma once

#include "ctl/command.h"

extern const struct command diff_command;
