/* Which links between switches must carry no routes: those that are not Active, or that flap. */
#pragma once

#include "sweep/survey.h"

/*
 * Keeps routes off links between switches that are not Active, unless some switch has no other, and
 * lets the next plan use those that have become so. Returns whether any more are sidelined. Without
 * `may_be_inactive`, the caller knows that all are Active.
 */
bool links_sideline_inactive(struct survey *survey, bool may_be_inactive);
/* Sidelines those that are not Active although both their switches are in service. */
void links_sideline_idle(struct survey *survey);
/* Takes sidelined links back where switches would otherwise be cut off. */
void links_keep_connected(struct survey *survey);
