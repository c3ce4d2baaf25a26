/*
 * Traps. Each goes to its end port's MasterSMLID, and again once a SubnetTimeout until it is
 * repressed. A port without a MasterSMLID raises none.
 */
#pragma once

#include "sim/state.h"

enum {
	SIM_TRAP_LINK_STATE = 128,
	SIM_TRAP_LINK_INTEGRITY,
	SIM_TRAP_BUFFER_OVERRUN,
	SIM_TRAP_WATCHDOG,
	SIM_TRAP_LOCAL_CHANGE = 144,
	SIM_TRAP_SYSTEM_GUID,
	SIM_TRAP_M_KEY = 256,
	SIM_TRAP_P_KEY,
	SIM_TRAP_Q_KEY,
	SIM_TRAP_SWITCH_P_KEY,
};

/* Traps 128 to 145, about any port. */
void sim_trap_port(struct sim *sim, uint32_t port, unsigned number);
/* Trap 144, with the flag for a new description. */
void sim_trap_description(struct sim *sim, uint32_t port);
/* Traps 256 to 259, about the packet that broke the rule at that port. */
void sim_trap_violation(struct sim *sim, uint32_t port, unsigned number,
			const struct sim_packet *packet);

/* These take an end port. The first returns whether a trap with that TID was waiting. */
bool sim_trap_repress(struct sim *sim, uint32_t port, uint64_t tid);
/* Drops so many of the traps that wait, the oldest first. */
void sim_traps_drop(struct sim *sim, uint32_t port, unsigned count);
/* The oldest trap that waits, with their number as NoticeCount; or the empty notice. */
void sim_traps_show(const struct sim *sim, uint32_t port, uint8_t notice[64]);
