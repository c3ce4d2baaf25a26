/* Sends a command to a running server, and shows its result. */
#pragma once

#include <jansson.h>

#include "util/error.h"

/*
 * `words` end with a NULL. Returns 0, WRONG_USAGE or another negative errno. `*result` is the
 * caller's, and NULL if the server gave none.
 */
int client_ask(const char *socket, const char *const *words, json_t **result, struct error *err);
/* As text for a terminal. */
void client_print(json_t *result);
