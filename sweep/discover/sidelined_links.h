/*
 * Decides which links between switches are sidelined, and so carry no routes: those that are not
 * Active, and those that flap. A link is never sidelined if that would cut a switch off.
 */
#pragma once

#include "sweep/survey.h"

/*
 * Sidelines the links that are not Active, and releases those that have become Active. Returns
 * whether it has sidelined any more. `may_be_inactive` is false if the caller knows that all are
 * Active.
 */
bool links_sideline_inactive(struct survey *survey, bool may_be_inactive);
/* Sidelines the links that are not Active although both their switches are in service. */
void links_sideline_idle(struct survey *survey);
/* Takes sidelined links back where switches would otherwise be cut off. */
void links_keep_connected(struct survey *survey);
