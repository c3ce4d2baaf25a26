/*
 * The interface between the emulated hardware and the software behind an end port. That software is
 * the emulated kernel (sim/kernel/), a real kernel's driver (sim/program/raw_ports.h) or a test.
 */
#pragma once

#include <stddef.h>

#include "mad/wire.h"

struct sim;
struct sim_smp;

enum { SIM_PKEY_FULL_MEMBER = 0x8000, SIM_PKEY_PARTITION = 0x7fff };
enum { SIM_MULTICAST_QP = 0xffffff };

/* One packet on the wire. Packets for QP0 travel on VL15, and all others on data VLs. */
struct sim_packet {
	uint16_t slid, dlid, pkey;
	uint8_t sl;
	uint32_t source_qp, destination_qp, qkey;
	bool has_grh;
	uint8_t hop_limit, traffic_class;
	uint32_t flow_label;
	uint8_t sgid[16], dgid[16];
	uint8_t mad[MAD_SIZE];
	/* Replaces `mad` for a QP above 1. Borrowed during the call that passes the packet. */
	const void *payload;
	size_t payload_size;
};

/* Port events. All but the last correspond to Linux's IB_EVENT_PORT_ACTIVE and its relatives. */
enum sim_event {
	SIM_EVENT_ACTIVE,
	SIM_EVENT_DOWN, /* The port has left Active. */
	SIM_EVENT_LID_CHANGE,
	SIM_EVENT_SM_CHANGE,
	SIM_EVENT_PKEY_CHANGE,
	SIM_EVENT_GID_CHANGE, /* The subnet prefix or a GUID has changed. */
	SIM_EVENT_REREGISTER,
	SIM_EVENT_REBOOT, /* The node has rebooted, so its software has lost all state. */
};

/* The software's callbacks. They run from timers, and never from inside sim_send(). */
struct sim_software {
	/*
	 * Gets every packet that the port's agents do not serve, such as responses, traps, SMInfo
	 * and the SA class.
	 */
	void (*receive)(struct sim_software *software, uint32_t port,
			const struct sim_packet *packet);
	void (*event)(struct sim_software *software, uint32_t port, enum sim_event event);
};

/* Whether this is a directed-route SMP that Linux passes straight to the driver. */
bool sim_has_no_hops(const uint8_t *mad);
/*
 * Sends a packet from an end port. Returns -EINVAL for a directed route that Linux refuses to send,
 * and for a Get or Set of no hops with the wrong M_Key (handle_outgoing_dr_smp() in core/mad.c).
 * Otherwise returns 0, even if the packet is lost. Only the path bits of `slid` are used.
 */
int sim_send(struct sim *sim, uint32_t port, const struct sim_packet *packet);
/*
 * Like sim_send(), for an SMP whose response the sender awaits. The SMP counts as outstanding until
 * the caller passes `*smp` to sim_smp_end(). `*smp` is NULL if the SMP was dropped on its way.
 */
int sim_send_smp(struct sim *sim, uint32_t port, const struct sim_packet *packet,
		 struct sim_smp **smp);
void sim_smp_end(struct sim *sim, struct sim_smp *smp);

enum sim_verdict {
	SIM_ANSWER,
	SIM_SILENCE,
	SIM_TO_SOFTWARE, /* The agents left the MAD unchanged, for the software to handle. */
};

/*
 * Passes a request straight to an end port's own agents, as a driver's process_mad() passes it to
 * the firmware. The call takes no virtual time, and a response overwrites `mad`.
 */
enum sim_verdict sim_ask_agents(struct sim *sim, uint32_t port, uint8_t mad[MAD_SIZE]);

/* Writes any port's PortInfo, with extended speeds, as a Get would return it. Takes no time. */
void sim_port_info(const struct sim *sim, uint32_t port, uint8_t info[64]);
/*
 * A port's P_Key table and GUID table, in host byte order. Each function returns the table's
 * length. The tables are borrowed until the clock next runs.
 */
size_t sim_pkeys(const struct sim *sim, uint32_t port, const uint16_t **pkeys);
size_t sim_guids(const struct sim *sim, uint32_t port, const uint64_t **guids);
