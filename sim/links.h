/*
 * The state of links: going down and training, with the events and traps that each change causes.
 */
#pragma once

#include "sim/state.h"

/* Changes one port's PortState, and tells the port's software if it enters or leaves Active. */
void sim_port_enter(struct sim *sim, uint32_t port, enum port_state state);
/*
 * Takes both ends of the link Down, or aborts their training. `by_set` means that an SM asked
 * `port` to go Down, so only the far end counts LinkDowned, sets PortStateChange and sends trap
 * 128.
 */
void sim_link_drop(struct sim *sim, uint32_t port, bool by_set);
/* Starts training a link that is Down, unless an end has no power or is Disabled, or both sleep. */
void sim_link_train(struct sim *sim, uint32_t port);
/* Brings the link to Init now. It stays Down if its ends have no width or speed in common. */
void sim_link_come_up(struct sim *sim, uint32_t port);
/* Brings a switch's port 0 up: an enhanced port 0 to Init, and a base port 0 to Active. */
void sim_port0_come_up(struct sim *sim, uint32_t port);
/* Keeps an enhanced port 0 Down, also across reboots, or lets it come up. */
void sim_port0_hold_down(struct sim *sim, uint32_t port, bool down);
