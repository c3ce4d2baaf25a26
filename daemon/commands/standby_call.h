/* How a command is answered on a standby: from a reading of the fabric that is made for it. */
#pragma once

#include "daemon/control/call.h"
#include "sweep/reading.h"

struct standby_command {
	bool needs_tables; /* As in struct reading_request. */
	/* May be NULL. As in struct reading_request. */
	size_t (*list_ends)(struct call *call, const struct fabric *fabric, uint32_t *ends);
	/* Acts as a handler does. The reading is valid only during this call. */
	void (*answer)(struct call *call, const struct fabric_reading *reading);
};

/* Whether the manager stands by, or has been disabled by the master. */
bool call_is_on_standby(const struct call *call);
/* Borrows `command`. The call is refused if the reading fails, or the standby takes over. */
void call_await_reading(struct call *call, const struct standby_command *command);
/* Adds a warning to the reply if a part of the fabric could not be read. */
void call_warn_of_gap(struct call *call, const struct fabric_reading *reading);
/*
 * Returns the master's groups from the standby's copy, for the caller to destroy, and adds the
 * master's alias GUIDs to `aliases`. Returns NULL if the standby has no current copy.
 */
struct groups *call_copy_masters_groups(const struct call *call, const struct view *view,
					struct aliases *aliases);
