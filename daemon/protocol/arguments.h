/* Checks a request's named arguments against the declaration of its command. */
#pragma once

#include "daemon/protocol/command_table.h"
#include "util/error.h"

/*
 * `given` is a JSON object, or NULL for no arguments. Returns 0 and sets `*checked` to a new object
 * that holds each value as its handler gets it (see enum argument_type). Otherwise it returns
 * ERROR_USAGE or ERROR_LIMIT, with `err` filled in.
 */
enum error_code arguments_check(const struct command_spec *command, const json_t *given,
				json_t **checked, struct error *err);
