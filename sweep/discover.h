/*
 * Discovery reads what is stale, and follows what it finds: a switch that reports a change has its
 * ports read, a port that has been down has its far end identified, and a new node is read whole.
 * A first sweep is no more than this, begun at our own port.
 */
#pragma once

#include "sweep/survey.h"

enum { MAX_RELAPSES = 6 };

/* Sends what has been marked. Returns true once nothing is left to read, or to wait for. */
bool discover_advance(struct survey *survey);
/*
 * A new switch may be another master's, so its PortStateChange is left alone until the election is
 * won. Call this then: it marks such switches, and returns whether there were any.
 */
bool discover_mark_uncleared(struct survey *survey);
/* No PortStateChange is cleared from now until discover_mark_uncleared(). */
void discover_unvet(struct survey *survey);
/* Has a port whose agent or peer was given up on read again. */
void discover_revive(struct survey *survey, uint32_t port);
