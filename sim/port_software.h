/* What the software behind an end port sees of the emulated fabric. */
#pragma once

#include <stddef.h>

#include "mad/wire.h"

struct sim;
struct sim_smp;

enum { SIM_PKEY_FULL_MEMBER = 0x8000, SIM_PKEY_PARTITION = 0x7fff };
enum { SIM_MULTICAST_QP = 0xffffff };

/* One packet on the wire. QP 0 travels on VL15; anything else is data to the fabric. */
struct sim_packet {
	uint16_t slid, dlid, pkey;
	uint8_t sl;
	uint32_t source_qp, destination_qp, qkey;
	bool has_grh;
	uint8_t hop_limit, traffic_class;
	uint32_t flow_label;
	uint8_t sgid[16], dgid[16];
	uint8_t mad[MAD_SIZE];
	/* In place of a MAD, for a QP above 1. Borrowed for the call that passes the packet. */
	const void *payload;
	size_t payload_size;
};

enum sim_event {
	SIM_EVENT_ACTIVE,
	SIM_EVENT_DOWN, /* No longer Active. */
	SIM_EVENT_LID_CHANGE,
	SIM_EVENT_SM_CHANGE,
	SIM_EVENT_PKEY_CHANGE,
	SIM_EVENT_GID_CHANGE, /* Of the prefix or of a GUID. */
	SIM_EVENT_REREGISTER,
	SIM_EVENT_REBOOT, /* The host has lost all its software's state. */
};

/* The software behind end ports. Calls come from timers, never from inside sim_send(). */
struct sim_software {
	/* All that the port's own agents do not serve: responses, traps, SMInfo, the SA class... */
	void (*receive)(struct sim_software *software, uint32_t port,
			const struct sim_packet *packet);
	void (*event)(struct sim_software *software, uint32_t port, enum sim_event event);
};

/*
 * Sends from an end port. Returns -EINVAL for a directed route that Linux refuses to send, and
 * otherwise 0, whatever becomes of the packet. Of `slid`, only the path bits count.
 */
int sim_send(struct sim *sim, uint32_t port, const struct sim_packet *packet);
/*
 * The same for an SMP whose reply the sender awaits. `*smp`, which may be NULL, counts it as
 * outstanding until it is given to sim_smp_end().
 */
int sim_send_smp(struct sim *sim, uint32_t port, const struct sim_packet *packet,
		 struct sim_smp **smp);
void sim_smp_end(struct sim *sim, struct sim_smp *smp);

enum sim_verdict {
	SIM_ANSWER,
	SIM_SILENCE,
	SIM_TO_SOFTWARE, /* Untouched. */
};

/*
 * Puts a request to an end port's own agents, as a driver asks its firmware. It takes no time, and
 * an answer is written over it.
 */
enum sim_verdict sim_ask_agents(struct sim *sim, uint32_t port, uint8_t mad[MAD_SIZE]);

/* Any port's PortInfo, as a Get with extended speeds would show it. Takes no time. */
void sim_port_info(const struct sim *sim, uint32_t port, uint8_t info[64]);
/* The tables, borrowed until the clock next runs; in host byte order. Each returns the length. */
size_t sim_pkeys(const struct sim *sim, uint32_t port, const uint16_t **pkeys);
size_t sim_guids(const struct sim *sim, uint32_t port, const uint64_t **guids);
