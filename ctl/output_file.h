/*
 * Opens and closes the output file that a command's first argument names. "-" is standard output.
 */
#pragma once

#include "ctl/command.h"

/*
 * Creates the file with mode 0600, and never replaces one. On failure it prints the error and
 * returns NULL.
 */
FILE *output_file_create(const struct invocation *invocation);
/* Returns CLI_DONE. If any write has failed, it prints the error and returns CLI_FAILED. */
int output_file_close(const struct invocation *invocation, FILE *file);
/* As invocation_fail(), for an error that comes once the file may have been written to. */
int output_file_fail(const struct invocation *invocation, json_t *error);
