/*
 * Watches the SM's own port, by SMPs with no hops. The port is polled, because sysfs can be stale,
 * umad raises no event when the link goes down, and Linux's mlx5 driver discards the port's traps.
 * Its GUIDInfo and P_Key table are read again when its state changes, and the P_Key table also
 * while it lacks the default key.
 */
#pragma once

#include "sweep/survey.h"
#include "util/bitset.h"

struct sm_port {
	struct survey *survey;
	bool open;
	bool identified; /* fabric->own_port is this port. */
	bool polling;
	bool lacks_default_pkey; /* The problem that says so is raised. */
	uint64_t next_poll_us;
	enum port_state state; /* As of the last poll; 0 before the first. */
	uint32_t lid; /* As of the last poll. */
	uint32_t master_lid; /* MasterSMLID at the last poll; 0 unless the port is Active. */
	uint8_t master_sl;
	uint16_t default_key_index; /* As of the last poll while we were not master. */
	uint32_t pkey_capacity;
	/* While we are not master: the P_Keys of this poll, and the result of the last. */
	uint64_t held_keys[BITSET_WORDS(UINT16_MAX + 1)];
	struct error missing_partitions;
	bool has_read_keys;
};

/* The port starts zeroed but for `survey`. */
void sm_port_set_open(struct sm_port *sm_port, bool open);
/* Polls when due, and asks for a sweep if the port has changed. Returns when to call it again. */
uint64_t sm_port_run(struct sm_port *sm_port);
/* Whether there is anything to manage: we have a link, or are a switch. */
bool sm_port_has_link(const struct sm_port *sm_port);
/* While there is nothing to manage, says what we are waiting for. */
const char *sm_port_awaited(const struct sm_port *sm_port);
/* Has the next sm_port_run() read our port. */
void sm_port_poll_now(struct sm_port *sm_port);
/* Whether the poll that sm_port_poll_now() asked for has yet to end. */
bool sm_port_poll_is_due(const struct sm_port *sm_port);
