/*
 * Discovery reads what is stale, and follows what it finds: a switch that reports a change has its
 * ports read, a port that has been down has its far end identified, and a new node is read whole.
 * A first sweep is no more than this, begun at our own port. It runs all the time beside the
 * rounds, and never waits for one.
 */
#pragma once

#include "sweep/survey.h"

enum { MAX_RELAPSES = 6 };

/* Sends what has been marked. Returns when to call it again. */
uint64_t discover_run(struct survey *survey);
/* Whether nothing is left to read, or to wait for. */
bool discover_is_quiet(const struct survey *survey);
/* Has a port whose agent or peer was given up on read again. */
void discover_revive(struct survey *survey, uint32_t port);
