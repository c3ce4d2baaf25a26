/*
 * The sending side of the MAD layer: checks a write, and then keeps the send until its response or
 * last RMPP ACK arrives or its retries run out.
 */
#pragma once

#include "sim/kernel/state.h"

struct kernel_send {
	enum { FLOW_FREE, FLOW_COUNTED, FLOW_BACKLOGGED } flow;
	TAILQ_ENTRY(kernel_send) in_backlog;
	struct kernel_agent *agent;
	struct sim_timer timer;
	struct sim_smp *smp;
	LIST_ENTRY(kernel_send) in_agent, in_bucket;
	uint32_t retries_left;
	struct sim_packet packet; /* With RMPP, the latest segment. */

	uint32_t segments; /* 0 without RMPP. */
	uint32_t sent, acknowledged, window_end;
	uint8_t *data;
	size_t data_size;

	struct ib_user_mad written;
};

/*
 * Returns the send that a response or an RMPP packet belongs to, or NULL (Linux,
 * ib_find_send_mad()). If a send matches in TID and class but not in address, `*misaddressed` is
 * set. `misaddressed` may be NULL.
 */
struct kernel_send *kernel_send_find(const struct kernel_agent *agent,
				     const struct sim_packet *received, bool *misaddressed);
/* Handles an ACK within the window, and sends the segments that it allows. May free the send. */
void kernel_send_acknowledge(struct kernel_send *send, uint32_t segment, uint32_t window_end);
/* Frees the send without reporting anything to the program. */
void kernel_send_end(struct kernel_send *send);
