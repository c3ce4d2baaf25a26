/* RMPP packets that arrive: segments to put together and acknowledge, and ACKs of our own. */
#pragma once

#include "sim/kernel/read_queue.h"

/* Takes a packet with the Active flag. Returns the message that it completes, or NULL. */
struct kernel_message *kernel_rmpp_receive(struct kernel_agent *agent,
					   const struct sim_packet *packet);
/* Drops what the agent has half received, and its memory of finished transfers. */
void kernel_rmpp_forget(struct kernel_agent *agent);
