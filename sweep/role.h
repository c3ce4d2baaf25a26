/*
 * Carries out the changes of the SM's state that sm_next() decides: logs each, and prepares the
 * survey for a time as master or as standby.
 */
#pragma once

#include "sweep/internal.h"

/*
 * Takes the role that the event leads to, if it applies. `format` gives the reason for the log and
 * for status. If it is NULL, status is left as it is.
 */
__attribute__((format(printf, 3, 4))) void role_take(struct sweep *sweep, enum sm_event event,
						     const char *format, ...);
void role_become_master(struct sweep *sweep);
/* Whether a master has configured our port since discovery read it. True once for each change. */
bool role_has_new_master(struct sweep *sweep);
void role_follow(struct sweep *sweep, const struct manager_info *leader);
