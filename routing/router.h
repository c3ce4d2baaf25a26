/*
 * From a fabric to a verified plan. Calls may run on any threads at once, and share a fabric and a
 * `previous` plan, but not a `tally`.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "routing/external/external_engine.h"
#include "routing/verify/turn_counts.h"
#include "util/error.h"

struct route_request {
	/*
	 * Numbered. Its present switches, of which there may be none, are connected by links that
	 * are not sidelined. Port states do not matter.
	 */
	const struct fabric *fabric;
	/* The name of a built-in engine, or "auto", which NULL also means. */
	const char *engine;
	/* The last plan for this fabric, or NULL: routes stay as they were where they can. */
	const struct plan *previous;
	/*
	 * What the switches hold, if we have only just become master; or NULL. It may have parts of
	 * trees, and lanes; its rows may be missing or of any length. It is kept where it is safe.
	 */
	const struct plan *held;
	bool succeeds_another; /* `held` is another manager's work, even if `previous` equals it. */
	/* Unless NULL, this file or plug-in makes the routes, whatever `engine` says. */
	struct external_engine *external;
	const char *chosen; /* From router_choice(), before a restart; may be NULL or empty. */
	bool afresh; /* Choose and solve anew, whatever `previous` and `chosen` say. */
	/*
	 * router_review() was made of `previous` itself, and that plan stayed. Plans are immutable,
	 * so this is how the next one learns that no review is due any more.
	 */
	bool reviewed;
	/* May be NULL. Another thread sets it, for good, to make the call end early and fail. */
	const atomic_bool *cancelled;
	/* Unless NULL, gets the verifier's proof of the plan, which the caller then owns. */
	struct channels **proof;
	/* Unless NULL, what the verifier keeps from call to call, to count only what changed. */
	struct turn_counts *turn_counts;
};

/* The engines' names, ending in NULL; the default first. */
const char *const *router_engine_names(void);

/*
 * The caller gets one reference. If the engine's routes do not verify, `fattree` stands in, and the
 * plan's refusal says why. NULL, with the hole or the cycle in `err`, if that fails too.
 *
 * Given tables that the engine can carry on from, and not `afresh`, it only mends and extends them.
 * Where a fresh solution might do better, it sets the plan's `review_is_due`.
 */
struct plan *router_plan(const struct route_request *request, struct error *err);

struct route_review {
	bool was_made; /* False if the call failed or was cancelled, as `err` then says. */
	/* Under random permutations, as `weftctl plan` prints it: `previous`, and a fresh solution.
	 */
	double bandwidth, fresh_bandwidth;
	bool is_better; /* The fresh solution should take over. Never so if `previous` is adopted.
			 */
};

/*
 * Works out a fresh solution, and compares it with `previous`, which must have been made for this
 * fabric and these settings. Ignores `held`, `afresh` and `reviewed`, and never calls a plug-in.
 *
 * If `is_better`, returns that plan as router_plan() would. Its tables may be the same, if only the
 * choice of `auto` was renewed. Otherwise returns NULL: the caller notes that `previous` has been
 * reviewed, and says so in the next request that starts from it.
 */
struct plan *router_review(const struct route_request *request, struct route_review *review,
			   struct error *err);

enum { ROUTER_CHOICE_SIZE = 64 };

/* If `auto` made the plan, which may be NULL, writes what it chose as text and returns true. */
bool router_choice(const struct plan *plan, char text[ROUTER_CHOICE_SIZE]);
