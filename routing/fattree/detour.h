/*
 * The quick repair for lost links. Most broken routes have a detour: another link from the same
 * switch, by which the route is just as long. Then only that one entry changes, and the LID's other
 * entries need not even be read.
 */
#pragma once

#include "routing/destinations.h"
#include "routing/engine.h"
#include "routing/fattree/balance.h"

struct detours;

/*
 * The job's engine state must have its graph. Returns NULL unless the only change to the links is
 * that some were lost. The caller owns the result.
 */
struct detours *detours_create(const struct routing_job *job);
void detours_destroy(struct detours *detours);

/*
 * Whether every broken entry of the LID has a detour. The previous plan must have routed the LID to
 * the same port.
 */
bool detours_exist(const struct detours *detours, const struct destination *to);
/*
 * Writes the detours for a list of such LIDs, and stores the replaced ports as their homes.
 * Reorders the list. `balance` is NULL for LIDs that carry no load. Otherwise it must already count
 * their load: along each whole old route if `old_load` is set, or else only up to the lost link.
 * state.h explains homes.
 */
void detours_take(struct detours *detours, struct destination *list, uint32_t count,
		  struct balance *balance, bool old_load);
