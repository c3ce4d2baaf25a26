/* The device management agent of a storage adapter: one controller, with one SRP target. */
#pragma once

#include "sim/agents/request.h"

/* Serves a Get or Set. */
void sim_device_mgmt_serve(struct sim_request *request);
