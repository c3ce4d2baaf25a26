/* LID numbering. */
#pragma once

#include "fabric/fabric.h"
#include "fabric/guid2lid.h"

/*
 * Sets `lid` and `lmc` of every live end port, and brings the book up to date. Switches get LMC 0.
 * A LID is valid if its block is aligned and within fabric_max_lid(). Claims to valid LIDs are
 * granted in this order:
 *
 *   1. an Active port's found_lid: first where we gave it, then where the book agrees;
 *   2. the LID that we gave a live port;
 *   3. a lease, or the LID of an absent port;
 *   4. the found_lid of a port that is not Active, which it prefers to its own lease.
 *
 * Among equals the lower GUID wins. A switch counts as Active if any of its ports is. The caller
 * keeps found_lid current, also after a Set. The rest are numbered leaf by leaf. Absent ports keep
 * their LIDs until space runs out or a claim above needs them, and get 0 when they lose them.
 *
 * Returns how many live ports are left with LID 0 for lack of space; own_port is never one.
 */
uint32_t lids_assign(struct fabric *fabric, struct guid2lid *guid2lid, unsigned lmc);
