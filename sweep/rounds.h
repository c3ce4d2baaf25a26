/*
 * A master works in rounds. Each plans for what is known as it begins, and writes the difference.
 * None waits for discovery to rest, and each gives way when a route breaks.
 */
#pragma once

#include "sweep/internal.h"

/* Notes when a sweep began, unless one is under way; and counts it when it ends. */
void rounds_begin_sweep(struct sweep *sweep);
void rounds_end_sweep(struct sweep *sweep);

/* Whether what the last round left under way allows another. */
bool rounds_may_begin(struct sweep *sweep);
/* Begins a round if one is due, or else sees to joins. Returns whether it did. */
bool rounds_begin(struct sweep *sweep);
/* Returns whether the round has moved on. */
bool rounds_advance(struct sweep *sweep);
/* Ends the round, if one is under way, and leaves what it has not written to the next. */
void rounds_break_off(struct sweep *sweep);
/* Whether a round has been asked for, or the last one's stragglers are still being written. */
bool rounds_are_pending(const struct sweep *sweep);
/* Raises and ends the problem of a repair that takes too long. `activity` is in words. */
void rounds_watch_repair(struct sweep *sweep, const char *activity);
