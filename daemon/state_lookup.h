/*
 * Pairs the daemon's port with its state directory. State belongs to a port GUID, and lies either
 * in the configured `state_dir` or one level below. It is used where it lies and never moved, so a
 * plain daemon and an instance of any name find the same state for the same port.
 *
 * Two mistakes must not happen by default: starting a subnet with empty state, which would open its
 * partitions and renumber its LIDs; and giving one subnet the keys of another.
 */
#pragma once

#include <limits.h>

#include "mad/umad/umad_select.h"
#include "store/port_mark.h"

struct state_lookup {
	char root[PATH_MAX]; /* The configured `state_dir`. */
	char directory[PATH_MAX]; /* In use. At first, the one that a port without state gets. */
};

/*
 * Selects the port that `wish` and the state call for. Returns, with `err` filled in unless it is
 * 0: 0        `directory` is the right one for the port in `choice`. -ESTALE  `directory` has been
 * changed to where the port's state lies. Call again. -ENODEV  No port can be used yet, and
 * `directory` will do meanwhile. -EEXIST  The administrator must say which state is the port's.
 */
int state_lookup_run(struct state_lookup *lookup, struct port_wish wish, struct port_choice *choice,
		     struct error *err);
/* The mark for the state directory of that port. */
struct port_mark port_mark_of(const struct port_choice *choice);
