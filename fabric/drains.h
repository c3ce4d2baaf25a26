/* The switches and cables that are drained or isolated, whether or not they are present. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/names.h"

enum { MAX_DRAINS = 4096 };

struct drain {
	uint64_t guid; /* The switch's node GUID. */
	uint8_t number; /* The port that the cable is in; 0 for the whole switch. */
	struct label name; /* The switch's name when it was drained, to show while it is absent. */
};

/* Owns its list. Starts zeroed. */
struct drains {
	struct drain *list;
	size_t count, capacity;
};

/* Does nothing if the list has that switch or cable already. */
void drains_add(struct drains *drains, const struct drain *drain);
/* The drain of a switch's port; of the whole switch for its port 0. */
struct drain drain_at(const struct fabric *fabric, uint32_t port);
void drains_copy(struct drains *to, const struct drains *from);
/* Whether both lists name the same switches and cables, in any order. */
bool drains_equal(const struct drains *a, const struct drains *b);
/* The index of the entry for the same switch or cable, or NO_INDEX. */
uint32_t drains_index(const struct drains *drains, const struct drain *drain);
/* The drained port, which is port 0 for a switch; NO_INDEX if the fabric has never had it. */
uint32_t drain_port(const struct drain *drain, const struct fabric *fabric);
/* The index of the drain at that switch port, or NO_INDEX. `port` may be NO_INDEX. */
uint32_t drains_find(const struct drains *drains, const struct fabric *fabric, uint32_t port);
/*
 * Sets `avoided` on exactly the drained ports and the drained or frozen switches. Returns whether
 * any flag changed.
 */
bool drains_mark(const struct drains *drains, struct fabric *fabric);
