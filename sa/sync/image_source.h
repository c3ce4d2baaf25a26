/* The master's side of sa/sync/image.h: takes an image of the SA's tables, and serves its pages. */
#pragma once

#include "sa/state.h"
#include "sa/sync/image.h"

/* Starts zeroed. */
struct image_source {
	struct journal image;
	uint64_t generation, taken_us, paged_us;
};

extern const struct sa_layout image_layout;

/* Answers a GetTable. */
int image_serve(struct image_source *source, const struct sa_state *state, struct query *query);
