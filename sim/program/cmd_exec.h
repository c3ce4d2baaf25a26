/* `weftsim exec`: runs a program on an emulated host, with the preload library. */
#pragma once

#include "util/error.h"

/*
 * Executes a program. `words` holds the options, the host and the program's command line, and ends
 * with NULL. Returns only on failure: a negative errno or, as in a shell, 126 or 127.
 */
int exec_on_host(const char *socket, char **words, struct error *err);
