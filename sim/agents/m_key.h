/* The SMA's M_Key check and the M_Key lease, as in check_mkey() of Linux's hw/qib/qib_mad.c. */
#pragma once

#include "sim/state.h"

/* The port's current M_KeyProtectBits, which are 0 once the M_Key lease has expired. */
unsigned sim_m_key_protection(const struct sim *sim, uint32_t port);
/*
 * Whether the SMP passes the end port's M_Key check. A failure increments M_KeyViolations, raises
 * trap 256 and starts the M_Key lease.
 */
bool sim_m_key_admits(struct sim *sim, uint32_t port, const struct sim_packet *packet);
