/*
 * The quick repair for lost links. Most routes that one breaks have another way from the same
 * switch that is just as long. Then no other entry needs to change, or even to be looked at.
 */
#pragma once

#include "routing/destinations.h"
#include "routing/engine.h"
#include "routing/fattree/balance.h"

struct detours;

/*
 * For a job whose history has its graph. NULL unless links were lost and nothing else happened to
 * any. The caller owns the result.
 */
struct detours *detours_create(const struct routing_job *job);
void detours_destroy(struct detours *detours);

/* Whether each broken entry of a LID that the previous plan routed to the same port has one. */
bool detours_exist(const struct detours *detours, const struct destination *to);
/*
 * Writes the detours of such LIDs, whose list it reorders, and gives them their homes. A `balance`
 * has their load as far as the lost links, or if `old_load` all the way; it is NULL for LIDs that
 * weigh nothing.
 */
void detours_take(struct detours *detours, struct destination *list, uint32_t count,
		  struct balance *balance, bool old_load);
