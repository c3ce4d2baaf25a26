#include "sim/agents/traps.h"

#include <sys/param.h>

#include "mad/smp.h"
#include "sim/device_model.h"
#include "sim/forwarding.h"
#include "sim/timed_task.h"

/* Notice and its DataDetails are laid out as in ib_mad_notice_attr_t of OpenSM's ib_types.h. */
enum { NOTICE_GENERIC = 0x80, NOTICE_URGENT = 1, NOTICE_SECURITY, NOTICE_INFO = 4 };
enum { NOTICE_EMPTY = 0x7f, NOTICE_NUMBER = 4, NOTICE_ISSUER = 6, NOTICE_COUNT = 8 };
enum { DETAILS_SIZE = SMP_DATA_SIZE - NOTICE_DETAILS, CHANGE_FLAGS = 10, NEW_DESCRIPTION = 1 };
enum { DIRECTED_NOTICE = 0x80, PATH_TRUNCATED = 0x40, NOTICE_PATH_SIZE = 30 };

/* SubnetTimeout is 0 (4 us) at power-on, and violations reported at that rate would flood the SM.
 */
#define SHORTEST_PAUSE_NS SIM_MS(100)

struct sim_trap {
	struct sim_task task; /* task.port is the end port that sends the trap. */
	struct sim_trap *next;
	uint64_t tid, raised_ns;
	uint32_t subject; /* The port that the trap is about. */
	uint16_t number;
	uint8_t details[DETAILS_SIZE];
};

/* The offset of the sender's own LID in DataDetails, or -1 if this trap has no such field. */
static int own_lid_offset(unsigned number)
{
	switch (number) {
	case SIM_TRAP_LINK_STATE:
		return 0;
	case SIM_TRAP_P_KEY:
	case SIM_TRAP_Q_KEY:
		return -1;
	case SIM_TRAP_SWITCH_P_KEY:
		return 48;
	default:
		return 2;
	}
}

static void write_notice(const struct sim_trap *trap, uint8_t *notice)
{
	const struct fabric *fabric = trap->task.sim->fabric;
	uint16_t lid = fabric_lid_of(fabric, trap->task.port);
	int offset = own_lid_offset(trap->number);

	put32(notice, fabric_node_of(fabric, trap->task.port)->type);
	notice[0] = NOTICE_GENERIC | (trap->number >= SIM_TRAP_M_KEY	      ? NOTICE_SECURITY
				      : trap->number >= SIM_TRAP_LOCAL_CHANGE ? NOTICE_INFO
									      : NOTICE_URGENT);
	put16(notice + NOTICE_NUMBER, trap->number);
	put16(notice + NOTICE_ISSUER, lid);
	memcpy(notice + NOTICE_DETAILS, trap->details, DETAILS_SIZE);
	if (offset >= 0)
		put16(notice + NOTICE_DETAILS + offset, lid);
}

/*
 * A trap is sent once, and not at all by an adapter whose port is not Active (IBA o14-3.2.1), as in
 * qib_send_trap() of Linux's hw/qib/qib_mad.c. Other devices may repeat it, but no SM can count on
 * that.
 */
static void send_trap(struct sim_timer *timer)
{
	struct sim_trap *trap = sim_task_of(timer);
	struct sim *sim = trap->task.sim;
	uint32_t port = trap->task.port;
	const struct sim_settings *set = &sim->ports[port].set;
	bool is_switch = fabric_is_switch_port(sim->fabric, port);
	struct sim_packet packet = {
		.dlid = set->sm_lid,
		.pkey = 0xffff,
		.mad = { 1, UMAD_CLASS_SUBN_LID_ROUTED, 1, UMAD_METHOD_TRAP },
	};

	if (sim_node_of(sim, port)->mute ||
	    (!is_switch && sim->fabric->ports[port].state != PORT_ACTIVE))
		return;
	/* Mellanox's firmware passes a trap for its own host to the driver, with SLID 0. */
	if (is_switch || !sim_owns_lid(sim, port, set->sm_lid))
		packet.slid = fabric_lid_of(sim->fabric, port);
	put64(packet.mad + MAD_TID, trap->tid);
	put16(packet.mad + MAD_ATTRIBUTE, UMAD_ATTR_NOTICE);
	write_notice(trap, packet.mad + SMP_DATA);
	sim->stats.traps++;
	sim->emit(sim, port, &packet);
}

static bool is_recent(const struct sim_trap *trap)
{
	const struct sim *sim = trap->task.sim;
	uint64_t timeout_ns = UINT64_C(4096) << sim->ports[trap->task.port].set.subnet_timeout;

	return sim->clock.now_ns < trap->raised_ns + MAX(timeout_ns, SHORTEST_PAUSE_NS);
}

/*
 * A port keeps one pending trap for each trap number and subject. A new event replaces the pending
 * trap and gets a new TID, so that a TrapRepress already on its way cannot cancel the new event. A
 * further key violation does so only after SubnetTimeout, or the offender could flood the SM.
 */
static void raise_trap(struct sim *sim, uint32_t subject, unsigned number, uint8_t *details)
{
	uint32_t port = fabric_end_port_of(sim->fabric, subject);
	struct sim_trap **place = &sim->ports[port].traps;

	if (!sim->ports[port].set.sm_lid || !(sim_model_of(sim, port)->capabilities & CAP_TRAP))
		return;
	while (*place && ((*place)->number != number || (*place)->subject != subject))
		place = &(*place)->next;
	if (*place && number >= SIM_TRAP_M_KEY && is_recent(*place))
		return;
	if (!*place)
		*place = sim_task_create(sim, sizeof(**place), port);

	struct sim_trap *trap = *place;

	if (number == SIM_TRAP_LOCAL_CHANGE) {
		details[5] |= trap->details[5];
		details[CHANGE_FLAGS + 1] |= trap->details[CHANGE_FLAGS + 1];
	}
	trap->subject = subject;
	trap->number = number;
	trap->raised_ns = sim->clock.now_ns;
	trap->tid = rng_mix(++sim->trap_serial);
	memcpy(trap->details, details, DETAILS_SIZE);
	sim_task_schedule(&trap->task, send_trap, sim->options.agent_ns);
}

static void trap_local_change(struct sim *sim, uint32_t port, uint16_t flags)
{
	uint8_t details[DETAILS_SIZE] = { [5] = flags != 0 };

	put32(details + 6, sim->fabric->ports[port].capabilities);
	put16(details + CHANGE_FLAGS, flags);
	put16(details + 12, sim->fabric->ports[port].capabilities2);
	raise_trap(sim, port, SIM_TRAP_LOCAL_CHANGE, details);
}

void sim_trap_description(struct sim *sim, uint32_t port)
{
	trap_local_change(sim, port, NEW_DESCRIPTION);
}

void sim_trap_port(struct sim *sim, uint32_t port, unsigned number)
{
	uint32_t end = fabric_end_port_of(sim->fabric, port);
	uint8_t details[DETAILS_SIZE] = { 0 };

	if (number == SIM_TRAP_LOCAL_CHANGE) {
		trap_local_change(sim, end, 0);
		return;
	}
	if (number == SIM_TRAP_SYSTEM_GUID)
		put64(details + 6, fabric_node_of(sim->fabric, port)->system_guid);
	if (number == SIM_TRAP_SYSTEM_GUID || number == SIM_TRAP_LINK_STATE)
		port = end;
	else
		details[4] = sim->fabric->ports[port].number;
	raise_trap(sim, port, number, details);
}

static void describe_smp(const uint8_t *mad, uint8_t *details)
{
	unsigned hops = MIN(mad[SMP_HOP_COUNT], NOTICE_PATH_SIZE);

	details[6] = mad[MAD_METHOD];
	memcpy(details + 8, mad + MAD_ATTRIBUTE, 2);
	memcpy(details + 10, mad + MAD_MODIFIER, 4);
	memcpy(details + 14, mad + SMP_M_KEY, 8);
	if (mad[MAD_CLASS] != UMAD_CLASS_SUBN_DIRECTED_ROUTE)
		return;
	memcpy(details + 4, mad + SMP_DR_SLID, 2);
	details[23] = DIRECTED_NOTICE | (hops < mad[SMP_HOP_COUNT] ? PATH_TRUNCATED : 0) | hops;
	memcpy(details + 24, mad + SMP_RETURN_PATH, hops);
}

/*
 * The key field has two bytes in trap 259, and four in traps 257 and 258. The fields after the key
 * are the same.
 */
static void describe_packet(const struct sim_packet *packet, unsigned number, uint8_t *details)
{
	uint8_t *rest = details + (number == SIM_TRAP_SWITCH_P_KEY ? 8 : 10);

	put16(details + 2, packet->slid);
	put16(details + 4, packet->dlid);
	if (number == SIM_TRAP_Q_KEY)
		put32(rest - 4, packet->qkey);
	else
		put16(rest - 2, packet->pkey);
	put32(rest, (uint32_t)packet->sl << 28 | (packet->source_qp & 0xffffff));
	put32(rest + 4, packet->destination_qp);
	if (packet->has_grh) {
		memcpy(rest + 8, packet->sgid, 16);
		memcpy(rest + 24, packet->dgid, 16);
	}
}

void sim_trap_violation(struct sim *sim, uint32_t port, unsigned number,
			const struct sim_packet *packet)
{
	uint8_t details[DETAILS_SIZE] = { 0 };

	if (number == SIM_TRAP_M_KEY)
		describe_smp(packet->mad, details);
	else
		describe_packet(packet, number, details);
	if (number == SIM_TRAP_SWITCH_P_KEY) {
		put16(details, packet->has_grh ? 0xff00 : 0xfc00); /* DataValid */
		details[50] = sim->fabric->ports[port].number;
	}
	raise_trap(sim, port, number, details);
}

static void remove_trap(struct sim_trap **place)
{
	struct sim_trap *trap = *place;

	*place = trap->next;
	sim_task_destroy(&trap->task);
}

bool sim_trap_repress(struct sim *sim, uint32_t port, uint64_t tid)
{
	for (struct sim_trap **place = &sim->ports[port].traps; *place; place = &(*place)->next)
		if ((*place)->tid == tid) {
			remove_trap(place);
			return true;
		}
	return false;
}

void sim_traps_drop(struct sim *sim, uint32_t port, unsigned count)
{
	for (; count && sim->ports[port].traps; count--)
		remove_trap(&sim->ports[port].traps);
}

void sim_traps_show(const struct sim *sim, uint32_t port, uint8_t notice[64])
{
	const struct sim_trap *oldest = sim->ports[port].traps;
	unsigned count = 0;

	memset(notice, 0, SMP_DATA_SIZE);
	notice[0] = NOTICE_EMPTY;
	if (oldest)
		write_notice(oldest, notice);
	for (const struct sim_trap *trap = oldest; trap; trap = trap->next)
		count++;
	put16(notice + NOTICE_COUNT, count);
}
