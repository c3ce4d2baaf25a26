/*
 * The subnet management agent (SMA) of every node: checks an SMP's version, method and M_Key, and
 * serves its attribute (IBA 14.2.5).
 */
#pragma once

#include "sim/agents/request.h"

/* Serves any SMP other than a Trap or a GetResp. */
enum sim_verdict sim_sma_serve(struct sim_request *request);
/* Whether the M_Key admits a Get or Set. If not, the violation is counted and reported. */
bool sim_sma_passes_m_key(struct sim_request *request);
