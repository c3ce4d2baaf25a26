/* What a routing engine is. An engine only proposes: the router has every plan verified. */
#pragma once

#include <string.h>
#include <sys/param.h>

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/error.h"

/* With fewer table entries than this, starting threads costs more than it saves. */
enum { ENGINE_THREADED_ENTRIES = 1 << 22 };

struct engine_review {
	bool has_grown; /* As in the plan under review. */
	bool is_better; /* The engine's answer: the fresh solution is worth its writes. */
};

struct routing_job {
	const struct fabric *fabric; /* As in a route_request, with at least one present switch. */
	const struct plan *previous; /* NULL unless this engine made it, and left memory in it. */
	/*
	 * Has a row for each present switch, holding what that switch had in `previous` and no
	 * route otherwise. Rows may be shared, so write them only through engine_set_port().
	 */
	struct plan *plan;
	/*
	 * Unless NULL, tables of unknown origin to keep as far as possible. The plan's rows then
	 * start as these, and there is no `previous`.
	 */
	const struct plan *held;
	/* `previous` carries on from held tables, so any link that gets new routes is cause for
	 * review. */
	bool adopted;
	/* Unless NULL, the engine solves afresh, and compares that with carrying on `previous`. */
	struct engine_review *review;
	const atomic_bool *cancelled; /* May be NULL. Once set, the plan may be left unfinished. */
	const struct routing_engine *engine; /* The engine that is asked. */
};

static inline bool engine_is_cancelled(const atomic_bool *cancelled)
{
	return cancelled && atomic_load_explicit(cancelled, memory_order_relaxed);
}

struct routing_engine {
	const char *name;
	/*
	 * A file or a plug-in. It is shown the whole fabric, with no avoided switch or cable
	 * hidden, and it may leave the spanning trees to the router.
	 */
	bool is_external;
	/*
	 * Fills in the rows and at least one spanning tree, and sets `review_is_due` and
	 * `has_grown` if this plan gives cause. Returns 0 or a negative errno.
	 */
	int (*route)(const struct routing_job *job, struct error *err);
	/*
	 * As route(), for a job that has `held` tables. Changes as few of their entries as it can,
	 * and leaves a state from which route() can carry on. NULL if the engine cannot adopt
	 * tables.
	 */
	int (*adopt)(const struct routing_job *job, struct error *err);
};

/* NULL if there is no such plan, switch or row. */
static inline struct lft *engine_row_of(const struct plan *plan, uint32_t sw)
{
	return plan && sw < plan->switch_count ? plan->lft[sw] : NULL;
}

/* A reference to that row, or to a copy that is cut or padded to `lid_count`. */
static inline struct lft *engine_inherit_row(const struct plan *plan, uint32_t sw,
					     uint32_t lid_count)
{
	struct lft *old = engine_row_of(plan, sw);

	if (old && old->lid_count == lid_count)
		return lft_get(old);

	struct lft *row = lft_create(lid_count);

	if (old)
		memcpy(row->port, old->port, MIN(lid_count, old->lid_count));
	return row;
}

/* Copies a row if it is shared, so that it may be written. */
static inline void engine_own_row(struct plan *plan, uint32_t sw)
{
	struct lft *row = plan->lft[sw];

	if (row->references > 1) {
		plan->lft[sw] = lft_copy(row);
		lft_put(row);
	}
}

/* Only one thread at a time may write a shared row. */
static inline void engine_set_port(struct plan *plan, uint32_t sw, uint32_t lid, uint8_t port)
{
	if (plan->lft[sw]->port[lid] == port)
		return;
	engine_own_row(plan, sw);
	plan->lft[sw]->port[lid] = port;
}
