/* How the emulated devices behave. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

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

/* What befalls management packets at one node. All zero is none. */
struct sim_impairment {
	double request_loss, reply_loss; /* Of those that the node gets, and gives. */
	uint64_t delay_ns;
	uint64_t jitter_ns; /* A random extra delay, which reorders. */
	uint16_t attribute; /* Only this one; 0 for all. */
	bool sets_only;
};

/* An SMP attribute that a node answers with a status, and does not apply. All zero is none. */
struct sim_refusal {
	uint16_t attribute, status;
	bool sets_only;
	/* Only `modifier`. So is a Set of SL2VL for all ports, if it includes that pair. */
	bool one_modifier;
	uint32_t modifier;
};

/* Optional capabilities, as bits. */
enum sim_feature {
	SIM_SL2VL = 1 << 0,
	SIM_OPTIMIZED_SL2VL = 1 << 1,
	SIM_VL_ARBITRATION = 1 << 2, /* Only a device with one VL may lack it, so it gets one. */
	SIM_MULTICAST_FDB_TOP = 1 << 3,
	SIM_CLIENT_REREGISTER = 1 << 4,
	SIM_PARTITION_ENFORCEMENT = 1 << 5,
	SIM_TRAPS = 1 << 6,
	SIM_ALL_FEATURES = (1 << 7) - 1,
};
