/*
 * The SMPs that each port has outstanding, for the statistics. One counts until its sender stops
 * waiting, or until a link on its way goes down: the sender may then rightly send it again at once.
 */
#pragma once

#include "sim/packet_walk.h"

/* For an SMP that has left `port` and taken `way`. sim_smp_end() frees the result. */
struct sim_smp *sim_smp_begin(struct sim *sim, uint32_t port, const struct sim_walk *walk);
