/* weftctl's command line. A new command is one row in the table in cli.c. */
#pragma once

#include <stdio.h>

enum cli_status { CLI_DONE, CLI_FAILED, CLI_WRONG_USAGE };

/* Does all that weftctl does, with answers on `out`, which it flushes, and errors on `errors`. */
enum cli_status cli_run(int argc, char **argv, FILE *out, FILE *errors);
