/*
 * Checks what an SM has programmed, by walking the emulated devices' tables. The audit shares no
 * code with weft's verifier, so the two cannot share a mistake. It takes no virtual time and
 * changes no counter.
 */
#pragma once

#include "sim/sim.h"
#include "util/error.h"

/*
 * Each of the three audits returns 0, or -EINVAL with the first fault in
 * `err`.
 */

/*
 * Checks that the part of the fabric cabled to `port` is fully up. Every link is Active, with the
 * same MTU and VLs at both ends. Every end port has valid, unique LIDs and the same MasterSMLID.
 * Every switch has a route to every LID.
 */
int sim_audit_subnet(const struct sim *sim, uint32_t port, struct error *err);
/*
 * Checks what must hold after every single Set, even in the middle of a repair: there is no
 * forwarding loop, no multicast packet is copied to one port twice, and there is no credit loop on
 * the VLs that SL2VL gives to `sl`. Only Active links count. The check covers the LIDs of Active
 * ports, and the MLIDs up to the highest that has been written to any switch.
 */
int sim_audit_loops(const struct sim *sim, unsigned sl, struct error *err);
/* Like sim_audit_loops(), but tolerates duplicates of multicast sent from switch `excused`. */
int sim_audit_loops_excusing(const struct sim *sim, unsigned sl, uint32_t excused,
			     struct error *err);

/* `all_hosts` counts the adapter ports that have, or have had, a cable. */
struct sim_coverage {
	uint32_t switches, all_switches, hosts, all_hosts;
};

/* How many of the switches and hosts sim_audit_subnet() checks when it starts at `port`. */
struct sim_coverage sim_audit_coverage(const struct sim *sim, uint32_t port);

/* Returns the end port that would receive a data packet, or NO_INDEX. P_Keys are enforced. */
uint32_t sim_trace(const struct sim *sim, uint32_t from, uint16_t dlid, uint16_t pkey, unsigned sl);
/*
 * Like sim_trace(). `*stop` is the last port that the packet tried to leave by, or port 0 of a
 * switch that has no route for the DLID.
 */
uint32_t sim_trace_to_stop(const struct sim *sim, uint32_t from, uint16_t dlid, uint16_t pkey,
			   unsigned sl, uint32_t *stop);
/*
 * Adds to `copies`, by port index, the copies that each end port would get of a multicast packet.
 */
void sim_trace_multicast(const struct sim *sim, uint32_t from, uint16_t mlid, uint16_t pkey,
			 unsigned sl, uint32_t *copies);
