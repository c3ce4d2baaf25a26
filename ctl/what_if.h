/* `weftctl plan`: routes a capture or a shape, with no daemon. */
#pragma once

#include <jansson.h>

#include "ctl/command.h"

struct what_if {
	const char *topology; /* A file, "-" or a shape. */
	const char *routing, *routing_file; /* May be NULL. */
	const char **without; /* Each NODE or NODE:PORT. */
	size_t without_count;
};

/* Returns the report, which the caller owns; NULL, with `err` filled in, if there is none. */
json_t *what_if_run(const struct what_if *question, struct error *err);
/* The same, for a command line. */
json_t *what_if_answer(const struct invocation *invocation, struct error *err);
