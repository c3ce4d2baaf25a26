/*
 * The emulated fabric: cables, switches, adapters and their agents, in virtual time. One thread
 * uses it. Equal seeds and equal calls give equal runs. Nodes and ports go by their indices in the
 * fabric that it was made from, which never change.
 */
#pragma once

#include "fabric/fabric.h"
#include "mad/wire.h"
#include "sim/clock.h"

struct sim_options {
	uint64_t seed;
	uint32_t hop_ns; /* To cross one cable and its switch. */
	uint32_t agent_ns; /* For an agent to serve one MAD. */
	uint32_t vl15_queue; /* SMPs that can wait for one agent. More are dropped. */
	uint64_t training_ns; /* From plugging in, or a Set to Down, until the link is in Init. */
	uint32_t lft_capacity, mft_capacity;
	bool keep_lids; /* Ports start with their found_lid, and not with 0. */
	/* The seed gives some devices the quirks of other makes, such as a base port 0. */
	bool mixed_devices;
	bool blank_tables; /* Fresh forwarding tables are empty, and hold no garbage. */
};

struct sim_options sim_default_options(void);

struct sim;

/* Takes `fabric` over. Every cabled port starts in Init, and tables hold garbage, as they may. */
struct sim *sim_create(struct fabric *fabric, const struct sim_options *options);
/* Whatever is attached to it must be gone first. */
void sim_destroy(struct sim *sim);
struct sim_clock *sim_clock(struct sim *sim);
/* The truth as of now: cables (`peer`), port states, LIDs (`lid`), LMC, widths and GUIDs. */
const struct fabric *sim_fabric(const struct sim *sim);

/* What an end port's host sees of it. */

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
};

enum sim_event {
	SIM_EVENT_ACTIVE,
	SIM_EVENT_DOWN, /* No longer Active. */
	SIM_EVENT_LID_CHANGE,
	SIM_EVENT_SM_CHANGE,
	SIM_EVENT_PKEY_CHANGE,
	SIM_EVENT_REREGISTER,
	SIM_EVENT_REBOOT, /* The host has lost all its software's state. */
};

/* The software behind every end port. Calls come from timers, never from inside sim_send(). */
struct sim_software {
	/* All that the port's own agents do not serve: responses, traps, SMInfo, the SA class... */
	void (*receive)(struct sim_software *software, uint32_t port,
			const struct sim_packet *packet);
	void (*event)(struct sim_software *software, uint32_t port, enum sim_event event);
};

/* Borrows `software`; NULL detaches it. */
void sim_attach(struct sim *sim, struct sim_software *software);
/*
 * Sends from an end port. Returns -EINVAL for a directed route that Linux refuses to send, and
 * otherwise 0, whatever becomes of the packet. Of `slid`, only the path bits count.
 */
int sim_send(struct sim *sim, uint32_t port, const struct sim_packet *packet);
/* Sets and clears CapabilityMask bits, as opening issm does. May cause trap 144. */
void sim_modify_capabilities(struct sim *sim, uint32_t port, uint32_t set, uint32_t clear);
void sim_set_description(struct sim *sim, uint32_t node, const char *description);

/* Any port's PortInfo, as a Get with extended speeds would show it. Takes no time. */
void sim_port_info(const struct sim *sim, uint32_t port, uint8_t info[64]);
/* The tables, borrowed until the clock next runs; in host byte order. Each returns the length. */
size_t sim_pkeys(const struct sim *sim, uint32_t port, const uint16_t **pkeys);
size_t sim_guids(const struct sim *sim, uint32_t port, const uint64_t **guids);
