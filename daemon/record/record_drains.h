/* Keeps a list of the record's drains for the sweep, and adds and removes drains. */
#pragma once

#include "daemon/record/drain_note.h"
#include "daemon/record/record_keeper.h"
#include "sweep/sweep.h"

/*
 * The owner sets the two borrowed pointers, and zeroes the rest. `sweep` may be NULL until the
 * sweep exists.
 */
struct record_drains {
	struct record_keeper *keeper;
	struct sweep *sweep;

	struct drains drains;
	/*
	 * What routes avoid: the drains, and the disabled ports. A disabled port has a link for a
	 * moment after its switch has rebooted, and no route should move there meanwhile.
	 */
	struct drains avoided;
	uint64_t serial; /* The serial of the record from which both lists were made. */
};

/* Updates the lists from the record. If they have changed, asks the sweep to reroute. */
void record_drains_follow(struct record_drains *drain_items);
void record_drains_release(struct record_drains *drain_items);

/* These take effect at once, and the record is stored afterwards. */

/* Adds the drains, or replaces their notes, in one edit. `notes` has one for each, or is NULL. */
void record_drains_add(struct record_drains *drain_items, const struct drain *list,
		       const struct drain_note *notes, size_t count);
/* Ends the drains in one edit. `list` may point into `drains`. */
void record_drains_remove(struct record_drains *drain_items, const struct drain *list,
			  size_t count);
