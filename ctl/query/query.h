/*
 * `weftctl query` and `weftctl set`: Get or Set one attribute of one node, with MADs that weftctl
 * sends itself.
 */
#pragma once

#include "ctl/command.h"

extern const struct command query_command, set_command;
