/* `weftctl query local`: what this host's kernel knows about its own port. No MAD is sent. */
#pragma once

#include <jansson.h>
#include <stdio.h>

#include "mad/umad/umad_select.h"

/* The caller owns the result. NULL, with `err` filled in, on failure. */
json_t *query_local(const struct port_choice *choice, struct error *err);
void show_local(FILE *out, const json_t *answer);
