/*
 * The entry point of routing: takes a fabric to a verified plan. It picks the engine, adopts the
 * switches' tables where it can, and falls back to `fattree` if an engine's routes are refused.
 *
 * Calls may run on several threads at once. They may share a fabric and a `previous` plan, but not
 * their `turn_counts`.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/jobs.h"
#include "fabric/plan.h"
#include "routing/external/external_engine.h"
#include "routing/verify/turn_counts.h"
#include "util/error.h"

struct route_request {
	/*
	 * LIDs must have been assigned. The present switches, of which there may be none, must be
	 * connected by links that are not sidelined. Port states do not matter.
	 */
	const struct fabric *fabric;
	/* The name of a built-in engine, or "auto", which NULL also means. */
	const char *engine;
	/* The last plan for this fabric, or NULL: routes stay as they were where they can. */
	const struct plan *previous;
	/*
	 * The tables to adopt, if we have only just become master; otherwise NULL. Rows may be
	 * missing or of any length, trees may be partial, and there may be lanes. Whatever is safe
	 * is kept.
	 */
	const struct plan *held;
	bool succeeds_another; /* `held` is another manager's work, even if `previous` equals it. */
	/* Unless NULL, this file or plug-in makes the routes, whatever `engine` says. */
	struct external_engine *external;
	const char *chosen; /* What router_choice() gave before a restart; may be NULL or empty. */
	bool afresh; /* Choose and solve anew, whatever `previous` and `chosen` say. */
	/*
	 * A review of `previous` has found nothing better. Plans are immutable, so this is how the
	 * next plan learns that no review is due any more.
	 */
	bool reviewed;
	/* May be NULL. Routes from a file or a plug-in take no notice of jobs. */
	struct job_list *jobs;
	const uint32_t *erroring; /* Ports whose links err or flap, for jobs to keep away from. */
	uint32_t erroring_count;
	/* May be NULL. Another thread sets it, and never clears it, to make the call fail early. */
	const atomic_bool *cancelled;
	/* Unless NULL, gets the verifier's proof of the plan, which the caller then owns. */
	struct channels **proof;
	/* Unless NULL, the verifier's counts from earlier calls. It recounts only the changes. */
	struct turn_counts *turn_counts;
};

/* The engines' names, ending in NULL; the default first. */
const char *const *router_engine_names(void);

/*
 * Returns a verified plan, with one reference for the caller. If the engine's routes do not verify,
 * `fattree` stands in, and the plan's `refusal` says why. If that fails too, returns NULL with the
 * missing route or the credit loop in `err`.
 *
 * Unless `afresh` is set, existing routes are only repaired and extended. Where a fresh solution
 * might do better, the plan's `review_is_due` is set.
 */
struct plan *router_plan(const struct route_request *request, struct error *err);

/*
 * Like router_plan(), when nothing but the jobs has changed since `previous` was made, or when
 * router_plan() has left the routes of the jobs provisional. No engine is run. The proof may come
 * back as NULL, if the result is the general solution of `previous`.
 */
struct plan *router_place_jobs(const struct route_request *request, struct error *err);

struct route_review {
	bool was_made; /* False if the call failed or was cancelled, as `err` then says. */
	/* Bandwidth under random permutations, as `weftctl plan` prints it. */
	double bandwidth, fresh_bandwidth;
	/* The fresh solution should replace `previous`. Never true if `previous` is adopted. */
	bool is_better;
};

/*
 * A review works out a fresh solution, and compares it with `previous`, which must have been made
 * for this fabric and these settings. It ignores `held`, `afresh` and `reviewed`, and never calls a
 * plug-in.
 *
 * If `is_better`, this returns the fresh plan as router_plan() would. Its tables may be unchanged,
 * if only the choice of `auto` was renewed. Otherwise it returns NULL, and the caller sets
 * `reviewed` in the next request that starts from `previous`.
 */
struct plan *router_review(const struct route_request *request, struct route_review *review,
			   struct error *err);

enum { ROUTER_CHOICE_SIZE = 64 };

/* If `auto` made the plan, which may be NULL, writes what it chose as text and returns true. */
bool router_choice(const struct plan *plan, char text[ROUTER_CHOICE_SIZE]);
