/* What the agents were asked, what they refused, and what the fabric dropped. */
#pragma once

#include <stdint.h>

enum sim_rejection {
	SIM_REJECTED_VALUE, /* A field, modifier or attribute that is wrong whenever it is sent. */
	SIM_REJECTED_STATE, /* A port state that a retry or a link fault may have outdated. */
	SIM_REJECTION_KINDS
};

enum sim_drop {
	SIM_DROP_MALFORMED,
	SIM_DROP_LINK, /* Down, or not Active enough for this packet. */
	SIM_DROP_NO_ROUTE,
	SIM_DROP_LOOP,
	SIM_DROP_VL, /* The SL maps to VL 15, or to one that is not operational. */
	SIM_DROP_VL15_FULL,
	SIM_DROP_P_KEY,
	SIM_DROP_Q_KEY,
	SIM_DROP_M_KEY,
	SIM_DROP_FAULT, /* By a mute or impaired node. */
	SIM_DROP_KINDS
};

/* Standard SMP attributes are counted by their ID, and all others together in the last place. */
enum { SIM_COUNTED_ATTRIBUTES = 0x40 };

struct sim_stats {
	uint64_t gets[SIM_COUNTED_ATTRIBUTES], sets[SIM_COUNTED_ATTRIBUTES];
	uint64_t rejected_sets[SIM_REJECTION_KINDS];
	uint64_t drops[SIM_DROP_KINDS];
	uint64_t traps, represses;
	uint64_t refusals; /* By sim_refuse_attribute(), and so not the sender's fault. */
	/* The most SMPs that one port has awaited at once: in all, and from one node. */
	uint64_t most_outstanding, most_outstanding_at_agent;
	char last_rejection[SIM_REJECTION_KINDS][400]; /* Where, and which rule. */
};

/* NULL for an attribute without a name. */
const char *sim_attribute_name(unsigned attribute);
const char *sim_drop_name(enum sim_drop drop);

struct sim_observer {
	/* A Set has been applied to that port's agent. */
	void (*applied)(struct sim_observer *observer, uint32_t port, uint16_t attribute,
			uint32_t modifier);
};
