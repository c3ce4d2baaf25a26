/*
 * Our own port, read by zero-hop SMP. sysfs can be stale, and a link that goes down raises no
 * event, so the port is polled; its GUIDs and P_Keys are read again when its state changes,
 * and its P_Keys also while they are a problem.
 */
#pragma once

#include "sweep/survey.h"

struct sm_port {
	struct survey *survey;
	bool open;
	bool identified; /* fabric->own_port is this port. */
	bool polling;
	bool lacks_default_pkey; /* The problem that says so is raised. */
	uint64_t next_poll_us;
	enum port_state state; /* As of the last poll; 0 before the first. */
	uint32_t lid; /* Likewise. */
	uint32_t master_lid; /* Likewise; 0 unless the port is Active. */
	uint8_t master_sl;
	uint16_t default_key_index; /* As of the last poll while we were not master. */
	uint32_t pkey_capacity;
};

/* The port starts zeroed but for `survey`. */
void sm_port_set_open(struct sm_port *sm_port, bool open);
/* Polls when due, and marks and asks for a sweep on any change. Returns when to call it again. */
uint64_t sm_port_run(struct sm_port *sm_port);
/* Whether there is anything to manage: we have a link, or are a switch. */
bool sm_port_has_link(const struct sm_port *sm_port);
/* Has the next sm_port_run() read our port. */
void sm_port_poll_now(struct sm_port *sm_port);
/* Whether that reading is still to come. */
bool sm_port_poll_is_due(const struct sm_port *sm_port);
