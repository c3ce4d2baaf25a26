/* Settings for the emulated devices: their timing, their table sizes and their faults. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct sim_options {
	uint64_t seed;
	uint32_t hop_ns; /* The time to cross one cable and one switch. */
	uint32_t agent_ns; /* The time that an agent takes to serve one MAD. */
	uint32_t vl15_queue; /* How many SMPs can wait for one SMA. More are dropped. */
	uint64_t training_ns; /* From plugging in, or a Set to Down, until the link is in Init. */
	uint32_t lft_capacity, mft_capacity;
	bool keep_lids; /* Ports start with the LID in the topology (found_lid), not with 0. */
	/* Gives random devices other vendors' quirks, such as a base port 0. */
	bool mixed_devices;
	bool blank_tables; /* Forwarding tables start empty, and not full of garbage. */
};

/* The loss and delay of MADs at one node. All zero means no impairment. */
struct sim_impairment {
	/* Probabilities, for requests to and replies from the node. */
	double request_loss, reply_loss;
	uint64_t delay_ns;
	uint64_t jitter_ns; /* The most random extra delay. Jitter reorders MADs. */
	uint16_t attribute; /* Impairs only this attribute; 0 for all. */
	bool sets_only;
};

/*
 * An attribute that a node's SMA answers with `status`, without applying it. All zero means none.
 */
struct sim_refusal {
	uint16_t attribute, status;
	bool sets_only;
	/*
	 * Refuses only requests with `modifier`. An optimised Set(SL2VL) is refused too if it
	 * covers that pair of ports.
	 */
	bool one_modifier;
	uint32_t modifier;
};

/* Optional capabilities, as bits. */
enum sim_feature {
	SIM_SL2VL = 1 << 0,
	SIM_OPTIMIZED_SL2VL = 1 << 1,
	/* Needed with more than one VL, so a device without it gets one VL. */
	SIM_VL_ARBITRATION = 1 << 2,
	SIM_MULTICAST_FDB_TOP = 1 << 3,
	SIM_CLIENT_REREGISTER = 1 << 4,
	SIM_PARTITION_ENFORCEMENT = 1 << 5,
	SIM_TRAPS = 1 << 6,
	SIM_ALL_FEATURES = (1 << 7) - 1,
};
