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
