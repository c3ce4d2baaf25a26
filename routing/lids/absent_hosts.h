/*
 * Routes for hosts that have a stored LID but are still switched off when weftd starts. Their LIDs
 * are scattered over the LFTs, so adding routes only as they boot would rewrite many blocks of
 * every switch for each batch of hosts.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/guid2lid.h"
#include "fabric/plan.h"

/* Notes in guid2lid the switch port of each host. Call it after the fabric has been numbered. */
void absent_hosts_note_places(const struct fabric *fabric, struct guid2lid *guid2lid);
/* Fills in fabric->awaited: the hosts of guid2lid that are unseen and whose switch port is free. */
void absent_hosts_list(struct fabric *fabric, const struct guid2lid *guid2lid);
/*
 * Drops each awaited host that its switch's LFT in `held` does not deliver to, and forgets its
 * place. Adopting those tables then writes nothing for a host that is not there.
 */
void absent_hosts_forget_unrouted(struct fabric *fabric, struct guid2lid *guid2lid,
				  const struct plan *held);
/* One more than the highest LID of an awaited host; 0 if there are none. */
uint32_t absent_hosts_lid_end(const struct fabric *fabric);
