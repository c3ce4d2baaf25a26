/* weftctl's command line. The commands are in catalog.c. */
#pragma once

#include "ctl/command.h"

/*
 * Runs weftctl, and returns its exit status. Answers go to `out`, which is flushed, and errors to
 * `errors`.
 */
int cli_run(int argc, char **argv, FILE *out, FILE *errors);
