/* The file that a command's first argument names; "-" is the standard output. */
#pragma once

#include "ctl/command.h"

/* Makes a new, private file. NULL, once the failure has been printed, if there is one already. */
FILE *output_file_create(const struct invocation *invocation);
/* Returns CLI_DONE, or prints why not all was written and returns CLI_FAILED. */
int output_file_close(const struct invocation *invocation, FILE *file);
/* As invocation_fail(), for an error that comes once the file may have been written to. */
int output_file_fail(const struct invocation *invocation, json_t *error);
