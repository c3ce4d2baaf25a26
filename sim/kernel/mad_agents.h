/*
 * MAD agents: their registration, and the choice of the agent that gets a packet. The rules are
 * those of Linux's core/mad.c.
 */
#pragma once

#include "sim/kernel/state.h"

/*
 * Passes the packet to its agent. Without an agent, a Get or Set is answered with status 0x000C,
 * and anything else is dropped (Linux, generate_unmatched_resp()).
 */
void kernel_dispatch(struct sim_kernel *kernel, uint32_t port, const struct sim_packet *packet);
