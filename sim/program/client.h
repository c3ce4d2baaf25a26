/* Sends a command to a running server, and shows its result. */
#pragma once

#include <jansson.h>

#include "util/error.h"

/*
 * `words` ends with NULL. Returns 0, WRONG_USAGE or another negative errno. The caller owns
 * `*result`, which is NULL if the server gave none.
 */
int client_ask(const char *socket, const char *const *words, json_t **result, struct error *err);
/* Prints a result as text for a terminal. */
void client_print(json_t *result);
