/*
 * Reports the links and switches that keep going down. sweep/discover/flaps.h keeps routes off such
 * a link for some seconds; the problem lasts much longer, so that it does not end between two
 * flaps.
 */
#pragma once

#include "daemon/cabling/loss_problems.h"
#include "fabric/cabling/known_cabling.h"

/* The flaps that have not been counted yet, oldest first. Starts zeroed; the owner frees `list`. */
struct new_flaps {
	struct new_flap *list;
	size_t count, capacity;
};

/* `port` is one end of the link in the sweep's fabric, and still has its peer. */
void new_flaps_add(struct new_flaps *flaps, const struct fabric *fabric, uint32_t port,
		   uint64_t now_us);
/* Call it with each view. The flaps that the loss of a switch explains become one of the switch. */
void new_flaps_explain(struct new_flaps *flaps, const struct fabric *live,
		       const struct fabric *known);

/* Part of an inspection. Counts the new flaps, and excuses a link that is down between flaps. */
void flapping_links_raise(struct faults *faults, struct new_flaps *flaps,
			  struct cabling_state *known, const struct fabric *live);
/* Returns whether the link has not flapped since this acknowledgement, and is still remembered. */
bool flapping_links_is_acknowledged(const struct faults *faults, const struct record_item *item);
