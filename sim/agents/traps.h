/*
 * The SMA's traps. A trap goes once to the end port's MasterSMLID, and stays in the port's Notice
 * queue until a TrapRepress arrives. A port without a MasterSMLID raises no traps.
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

/* Raises one of traps 128 to 145. The port may be an external port of a switch. */
void sim_trap_port(struct sim *sim, uint32_t port, unsigned number);
/* Raises trap 144 with the flag for a changed NodeDescription. */
void sim_trap_description(struct sim *sim, uint32_t port);
/* Raises one of traps 256 to 259, for a packet whose key was refused at that port. */
void sim_trap_violation(struct sim *sim, uint32_t port, unsigned number,
			const struct sim_packet *packet);

/* The remaining functions take an end port. This one returns whether a trap had that TID. */
bool sim_trap_repress(struct sim *sim, uint32_t port, uint64_t tid);
/* Removes up to `count` traps that have not been repressed, the oldest first. */
void sim_traps_drop(struct sim *sim, uint32_t port, unsigned count);
/*
 * Writes the answer to Get(Notice): the oldest trap not yet repressed, with the number of such
 * traps as NoticeCount, or else the empty Notice.
 */
void sim_traps_show(const struct sim *sim, uint32_t port, uint8_t notice[64]);
