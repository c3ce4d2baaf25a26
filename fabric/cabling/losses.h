/*
 * Sorts what is down in a cabling by cause. A lost switch takes its cables with it, and the
 * switches that were reached only through it.
 */
#pragma once

#include "fabric/fabric.h"

/* Both ends of a cable have the same state. A switch's port 0 has the state of the switch. */
enum cable_state {
	CABLE_UP,
	CABLE_DOWN,
	CABLE_EXCUSED, /* It is down, but on purpose or for a reason that is reported elsewhere. */
};

enum loss_kind { LOSS_SWITCH, LOSS_CABLE, LOSS_ADAPTER };

struct loss {
	enum loss_kind kind;
	uint64_t cause; /* Losses of one kind that have one cause share this number. */
	uint32_t port; /* A switch's port 0, or the first end of a cable. */
	/* For a switch: no switch that is up had a cable to it, so it may still be running. */
	bool is_cut_off;
	/* For a switch: every way to it and to those with the same cause is excused. */
	bool is_excused;
	uint32_t links_up; /* For an adapter: how many links its host still has. 0 if it is off. */
};

/*
 * `hosts` has host_keys() by node, and `states` has an enum cable_state by port. Returns the number
 * of losses, and an array for the caller to free. Losses with one cause are neighbours in it, and
 * switches that are cut off come last among them.
 */
size_t losses_find(const struct fabric *fabric, const uint64_t *hosts, const uint8_t *states,
		   struct loss **losses);
