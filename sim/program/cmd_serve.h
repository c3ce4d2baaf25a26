/* `weftsim serve`: builds the emulated fabric from the command line, and runs the server. */
#pragma once

#include <stdio.h>

#include "util/error.h"

/* `words` holds the arguments after "serve", up to NULL. Returns 0 after SIGTERM or SIGINT. */
int serve(const char *socket, char **words, struct error *err);
void serve_print_options(FILE *out);
