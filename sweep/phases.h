/* The way to being master: discover, elect, vet. Once it is, the rounds take over. */
#pragma once

#include "sweep/internal.h"

/* Moves on as far as it can without waiting. */
void phases_advance(struct sweep *sweep);
/* Drops what is under way. The other managers are heard before anything more is written. */
void phases_interrupt(struct sweep *sweep);
/* For struct election. */
void phases_obey(struct election *election, enum sm_event event);
bool phases_are_idle(const struct sweep *sweep);
const char *phases_name(const struct sweep *sweep);
/* Logs a long sweep now and then. */
void phases_log_progress(struct sweep *sweep);
