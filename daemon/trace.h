/*
 * A ring of the latest MADs, with their keys blanked, for `weftctl trace`. MADs are recorded only
 * while a client keeps asking for them. A client that falls behind loses the oldest.
 */
#pragma once

#include "daemon/control/reply.h"
#include "mad/io.h"

enum { TRACE_PACKETS = 1 << 16, TRACE_PACKETS_PER_REPLY = 4096, TRACE_IDLE_SECONDS = 10 };

/* Starts zeroed. */
struct trace {
	/* Indexed by packet number modulo TRACE_PACKETS. NULL while no client is reading. */
	struct traced_mad *ring;
	/* The numbers of the first packet put in the ring, and of the next packet. */
	uint64_t first, next;
	unsigned idle_s;
};

/* Accepts a NULL trace. */
void trace_add(struct trace *trace, const struct mad_packet *packet, bool sent);
/* Call once a second. */
void trace_tick(struct trace *trace);
void trace_release(struct trace *trace);
/* Fills in a reply with the packets from number `from` on. Starts recording, or keeps it going. */
void trace_report(struct trace *trace, uint64_t from, struct reply *reply);
