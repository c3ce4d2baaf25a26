/* Raises the problems for lost switches, cables and adapters, and for expected ones never seen. */
#pragma once

#include "daemon/cabling/faults.h"

/* The known or the expected cabling, and what is up in it. */
struct cabling_state {
	enum fault_kind kind; /* FAULT_LOST or FAULT_MISSING. */
	const struct fabric *fabric;
	const uint64_t *hosts; /* By node: host_keys(). */
	uint8_t *states; /* By port: enum cable_state. */
	uint64_t changes; /* Differs whenever the fabric or its names do. */
};

/* Excuses the cable at that port, or the switch for a port 0, if it is down. Accepts NO_INDEX. */
void cabling_state_excuse(struct cabling_state *cabling, uint32_t port);
/* Returns whether the cabling has that switch or cable, and it is not up. */
bool cabling_state_lacks(const struct cabling_state *cabling, struct fault_key key);
/* Returns whether the port is on a switch that is not up. Accepts NO_INDEX. */
bool cabling_state_lacks_switch(const struct cabling_state *cabling, uint32_t port);

/*
 * Part of an inspection. Excuses what is acknowledged, and raises a problem for each other cause. A
 * cable that is newly down gets more time if a switch has just come, whose links may be training.
 */
void loss_problems_raise(struct faults *faults, struct cabling_state *cabling, bool has_new_switch);
