/* Which links between switches must carry no routes: those that are not Active, or that flap. */
#pragma once

#include "sweep/survey.h"

/*
 * Keeps routes off links between switches that are not Active, unless some switch has no other.
 * Returns whether that changed anything. Without `may_be_inactive`, the caller knows that all are.
 */
bool links_sideline_inactive(struct survey *survey, bool may_be_inactive);
/* Takes sidelined links back where switches would otherwise be cut off. */
void links_keep_connected(struct survey *survey);
