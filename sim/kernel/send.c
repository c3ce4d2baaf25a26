#include "sim/kernel/send.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "mad/smp.h"
#include "sim/kernel/address.h"
#include "sim/kernel/read_queue.h"
#include "util/alloc.h"

enum { ACK_WAIT_MS = 2000 };
enum { RECEIVE_SLOTS = 512 };

static void leave_backlog(struct sim_timer *timer);

/* Passes a finished send's place to the oldest send in the backlog, which then leaves at once. */
static void release_slot(struct kernel_agent *agent)
{
	struct kernel_send *next = TAILQ_FIRST(&agent->backlog);

	if (!next) {
		agent->awaited--;
		return;
	}
	TAILQ_REMOVE(&agent->backlog, next, in_backlog);
	next->flow = FLOW_COUNTED;
	next->timer.fire = leave_backlog;
	sim_timer_set(kernel_clock_of(agent), &next->timer, kernel_clock_of(agent)->now_ns);
}

void kernel_send_end(struct kernel_send *send)
{
	sim_timer_stop(kernel_clock_of(send->agent), &send->timer);
	sim_smp_end(send->agent->file->kernel->sim, send->smp);
	if (send->flow == FLOW_BACKLOGGED)
		TAILQ_REMOVE(&send->agent->backlog, send, in_backlog);
	else if (send->flow == FLOW_COUNTED)
		release_slot(send->agent);
	LIST_REMOVE(send, in_agent);
	LIST_REMOVE(send, in_bucket);
	free(send->data);
	free(send);
}

static bool same_transaction(const uint8_t *a, const uint8_t *b)
{
	return get64(a + MAD_TID) == get64(b + MAD_TID) && a[MAD_CLASS] == b[MAD_CLASS];
}

static bool same_destination(const struct sim_packet *a, const struct sim_packet *b)
{
	return a->has_grh == b->has_grh &&
	       (a->has_grh ? !memcmp(a->dgid, b->dgid, GID_SIZE) : a->dlid == b->dlid);
}

/*
 * A response must arrive at the GID or the path bits that sent the request. An ACK of our response
 * must come from that response's destination (Linux, rcv_has_same_gid() in core/mad.c).
 */
static bool addresses_match(const struct kernel_send *send, const struct sim_packet *received)
{
	const struct sim_packet *sent = &send->packet;
	const struct sim_file *file = send->agent->file;
	unsigned lmc = fabric_endpoint_of(sim_fabric(file->kernel->sim), file->port)->lmc;

	if (mad_is_response(sent->mad) == mad_is_response(received->mad) ||
	    sent->has_grh != received->has_grh)
		return false;
	if (mad_is_response(sent->mad))
		return sent->has_grh ? !memcmp(sent->dgid, received->sgid, GID_SIZE)
				     : sent->dlid == received->slid;
	if (sent->has_grh)
		return !memcmp(sent->sgid, received->dgid, GID_SIZE);
	return !((send->written.addr.path_bits ^ received->dlid) & ((1U << lmc) - 1));
}

struct kernel_send *kernel_send_find(const struct kernel_agent *agent,
				     const struct sim_packet *received, bool *misaddressed)
{
	struct kernel_send *send = LIST_FIRST(&kernel_bucket_of(agent->file, received->mad)->sends);

	for (; send; send = LIST_NEXT(send, in_bucket)) {
		if (send->agent != agent || !same_transaction(send->packet.mad, received->mad))
			continue;
		if (received->mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
		    addresses_match(send, received))
			return send;
		if (misaddressed)
			*misaddressed = true;
	}
	return NULL;
}

/* Linux refuses a write that repeats a send in flight (is_duplicate() in core/user_mad.c). */
static bool is_duplicate(const struct sim_file *file, const struct sim_packet *packet)
{
	const struct kernel_send *send = LIST_FIRST(&kernel_bucket_of(file, packet->mad)->sends);
	bool response = mad_is_response(packet->mad);

	for (; send; send = LIST_NEXT(send, in_bucket))
		if (send->agent->file == file && same_transaction(send->packet.mad, packet->mad) &&
		    mad_is_response(send->packet.mad) == response &&
		    (!response || same_destination(&send->packet, packet)))
			return true;
	return false;
}

static int transmit(const struct kernel_agent *agent, const struct sim_packet *packet)
{
	return sim_send(agent->file->kernel->sim, agent->file->port, packet);
}

/* Sends a single MAD that has a timeout. */
static int transmit_awaited(struct kernel_send *send)
{
	const struct sim_file *file = send->agent->file;

	if (!mad_is_smp(send->packet.mad) || mad_is_response(send->packet.mad))
		return transmit(send->agent, &send->packet);
	sim_smp_end(file->kernel->sim, send->smp);
	return sim_send_smp(file->kernel->sim, file->port, &send->packet, &send->smp);
}

static void wait_ms(struct kernel_send *send, uint32_t ms)
{
	struct sim_clock *clock = kernel_clock_of(send->agent);

	sim_timer_set(clock, &send->timer, clock->now_ns + SIM_MS(ms));
}

/* PayloadLength includes the class's header once for each segment (Linux, send_next_seg()). */
static void build_segment(struct kernel_send *send, uint32_t number)
{
	uint8_t *mad = send->packet.mad;
	size_t header = rmpp_header_size(mad[MAD_CLASS]), room = MAD_SIZE - header;
	size_t offset = (number - 1) * room, padding = send->segments * room - send->data_size;
	bool first = number == 1, last = number == send->segments;

	mad[RMPP_VERSION] = UMAD_RMPP_VERSION;
	mad[RMPP_TYPE] = RMPP_TYPE_DATA;
	mad[RMPP_FLAGS] = RMPP_ACTIVE | (first ? RMPP_FIRST : 0) | (last ? RMPP_LAST : 0);
	put32(mad + RMPP_SEGMENT, number);
	put32(mad + RMPP_LENGTH, last	 ? RMPP_PAYLOAD_SIZE - padding
				 : first ? send->segments * RMPP_PAYLOAD_SIZE - padding
					 : 0);
	memset(mad + header, 0, room);
	memcpy(mad + header, send->data + offset, MIN(room, send->data_size - offset));
}

static void fill_window(struct kernel_send *send)
{
	uint32_t end = MIN(send->window_end, send->segments);

	if (send->sent >= end)
		return;
	while (send->sent < end) {
		build_segment(send, ++send->sent);
		transmit(send->agent, &send->packet);
	}
	wait_ms(send, MIN(send->written.timeout_ms ?: ACK_WAIT_MS, ACK_WAIT_MS));
}

void kernel_send_acknowledge(struct kernel_send *send, uint32_t segment, uint32_t window_end)
{
	if (window_end < send->window_end || segment < send->acknowledged)
		return;
	if (segment > send->acknowledged)
		send->retries_left = send->written.retries;
	send->acknowledged = segment;
	send->window_end = window_end;
	if (segment < send->segments)
		fill_window(send);
	else if (send->written.timeout_ms)
		wait_ms(send, send->written.timeout_ms);
	else
		kernel_send_end(send);
}

/* Linux returns only the common MAD header of a send that timed out (send_handler()). */
static void time_out(struct kernel_send *send)
{
	struct kernel_message *message = kernel_message_create(MAD_HEADER_SIZE);
	struct sim_file *file = send->agent->file;
	struct ib_user_mad written = send->written;

	memcpy(kernel_message_mad(message), send->packet.mad, MAD_HEADER_SIZE);
	kernel_send_end(send);
	kernel_queue_timeout(file, message, &written);
}

/*
 * Linux after 6.12 lets an agent await only so many responses, according to the class that it
 * registered (get_sol_fc_max_outstanding() in core/mad.c). Returns 0 for no limit.
 */
static unsigned awaited_limit(unsigned mgmt_class)
{
	switch (mgmt_class) {
	case UMAD_CLASS_SUBN_ADM:
		return RECEIVE_SLOTS / 32;
	case 0:
	case UMAD_CLASS_CM:
	case UMAD_CLASS_SUBN_LID_ROUTED:
	case UMAD_CLASS_SUBN_DIRECTED_ROUTE:
		return RECEIVE_SLOTS / 4;
	default:
		return 0;
	}
}

/* Makes the send wait for a place. Its timeout does not run meanwhile. */
static void enter_backlog(struct kernel_send *send)
{
	TAILQ_INSERT_TAIL(&send->agent->backlog, send, in_backlog);
	send->flow = FLOW_BACKLOGGED;
}

/*
 * Returns false if the send has entered the backlog. Only MADs of the classes that have a limit are
 * counted (Linux, is_solicited_fc_mad()), and only those that leave the port.
 */
static bool take_slot(struct kernel_send *send)
{
	struct kernel_agent *agent = send->agent;
	const uint8_t *mad = send->packet.mad;
	unsigned limit = awaited_limit(agent->registration.mgmt_class);

	if (!limit || !mad[MAD_CLASS] || !awaited_limit(mad[MAD_CLASS]) || sim_has_no_hops(mad) ||
	    (agent->registration.rmpp_version && rmpp_is_active(mad)))
		return true;
	if (agent->awaited == limit) {
		enter_backlog(send);
		return false;
	}
	agent->awaited++;
	send->flow = FLOW_COUNTED;
	return true;
}

static void retry(struct sim_timer *timer)
{
	struct kernel_send *send = CONTAINER_OF(timer, struct kernel_send, timer);

	/* Linux neither repeats an SMP of no hops nor reports its timeout. */
	if (sim_has_no_hops(send->packet.mad)) {
		kernel_send_end(send);
		return;
	}

	/*
	 * Linux does not repeat a fully acknowledged transfer that gets no response
	 * (ib_retry_rmpp()).
	 */
	if (!send->retries_left || (send->segments && send->acknowledged == send->segments)) {
		time_out(send);
		return;
	}
	send->retries_left--;
	if (send->segments) {
		send->sent = send->acknowledged;
		fill_window(send);
	} else if (send->flow == FLOW_COUNTED && !TAILQ_EMPTY(&send->agent->backlog)) {
		/* A retry waits behind the sends that are queued (Linux, retry_send()). */
		release_slot(send->agent);
		enter_backlog(send);
	} else {
		transmit_awaited(send);
		wait_ms(send, send->written.timeout_ms);
	}
}

static void leave_backlog(struct sim_timer *timer)
{
	struct kernel_send *send = CONTAINER_OF(timer, struct kernel_send, timer);

	send->timer.fire = retry;
	transmit_awaited(send);
	wait_ms(send, send->written.timeout_ms);
}

static struct kernel_send *remember(struct kernel_agent *agent, const struct ib_user_mad *written,
				    const struct sim_packet *packet)
{
	struct kernel_send *send = xcalloc(1, sizeof(*send));

	send->agent = agent;
	send->timer.fire = retry;
	send->retries_left = written->retries;
	send->packet = *packet;
	send->written = *written;
	LIST_INSERT_HEAD(&agent->sends, send, in_agent);
	LIST_INSERT_HEAD(&kernel_bucket_of(agent->file, packet->mad)->sends, send, in_bucket);
	return send;
}

/* A response to an RMPP request starts with the requester's window (Linux, init_newwin()). */
static uint32_t first_window(const struct kernel_send *send)
{
	const uint8_t *mad = send->packet.mad;
	const struct kernel_assembly *request =
		LIST_FIRST(&kernel_bucket_of(send->agent->file, mad)->assemblies);

	for (; request && mad_is_response(mad); request = LIST_NEXT(request, in_bucket)) {
		const struct sim_packet *first = &request->first;

		if (request->agent == send->agent && first->slid == send->packet.dlid &&
		    same_transaction(first->mad, mad) && !mad_is_response(first->mad) &&
		    first->mad[MAD_CLASS_VERSION] == mad[MAD_CLASS_VERSION])
			return request->response_window ?: 1;
	}
	return 1;
}

static void start_transfer(struct kernel_send *send, const uint8_t *mad, size_t size)
{
	size_t header = rmpp_header_size(mad[MAD_CLASS]);

	send->data_size = size - header;
	send->data = xmemdup(mad + header, send->data_size, 1);
	send->segments = howmany(send->data_size, MAD_SIZE - header) ?: 1;
	send->window_end = first_window(send);
	fill_window(send);
}

static bool is_sendable(const struct kernel_agent *agent, const uint8_t *mad, size_t size)
{
	size_t header = rmpp_header_size(mad[MAD_CLASS]);

	if (size < header || (agent->registration.rmpp_version && !header))
		return false;
	return size <= MAD_SIZE || (kernel_does_rmpp(agent) && rmpp_is_active(mad));
}

static int post(struct kernel_agent *agent, const struct ib_user_mad *written, const uint8_t *mad,
		size_t size)
{
	struct sim_file *file = agent->file;
	struct sim_packet packet;
	int fault = kernel_address_to_packet(file->kernel->sim, file->port, agent->registration.qpn,
					     &written->addr, &packet);

	if (fault == -EINVAL || !is_sendable(agent, mad, size))
		return -EINVAL;
	memcpy(packet.mad, mad, MIN(size, MAD_SIZE));
	if (kernel_does_rmpp(agent))
		memset(packet.mad + RMPP_VERSION, 0, RMPP_PAYLOAD - RMPP_VERSION);
	if (!mad_is_response(mad))
		put32(packet.mad + MAD_TID, agent->high_tid);
	/* A program that does RMPP itself sends many packets with one TID, so Linux allows that. */
	if ((kernel_does_rmpp(agent) || !rmpp_is_active(mad)) && is_duplicate(file, &packet))
		return -EINVAL;
	/*
	 * With a P_Key index beyond the table, the write succeeds and the packet is silently
	 * dropped (Linux, hw/mlx5/gsi.c).
	 */
	if (fault)
		return 0;
	if (kernel_does_rmpp(agent) && rmpp_is_active(mad)) {
		start_transfer(remember(agent, written, &packet), mad, size);
		return 0;
	}
	if (!written->timeout_ms)
		return transmit(agent, &packet);

	struct kernel_send *send = remember(agent, written, &packet);

	if (!take_slot(send))
		return 0;
	fault = transmit_awaited(send);
	if (fault)
		kernel_send_end(send);
	else
		wait_ms(send, written->timeout_ms);
	return fault;
}

ssize_t sim_file_write(struct sim_file *file, const void *umad, size_t size)
{
	struct ib_user_mad written;

	if (size < sizeof(written) + RMPP_PAYLOAD)
		return -EINVAL;
	memcpy(&written, umad, sizeof(written));
	if (written.agent_id >= UMAD_CA_MAX_AGENTS)
		return -EINVAL;
	if (!file->agents[written.agent_id])
		return -EIO;

	int fault = post(file->agents[written.agent_id], &written,
			 (const uint8_t *)umad + sizeof(written), size - sizeof(written));

	return fault ? fault : (ssize_t)size;
}
