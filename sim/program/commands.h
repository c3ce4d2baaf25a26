/* The table of commands to a running server. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "sim/program/emulation.h"
#include "util/error.h"

/* Returns 0, or WRONG_USAGE if there is no such command with so many arguments. */
int command_check(const char *name, size_t arg_count, struct error *err);
void command_print_list(FILE *out);
/*
 * `words` are the name and the arguments, each ending in a NUL. Returns the exit status, and fills
 * `result` in; its "error" says why a command failed.
 */
int command_run(struct emulation *emulation, const char *words, size_t size, json_t *result);
