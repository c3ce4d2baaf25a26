/* The families of generated fabrics: their switches and cables, before ports are chosen. */
#pragma once

#include "fabric/fabric.h"
#include "util/error.h"
#include "util/rng.h"

struct blueprint_switch {
	char name[NODE_DESCRIPTION_SIZE];
	uint32_t hosts, cables;
};

struct blueprint_cable {
	uint32_t ends[2]; /* Into switches[]. */
};

/* Starts zeroed. Two hosts back to back have no switch at all. */
struct blueprint {
	struct blueprint_switch *switches;
	struct blueprint_cable *cables;
	uint32_t switch_count, cable_count;

	size_t switch_capacity, cable_capacity;
};

/* `shape` is FAMILY:NUMBER,... Returns 0 or -EINVAL; release the blueprint either way. */
int blueprint_draw(struct blueprint *blueprint, const char *shape, struct rng *rng,
		   struct error *err);
void blueprint_release(struct blueprint *blueprint);

/* The numbers from 0 to count - 1, in random order unless `rng` is NULL. The caller frees them. */
uint32_t *blueprint_permutation(uint32_t count, struct rng *rng);
