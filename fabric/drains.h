/* The switches and cables that an administrator wants free of traffic, present or not. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/names.h"

enum { MAX_DRAINS = 4096 };

struct drain {
	uint64_t guid; /* A switch's. */
	uint8_t number; /* The port that the cable is in; 0 for the whole switch. */
	struct label name; /* The switch's when it was drained, for the times that it is unknown. */
};

/* Owns its list. Starts zeroed. */
struct drains {
	struct drain *list;
	size_t count, capacity;
};

void drains_copy(struct drains *to, const struct drains *from);
/* Whether both name the same places, in any order. */
bool drains_equal(const struct drains *a, const struct drains *b);
/* The index of the drain of the same place, or NO_INDEX. */
uint32_t drains_index(const struct drains *drains, const struct drain *drain);
/* The drained port, which is port 0 for a switch; NO_INDEX if the fabric has never had it. */
uint32_t drain_port(const struct drain *drain, const struct fabric *fabric);
/* The index of the drain at that port of a switch, or NO_INDEX. Takes NO_INDEX too. */
uint32_t drains_find(const struct drains *drains, const struct fabric *fabric, uint32_t port);
/* Sets `avoided` on the drained ports and on the drained or frozen switches, and on no others.
 * Returns whether that changed any. */
bool drains_mark(const struct drains *drains, struct fabric *fabric);
