/* The commands `drain` and `undrain`, and the list of drains. */
#pragma once

#include "daemon/control/call.h"
#include "daemon/record/drain_note.h"

/* These return a new JSON array of the drains, or of the disabled ports, for status. */
json_t *cmd_drain_list(struct manager *manager);
json_t *cmd_disabled_list(struct manager *manager);
/*
 * Returns the note that this call leaves on a drain or a disabled port. If an administrator has
 * made that one before, and the call gives no reason, the earlier note stands.
 */
struct drain_note cmd_drain_note(const struct call *call, enum item_kind kind,
				 const struct drain *drain);
