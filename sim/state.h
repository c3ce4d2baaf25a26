/*
 * The state of the emulated devices. Only sim/ and tests include this header.
 *
 * Anything that `struct port` has a field for is kept only there, in sim->fabric: `state`, `lid`,
 * `lmc`, `width`, `speed`, `capabilities`, `mtu` (NeighborMTU) and `data_vls` (OperationalVLs).
 * `peer` is the other end of the cable, whether or not the link is up. The arrays in struct sim
 * have the same indices as the fabric's. Tables are allocated only when first written, so read them
 * through sim/tables.h and sim/forwarding.h.
 */
#pragma once

#include <sys/queue.h>

#include "fabric/fabric.h"
#include "sim/clock.h"
#include "sim/options.h"
#include "sim/port_software.h"
#include "sim/stats.h"
#include "util/rng.h"

/* The capabilities and quirks of one device. */
struct sim_model {
	uint32_t capabilities;
	uint16_t capabilities2;
	uint16_t pkey_capacity; /* PartitionCap: the P_Keys of an end port. */
	/* PartitionEnforcementCap: the P_Keys of a switch's external port. */
	uint16_t enforcement_capacity;
	uint8_t guid_capacity;
	uint8_t top_speed; /* enum link_speed */
	uint8_t mtu_cap, vl_cap; /* MTUCap and VLCap, encoded as in PortInfo. */
	uint8_t arbitration_capacity; /* VLArb entries, for each of the two priorities. */
	uint8_t widths; /* LinkWidthSupported. */
	uint8_t base_port0_state; /* The meaningless PortState that a base port 0 reports. */
	bool mellanox_port_info, optimized_sl2vl;
	/*
	 * A refused Set(PortInfo) still applies its valid fields, as in Linux's hw/qib/qib_mad.c.
	 * We assume that Mellanox's firmware applies nothing; no source says.
	 */
	bool applies_refused_sets;
	/* An Armed port turns Active when it receives a data packet. No source confirms this. */
	bool activates_on_traffic;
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

/* PortCounters and PortCountersExtended share these counters, so clearing either clears both. */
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

/* The state of a port that is lost in a reboot. */
struct sim_settings {
	uint64_t m_key, gid_prefix;
	/* The end of the M_Key lease; 0 unless a violation has started it. */
	uint64_t lease_end_ns;
	uint16_t *pkeys;
	uint64_t *guids;
	uint64_t *sl2vl; /* The SL2VL tables of this output port, by input port number. */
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
	uint16_t live_vports; /* Not counting virtual port 0, which is the physical port. */
	bool fdr10_enabled, is_virtualized;
	bool enforce_inbound, enforce_outbound;
};

struct sim_port {
	struct sim_settings set;
	uint64_t down_ns; /* When the link last went down, or SIM_NEVER. */
	uint64_t up_ns; /* When the link last came up. */
	uint32_t downs; /* How often the link has gone down, for any reason. */
	struct sim_task *training; /* Set at both ends while the link is training. */
	struct sim_trap *traps; /* An end port's traps that have not been repressed. */
	struct sim_software *software; /* Overrides sim->software for this port, unless NULL. */
	uint32_t outstanding_smps;
	uint8_t cable_width, cable_speed; /* The best width and speed that the cable allows. */
	uint8_t lanes; /* What a split port has; 0 for all that its device supports. */
	uint8_t width_limit; /* The most that a degraded link trains to, or 0. */
};

struct sim_node {
	struct sim_model model, own_model; /* own_model is the model before sim_model_remove(). */
	struct sim_impairment impairment;
	struct sim_refusal refusal;
	uint64_t agent_ns;
	uint64_t port0_get_ns, port0_set_ns; /* How long PortInfo of a slow port 0 takes, or 0. */
	uint64_t smp_busy_until_ns, gmp_busy_until_ns;
	uint64_t own_guid, own_system_guid; /* The GUIDs before sim_duplicate_guid(). */
	uint32_t boots;
	uint32_t waiting_smps;
	bool mute, was_mute, powered_off, led, port0_down;
};

struct sim_switch {
	uint8_t *lft;
	uint32_t *random_table; /* RandomForwardingTable entries; NULL until written. */
	uint16_t *mft; /* Port masks, by MLID from FIRST_MLID and then by position. */
	uint32_t lft_size, mft_size; /* How many LIDs and MLIDs have been allocated. */
	uint32_t mlids_written; /* No Set has written MLID FIRST_MLID + mlids_written or higher. */
	uint64_t garbage; /* The seed for the contents of entries that were never written. */
	uint16_t lft_top, mft_top;
	uint8_t default_ports[3];
	uint8_t life_time;
	uint8_t adaptive; /* enum adaptive_feature */
	bool stays_adaptive; /* Adaptive routing stays on after a Set(LFT). */
	bool port_state_change;
};

/*
 * A heap-allocated object with a timer (sim/timed_task.h). sim_destroy() frees any that are left.
 */
struct sim_task {
	struct sim_timer timer;
	struct sim *sim;
	LIST_ENTRY(sim_task) link;
	uint32_t port; /* The port that the task concerns. */
};

struct sim {
	struct fabric *fabric;
	struct sim_node *nodes;
	struct sim_port *ports;
	struct sim_switch *switches;
	uint64_t *own_port_guids;
	size_t node_capacity, port_capacity, switch_capacity, guid_capacity;

	struct sim_options options;
	struct sim_clock clock;
	struct rng rng;
	struct sim_stats stats;
	struct sim_software *software;
	struct sim_observer *observer;
	/*
	 * Sends a trap. This is a pointer to sim_emit(), because delivering a packet can raise a
	 * trap, and a direct call would make the two modules depend on each other.
	 */
	void (*emit)(struct sim *sim, uint32_t port, const struct sim_packet *packet);
	LIST_HEAD(, sim_task) tasks;
	uint64_t last_link_down_ns; /* When any link last went down. */
	uint64_t trap_serial;

	LIST_HEAD(, sim_smp) smps; /* The SMPs that count as outstanding. */
	struct guid_map smps_by_agent; /* The number of those SMPs, by sender and destination. */
	uint64_t smps_checked_ns; /* When those SMPs were last checked for a link that went down. */
};

static inline struct sim_node *sim_node_of(const struct sim *sim, uint32_t port)
{
	return &sim->nodes[sim->fabric->ports[port].node];
}

static inline const struct sim_model *sim_model_of(const struct sim *sim, uint32_t port)
{
	return &sim_node_of(sim, port)->model;
}

/* The software behind an end port, or NULL. */
static inline struct sim_software *sim_software_of(const struct sim *sim, uint32_t port)
{
	return sim->ports[port].software ?: sim->software;
}

/* Whether the port is a switch's port other than port 0. */
static inline bool sim_is_external_port(const struct sim *sim, uint32_t port)
{
	return !fabric_is_end_port(sim->fabric, port);
}
