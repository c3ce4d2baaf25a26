/* The families of generated fabrics: their switches and cables, before ports are chosen. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"
#include "util/rng.h"

struct shape_switch {
	char name[NODE_DESCRIPTION_SIZE];
	uint32_t hosts, cables;
};

struct shape_cable {
	uint32_t ends[2]; /* Into switches[]. */
};

/* Starts zeroed. Two hosts back to back have no switch at all. */
struct shape_layout {
	struct shape_switch *switches;
	struct shape_cable *cables;
	uint32_t switch_count, cable_count;

	size_t switch_capacity, cable_capacity;
};

/* `shape` is FAMILY:NUMBER,... Returns 0 or -EINVAL; release the layout either way. */
int shape_layout_generate(struct shape_layout *layout, const char *shape, struct rng *rng,
			  struct error *err);
void shape_layout_release(struct shape_layout *layout);

/* The numbers from 0 to count - 1, in random order unless `rng` is NULL. The caller frees them. */
uint32_t *shape_permutation(uint32_t count, struct rng *rng);
