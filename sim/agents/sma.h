/* The subnet management agent of every node. */
#pragma once

#include "sim/agents/request.h"

/* Serves any SMP but a trap and a GetResp. */
enum sim_verdict sim_sma_serve(struct sim_request *request);
