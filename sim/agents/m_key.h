/* The M_Key check that guards a subnet management agent. */
#pragma once

#include "sim/state.h"

/* M_KeyProtectBits as of now: 0 once the lease has run out. */
unsigned sim_m_key_protection(const struct sim *sim, uint32_t port);
/* Whether the end port takes this SMP. If not, it counts it, traps and starts the lease. */
bool sim_m_key_admits(struct sim *sim, uint32_t port, const struct sim_packet *packet);
