/* `weftsim serve`. */
#pragma once

#include <stdio.h>

#include "util/error.h"

/* `words` are those behind "serve", up to a NULL. Returns 0 once it is told to stop. */
int serve(const char *socket, char **words, struct error *err);
void serve_print_options(FILE *out);
