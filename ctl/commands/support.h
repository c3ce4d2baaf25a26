/* The commands `support-bundle`, `config` and `log-level`. */
#pragma once

#include "ctl/command.h"

extern const struct command support_bundle_command, config_command, log_level_command;
