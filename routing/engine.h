/*
 * The interface between the router and a routing engine, and helpers for writing a plan's rows. An
 * engine only proposes routes: the router has every plan verified. fabric/plan.h defines "row",
 * "column", "turn" and "lane".
 */
#pragma once

#include <string.h>
#include <sys/param.h>

#include "fabric/fabric.h"
#include "fabric/plan.h"
#include "util/error.h"

/* With fewer table entries than this, starting threads costs more than it saves. */
enum { ENGINE_THREADED_ENTRIES = 1 << 22 };

struct engine_review {
	bool has_grown; /* Copied from the plan under review. */
	bool is_better; /* The engine's answer: the fresh solution is worth its writes. */
};

struct routing_job {
	const struct fabric *fabric; /* As in a route_request, with at least one present switch. */
	/* The last plan, if this engine made it and left its state in it; otherwise NULL. */
	const struct plan *previous;
	/*
	 * The plan to fill in. It starts with a row for each present switch, which holds that
	 * switch's entries in `previous`, or else NO_ROUTE. Rows may be shared with other plans, so
	 * write them only through engine_set_port().
	 */
	struct plan *plan;
	/*
	 * Set for adopt(), and NULL for route(): the tables that were found in the switches. The
	 * plan's rows then start as these tables, and there is no `previous`.
	 */
	const struct plan *held;
	/*
	 * Unless NULL, `previous` has just been adopted, and these are the adopted tables with
	 * NO_ROUTE wherever a job may have chosen the entry. The engine may choose those anew.
	 */
	const struct plan *trusted;
	/* `previous` descends from adopted tables, so any new link makes a review due. */
	bool adopted;
	/* If set, the engine solves afresh, and says whether that beats repairing `previous`. */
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
	/* It may leave entries out, and gives no trees or lanes. The router fills in the rest. */
	bool is_partial;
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
	/*
	 * Returns a bit mask of the VLs on which packets may come over the link of port `in`, and
	 * leave the next switch by port `out`. All such turns together make no credit loop with
	 * `plan`, which this engine made. NULL if the routes of jobs cannot be placed.
	 */
	unsigned (*admitted_lanes)(const struct plan *plan, const struct fabric *fabric,
				   uint32_t in, uint32_t out);
};

/* NULL if there is no such plan, switch or row. */
static inline struct lft *engine_row_of(const struct plan *plan, uint32_t sw)
{
	return plan && sw < plan->switch_count ? plan->lft[sw] : NULL;
}

/* Returns a reference to a plan's row, or to a copy of it that is cut or padded to `lid_count`. */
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

/* Sets one LFT entry. While a row is still shared, only one thread at a time may write it. */
static inline void engine_set_port(struct plan *plan, uint32_t sw, uint32_t lid, uint8_t port)
{
	if (plan->lft[sw]->port[lid] == port)
		return;
	engine_own_row(plan, sw);
	plan->lft[sw]->port[lid] = port;
}

/* Replaces each row by that of `other`, which may be NULL, if the two are equal. */
static inline void engine_share_equal_rows(struct plan *plan, const struct plan *other)
{
	for (uint32_t sw = 0; sw < plan->switch_count; sw++) {
		struct lft *row = plan->lft[sw], *old = engine_row_of(other, sw);

		if (row && old && row != old && row->lid_count == old->lid_count &&
		    !memcmp(row->port, old->port, row->lid_count)) {
			plan->lft[sw] = lft_get(old);
			lft_put(row);
		}
	}
}
