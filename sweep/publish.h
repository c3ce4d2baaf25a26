/* Makes the views that the SA and weftctl answer from, and passes each to the manager. */
#pragma once

#include "sweep/internal.h"

/*
 * Publishes a copy of the survey's fabric. `plan` is the round's, or NULL. With a plan, the copy
 * has only what is admitted.
 */
void publish_survey(struct sweep *sweep, struct plan *plan);
/* Publishes the plan that the round has written. */
void publish_target(struct sweep *sweep);
/*
 * Before a round writes: hides the LIDs that ports are to give up, as they may soon lead elsewhere.
 */
void publish_without_old_lids(struct sweep *sweep);
/* Publishes the same fabric and routes again, with the P_Keys that are in force now. */
void publish_keys(struct sweep *sweep);
