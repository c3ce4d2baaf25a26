/*
 * What the emulated devices hold. Only sim/ and tests include this.
 *
 * Whatever `struct port` has a field for is kept there, in sim->fabric, and nowhere else: `state`,
 * `lid`, `lmc`, `lanes`, `speed`, `capabilities`, `mtu` (NeighborMTU) and `data_vls`
 * (OperationalVLs). `peer` is the cable, whether or not its link is up. The arrays here run
 * parallel to the fabric's. Tables take memory only once they are written, so read them through
 * sim/tables.h and sim/forwarding.h.
 */
#pragma once

#include <sys/queue.h>

#include "fabric/fabric.h"
#include "sim/clock.h"
#include "sim/options.h"
#include "sim/port_software.h"
#include "sim/stats.h"
#include "util/rng.h"

/* What a kind of device can do. */
struct sim_model {
	uint32_t capabilities;
	uint16_t capabilities2;
	uint16_t pkey_capacity; /* Of end ports. */
	uint16_t enforcement_capacity; /* P_Keys on a switch's external ports; 0 for none. */
	uint8_t guid_capacity;
	uint8_t top_speed; /* enum link_speed */
	uint8_t mtu_cap, vl_cap; /* Wire codes. */
	uint8_t arbitration_capacity; /* Of each priority. */
	uint8_t widths; /* LinkWidthSupported. */
	uint8_t base_port0_state; /* What a base port 0 shows, which means nothing. */
	bool mellanox_port_info, optimized_sl2vl;
	bool applies_refused_sets; /* The valid fields of a refused PortInfo take effect. */
	bool activates_on_traffic; /* An Armed port turns Active at its first data packet. */
};

/* PortCounters' error counters, in the order of their bits in CounterSelect. */
enum sim_error {
	SIM_SYMBOL_ERRORS,
	SIM_LINK_RECOVERIES,
	SIM_LINK_DOWNED,
	SIM_RECEIVE_ERRORS,
	SIM_REMOTE_PHYSICAL_ERRORS,
	SIM_RELAY_ERRORS,
	SIM_TRANSMIT_DISCARDS,
	SIM_TRANSMIT_CONSTRAINT_ERRORS,
	SIM_RECEIVE_CONSTRAINT_ERRORS,
	SIM_LINK_INTEGRITY_ERRORS = 9,
	SIM_BUFFER_OVERRUNS,
	SIM_VL15_DROPPED,
	SIM_ERROR_KINDS
};

/* Packets and data count alike in PortCounters and PortCountersExtended, and clear together. */
enum sim_traffic {
	SIM_DATA_OUT, /* In words of four bytes. */
	SIM_DATA_IN,
	SIM_PACKETS_OUT,
	SIM_PACKETS_IN,
	SIM_UNICAST_OUT,
	SIM_UNICAST_IN,
	SIM_MULTICAST_OUT,
	SIM_MULTICAST_IN,
	SIM_TRAFFIC_KINDS
};

enum sim_violation { SIM_BAD_M_KEY, SIM_BAD_P_KEY, SIM_BAD_Q_KEY, SIM_VIOLATION_KINDS };

/* All of a port that a reboot loses. */
struct sim_settings {
	uint64_t m_key, gid_prefix;
	uint64_t lease_end_ns; /* 0 unless a violation has started the M_Key lease. */
	uint16_t *pkeys;
	uint64_t *guids;
	uint64_t *sl2vl; /* Of packets that leave here, by the number of the port they came in. */
	uint8_t *arbitration;
	uint64_t traffic[SIM_TRAFFIC_KINDS];
	uint32_t transmit_wait;
	uint16_t errors[SIM_ERROR_KINDS];
	uint16_t violations[SIM_VIOLATION_KINDS];
	uint16_t sm_lid, lease_s;
	uint8_t sm_sl, protection, subnet_timeout;
	uint8_t physical_state, down_default;
	uint8_t widths_enabled, link_speeds_enabled, extended_enabled, extended2_enabled;
	uint8_t vl_high_limit, stall_and_life, thresholds;
	uint16_t live_vports; /* Beside index 0, which is the port itself. */
	bool fdr10_enabled, is_virtualized;
	bool enforce_inbound, enforce_outbound;
};

struct sim_port {
	struct sim_settings set;
	uint64_t down_ns; /* When the link last went down, or SIM_NEVER. */
	uint64_t up_ns; /* When it last came up. */
	uint32_t downs; /* How often it has gone down, for any reason. */
	struct sim_task *training; /* At both ends, while the link is on its way up. */
	struct sim_trap *traps; /* End ports: those not yet repressed. */
	struct sim_software *software; /* In place of the fabric's, or NULL. */
	uint32_t outstanding_smps;
	uint8_t cable_width, cable_speed; /* The best that this port does with its cable. */
	uint8_t width_limit; /* Of a degraded link, or 0. */
};

struct sim_node {
	struct sim_model model, own_model; /* The second is what it was made with. */
	struct sim_impairment impairment;
	struct sim_refusal refusal;
	uint64_t agent_ns;
	uint64_t port0_get_ns, port0_set_ns; /* For PortInfo of a slow port 0; otherwise 0. */
	uint64_t smp_busy_until_ns, gmp_busy_until_ns;
	uint64_t own_guid, own_system_guid; /* Those that it was made with. */
	uint32_t boots;
	uint32_t waiting_smps;
	bool mute, was_mute, powered_off, led, port0_down;
};

struct sim_switch {
	uint8_t *lft;
	uint32_t *random_table; /* As on the wire; NULL until written. */
	uint16_t *mft; /* By MLID from FIRST_MLID, then by position. */
	uint32_t lft_size, mft_size; /* The LIDs and MLIDs that have memory. */
	uint32_t mlids_written; /* No Set has touched an MLID from FIRST_MLID + this on. */
	uint64_t garbage; /* Seeds what unwritten entries hold. */
	uint16_t lft_top, mft_top;
	uint8_t default_ports[3];
	uint8_t life_time;
	uint8_t adaptive; /* enum adaptive_feature */
	bool stays_adaptive; /* After a Set of the linear table. */
	bool port_state_change;
};

/* Something that is due later, on the heap, and freed with the emulator if it never comes. */
struct sim_task {
	struct sim_timer timer;
	struct sim *sim;
	LIST_ENTRY(sim_task) link;
	uint32_t port; /* That it is about. */
};

struct sim {
	struct fabric *fabric;
	struct sim_node *nodes;
	struct sim_port *ports;
	struct sim_switch *switches;
	uint64_t *own_port_guids;

	struct sim_options options;
	struct sim_clock clock;
	struct rng rng;
	struct sim_stats stats;
	struct sim_software *software;
	struct sim_observer *observer;
	/* Puts a trap on the wire. A pointer, since packets on the wire cause traps in turn. */
	void (*emit)(struct sim *sim, uint32_t port, const struct sim_packet *packet);
	LIST_HEAD(, sim_task) tasks;
	uint64_t last_link_down_ns; /* Of any link. */
	uint64_t trap_serial;

	LIST_HEAD(, sim_smp) smps; /* Those that count as outstanding. */
	struct guid_map smps_by_agent; /* How many, by sender and agent. */
	uint64_t smps_checked_ns; /* When they were last checked for links that have gone down. */
};

static inline struct sim_node *sim_node_of(const struct sim *sim, uint32_t port)
{
	return &sim->nodes[sim->fabric->ports[port].node];
}

static inline const struct sim_model *sim_model_of(const struct sim *sim, uint32_t port)
{
	return &sim_node_of(sim, port)->model;
}

/* NULL if there is none. */
static inline struct sim_software *sim_software_of(const struct sim *sim, uint32_t port)
{
	return sim->ports[port].software ?: sim->software;
}

/* A switch's port that takes a cable. */
static inline bool sim_is_external_port(const struct sim *sim, uint32_t port)
{
	return !fabric_is_end_port(sim->fabric, port);
}
