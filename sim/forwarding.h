/*
 * The forwarding decisions that one port or switch makes for a LID-routed packet. These functions
 * change nothing, so packets in flight and the audit can share them. Ports are indices into the
 * fabric.
 *
 * A data packet passes sim_may_leave(from, from) at its source, and sim_may_enter() at every node
 * that it reaches. A switch then applies sim_unicast_exit() or sim_multicast_exits(), followed by
 * sim_may_leave(in, out). The destination applies sim_owns_lid() and sim_accepts_pkey(). Packets
 * from a switch's own software enter the switch by port 0.
 */
#pragma once

#include "sim/state.h"

/* The value of enum sim_drop for a packet that is not dropped. */
#define SIM_PASSES SIM_DROP_KINDS

enum { SIM_MAX_EXITS = NODE_MAX_PORTS + 1 };

/*
 * Looks up the output port, possibly port 0, for a packet that entered a switch by `in`. Returns
 * NO_INDEX if the DLID is above LinearFDBTop, or if the entry names no port or the external port
 * `in`.
 */
uint32_t sim_unicast_exit(const struct sim *sim, uint32_t in, uint16_t dlid);
/*
 * Fills `exits` with the MFT's ports for an MLID, without `in`, and returns their number. There are
 * none above MulticastFDBTop. A MulticastFDBTop of 0 means no limit.
 */
unsigned sim_multicast_exits(const struct sim *sim, uint32_t in, uint16_t mlid,
			     uint32_t exits[SIM_MAX_EXITS]);

/* The VL that SL2VL gives a packet leaving by `out`. On an adapter, pass `out` as `in` too. */
unsigned sim_vl(const struct sim *sim, uint32_t in, uint32_t out, unsigned sl);
/*
 * Whether a data packet may leave by `out`. The port must be Active, the VL must be operational at
 * both ends of the link, and the P_Key must pass outbound enforcement if that is on. A base port 0
 * always accepts the packet, and an enhanced port 0 does so when Armed or Active.
 */
enum sim_drop sim_may_leave(const struct sim *sim, uint32_t in, uint32_t out, uint16_t pkey,
			    unsigned sl);
/*
 * Whether a data packet may enter from a link. The port must be Armed or Active, and the P_Key must
 * pass inbound enforcement if that is on.
 */
enum sim_drop sim_may_enter(const struct sim *sim, uint32_t port, uint16_t pkey);

/* Whether an end port answers to that LID, given its LMC. */
bool sim_owns_lid(const struct sim *sim, uint32_t port, uint16_t lid);
/* Whether the port's P_Key table has a match: the same partition, and not both limited members. */
bool sim_accepts_pkey(const struct sim *sim, uint32_t port, uint16_t pkey);
