/* `weftctl support-bundle`: collects what a bug report needs into one JSON file. */
#pragma once

#include "ctl/command.h"

extern const struct command support_bundle_command;
