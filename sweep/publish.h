/* What the sweep tells the world: its state, and its views. */
#pragma once

#include "sweep/internal.h"

/* With a plan, only what is admitted. */
void publish_survey(struct sweep *sweep, struct plan *plan);
/* The plan that the round has written. */
void publish_target(struct sweep *sweep);
/* Before a round writes: a LID that a port is to give up may soon lead to another. */
void role_withhold_old_lids(struct sweep *sweep);
/* The same fabric and routes, with the keys that are in force now. */
void publish_keys(struct sweep *sweep);

/* Takes the role that the event leads to, if it applies. With no `format`, the reason stays. */
__attribute__((format(printf, 3, 4))) void role_take(struct sweep *sweep, enum sm_event event,
						     const char *format, ...);
void role_become_master(struct sweep *sweep);
/* Whether a master has configured our port since we read it. True once for each such change. */
bool role_has_new_master(struct sweep *sweep);
void role_follow(struct sweep *sweep, const struct manager_info *leader);
