/*
 * The published view: the fabric, its programmed routes and its P_Keys at one moment. The SA and
 * the commands answer from it. It is immutable, so any thread may hold a reference for as long as
 * it likes.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/pkey_tables.h"
#include "fabric/plan.h"

struct view {
	atomic_uint references;
	struct fabric *fabric;
	struct plan *plan; /* NULL unless we are master and have written verified tables. */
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
