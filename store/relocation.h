/* Moves a daemon's state into a directory within its own. */
#pragma once

#include "util/error.h"

/*
 * Moves the files that only their owner may read, which are all that weftd makes. `to` appears
 * once they are all there, and a move that was cut short can be made again. Returns 0, -EBUSY if
 * a daemon is using `from`, or another negative errno.
 */
int state_relocate(const char *from, const char *to, struct error *err);
