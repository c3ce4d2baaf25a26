/* Discovery's requests, one for each enum stale, and what each reply marks stale in turn. */
#pragma once

#include "sweep/survey.h"

/*
 * Sends the next stale read of `port`, if its agent is ready. A port has one read under way at a
 * time, so that each can rely on those before it. Only the Get(NodeInfo) through the port runs
 * beside the others, because the far end may be silent.
 */
void reads_start_next(struct survey *survey, uint32_t port);
