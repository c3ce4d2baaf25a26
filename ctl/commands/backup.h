/* `weftctl backup` and `restore`: save the record and the LIDs to a file, and put them back. */
#pragma once

#include "ctl/command.h"

extern const struct command backup_command, restore_command;
