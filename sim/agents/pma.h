/*
 * The performance management agent (PMA) of every node. It serves ClassPortInfo, PortCounters (IBA
 * 16.1.3) and PortCountersExtended (IBA 16.1.4).
 */
#pragma once

#include "sim/agents/request.h"

/* Serves a Get or Set. */
void sim_pma_serve(struct sim_request *request);
/* Adds to the counter that perfquery calls `name`, in any letter case. Returns 0, or -ENOENT. */
int sim_pma_add(struct sim *sim, uint32_t port, const char *name, uint64_t amount);
