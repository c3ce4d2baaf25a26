/* `weftsim exec`. */
#pragma once

#include "util/error.h"

/*
 * Becomes the program that `words` name behind the options and the host; they end with a NULL.
 * Returns only on failure: a negative errno, or the shell's 126 or 127 if it cannot be run.
 */
int exec_on_host(const char *socket, char **words, struct error *err);
