/*
 * What one port or switch does with a LID-routed packet. These only read: packets in flight and
 * the audit both go by them. Ports are indices into the fabric.
 *
 * A data packet's way: sim_may_leave(from, from), then at each node sim_may_enter(); at a switch
 * sim_unicast_exit() or sim_multicast_exits(), and sim_may_leave(in, out); at the end port,
 * sim_owns_lid() and sim_accepts_pkey(). A switch's own packets enter it by port 0.
 */
#pragma once

#include "sim/state.h"

/* In place of a reason to drop. */
#define SIM_PASSES SIM_DROP_KINDS

enum { SIM_MAX_EXITS = NODE_MAX_PORTS + 1 };

/*
 * The port by which a switch sends on what came in by `in`; maybe its port 0. NO_INDEX above
 * LinearFDBTop, for an entry that names no port, and for one that names the cable it came by.
 */
uint32_t sim_unicast_exit(const struct sim *sim, uint32_t in, uint16_t dlid);
/* The same for an MLID, within MulticastFDBTop; never `in` itself. Returns their number. */
unsigned sim_multicast_exits(const struct sim *sim, uint32_t in, uint16_t mlid,
			     uint32_t exits[SIM_MAX_EXITS]);

/* The VL on the cable at `out`. For an adapter's own packets, `in` is `out`. */
unsigned sim_vl(const struct sim *sim, uint32_t in, uint32_t out, unsigned sl);
/*
 * For data: `out` must be Active, the VL operational at both ends, and the P_Key allowed if `out`
 * enforces. A base port 0 always passes, and an enhanced one from Armed on.
 */
enum sim_drop sim_may_leave(const struct sim *sim, uint32_t in, uint32_t out, uint16_t pkey,
			    unsigned sl);
/* For data off a cable: the port must be Armed or Active, and allow the P_Key if it enforces. */
enum sim_drop sim_may_enter(const struct sim *sim, uint32_t port, uint16_t pkey);

/* Whether an end port answers to that LID, given its LMC. */
bool sim_owns_lid(const struct sim *sim, uint32_t port, uint16_t lid);
/* Whether its table has the partition, with the packet or the entry a full member. */
bool sim_accepts_pkey(const struct sim *sim, uint32_t port, uint16_t pkey);
