/*
 * The latest MADs, without their keys, for `weftctl trace` to fetch. They are kept only while
 * somebody asks for them, and a reader that falls behind loses the oldest.
 */
#pragma once

#include "daemon/control/reply.h"
#include "mad/io.h"

enum { TRACE_PACKETS = 1 << 16, TRACE_PACKETS_PER_REPLY = 4096, TRACE_IDLE_SECONDS = 10 };

/* Starts zeroed. */
struct trace {
	struct traced_mad *ring; /* By number; NULL while nobody reads. */
	uint64_t first, next; /* The number at which the ring was begun, and the next packet's. */
	unsigned idle_s;
};

/* Accepts a NULL trace. */
void trace_add(struct trace *trace, const struct mad_packet *packet, bool sent);
/* Call once a second. */
void trace_tick(struct trace *trace);
void trace_release(struct trace *trace);
/* Fills in a reply with the packets from number `from` on, and keeps the trace going. */
void trace_report(struct trace *trace, uint64_t from, struct reply *reply);
