/*
 * Decides when a growing fabric is due for a review, and whether the fresh solution is worth its
 * writes. Routes that were chosen while a cluster was still booting do not suit the whole cluster.
 */
#pragma once

#include "routing/engine.h"

/* Counts the new hosts and links of the plan, and marks it for review if they call for one. */
void growth_note(const struct routing_job *job);
/* Whether `fresh` should replace `grown`. Both are complete plans of `fattree` for this fabric. */
bool growth_prefers(const struct fabric *fabric, const struct plan *fresh, const struct plan *grown,
		    bool has_grown);
