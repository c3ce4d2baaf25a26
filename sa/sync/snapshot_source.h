/* The master's side of sa/sync/snapshot.h: it takes an image of its tables, and serves it page by
 * page. */
#pragma once

#include "sa/state.h"
#include "sa/sync/snapshot.h"

/* Starts zeroed. */
struct snapshot_source {
	struct journal image;
	uint64_t generation, taken_us, paged_us;
};

extern const struct sa_layout image_layout;

/* Answers a GetTable. */
int snapshot_serve(struct snapshot_source *source, const struct sa_state *state,
		   struct query *query);
