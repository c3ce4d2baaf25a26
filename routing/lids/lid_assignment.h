/* LID assignment: the counterpart of OpenSM's osm_lid_mgr.c. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/guid2lid.h"

/*
 * Sets `lid` and `lmc` of every live endpoint, and updates guid2lid. Switches get LMC 0. A LID is
 * valid if it is aligned to the LMC and its range is within fabric_max_lid(). Where endpoints claim
 * the same valid LID, the strongest claim wins, and among equals the lower GUID:
 *
 *   1. the found_lid of an Active port: first if we assigned it, then if guid2lid agrees;
 *   2. the LID that we assigned to a live endpoint;
 *   3. a lease in guid2lid, or the LID of an absent endpoint;
 *   4. the found_lid of a port that is not Active. If that is free, it replaces the port's lease.
 *
 * The caller keeps found_lid current, also after a Set. Endpoints without a successful claim are
 * numbered leaf by leaf. An absent endpoint keeps its LID until LIDs run out or a stronger claim
 * needs it, and then gets 0.
 *
 * Returns how many live endpoints are left with LID 0 for lack of LIDs. The manager's never is.
 */
uint32_t lids_assign(struct fabric *fabric, struct guid2lid *guid2lid, unsigned lmc);
