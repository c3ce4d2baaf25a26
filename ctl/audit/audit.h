/* `weftctl audit`: reads a fabric under any manager with Gets alone, and says what is wrong. */
#pragma once

#include "ctl/command.h"

extern const struct command audit_command;
