/*
 * The emulator's own judgement of what was programmed, by a walk of its tables. It shares nothing
 * with weft's verifier, takes no virtual time and counts no packet.
 */
#pragma once

#include "sim/sim.h"
#include "util/error.h"

/* Each returns 0, or -EINVAL with the first fault named in `err`. */

/*
 * In the part of the fabric that is cabled to `port`: every link is Active with equal MTU and VLs
 * at its ends, every end port has valid LIDs of its own and names the same manager, and every LID
 * is reached from every switch.
 */
int sim_audit_subnet(const struct sim *sim, uint32_t port, struct error *err);
/*
 * Holds at any moment, also in the middle of a repair. Over Active links, for the LIDs of Active
 * ports and all MLIDs: no forwarding loop, no multicast packet copied to one port twice, and no
 * credit loop, on the VLs that SL2VL gives to `sl`. MLIDs above any that a Set has touched on any
 * switch are left out.
 */
int sim_audit_loops(const struct sim *sim, unsigned sl, struct error *err);
/* The same, but multicast packets that start at switch `excused` may be copied to a port twice. */
int sim_audit_loops_excusing(const struct sim *sim, unsigned sl, uint32_t excused,
			     struct error *err);

/* Hosts are counted by the ports that have, or have had, a cable. */
struct sim_coverage {
	uint32_t switches, all_switches, hosts, all_hosts;
};

/* How much of the fabric sim_audit_subnet() judges from that port. */
struct sim_coverage sim_audit_coverage(const struct sim *sim, uint32_t port);

/* Where a data packet would end up: an end port, or NO_INDEX. P_Keys are enforced on the way. */
uint32_t sim_trace(const struct sim *sim, uint32_t from, uint16_t dlid, uint16_t pkey, unsigned sl);
/* The same. `*stop` is the last port that it tried to leave by; port 0 for want of a route. */
uint32_t sim_trace_to_stop(const struct sim *sim, uint32_t from, uint16_t dlid, uint16_t pkey,
			   unsigned sl, uint32_t *stop);
/* Adds to `copies`, by port index, how often each end port would get a packet to that MLID. */
void sim_trace_multicast(const struct sim *sim, uint32_t from, uint16_t mlid, uint16_t pkey,
			 unsigned sl, uint32_t *copies);
