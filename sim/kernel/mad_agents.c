#include "sim/kernel/mad_agents.h"

#include <errno.h>
#include <stdlib.h>

#include "sim/kernel/address.h"
#include "sim/kernel/rmpp.h"
#include "sim/kernel/send.h"
#include "util/alloc.h"
#include "util/bitset.h"

enum { CLASS_LIMIT = 0x50, VERSION_LIMIT = 0x83, OUI_MASK = 0xffffff, SMP_RETURNING = 0x8000 };

static bool is_smp_class(unsigned mgmt_class)
{
	return mgmt_class == UMAD_CLASS_SUBN_LID_ROUTED ||
	       mgmt_class == UMAD_CLASS_SUBN_DIRECTED_ROUTE;
}

/*
 * The checks of Linux's ib_register_mad_agent(). An agent of class 0 receives no requests: it only
 * sends, and gets the responses.
 */
static bool is_valid(const struct sim_registration *reg)
{
	if (reg->qpn > 1 || reg->rmpp_version > UMAD_RMPP_VERSION || reg->flags & ~UMAD_USER_RMPP)
		return false;
	if (!reg->mgmt_class)
		return !reg->flags;
	if (reg->class_version >= VERSION_LIMIT || reg->oui > OUI_MASK ||
	    (reg->mgmt_class >= CLASS_LIMIT && !is_smp_class(reg->mgmt_class)))
		return false;
	return (reg->oui || !class_has_oui(reg->mgmt_class)) &&
	       (!reg->rmpp_version || rmpp_header_size(reg->mgmt_class)) &&
	       is_smp_class(reg->mgmt_class) == !reg->qpn;
}

/* Returns the agent that has registered any of the wanted methods, or NULL. */
static struct kernel_agent *owner_of(const struct kernel_port *port,
				     const struct sim_registration *wanted)
{
	struct kernel_agent *agent = LIST_FIRST(&port->agents);

	for (; agent; agent = LIST_NEXT(agent, in_port)) {
		const struct sim_registration *reg = &agent->registration;

		if (reg->mgmt_class && reg->mgmt_class == wanted->mgmt_class &&
		    reg->class_version == wanted->class_version &&
		    (!class_has_oui(reg->mgmt_class) || reg->oui == wanted->oui) &&
		    (reg->method_mask[0] & wanted->method_mask[0] ||
		     reg->method_mask[1] & wanted->method_mask[1]))
			break;
	}
	return agent;
}

int sim_file_register(struct sim_file *file, const struct sim_registration *registration)
{
	struct kernel_port *port = file->kernel->ports[file->port];
	unsigned id = 0;

	if (file->dead)
		return -EPIPE;
	if (!is_valid(registration))
		return -EINVAL;
	while (id < UMAD_CA_MAX_AGENTS && file->agents[id])
		id++;
	if (id == UMAD_CA_MAX_AGENTS)
		return -ENOMEM;
	if (!(file->qps & (registration->qpn ? SIM_QP1 : SIM_QP0)))
		return -EPROTONOSUPPORT;
	if (owner_of(port, registration))
		return -EINVAL;

	struct kernel_agent *agent = xcalloc(1, sizeof(*agent));

	agent->file = file;
	agent->registration = *registration;
	agent->id = id;
	TAILQ_INIT(&agent->backlog);
	agent->high_tid = ++port->last_high_tid;
	LIST_INSERT_HEAD(&port->agents, agent, in_port);
	file->agents[id] = agent;
	return id;
}

int sim_file_unregister(struct sim_file *file, uint32_t agent)
{
	struct kernel_agent *leaving = agent < UMAD_CA_MAX_AGENTS ? file->agents[agent] : NULL;

	if (!leaving)
		return -EINVAL;
	while (!LIST_EMPTY(&leaving->sends))
		kernel_send_end(LIST_FIRST(&leaving->sends));
	kernel_rmpp_forget(leaving);
	LIST_REMOVE(leaving, in_port);
	file->agents[agent] = NULL;
	free(leaving);
	return 0;
}

static struct kernel_agent *agent_for(const struct kernel_port *port, const uint8_t *mad)
{
	if (mad_is_response(mad)) {
		struct kernel_agent *agent = LIST_FIRST(&port->agents);

		while (agent && agent->high_tid != get32(mad + MAD_TID))
			agent = LIST_NEXT(agent, in_port);
		return agent;
	}

	struct sim_registration wanted = { .mgmt_class = mad[MAD_CLASS],
					   .class_version = mad[MAD_CLASS_VERSION],
					   .oui = get32(mad + VENDOR_OUI) & OUI_MASK };

	bitset_add(wanted.method_mask, mad[MAD_METHOD]);
	return owner_of(port, &wanted);
}

static void refuse(struct sim *sim, uint32_t port, const struct sim_packet *packet)
{
	uint8_t mad[MAD_SIZE];
	bool directed = packet->mad[MAD_CLASS] == UMAD_CLASS_SUBN_DIRECTED_ROUTE;

	memcpy(mad, packet->mad, MAD_SIZE);
	mad[MAD_METHOD] = UMAD_METHOD_GET_RESP;
	put16(mad + MAD_STATUS, UMAD_STATUS_ATTR_NOT_SUPPORTED | (directed ? SMP_RETURNING : 0));
	kernel_answer(sim, port, packet, mad);
}

/* Returns the request that awaits this response, or NULL. */
static struct kernel_send *request_of(const struct kernel_agent *agent,
				      const struct sim_packet *packet)
{
	struct sim_listener *listener = agent->file->kernel->listener;
	bool misaddressed = false;
	struct kernel_send *send = kernel_send_find(agent, packet, &misaddressed);

	if (!send && misaddressed && listener)
		listener->misaddressed(listener, agent->file->port, agent->file);
	return send;
}

/*
 * Linux drops a response that no request awaits, and does not acknowledge it if it is an RMPP
 * segment. Only an agent that does RMPP itself gets such segments (ib_mad_complete_recv()).
 */
static void deliver(struct kernel_agent *agent, const struct sim_packet *packet)
{
	const uint8_t *mad = packet->mad;
	bool reassembles = kernel_does_rmpp(agent) && rmpp_is_active(mad);
	struct kernel_send *request = NULL;
	struct kernel_message *message;

	if (mad_is_response(mad) && (!reassembles || mad[RMPP_TYPE] == RMPP_TYPE_DATA)) {
		request = request_of(agent, packet);
		if (!request && (kernel_does_rmpp(agent) || !rmpp_is_active(mad)))
			return;
	}
	if (reassembles) {
		message = kernel_rmpp_receive(agent, packet);
		if (!message)
			return;
	} else {
		message = kernel_message_create(MAD_SIZE);
		memcpy(kernel_message_mad(message), mad, MAD_SIZE);
	}
	if (request)
		kernel_send_end(request);
	kernel_queue_received(agent, message, packet);
}

void kernel_dispatch(struct sim_kernel *kernel, uint32_t port, const struct sim_packet *packet)
{
	const uint8_t *mad = packet->mad;

	if (mad[MAD_BASE_VERSION] != UMAD_BASE_VERSION ||
	    packet->destination_qp != (mad_is_smp(mad) ? 0 : 1))
		return;
	/* The mlx5 driver discards the traps of its own port (Linux, mlx5_ib_process_mad()). */
	if (mad[MAD_METHOD] == UMAD_METHOD_TRAP && !packet->slid)
		return;

	struct kernel_agent *agent =
		kernel->ports[port] ? agent_for(kernel->ports[port], mad) : NULL;

	if (agent)
		deliver(agent, packet);
	else if (mad[MAD_METHOD] == UMAD_METHOD_GET || mad[MAD_METHOD] == UMAD_METHOD_SET)
		refuse(kernel->sim, port, packet);
}
