/*
 * Packets in time: from a sender, across the fabric, through the checks and the queue of the port
 * that they are for, to its agent or its software. sim_send() of sim/port_software.h starts here.
 */
#pragma once

#include "sim/state.h"

/* Like sim_send(), for a device's own packets, whose source LID is taken as it is. */
void sim_emit(struct sim *sim, uint32_t port, const struct sim_packet *packet);
