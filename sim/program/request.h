/* One command as its handler sees it, and the nodes and ports that it names. */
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
	const char *args[COMMAND_MAX_ARGS]; /* NULL for those left out. */
	json_t *result; /* An object to add to. */
	struct error *err;
};

/* Returns 0; or WRONG_USAGE or another negative errno, with `err` filled in. So do all below. */
typedef int command_fn(const struct request *request);

/* Each looks up argument number `arg`. */

int request_node(const struct request *request, unsigned arg, uint32_t *node);
/* A switch alone means its port 0, and another node its only port or its only cabled one. */
int request_port(const struct request *request, unsigned arg, uint32_t *port);
/* A port that a cable fits. */
int request_outer_port(const struct request *request, unsigned arg, uint32_t *port);

/* These leave the value alone if the argument was left out. */

int request_number(const struct request *request, unsigned arg, const char *what, uint64_t min,
		   uint64_t max, uint64_t *number);
int request_duration(const struct request *request, unsigned arg, const char *what, uint64_t *ns);

/* A JSON string of any bytes, as printable ASCII. */
json_t *json_printable(const char *text);
