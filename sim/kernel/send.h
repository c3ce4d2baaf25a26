/* Writes, and the sends that then wait for a reply or an ACK: their segments, retries and end. */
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
 * The send that a reply or an RMPP packet belongs to, or NULL. `misaddressed`, unless NULL, is set
 * if there is one that only the packet's address keeps it from.
 */
struct kernel_send *kernel_send_find(const struct kernel_agent *agent,
				     const struct sim_packet *received, bool *misaddressed);
/* Takes an ACK that is within the send's window, and sends what it allows. May end the send. */
void kernel_send_acknowledge(struct kernel_send *send, uint32_t segment, uint32_t window_end);
/* Frees it, and tells nobody. */
void kernel_send_end(struct kernel_send *send);
