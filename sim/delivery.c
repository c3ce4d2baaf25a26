#include "sim/delivery.h"

#include <errno.h>

#include "mad/capabilities.h"
#include "mad/smp.h"
#include "sim/agents/device_mgmt.h"
#include "sim/agents/pma.h"
#include "sim/agents/sma.h"
#include "sim/agents/traps.h"
#include "sim/directed_route.h"
#include "sim/links.h"
#include "sim/outstanding_smps.h"
#include "sim/packet_walk.h"
#include "sim/port_counters.h"
#include "sim/timed_task.h"

/* The well-known Q_Key of QP1 (IBA 15.4.2). */
#define GSI_Q_KEY UINT32_C(0x80010000)

enum { AGENT_DATA = 64 };

/*
 * A packet that is travelling to a node, or waiting in the queue of that node's agent. `task.port`
 * is the port by which the packet enters the node.
 */
struct flight {
	struct sim_task task;
	struct sim_packet packet;
	uint64_t departure_ns;
	uint64_t answer_delay_ns;
	uint32_t boots; /* The destination's boot count when the packet left. */
	uint32_t hops;
	/* The ports that the packet leaves by. The payload follows this array. */
	uint32_t cables[];
};

static void arrive(struct sim_timer *timer);

static void drop(struct flight *flight, enum sim_drop reason)
{
	flight->task.sim->stats.drops[reason]++;
	sim_task_destroy(&flight->task);
}

static void launch(struct sim *sim, const struct sim_packet *packet, uint32_t port,
		   const uint32_t *cables, unsigned hops, uint64_t delay_ns)
{
	struct flight *flight = sim_task_create(
		sim, sizeof(*flight) + hops * sizeof(*cables) + packet->payload_size, port);

	flight->packet = *packet;
	if (packet->payload_size)
		flight->packet.payload =
			memcpy(flight->cables + hops, packet->payload, packet->payload_size);
	flight->departure_ns = sim->clock.now_ns;
	flight->boots = sim_node_of(sim, port)->boots;
	flight->hops = hops;
	for (unsigned hop = 0; hop < hops; hop++)
		flight->cables[hop] = cables[hop];
	sim_task_schedule(&flight->task, arrive, delay_ns + (uint64_t)hops * sim->options.hop_ns);
}

static void launch_copy(struct sim *sim, const struct sim_packet *packet, uint32_t port,
			unsigned hops)
{
	launch(sim, packet, port, NULL, 0, (uint64_t)hops * sim->options.hop_ns);
}

/* Returns the node's impairment, or an empty one if its filters exclude this packet. */
static const struct sim_impairment *impairment_of(const struct sim *sim, uint32_t port,
						  const struct sim_packet *packet, bool is_set)
{
	static const struct sim_impairment none;
	const struct sim_impairment *impairment = &sim_node_of(sim, port)->impairment;

	if (packet->destination_qp > GSI_QP || (impairment->sets_only && !is_set) ||
	    (impairment->attribute && impairment->attribute != get16(packet->mad + MAD_ATTRIBUTE)))
		return &none;
	return impairment;
}

static bool is_lost(struct sim *sim, double probability)
{
	return probability > 0 && rng_chance(&sim->rng, probability);
}

static uint64_t draw_up_to(struct sim *sim, uint64_t limit)
{
	return limit ? rng_next(&sim->rng) % limit : 0;
}

/*
 * SMPs travel only from QP0 to QP0 and QP0 carries nothing else, as validate_mad() in Linux's
 * core/mad.c demands. VL15 has no multicast.
 */
static bool is_well_formed(const struct sim_packet *packet)
{
	if (!packet->destination_qp)
		return !packet->source_qp && mad_is_smp(packet->mad) && !sim_is_mlid(packet->dlid);
	return packet->destination_qp != GSI_QP || !mad_is_smp(packet->mad);
}

static struct sim_request request_in(struct sim *sim, struct sim_packet *packet, uint32_t arrival)
{
	uint8_t *mad = packet->mad;

	return (struct sim_request){
		.sim = sim,
		.packet = packet,
		.arrival = arrival,
		.port = fabric_end_port_of(sim->fabric, arrival),
		.attribute = get16(mad + MAD_ATTRIBUTE),
		.modifier = get32(mad + MAD_MODIFIER),
		.is_set = mad[MAD_METHOD] == UMAD_METHOD_SET,
		.data = mad + AGENT_DATA,
		.restart = NO_INDEX,
	};
}

bool sim_has_no_hops(const uint8_t *mad)
{
	return mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE && !mad[SMP_HOP_COUNT] &&
	       get16(mad + SMP_DR_SLID) == PERMISSIVE_LID &&
	       get16(mad + SMP_DR_DLID) == PERMISSIVE_LID;
}

/*
 * The driver serves a Get or Set of no hops during the write, and either answers it or fails.
 * Linux's qib driver fails at a wrong M_Key (process_subn()). mlx5 leaves the check to its
 * firmware, and has no way to stay silent either (mlx5_ib_process_mad()).
 */
static bool driver_fails(struct sim *sim, uint32_t port, struct sim_packet *packet)
{
	if (!sim_has_no_hops(packet->mad) || sim_node_of(sim, port)->mute)
		return false;

	struct sim_request request = request_in(sim, packet, port);

	return (request.is_set || packet->mad[MAD_METHOD] == UMAD_METHOD_GET) &&
	       !sim_sma_passes_m_key(&request);
}

/*
 * Sends the packet, and rewrites its LIDs and directed-route fields as the nodes that it passes
 * would. Returns the same as sim_send(). `smp` may be NULL.
 */
static int transmit(struct sim *sim, uint32_t port, struct sim_packet *packet, uint64_t delay_ns,
		    struct sim_smp **smp)
{
	bool directed =
		!packet->destination_qp && packet->mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
	enum sim_drop verdict = SIM_DROP_MALFORMED;
	struct sim_walk walk;

	walk.at = port;
	walk.hops = 0;
	if (sim_node_of(sim, port)->powered_off) {
		verdict = SIM_DROP_LINK;
	} else if (is_well_formed(packet) && directed) {
		bool checked_here = !sim_directed_starts_by_lid(packet->mad);

		verdict = sim_walk_directed(sim, packet, &walk);
		if (verdict == SIM_DROP_MALFORMED && !walk.hops && checked_here)
			return -EINVAL;
		if (verdict == SIM_PASSES && driver_fails(sim, port, packet))
			return -EINVAL;
	} else if (is_well_formed(packet)) {
		if (sim_is_mlid(packet->dlid)) {
			sim_walk_multicast(sim, port, packet, launch_copy);
			return 0;
		}
		verdict = sim_walk_unicast(sim, packet, &walk);
	}
	if (verdict != SIM_PASSES) {
		sim->stats.drops[verdict]++;
		return 0;
	}
	launch(sim, packet, walk.at, walk.cables, walk.hops, delay_ns);
	if (smp)
		*smp = sim_smp_begin(sim, port, &walk);
	return 0;
}

void sim_emit(struct sim *sim, uint32_t port, const struct sim_packet *packet)
{
	struct sim_packet copy = *packet;

	transmit(sim, port, &copy, 0, NULL);
}

static uint16_t source_lid(const struct endpoint *endpoint, uint16_t path_bits)
{
	uint32_t mask = (1U << endpoint->lmc) - 1;

	return (endpoint->lid & ~mask) | (path_bits & mask);
}

int sim_send(struct sim *sim, uint32_t port, const struct sim_packet *packet)
{
	struct sim_packet copy = *packet;

	if (mad_is_response(copy.mad) &&
	    is_lost(sim, impairment_of(sim, port, &copy, false)->reply_loss)) {
		sim->stats.drops[SIM_DROP_FAULT]++;
		return 0;
	}
	copy.slid = source_lid(fabric_endpoint_of(sim->fabric, port), copy.slid);
	return transmit(sim, port, &copy, 0, NULL);
}

int sim_send_smp(struct sim *sim, uint32_t port, const struct sim_packet *packet,
		 struct sim_smp **smp)
{
	struct sim_packet copy = *packet;

	*smp = NULL;
	copy.slid = source_lid(fabric_endpoint_of(sim->fabric, port), copy.slid);
	return transmit(sim, port, &copy, 0, smp);
}

static uint32_t end_port_of(const struct flight *flight)
{
	return fabric_end_port_of(flight->task.sim->fabric, flight->task.port);
}

static void hand_to_software(struct sim_timer *timer)
{
	struct flight *flight = sim_task_of(timer);
	struct sim_software *software = sim_software_of(flight->task.sim, end_port_of(flight));

	if (software && flight->boots == sim_node_of(flight->task.sim, flight->task.port)->boots)
		software->receive(software, end_port_of(flight), &flight->packet);
	sim_task_destroy(&flight->task);
}

/* Returns the P_Key for a response: the request's partition, with the port's own membership. */
static uint16_t own_pkey(const struct sim *sim, uint32_t port, uint16_t pkey)
{
	pkey &= ~SIM_PKEY_FULL_MEMBER;
	return sim_accepts_pkey(sim, port, pkey) ? pkey | SIM_PKEY_FULL_MEMBER : pkey;
}

static void turn_around(const struct sim_request *request)
{
	struct sim_packet *packet = request->packet;
	uint16_t asker = packet->slid;
	uint8_t gid[sizeof(packet->sgid)];

	smp_turn_around(packet->mad, request->status);
	packet->slid =
		source_lid(fabric_endpoint_of(request->sim->fabric, request->port), packet->dlid);
	packet->dlid = asker;
	if (!packet->destination_qp)
		return;
	packet->destination_qp = packet->source_qp;
	packet->source_qp = GSI_QP;
	packet->pkey = own_pkey(request->sim, request->port, packet->pkey);
	memcpy(gid, packet->sgid, sizeof(gid));
	memcpy(packet->sgid, packet->dgid, sizeof(gid));
	memcpy(packet->dgid, gid, sizeof(gid));
}

static void answer(const struct sim_request *request, const struct flight *flight)
{
	struct sim *sim = request->sim;

	/*
	 * The response to a Set that disables the port is not sent if it would have to leave
	 * through that port (Linux, subn_set_portinfo() in hw/qib/qib_mad.c).
	 */
	if (request->restart == request->arrival && request->restart_as == PHYSICAL_DISABLED &&
	    flight->hops)
		return;
	if (is_lost(sim, impairment_of(sim, request->port, request->packet, request->is_set)
				 ->reply_loss)) {
		sim->stats.drops[SIM_DROP_FAULT]++;
		return;
	}
	turn_around(request);
	if (transmit(sim, request->port, request->packet, flight->answer_delay_ns, NULL))
		sim->stats.drops[SIM_DROP_MALFORMED]++;
}

static void finish_set(const struct sim_request *request)
{
	struct sim *sim = request->sim;

	if (request->restart != NO_INDEX) {
		sim_link_drop(sim, request->restart, true);
		if (request->restart_as)
			sim->ports[request->restart].set.physical_state = request->restart_as;
		sim_link_train(sim, request->restart);
	}
	if (request->applied && sim->observer)
		sim->observer->applied(sim->observer, request->port, request->attribute,
				       request->modifier);
}

static enum sim_verdict serve_gmp(struct sim_request *request)
{
	const uint8_t *mad = request->packet->mad;

	if (mad[MAD_CLASS_VERSION] != 1)
		sim_refuse(request, UMAD_STATUS_BAD_VERSION, "the class version is not 1");
	else if (mad[MAD_METHOD] != UMAD_METHOD_GET && !request->is_set)
		sim_refuse(request, UMAD_STATUS_METHOD_NOT_SUPPORTED, "no such method");
	else if (mad[MAD_CLASS] == UMAD_CLASS_PERF_MGMT)
		sim_pma_serve(request);
	else
		sim_device_mgmt_serve(request);
	return SIM_ANSWER;
}

static enum sim_verdict serve_request(struct sim_request *request)
{
	return (mad_is_smp(request->packet->mad) ? sim_sma_serve : serve_gmp)(request);
}

enum sim_verdict sim_ask_agents(struct sim *sim, uint32_t port, uint8_t mad[MAD_SIZE])
{
	struct sim_packet packet = { .slid = PERMISSIVE_LID, .dlid = PERMISSIVE_LID };

	memcpy(packet.mad, mad, MAD_SIZE);
	if (!mad_is_smp(mad) && mad[MAD_CLASS] != UMAD_CLASS_PERF_MGMT)
		return SIM_TO_SOFTWARE;
	if (sim_node_of(sim, port)->mute || sim_node_of(sim, port)->powered_off)
		return SIM_SILENCE;

	struct sim_request request = request_in(sim, &packet, port);
	enum sim_verdict verdict = serve_request(&request);

	if (verdict == SIM_ANSWER) {
		smp_turn_around(packet.mad, request.status);
		memcpy(mad, packet.mad, MAD_SIZE);
	}
	finish_set(&request);
	return verdict;
}

static void serve(struct sim_timer *timer)
{
	struct flight *flight = sim_task_of(timer);
	struct sim_node *node = sim_node_of(flight->task.sim, flight->task.port);
	struct sim_request request =
		request_in(flight->task.sim, &flight->packet, flight->task.port);

	node->waiting_smps -= mad_is_smp(flight->packet.mad);
	if (node->mute || node->boots != flight->boots) {
		drop(flight, SIM_DROP_FAULT);
		return;
	}

	enum sim_verdict verdict = serve_request(&request);

	if (verdict == SIM_TO_SOFTWARE) {
		sim_task_schedule(&flight->task, hand_to_software, flight->answer_delay_ns);
		return;
	}
	if (verdict == SIM_ANSWER)
		answer(&request, flight);
	finish_set(&request);
	sim_task_destroy(&flight->task);
}

static uint64_t service_ns(const struct sim_node *node, const uint8_t *mad)
{
	uint64_t slow_ns =
		mad[MAD_METHOD] == UMAD_METHOD_SET ? node->port0_set_ns : node->port0_get_ns;

	if (slow_ns && mad_is_smp(mad) && get16(mad + MAD_ATTRIBUTE) == UMAD_SM_ATTR_PORT_INFO &&
	    !(get32(mad + MAD_MODIFIER) & ~PORT_INFO_EXTENDED))
		return slow_ns;
	return node->agent_ns;
}

/*
 * An agent serves one MAD at a time. VL15 has no flow control, so an SMP that finds the queue full
 * is dropped. Other MADs travel on data VLs, where they wait.
 */
static void enqueue(struct sim_timer *timer)
{
	struct flight *flight = sim_task_of(timer);
	struct sim *sim = flight->task.sim;
	struct sim_node *node = sim_node_of(sim, flight->task.port);
	bool is_smp = mad_is_smp(flight->packet.mad);
	uint64_t *busy_until_ns = is_smp ? &node->smp_busy_until_ns : &node->gmp_busy_until_ns;

	if (is_smp && node->waiting_smps > sim->options.vl15_queue) {
		sim_add_errors(sim, flight->task.port, SIM_VL15_DROPPED, 1);
		drop(flight, SIM_DROP_VL15_FULL);
		return;
	}
	node->waiting_smps += is_smp;
	*busy_until_ns =
		MAX(*busy_until_ns, sim->clock.now_ns) + service_ns(node, flight->packet.mad);
	sim_task_schedule(&flight->task, serve, *busy_until_ns - sim->clock.now_ns);
}

/* Whether a link on the packet's route went down before the packet had reached that link. */
static bool lost_its_cable(const struct flight *flight)
{
	const struct sim *sim = flight->task.sim;

	if (sim->last_link_down_ns < flight->departure_ns)
		return false;
	for (unsigned hop = 1; hop < flight->hops; hop++) {
		const struct sim_port *port = &sim->ports[flight->cables[hop]];

		if (port->down_ns >= flight->departure_ns &&
		    port->down_ns - flight->departure_ns < (uint64_t)hop * sim->options.hop_ns)
			return true;
	}
	return false;
}

static enum sim_drop check_keys(struct sim *sim, uint32_t port, const struct sim_packet *packet)
{
	if (!packet->destination_qp)
		return SIM_PASSES;
	if (!sim_accepts_pkey(sim, port, packet->pkey)) {
		sim_add_violation(sim, port, SIM_BAD_P_KEY);
		sim_trap_violation(sim, port, SIM_TRAP_P_KEY, packet);
		return SIM_DROP_P_KEY;
	}
	if (packet->destination_qp == GSI_QP && packet->qkey != GSI_Q_KEY) {
		sim_add_violation(sim, port, SIM_BAD_Q_KEY);
		sim_trap_violation(sim, port, SIM_TRAP_Q_KEY, packet);
		return SIM_DROP_Q_KEY;
	}
	return SIM_PASSES;
}

static enum sim_drop admit(const struct flight *flight)
{
	struct sim *sim = flight->task.sim;
	const struct sim_packet *packet = &flight->packet;

	if (sim_node_of(sim, flight->task.port)->boots != flight->boots || lost_its_cable(flight))
		return SIM_DROP_LINK;
	if (!packet->destination_qp && packet->mad[MAD_BASE_VERSION] != 1)
		return SIM_DROP_MALFORMED;
	return check_keys(sim, end_port_of(flight), packet);
}

static bool is_for_agent(const struct flight *flight)
{
	const uint8_t *mad = flight->packet.mad;

	if (flight->packet.destination_qp > GSI_QP || mad[MAD_METHOD] & UMAD_METHOD_RESP_MASK ||
	    mad[MAD_METHOD] == UMAD_METHOD_TRAP)
		return false;
	if (mad[MAD_CLASS] == UMAD_CLASS_DEVICE_MGMT)
		return sim_model_of(flight->task.sim, flight->task.port)->capabilities &
		       CAP_DEVICE_MANAGEMENT;
	return mad_is_smp(mad) || mad[MAD_CLASS] == UMAD_CLASS_PERF_MGMT;
}

static void arrive(struct sim_timer *timer)
{
	struct flight *flight = sim_task_of(timer);
	struct sim *sim = flight->task.sim;
	unsigned method = flight->packet.mad[MAD_METHOD];
	enum sim_drop verdict = admit(flight);

	if (verdict != SIM_PASSES) {
		drop(flight, verdict);
		return;
	}
	if (method & UMAD_METHOD_RESP_MASK) {
		hand_to_software(timer);
		return;
	}

	const struct sim_impairment *impairment =
		impairment_of(sim, flight->task.port, &flight->packet, method == UMAD_METHOD_SET);

	if (is_lost(sim, impairment->request_loss)) {
		drop(flight, SIM_DROP_FAULT);
		return;
	}

	uint64_t delay_ns = impairment->delay_ns + draw_up_to(sim, impairment->jitter_ns);
	void (*next)(struct sim_timer *) = is_for_agent(flight) ? enqueue : hand_to_software;

	/*
	 * Split the delay at random between request and response, so that a Set may take effect
	 * early or late within the delay.
	 */
	if (next == enqueue)
		flight->answer_delay_ns = draw_up_to(sim, delay_ns);
	if (delay_ns)
		sim_task_schedule(&flight->task, next, delay_ns - flight->answer_delay_ns);
	else
		next(timer);
}
