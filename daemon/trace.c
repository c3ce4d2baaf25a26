#include "daemon/trace.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "daemon/loop.h"
#include "mad/redact.h"
#include "util/alloc.h"

struct traced_mad {
	int64_t time_us;
	uint32_t lid, qpn;
	uint8_t sl;
	bool sent;
	uint8_t bytes[MAD_SIZE]; /* For an RMPP message, only the first MAD_SIZE bytes. */
};

void trace_add(struct trace *trace, const struct mad_packet *packet, bool sent)
{
	/*
	 * A request that timed out is handed back by the kernel, and was not received from the
	 * wire.
	 */
	if (!trace || packet->timed_out)
		return;

	uint64_t number = trace->next++;

	if (!trace->ring)
		return;

	struct traced_mad *traced = &trace->ring[number % TRACE_PACKETS];

	*traced = (struct traced_mad){ .time_us = loop_time_of_day_us(),
				       .lid = packet->address.lid,
				       .qpn = packet->address.qpn,
				       .sl = packet->address.sl,
				       .sent = sent };
	memcpy(traced->bytes, packet->bytes, MIN(packet->length, MAD_SIZE));
	mad_redact(traced->bytes);
}

void trace_release(struct trace *trace)
{
	free(trace->ring);
	trace->ring = NULL;
}

void trace_tick(struct trace *trace)
{
	if (trace->ring && ++trace->idle_s > TRACE_IDLE_SECONDS)
		trace_release(trace);
}

static json_t *packet_item(const struct reply *reply, uint32_t index)
{
	static const char digits[] = "0123456789abcdef";
	const struct traced_mad *traced = (const struct traced_mad *)reply->copy + index;
	char hex[2 * MAD_SIZE + 1] = "";

	for (size_t i = 0; i < MAD_SIZE; i++) {
		hex[2 * i] = digits[traced->bytes[i] >> 4];
		hex[2 * i + 1] = digits[traced->bytes[i] & 0xf];
	}
	return reply_pack("{s:I, s:b, s:i, s:i, s:i, s:s}", "time_us", (json_int_t)traced->time_us,
			  "sent", traced->sent, "lid", traced->lid, "qpn", traced->qpn, "sl",
			  traced->sl, "mad", hex);
}

void trace_report(struct trace *trace, uint64_t from, struct reply *reply)
{
	if (!trace->ring) {
		trace->ring = xcalloc(TRACE_PACKETS, sizeof(*trace->ring));
		trace->first = trace->next;
	}
	trace->idle_s = 0;
	from = MIN(from, trace->next);

	uint64_t oldest = MAX(trace->first + TRACE_PACKETS, trace->next) - TRACE_PACKETS;
	uint64_t start = MAX(from, oldest);
	uint32_t count = MIN(trace->next - start, TRACE_PACKETS_PER_REPLY);
	uint64_t next = start + count, lost = start - from;
	struct traced_mad *copy = xcalloc(count, sizeof(*copy));

	for (uint32_t i = 0; i < count; i++)
		copy[i] = trace->ring[(start + i) % TRACE_PACKETS];
	*reply = (struct reply){
		.head = reply_pack("{s:I, s:I, s:b}", "next", (json_int_t)next, "lost",
				   (json_int_t)lost, "more", next < trace->next),
		.list = "packets",
		.item = packet_item,
		.end = count,
		.copy = copy,
	};
}
