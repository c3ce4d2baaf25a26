/* Set(PortInfo): which values a port takes, and what they do. */
#pragma once

#include "sim/agents/request.h"

/* Applies or refuses the request's data for that port. Returns whether it took ClientReregister. */
bool sim_port_set(struct sim_request *request, uint32_t port);
