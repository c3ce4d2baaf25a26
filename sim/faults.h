/*
 * Injects faults into the emulated fabric, and undoes them. Each call takes effect at once, and
 * raises the traps that the real fault would raise.
 */
#pragma once

#include "sim/sim.h"

/*
 * sim_unlink(), sim_relink() and sim_link() return 0; -ENOTCONN if there is no cable to pull or to
 * put back; or -EBUSY if a port to be connected already has a cable.
 */
int sim_unlink(struct sim *sim, uint32_t port);
/* Plugs the port's last cable in again. */
int sim_relink(struct sim *sim, uint32_t port);
/* Connects two free ports. Returns -EINVAL for a port 0, or if `a` and `b` are the same. */
int sim_link(struct sim *sim, uint32_t a, uint32_t b);
/* Takes the link down and up `count` times, once a period. */
int sim_flap(struct sim *sim, uint32_t port, uint64_t period_ns, unsigned count);
/* Retrains the link to at most that width, such as 1 for 1x. A width of 0 lifts the limit. */
int sim_degrade(struct sim *sim, uint32_t port, unsigned width);

/* The node's links go down for `down_ns`, and the node loses everything that an SM has set. */
void sim_reboot(struct sim *sim, uint32_t node, uint64_t down_ns);
/*
 * Moves the cables of `old` to the same ports of `fresh`, which has no power yet. A pulled cable
 * stays pulled. `old` is switched off for good, loses its description and is marked absent.
 */
void sim_replace(struct sim *sim, uint32_t old, uint32_t fresh);
/* A mute node's agents answer no MAD and send no trap. A mute switch still forwards. */
void sim_mute(struct sim *sim, uint32_t node, bool mute);
/* Reboots the node with the GUIDs of `original`. Passing the node itself restores its own GUIDs. */
void sim_duplicate_guid(struct sim *sim, uint32_t node, uint32_t original);
/* Reboots the switch with this LinearFDBCap and MulticastFDBCap. */
void sim_set_capacity(struct sim *sim, uint32_t node, uint32_t lft_capacity, uint32_t mft_capacity);
/* Reboots the node without `features` (enum sim_feature), and with all its other capabilities. */
void sim_set_lacking(struct sim *sim, uint32_t node, unsigned features);

/*
 * sim_set_adaptive() and sim_set_vports() turn on features that NVIDIA's SM may have left enabled.
 * Each returns 0, or -EINVAL if the node is not a Mellanox device of the right type.
 */

enum { SIM_MAX_VPORTS = 32000 };

/* `features` is a mask of enum adaptive_feature. Unless `stays`, a Set(LFT) turns them off. */
int sim_set_adaptive(struct sim *sim, uint32_t node, unsigned features, bool stays);
/* Gives each port of the adapter `count` virtual ports, which show the physical port's state. */
int sim_set_vports(struct sim *sim, uint32_t node, bool enabled, unsigned count);

/* The next four faults persist across a reboot of the node. */

/* Makes the node's SMA refuse an attribute. A node has one refusal at a time. */
void sim_refuse_attribute(struct sim *sim, uint32_t node, const struct sim_refusal *refusal);
/* The node's agents take `agent_ns` for each MAD, in place of sim_options.agent_ns. */
void sim_set_agent_time(struct sim *sim, uint32_t node, uint64_t agent_ns);
/*
 * The SMA takes `takes_ns` for PortInfo of port 0, and other SMPs queue behind that request. A time
 * of 0 ends the fault. Returns 0, or -EINVAL if the node is not a switch.
 */
int sim_slow_port0(struct sim *sim, uint32_t node, uint64_t takes_ns, bool sets_only);
/*
 * While `down`, port 0 reports Down: it accepts a LID, but refuses Armed and Active. When the fault
 * ends, the port is in Init. Returns 0, or -EINVAL if the node has no enhanced port 0.
 */
int sim_port0_down(struct sim *sim, uint32_t node, bool down);

/* Sets the loss and delay of MADs at a node, or at every node if `node` is NO_INDEX. */
void sim_impair(struct sim *sim, uint32_t node, const struct sim_impairment *impairment);
/*
 * Adds to the counter that perfquery calls `counter`, which may raise trap 129 or 130. Returns 0,
 * or -ENOENT for an unknown name.
 */
int sim_count_errors(struct sim *sim, uint32_t port, const char *counter, uint64_t amount);
/*
 * Makes the port's SMA send trap 128-131, 144, 145 or 256-259. Returns 0, or -EINVAL for any other
 * number, and for 128 or 259 if the node is not a switch.
 */
int sim_raise_trap(struct sim *sim, uint32_t port, unsigned number);
