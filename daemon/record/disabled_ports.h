/*
 * Enforces the record's disabled ports. A switch forgets that a port was disabled when it reboots,
 * so the master disables the port again if it finds a link there. The exception is a link that has
 * become the master's only way to reach a switch.
 */
#pragma once

#include "daemon/record/drain_note.h"
#include "daemon/record/record_keeper.h"
#include "sweep/sweep.h"

/* The owner sets the two borrowed pointers, and zeroes the rest. */
struct disabled_ports {
	struct record_keeper *keeper;
	struct sweep *sweep;
	uint64_t sweeps, serial; /* The sweep count and the record's serial at the last check. */
	uint64_t due_us;
	size_t turn;
};

/*
 * Adds a switch port to the record's disabled ports, or removes it if `note` is NULL. The caller
 * sends the Set(PortInfo). Returns whether the port was listed before.
 */
bool disabled_ports_note(struct record_keeper *keeper, const struct fabric *fabric, uint32_t port,
			 const struct drain_note *note);
/* Returns the port that the item names, or NO_INDEX if it has never been discovered. */
uint32_t disabled_port_of(const struct record_item *item, const struct fabric *fabric);
/* Call after sweep_run(). Returns the time at which to call it again. */
uint64_t disabled_ports_run(struct disabled_ports *ports, uint64_t now_us);
