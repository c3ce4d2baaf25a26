/*
 * weftctl reports its own errors in the same form as the daemon's: {"error": text, "code": word}.
 * So a function that returns an answer never returns NULL, and its caller passes an error on as it
 * is, whoever found it.
 */
#pragma once

#include <stdbool.h>

#include "daemon/protocol/error_code.h"
#include "util/error.h"

/* As error_json(), with the code that fits `rc`, a negative errno. */
json_t *error_from_errno(int rc, const struct error *err);

/* Writes "cannot ACTION PATH: CAUSE" for the call that has just failed, and returns -errno. */
int file_failure(const char *action, const char *path, struct error *err);
bool has_code(const json_t *answer, enum error_code code);

static inline bool is_error(const json_t *answer)
{
	return json_object_get(answer, "error");
}
