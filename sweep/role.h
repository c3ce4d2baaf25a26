/* What the sweep tells the world: its state, and its views. */
#pragma once

#include "sweep/machine.h"

/* Takes `view` over, which nobody else may have seen yet. */
void role_publish(struct sweep *sweep, struct view *view);
void role_publish_survey(struct sweep *sweep, struct plan *plan);
/* The same fabric and routes, with the keys that are in force now. */
void role_publish_keys(struct sweep *sweep);

__attribute__((format(printf, 3, 4))) void role_enter(struct sweep *sweep, enum sm_state state,
						      const char *format, ...);
void role_become_master(struct sweep *sweep);
/* Whether a master has configured our port since we read it. True once for each such change. */
bool role_has_new_master(struct sweep *sweep);
void role_follow(struct sweep *sweep, const struct manager_info *leader);
