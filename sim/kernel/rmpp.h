/*
 * The receiving side of RMPP, after Linux's core/mad_rmpp.c: reassembles and acknowledges segments,
 * and handles the ACKs, STOPs and ABORTs for our own transfers.
 */
#pragma once

#include "sim/kernel/read_queue.h"

/* Handles a packet with the RMPP Active flag. Returns the message that it completes, or NULL. */
struct kernel_message *kernel_rmpp_receive(struct kernel_agent *agent,
					   const struct sim_packet *packet);
/* Discards the agent's partly received messages, and what it remembers of finished ones. */
void kernel_rmpp_forget(struct kernel_agent *agent);
