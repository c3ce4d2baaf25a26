/*
 * `weftctl audit`: reads a fabric that any SM manages, sending only Gets, and reports what is
 * wrong.
 */
#pragma once

#include "ctl/command.h"

extern const struct command audit_command;
