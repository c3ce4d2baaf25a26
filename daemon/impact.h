/*
 * Who relies on a switch or a cable. Either is given by a port: port 0 stands for its switch, and
 * any other for the cable that is in it.
 */
#pragma once

#include "fabric/drains.h"
#include "fabric/view.h"

/* The end ports that would be cut off from the manager. */
struct casualties {
	uint32_t hosts, switches;
	char host_names[640]; /* The first few, and how many more. */
	uint32_t first_switch; /* Its port 0. */
	bool takes_own_switch; /* The port's own node is among them. */
};

/* What pulling it would cut off, beyond what pulling all of `gone` would. `gone` may be NULL. */
struct casualties impact_casualties(const struct fabric *fabric, const struct drains *gone,
				    uint32_t port);
/* Whether a route or a multicast tree between hosts uses it. The view must have a plan. */
bool impact_carries_hosts(const struct view *view, uint32_t port);
