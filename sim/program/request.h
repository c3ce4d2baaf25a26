/*
 * A command as its handler sees it, and helpers that parse its arguments as nodes, ports, numbers
 * and times.
 */
#pragma once

#include <jansson.h>

#include "fabric/lookup.h"
#include "sim/program/emulation.h"
#include "sim/program/parse.h"

enum { COMMAND_MAX_ARGS = 5 };

struct request {
	struct emulation *emulation;
	struct sim *sim;
	const struct fabric *fabric;
	const char *args[COMMAND_MAX_ARGS]; /* An omitted argument is NULL. */
	json_t *result; /* The handler adds its results to this object. */
	struct error *err;
};

/*
 * A handler returns 0; or WRONG_USAGE or another negative errno, with `err` filled in. The request_
 * functions below do the same.
 */
typedef int command_fn(const struct request *request);

/* Each of these looks up argument number `arg` in the fabric. */

int request_place(const struct request *request, unsigned arg, struct place *place);
int request_node(const struct request *request, unsigned arg, uint32_t *node);
/*
 * Without a port number, a switch means its port 0, and another node means its only port or its
 * only cabled port.
 */
int request_port(const struct request *request, unsigned arg, uint32_t *port);
/* Like request_port(), but refuses a port 0. */
int request_outer_port(const struct request *request, unsigned arg, uint32_t *port);

/* These leave the value unchanged if the argument was omitted. */

int request_number(const struct request *request, unsigned arg, const char *what, uint64_t min,
		   uint64_t max, uint64_t *number);
int request_duration(const struct request *request, unsigned arg, const char *what, uint64_t *ns);

/* A JSON string of any bytes, as printable ASCII. */
json_t *json_printable(const char *text);
