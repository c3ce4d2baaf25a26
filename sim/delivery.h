/*
 * Delivers packets in virtual time. A packet crosses the fabric (sim/packet_walk.h), passes the
 * P_Key and Q_Key checks of its destination, and then either queues for that node's agent or goes
 * to the port's software. This module also implements sim_send() and its relatives in
 * sim/port_software.h.
 */
#pragma once

#include "sim/state.h"

/*
 * Sends a device's own packet, such as a trap. Unlike sim_send(), this leaves the SLID unchanged.
 */
void sim_emit(struct sim *sim, uint32_t port, const struct sim_packet *packet);
