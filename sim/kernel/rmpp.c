#include "sim/kernel/rmpp.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sim/kernel/address.h"
#include "sim/kernel/send.h"
#include "util/alloc.h"

enum { TYPE_ACK = 2, TYPE_STOP, TYPE_ABORT };

enum {
	STATUS_NO_RESOURCES = 1,
	STATUS_TOO_LONG = 118,
	STATUS_BAD_SEGMENT = 120,
	STATUS_BAD_TYPE,
	STATUS_WINDOW_TOO_SMALL,
	STATUS_SEGMENT_TOO_BIG,
	STATUS_BAD_STATUS,
	STATUS_BAD_VERSION,
	STATUS_UNSPECIFIED = 127,
};

/*
 * Linux's window is an eighth of the QP's 512 receive slots (window_size()). Linux abandons a
 * transfer after 40 s, and remembers a finished one for 10 s.
 */
enum { WINDOW = 64, TRANSFER_LIMIT_S = 40, LINGER_S = 10 };

static void answer(const struct kernel_agent *agent, const struct sim_packet *packet, uint8_t type,
		   uint8_t status, uint32_t segment, uint32_t window_end)
{
	uint8_t mad[MAD_SIZE] = { 0 };

	memcpy(mad, packet->mad, rmpp_header_size(packet->mad[MAD_CLASS]));
	mad[MAD_METHOD] ^= UMAD_METHOD_RESP_MASK;
	mad[RMPP_VERSION] = UMAD_RMPP_VERSION;
	mad[RMPP_TYPE] = type;
	mad[RMPP_FLAGS] = RMPP_ACTIVE;
	mad[RMPP_STATUS] = status;
	put32(mad + RMPP_SEGMENT, segment);
	put32(mad + RMPP_WINDOW_END, window_end);
	kernel_answer(agent->file->kernel->sim, agent->file->port, packet, mad);
}

static void acknowledge(struct kernel_assembly *assembly)
{
	assembly->acknowledged = assembly->in_order;
	answer(assembly->agent, &assembly->first, TYPE_ACK, 0, assembly->in_order,
	       assembly->window_end);
}

static void discard(struct kernel_assembly *assembly)
{
	sim_timer_stop(kernel_clock_of(assembly->agent), &assembly->timer);
	LIST_REMOVE(assembly, in_agent);
	LIST_REMOVE(assembly, in_bucket);
	free(assembly->segments);
	free(assembly);
}

void kernel_rmpp_forget(struct kernel_agent *agent)
{
	for (struct kernel_assembly *assembly = LIST_FIRST(&agent->assemblies), *next; assembly;
	     assembly = next) {
		next = LIST_NEXT(assembly, in_agent);
		discard(assembly);
	}
}

static void expire(struct sim_timer *timer)
{
	struct kernel_assembly *assembly = CONTAINER_OF(timer, struct kernel_assembly, timer);

	if (!assembly->complete)
		answer(assembly->agent, &assembly->first, TYPE_ABORT, STATUS_TOO_LONG, 0, 0);
	discard(assembly);
}

static void expire_in(struct kernel_assembly *assembly, unsigned seconds)
{
	struct sim_clock *clock = kernel_clock_of(assembly->agent);

	sim_timer_set(clock, &assembly->timer, clock->now_ns + SIM_S(seconds));
}

static struct kernel_assembly *find(const struct kernel_agent *agent,
				    const struct sim_packet *packet)
{
	struct kernel_assembly *assembly =
		LIST_FIRST(&kernel_bucket_of(agent->file, packet->mad)->assemblies);

	for (; assembly; assembly = LIST_NEXT(assembly, in_bucket)) {
		const struct sim_packet *first = &assembly->first;

		if (assembly->agent == agent && first->slid == packet->slid &&
		    first->source_qp == packet->source_qp &&
		    !memcmp(first->mad, packet->mad, MAD_METHOD + 1) &&
		    get64(first->mad + MAD_TID) == get64(packet->mad + MAD_TID))
			break;
	}
	return assembly;
}

static struct kernel_assembly *start(struct kernel_agent *agent, const struct sim_packet *packet)
{
	struct kernel_assembly *assembly = xcalloc(1, sizeof(*assembly));

	assembly->agent = agent;
	assembly->timer.fire = expire;
	assembly->first = *packet;
	assembly->window_end = assembly->response_window = 1;
	LIST_INSERT_HEAD(&agent->assemblies, assembly, in_agent);
	LIST_INSERT_HEAD(&kernel_bucket_of(agent->file, packet->mad)->assemblies, assembly,
			 in_bucket);
	expire_in(assembly, TRANSFER_LIMIT_S);
	return assembly;
}

/* Linux's get_mad_len() uses only the last segment's PayloadLength, and ignores an invalid one. */
static struct kernel_message *finish(struct kernel_assembly *assembly)
{
	const uint8_t *last = assembly->segments[assembly->in_order - 1];
	size_t header = rmpp_header_size(last[MAD_CLASS]), room = MAD_SIZE - header;
	uint32_t length = get32(last + RMPP_LENGTH);
	size_t padding = length <= RMPP_PAYLOAD_SIZE ? RMPP_PAYLOAD_SIZE - length : 0;
	size_t size = header + assembly->in_order * room - padding;
	struct kernel_message *message = kernel_message_create(size);
	uint8_t *mad = kernel_message_mad(message);

	memcpy(mad, assembly->first.mad, MIN(size, header));
	for (size_t i = 0, at = header; at < size; i++, at += room)
		memcpy(mad + at, assembly->segments[i] + header, MIN(room, size - at));
	free(assembly->segments);
	assembly->segments = NULL;
	assembly->complete = true;
	acknowledge(assembly);
	expire_in(assembly, LINGER_S);
	return message;
}

static bool has_segment(const struct kernel_assembly *assembly, uint32_t number)
{
	return number <= assembly->capacity && assembly->segments[number - 1][MAD_BASE_VERSION];
}

static struct kernel_message *add_segment(struct kernel_assembly *assembly, const uint8_t *mad)
{
	uint32_t number = get32(mad + RMPP_SEGMENT);

	if (number > assembly->window_end)
		return NULL;
	if (number <= assembly->acknowledged || assembly->complete) {
		acknowledge(assembly);
		return NULL;
	}
	if (has_segment(assembly, number))
		return NULL;
	GROW(assembly->segments, assembly->capacity, number);
	memcpy(assembly->segments[number - 1], mad, MAD_SIZE);
	while (has_segment(assembly, assembly->in_order + 1))
		if (assembly->segments[assembly->in_order++][RMPP_FLAGS] & RMPP_LAST)
			return finish(assembly);
	if (assembly->in_order == assembly->window_end) {
		assembly->window_end += WINDOW;
		acknowledge(assembly);
	}
	return NULL;
}

static struct kernel_message *take_data(struct kernel_agent *agent, const struct sim_packet *packet)
{
	const uint8_t *mad = packet->mad;
	bool first = mad[RMPP_FLAGS] & RMPP_FIRST;

	if (mad[RMPP_STATUS] || first != (get32(mad + RMPP_SEGMENT) == 1)) {
		answer(agent, packet, TYPE_ABORT,
		       mad[RMPP_STATUS] ? STATUS_BAD_STATUS : STATUS_BAD_SEGMENT, 0, 0);
		return NULL;
	}

	struct kernel_assembly *assembly = find(agent, packet);

	if (!assembly && first)
		assembly = start(agent, packet);
	return assembly ? add_segment(assembly, mad) : NULL;
}

/* Returns our unfinished transfer that the packet refers to, or NULL. */
static struct kernel_send *transfer_of(const struct kernel_agent *agent,
				       const struct sim_packet *packet)
{
	struct kernel_send *send = kernel_send_find(agent, packet, NULL);

	return send && send->acknowledged < send->segments ? send : NULL;
}

/*
 * Ends our transfer without telling the program, because umad reports only timeouts (Linux,
 * send_handler() in core/user_mad.c). A status other than 0 is sent to the peer in an ABORT.
 */
static void abort_transfer(const struct kernel_agent *agent, const struct sim_packet *packet,
			   uint8_t status)
{
	struct kernel_send *send = transfer_of(agent, packet);

	if (send)
		kernel_send_end(send);
	if (status)
		answer(agent, packet, TYPE_ABORT, status, 0, 0);
}

/*
 * The sender of a request ends its transfer with an ACK of segment 0, which announces the window
 * for the response (Linux, process_ds_ack()).
 */
static void take_response_window(const struct kernel_agent *agent, const struct sim_packet *packet)
{
	struct kernel_assembly *request = find(agent, packet);

	if (request && request->complete)
		request->response_window = get32(packet->mad + RMPP_WINDOW_END);
}

static void take_ack(const struct kernel_agent *agent, const struct sim_packet *packet)
{
	uint32_t segment = get32(packet->mad + RMPP_SEGMENT);
	uint32_t window_end = get32(packet->mad + RMPP_WINDOW_END);
	struct kernel_send *send = transfer_of(agent, packet);
	const struct kernel_send *awaiting = kernel_send_find(agent, packet, NULL);

	if (packet->mad[RMPP_STATUS]) {
		abort_transfer(agent, packet, STATUS_BAD_STATUS);
	} else if (window_end < segment) {
		abort_transfer(agent, packet, STATUS_WINDOW_TOO_SMALL);
	} else if (send && segment > MIN(send->segments, send->window_end)) {
		abort_transfer(agent, packet, STATUS_SEGMENT_TOO_BIG);
	} else if (send) {
		/*
		 * A sender that expects a response acknowledges the last ACK, which reverses the
		 * transfer's direction (Linux, ack_ds_ack()).
		 */
		if (segment == send->segments && send->written.timeout_ms)
			answer(agent, packet, TYPE_ACK, 0, 0, 1);
		kernel_send_acknowledge(send, segment, window_end);
	} else if (awaiting && awaiting->segments) {
		answer(agent, packet, TYPE_ACK, 0, 0, 1); /* The peer has repeated its last ACK. */
	} else if (!segment) {
		take_response_window(agent, packet);
	}
}

struct kernel_message *kernel_rmpp_receive(struct kernel_agent *agent,
					   const struct sim_packet *packet)
{
	uint8_t type = packet->mad[RMPP_TYPE], status = packet->mad[RMPP_STATUS];
	bool is_abort_status = status >= STATUS_TOO_LONG && status <= STATUS_UNSPECIFIED;

	if (packet->mad[RMPP_VERSION] != UMAD_RMPP_VERSION)
		abort_transfer(agent, packet, STATUS_BAD_VERSION);
	else if (type == RMPP_TYPE_DATA)
		return take_data(agent, packet);
	else if (type == TYPE_ACK)
		take_ack(agent, packet);
	else if (type == TYPE_STOP)
		abort_transfer(agent, packet,
			       status == STATUS_NO_RESOURCES ? 0 : STATUS_BAD_STATUS);
	else if (type == TYPE_ABORT)
		abort_transfer(agent, packet, is_abort_status ? 0 : STATUS_BAD_STATUS);
	else
		abort_transfer(agent, packet, STATUS_BAD_TYPE);
	return NULL;
}
