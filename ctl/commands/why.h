/* `weftctl why`: what is wrong with a node, or with a job's hosts and the routes among them. */
#pragma once

#include "ctl/command.h"

extern const struct command why_command;
