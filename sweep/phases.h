/* The sweep's state machine: discover, elect, plan, program. */
#pragma once

#include "sweep/machine.h"

/* Moves on as far as it can without waiting. */
void phases_advance(struct sweep *sweep);
/* Drops what is under way. The other managers are heard before anything more is written. */
void phases_interrupt(struct sweep *sweep);
const char *phases_name(const struct sweep *sweep);
/* Logs a long sweep now and then. Returns when to call it again. */
uint64_t phases_log_progress(struct sweep *sweep);
