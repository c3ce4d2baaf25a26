/* `weftctl import-opensm`: a weft.yaml and a state directory from OpenSM's files. */
#pragma once

#include "ctl/command.h"

extern const struct command import_command;
