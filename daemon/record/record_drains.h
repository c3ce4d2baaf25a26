/* Keeps a list of the record's drains for the sweep, and adds and removes drains. */
#pragma once

#include "daemon/record/record_keeper.h"
#include "fabric/drains.h"
#include "sweep/sweep.h"

/*
 * The owner sets the two borrowed pointers, and zeroes the rest. `sweep` may be NULL until the
 * sweep exists.
 */
struct record_drains {
	struct record_keeper *keeper;
	struct sweep *sweep;

	struct drains drains;
	uint64_t serial; /* The serial of the record from which `drains` was made. */
};

/* Updates the list from the record. If the drains have changed, asks the sweep to reroute. */
void record_drains_follow(struct record_drains *drain_items);
void record_drains_release(struct record_drains *drain_items);

/* Both take effect at once, and the record is stored afterwards. */
void record_drains_add(struct record_drains *drain_items, const struct drain *drain);
void record_drains_remove(struct record_drains *drain_items, size_t index);
