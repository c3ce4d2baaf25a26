/*
 * The published view: the fabric, its programmed routes and its P_Keys at one moment. The SA and
 * the commands answer from it. It is immutable, so any thread may hold a reference for as long as
 * it likes.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/pkey_tables.h"
#include "fabric/plan.h"
#include "util/bitset.h"

enum { LFT_MAX_BLOCKS = (MAX_UNICAST_LID + 1) / LFT_BLOCK_SIZE };

/* What a switch in service holds in place of the plan's LFT. */
struct held_lft {
	struct lft *row; /* As long as the plan's rows; NULL if the switch holds the plan's. */
	/* The blocks of which we cannot tell. `row` has the plan's entries there. */
	uint64_t unknown[BITSET_WORDS(LFT_MAX_BLOCKS)];
};

struct view {
	atomic_uint references;
	struct fabric *fabric;
	struct plan *plan; /* NULL unless we are master and have written verified tables. */
	/* By the plan's switch index; NULL if every switch in service holds the plan. Owned. */
	struct held_lft *held;
	struct pkey_tables
		*pkey_tables; /* May be NULL. Whoever sets it gives the view a reference. */
	uint32_t lid_count;
	uint32_t *endpoint_by_lid;
};

/* Takes ownership of `fabric`, and its own reference to `plan`. */
struct view *view_create(struct fabric *fabric, struct plan *plan);
/* Both accept NULL. */
struct view *view_get(struct view *view);
void view_put(struct view *view);
/* A new view of `fabric`, which it takes over, with the plan and the held LFTs of `view`. */
struct view *view_with_fabric(const struct view *view, struct fabric *fabric);

/* The switch's LFT if it is not the plan's, or else NULL. */
static inline const struct lft *view_held_lft(const struct view *view, uint32_t sw)
{
	return view->held && sw < view->plan->switch_count ? view->held[sw].row : NULL;
}

/* As plan_port(), but by what the switch holds, as far as that is known. */
static inline uint8_t view_exit_port(const struct view *view, uint32_t sw, uint32_t lid)
{
	const struct lft *row = view_held_lft(view, sw);

	return row && lid < row->lid_count ? row->port[lid] : plan_port(view->plan, sw, lid);
}

/* Whether view_exit_port() is known to be what the switch holds. */
static inline bool view_knows_exit_port(const struct view *view, uint32_t sw, uint32_t lid)
{
	return !view_held_lft(view, sw) ||
	       !bitset_has(view->held[sw].unknown, lid / LFT_BLOCK_SIZE);
}

/* The live endpoint that has `lid` among its 2^LMC LIDs, or NO_INDEX. */
static inline uint32_t view_endpoint_by_lid(const struct view *view, uint32_t lid)
{
	return lid < view->lid_count ? view->endpoint_by_lid[lid] : NO_INDEX;
}

/* The end port behind that endpoint, or NO_INDEX. */
static inline uint32_t view_port_by_lid(const struct view *view, uint32_t lid)
{
	return fabric_port_behind(view->fabric, view_endpoint_by_lid(view, lid));
}

/* Whether the endpoint is live and has a LID in this view. False for NO_INDEX. */
static inline bool view_has_endpoint(const struct view *view, uint32_t endpoint)
{
	return endpoint < view->fabric->endpoint_count &&
	       view_endpoint_by_lid(view, view->fabric->endpoints[endpoint].lid) == endpoint;
}
