/*
 * Counts the SMPs that each port has outstanding, so that tests can check an SM's limit on them. An
 * SMP counts until its sender stops waiting, or until a link on its route goes down. In the second
 * case the SMP is lost, and the sender is entitled to repeat it at once.
 */
#pragma once

#include "sim/packet_walk.h"

/* Starts counting an SMP that `port` has sent along `walk`. sim_smp_end() frees the result. */
struct sim_smp *sim_smp_begin(struct sim *sim, uint32_t port, const struct sim_walk *walk);
