/*
 * A master works in rounds. Each plans for the fabric as it is known when the round begins, and
 * writes the difference. A round does not wait for discovery to finish, and gives way to a repair.
 */
#pragma once

#include "sweep/internal.h"

/* Notes the start of a sweep, unless one is under way. */
void rounds_begin_sweep(struct sweep *sweep);
/* Counts the sweep, and its duration, in status. */
void rounds_end_sweep(struct sweep *sweep);

/* Whether the SMPs that the last round left under way allow the next to begin. */
bool rounds_may_begin(struct sweep *sweep);
/* Begins a round if one is due, or else writes pending multicast joins. Returns whether it did. */
bool rounds_begin(struct sweep *sweep);
/* Returns whether the round has moved on. */
bool rounds_advance(struct sweep *sweep);
/* Ends the round, if one is under way, and leaves what it has not written to the next. */
void rounds_break_off(struct sweep *sweep);
/* Whether a round has been asked for, or the last sweep still has unfinished work. */
bool rounds_are_pending(const struct sweep *sweep);
/* Raises and clears the problem repair-overdue. `activity` is only for its message. */
void rounds_watch_repair(struct sweep *sweep, const char *activity);
