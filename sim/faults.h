/* Things that go wrong, and their undoing. Each acts now, and causes the traps that it would. */
#pragma once

#include "sim/sim.h"

/* These three return 0; -ENOTCONN if there is no cable; or -EBUSY if a port has one already. */
int sim_unlink(struct sim *sim, uint32_t port);
/* Plugs the port's last cable in again. */
int sim_relink(struct sim *sim, uint32_t port);
/* A new cable between two free ports. -EINVAL for a port 0, or for one port twice. */
int sim_link(struct sim *sim, uint32_t a, uint32_t b);
/* Takes the link down and up `count` times, once a period. */
int sim_flap(struct sim *sim, uint32_t port, uint64_t period_ns, unsigned count);
/* The link retrains to at most this many lanes; 0 for all that it has. */
int sim_degrade(struct sim *sim, uint32_t port, unsigned width);

/* Links go down, and come back after `down_ns`. All that a manager had set is lost. */
void sim_reboot(struct sim *sim, uint32_t node, uint64_t down_ns);
/* The node's agents answer nothing and send no trap. It still forwards. */
void sim_mute(struct sim *sim, uint32_t node, bool mute);
/* The node takes the GUIDs of `original`, with a reboot. Itself as `original` undoes that. */
void sim_duplicate_guid(struct sim *sim, uint32_t node, uint32_t original);
/* The switch's tables hold only so many entries, from a reboot that this causes. */
void sim_set_capacity(struct sim *sim, uint32_t node, uint32_t lft_capacity, uint32_t mft_capacity);
/* The node lacks these of enum sim_feature and no others, from a reboot that this causes. */
void sim_set_lacking(struct sim *sim, uint32_t node, unsigned features);

/* These two are what NVIDIA's manager leaves behind. Each returns 0, or -EINVAL for another device.
 */

enum { SIM_MAX_VPORTS = 32000 };

/* `features` is of enum adaptive_feature. Unless it `stays`, a Set of the linear table ends it. */
int sim_set_adaptive(struct sim *sim, uint32_t node, unsigned features, bool stays);
/* Each port of the adapter has so many virtual ones, which follow its state. */
int sim_set_vports(struct sim *sim, uint32_t node, bool enabled, unsigned count);

/* These four outlast a reboot. */

/* Replaces the node's refusal. */
void sim_refuse_attribute(struct sim *sim, uint32_t node, const struct sim_refusal *refusal);
/* The node's agents take so long for each MAD, in place of sim_options.agent_ns. */
void sim_set_agent_time(struct sim *sim, uint32_t node, uint64_t agent_ns);
/*
 * PortInfo of port 0 takes so long, and other SMPs wait behind it; 0 ends that. Returns 0, or
 * -EINVAL for any node but a switch.
 */
int sim_slow_port0(struct sim *sim, uint32_t node, uint64_t takes_ns, bool sets_only);
/*
 * Port 0 shows Down, and takes a LID but neither Armed nor Active; afterwards it is in Init.
 * Returns 0, or -EINVAL if the node has no enhanced port 0.
 */
int sim_port0_down(struct sim *sim, uint32_t node, bool down);

/* NO_INDEX for every node. */
void sim_impair(struct sim *sim, uint32_t node, const struct sim_impairment *impairment);
/* `counter` is named as by perfquery. May cause traps 129 and 130. Returns 0, or -ENOENT. */
int sim_count_errors(struct sim *sim, uint32_t port, const char *counter, uint64_t amount);
/*
 * Has the port's agent send trap 128-131, 144, 145 or 256-259. Returns 0, or -EINVAL, also for 128
 * and 259 from any node but a switch.
 */
int sim_raise_trap(struct sim *sim, uint32_t port, unsigned number);
