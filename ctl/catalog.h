/* Every command of weftctl, in the order of --help. A new one is a row in catalog.c. */
#pragma once

#include "ctl/command.h"

/* Ends in NULL. */
extern const struct command *const catalog[];
