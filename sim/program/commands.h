/* The table of the commands that a running weftsim server accepts, with their usage. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "sim/program/emulation.h"
#include "util/error.h"

/* Returns 0, or WRONG_USAGE for an unknown command or a wrong number of arguments. */
int command_check(const char *name, size_t arg_count, struct error *err);
void command_print_list(FILE *out);
/*
 * Runs a command. `words` holds its name and arguments, each ending in a NUL. Returns the exit
 * status and fills in `result`, whose "error" member gives the reason for a failure.
 */
int command_run(struct emulation *emulation, const char *words, size_t size, json_t *result);
