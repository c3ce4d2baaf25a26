/*
 * The emulator's statistics: which SMPs the agents received, which Sets they rejected, and which
 * packets the fabric dropped. Also a hook that lets a test observe every Set.
 */
#pragma once

#include <stdint.h>

enum sim_rejection {
	/* A field, modifier or attribute that is never valid: a bug in the SM. */
	SIM_REJECTED_VALUE,
	/*
	 * A change of PortState that is invalid now, which can follow from a retry or a link fault.
	 */
	SIM_REJECTED_STATE,
	SIM_REJECTION_KINDS
};

enum sim_drop {
	SIM_DROP_MALFORMED,
	SIM_DROP_LINK, /* A port is Down, or a data packet met a port that is not Active. */
	SIM_DROP_NO_ROUTE,
	SIM_DROP_LOOP,
	SIM_DROP_VL, /* The SL maps to VL 15, or to one that is not operational. */
	SIM_DROP_VL15_FULL,
	SIM_DROP_P_KEY,
	SIM_DROP_Q_KEY,
	SIM_DROP_M_KEY,
	SIM_DROP_FAULT, /* Dropped by a mute or impaired node. */
	SIM_DROP_KINDS
};

/* Standard SMP attributes are counted by attribute ID. All others share the last counter. */
enum { SIM_COUNTED_ATTRIBUTES = 0x40 };

struct sim_stats {
	uint64_t gets[SIM_COUNTED_ATTRIBUTES], sets[SIM_COUNTED_ATTRIBUTES];
	uint64_t rejected_sets[SIM_REJECTION_KINDS];
	uint64_t drops[SIM_DROP_KINDS];
	uint64_t traps, represses;
	uint64_t refusals; /* Caused by sim_refuse_attribute(), and so not the sender's fault. */
	/* The most SMPs that one port has had outstanding: in all, and to a single node. */
	uint64_t most_outstanding, most_outstanding_at_agent;
	char last_rejection[SIM_REJECTION_KINDS][400]; /* Names the port and the broken rule. */
};

/* NULL for an attribute without a name. */
const char *sim_attribute_name(unsigned attribute);
const char *sim_drop_name(enum sim_drop drop);

struct sim_observer {
	/* Called after the agent of that end port has applied a Set. */
	void (*applied)(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier);
};
