/* Discovery's requests, one for each kind of staleness, and what each reply marks in turn. */
#pragma once

#include "sweep/survey.h"

/*
 * Sends the first read that is stale at `port`, if its agent is ready. A port has one under way at
 * a time, so that each can rely on those before it. But a peer may be silent, so the port itself
 * can be read while that is being asked.
 */
void reads_start_next(struct survey *survey, uint32_t port);
