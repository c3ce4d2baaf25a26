/*
 * The device management agent of a storage adapter (IBA 16.3.3). It reports one I/O controller with
 * one SRP target, which is enough for srp_daemon to find.
 */
#pragma once

#include "sim/agents/request.h"

/* Serves a Get or Set. */
void sim_device_mgmt_serve(struct sim_request *request);
