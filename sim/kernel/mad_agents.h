/* Registration, and which agent gets a packet. */
#pragma once

#include "sim/kernel/state.h"

/* Hands the packet to its agent, answers it for want of one, or drops it. */
void kernel_dispatch(struct sim_kernel *kernel, uint32_t port, const struct sim_packet *packet);
