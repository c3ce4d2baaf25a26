/* One request to the daemon, and its answer. */
#pragma once

#include <jansson.h>
#include <stddef.h>

#include "util/error.h"

/*
 * Sends `words`, a command and its arguments, and gives up after `timeout_seconds` of silence.
 * The caller owns the result, an object that may be a refusal. NULL, with `err` filled in, if
 * there was no answer.
 */
json_t *request_send(const char *socket_path, unsigned timeout_seconds, char *const *words,
		     size_t count, struct error *err);
