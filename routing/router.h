/* From a fabric to a verified plan. Pure, so it may run on any thread. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "routing/tally.h"
#include "util/error.h"

struct route_request {
	/*
	 * Numbered. Its present switches, of which there may be none, are connected by links that
	 * are not sidelined. Port states do not matter.
	 */
	const struct fabric *fabric;
	/* A name, or a plug-in's path. A plug-in or a file must be loaded (suppliers.h). */
	const char *engine;
	/* The last plan for this fabric, or NULL: routes stay as they were where they can. */
	const struct plan *previous;
	/*
	 * What the switches hold, if we have only just become master; or NULL. It may have parts of
	 * trees, and lanes; its rows may be missing or of any length. It is kept where it is safe.
	 */
	const struct plan *held;
	const char *routing_file; /* For the `file` engine; may be NULL. */
	const char *chosen; /* From router_choice(), before a restart; may be NULL or empty. */
	bool afresh; /* Choose and solve anew, whatever `previous` and `chosen` say. */
	/* Unless NULL, gets the verifier's proof of the plan, which the caller then owns. */
	struct channels **proof;
	/* Unless NULL, what the verifier keeps from call to call, to count only what changed. */
	struct tally *tally;
};

/* The engines' names, ending in NULL; the default first. */
const char *const *router_engine_names(void);

/*
 * The caller gets one reference. If the engine's routes do not verify, `fattree` stands in, and the
 * plan's refusal says why. NULL, with the hole or the cycle in `err`, if that fails too.
 */
struct plan *router_plan(const struct route_request *request, struct error *err);

enum { ROUTER_CHOICE_SIZE = 64 };

/* If `auto` made the plan, which may be NULL, writes what it chose as text and returns true. */
bool router_choice(const struct plan *plan, char text[ROUTER_CHOICE_SIZE]);
