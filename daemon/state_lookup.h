/*
 * Pairs the daemon's port with its state directory. State belongs to a port GUID, and is either in
 * the configured `state_dir` or in a subdirectory of it. It is never moved, so a plain daemon and
 * an instance of any name find the same state for the same port.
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
	/* The directory in use. It starts as the default for a port that has no state. */
	char directory[PATH_MAX];
};

/*
 * Selects the port from `wish` and the stored state. Every result but 0 fills in `err`.
 *
 * - 0: `directory` is the right one for the port in `choice`.
 * - -ESTALE: `directory` has been changed to the one that holds the port's state. Call again.
 * - -ENODEV: no port can be used yet, and `directory` will do meanwhile.
 * - -EEXIST: the administrator must say which state belongs to the port.
 */
int state_lookup_run(struct state_lookup *lookup, struct port_wish wish, struct port_choice *choice,
		     struct error *err);
/* Returns the mark (name and GUID) that identifies a state directory as that port's. */
struct port_mark port_mark_of(const struct port_choice *choice);
