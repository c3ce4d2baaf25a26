/*
 * Discovery reads what is stale, and follows what it finds. A switch with PortStateChange has its
 * ports read, a port that has been down has its far end identified, and a new node is read whole.
 * The first sweep is just this, begun at our own port. On a master, discovery runs all the time
 * beside the rounds, and never waits for one.
 */
#pragma once

#include "sweep/survey.h"

enum { MAX_RELAPSES = 6 };

/* Sends the Gets for what is marked stale. Returns when to call it again. */
uint64_t discover_run(struct survey *survey);
/* Whether nothing is left to read, or to wait for. */
bool discover_is_quiet(const struct survey *survey);
/* Reads a port again that was given up on as mute or unidentified. */
void discover_revive(struct survey *survey, uint32_t port);
