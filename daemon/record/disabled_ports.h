/*
 * The record's disabled ports. A switch forgets them when it restarts, so the master disables one
 * again if it finds a link there, unless that link has become its only path to a switch.
 */
#pragma once

#include "daemon/record/record_keeper.h"
#include "sweep/sweep.h"

/* Starts zeroed, but for the two that it borrows. */
struct disabled_ports {
	struct record_keeper *keeper;
	struct sweep *sweep;
	uint64_t sweeps, serial; /* When we last found nothing to do. */
	uint64_t due_us;
	size_t turn;
};

/* Enters or removes a port of a switch. That is in force at once; the caller sends the Set. */
void disabled_ports_note(struct record_keeper *keeper, const struct fabric *fabric, uint32_t port,
			 bool is_disabled);
/* The port that the item names, or NO_INDEX if the fabric has never had it. */
uint32_t disabled_port_of(const struct record_item *item, const struct fabric *fabric);
/* After sweep_run(). Returns when to call it again. */
uint64_t disabled_ports_run(struct disabled_ports *ports, uint64_t now_us);
