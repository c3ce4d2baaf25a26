/* The commands about the administrator's record: `backup`, `restore` and `forget`. */
#pragma once

#include "ctl/command.h"

extern const struct command backup_command, restore_command;
