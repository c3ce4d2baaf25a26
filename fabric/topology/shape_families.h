/*
 * Generates the switches and inter-switch cables of each family of shapes, such as tree or torus.
 * shape.c then adds the hosts and faults, and assigns port numbers and GUIDs.
 */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"
#include "util/rng.h"

struct shape_switch {
	char name[NODE_DESCRIPTION_SIZE];
	uint32_t hosts, cables;
};

struct shape_cable {
	uint32_t ends[2]; /* Indices into switches[]. */
};

/* Starts zeroed. For the shape `pair`, two hosts back to back, the layout stays empty. */
struct shape_layout {
	struct shape_switch *switches;
	struct shape_cable *cables;
	uint32_t switch_count, cable_count;

	size_t switch_capacity, cable_capacity;
};

/* `shape` is FAMILY:NUMBER,... Returns 0 or -EINVAL; release the layout in both cases. */
int shape_layout_generate(struct shape_layout *layout, const char *shape, struct rng *rng,
			  struct error *err);
void shape_layout_release(struct shape_layout *layout);

/* Returns the numbers from 0 to count - 1, shuffled unless `rng` is NULL. The caller frees them. */
uint32_t *shape_permutation(uint32_t count, struct rng *rng);
