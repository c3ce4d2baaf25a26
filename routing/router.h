/* From a fabric to a verified plan. Pure, so it may run on any thread. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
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
};

/* The engines' names, ending in NULL; the default first. */
const char *const *router_engine_names(void);

/* The caller gets one reference. NULL, with the hole or the cycle in `err`, if unverifiable. */
struct plan *router_plan(const struct route_request *request, struct error *err);
