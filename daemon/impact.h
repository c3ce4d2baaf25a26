/*
 * Works out which hosts depend on a switch or a cable, before it is drained or disabled. Both are
 * identified by a port index: a switch by its port 0, and a cable by either end.
 */
#pragma once

#include "fabric/drains.h"
#include "fabric/view.h"

/* The end ports that the SM could no longer reach. */
struct cut_off {
	uint32_t hosts, switches;
	char host_names[640]; /* The first few names, and how many more there are. */
	uint32_t first_switch; /* The index of that switch's port 0. */
	bool takes_own_switch; /* The node that has the given port would be cut off too. */
};

/*
 * Returns what removing the switch or cable would cut off, if everything in `gone` had been removed
 * already. `gone` may be NULL.
 */
struct cut_off impact_cut_off(const struct fabric *fabric, const struct drains *gone,
			      uint32_t port);
/* The same for several switches and cables that are removed together. */
struct cut_off impact_cut_off_all(const struct fabric *fabric, const struct drains *gone,
				  const struct drains *going);
/*
 * Returns whether the switches at the two ends of the port's cable, or last cable, are also joined
 * by links that are neither sidelined nor in `gone`.
 */
bool impact_has_other_way(const struct fabric *fabric, const struct drains *gone, uint32_t port);
/*
 * Returns whether a unicast route or a multicast tree between hosts uses the switch or cable. The
 * view must have a plan.
 */
bool impact_carries_hosts(const struct view *view, uint32_t port);
