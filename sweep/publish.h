/* What the sweep tells the world: its state, and its views. */
#pragma once

#include "sweep/internal.h"

/* With a plan, only what is admitted. */
void publish_survey(struct sweep *sweep, struct plan *plan);
/* The plan that the round has written. */
void publish_target(struct sweep *sweep);
/* Before a round writes: a LID that a port is to give up may soon lead to another. */
void publish_without_old_lids(struct sweep *sweep);
/* The same fabric and routes, with the keys that are in force now. */
void publish_keys(struct sweep *sweep);
