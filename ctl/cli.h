/* weftctl's command line. The commands are in catalog.c. */
#pragma once

#include "ctl/command.h"

/* Does all that weftctl does, with answers on `out`, which it flushes, and errors on `errors`. */
int cli_run(int argc, char **argv, FILE *out, FILE *errors);
