/* Links going down and training, and what a port tells others when its state changes. */
#pragma once

#include "sim/state.h"

/* Changes one port's state, and tells its software. */
void sim_port_enter(struct sim *sim, uint32_t port, enum port_state state);
/*
 * Takes both ends Down, or stops their training. With `by_set`, a manager has asked this port for
 * it, so only the far end counts it as a change.
 */
void sim_link_drop(struct sim *sim, uint32_t port, bool by_set);
/* Starts to train a link that is Down, if its cable, power and physical states allow. */
void sim_link_train(struct sim *sim, uint32_t port);
/* Ends the training now. The link stays Down if its ends have no width or speed in common. */
void sim_link_come_up(struct sim *sim, uint32_t port);
/* Starts a switch's port 0. */
void sim_port0_come_up(struct sim *sim, uint32_t port);
/* Keeps an enhanced port 0 Down, also across reboots, or lets it come up. */
void sim_port0_hold_down(struct sim *sim, uint32_t port, bool down);
