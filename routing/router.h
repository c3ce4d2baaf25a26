/* From a fabric to a verified plan. Pure, so it may run on any thread. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "routing/channels.h"
#include "util/error.h"

struct route_request {
	/*
	 * Numbered. Its present switches, of which there may be none, are connected by links that
	 * are not sidelined. Port states do not matter.
	 */
	const struct fabric *fabric;
	const char *engine;
	/* The last plan for this fabric, or NULL: routes stay as they were where they can. */
	const struct plan *previous;
	const char *routing_file; /* For the `file` engine; may be NULL. */
	const char *chosen; /* What `auto` chose before a restart; may be NULL or empty. */
	bool afresh; /* Choose and solve anew, whatever `previous` and `chosen` say. */
	/* Unless NULL, gets the verifier's proof of the plan, which the caller then owns. */
	struct channels **proof;
};

/* The engines' names, ending in NULL; the default first. */
const char *const *router_engine_names(void);

/* The caller gets one reference. NULL, with the hole or the cycle in `err`, if unverifiable. */
struct plan *router_plan(const struct route_request *request, struct error *err);
