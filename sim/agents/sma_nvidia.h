/*
 * NVIDIA's vendor SMP attributes for adaptive routing and virtual ports, with the layouts of
 * mad/nvidia.h. The emulator serves only Gets of them.
 */
#pragma once

#include "sim/agents/request.h"

void sim_serve_general_info(struct sim_request *request);
void sim_serve_ar_info(struct sim_request *request);
void sim_serve_private_lft_info(struct sim_request *request);
void sim_serve_virtualization_info(struct sim_request *request);
void sim_serve_vport_states(struct sim_request *request);
