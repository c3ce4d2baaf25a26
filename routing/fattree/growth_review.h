/*
 * Routes chosen while a fabric was still booting do not suit the whole of it. These calls say when
 * to try a fresh solution, and whether it is worth the writes. Both plans are `fattree`'s,
 * complete, and for this fabric.
 */
#pragma once

#include "routing/engine.h"

/* Counts the new hosts and links of the plan, and marks it for review if they call for one. */
void growth_note(const struct routing_job *job);
bool growth_prefers(const struct fabric *fabric, const struct plan *fresh, const struct plan *grown,
		    bool has_grown);
