/*
 * Hosts that are still off when we start. Their leases are scattered over the tables, so routing
 * them only as they appear would write many blocks of every switch for each batch.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/guid2lid.h"
#include "fabric/plan.h"

/* Notes in the book where each host is cabled. The fabric has just been numbered. */
void absent_hosts_note_places(const struct fabric *fabric, struct guid2lid *guid2lid);
/* Fills in the fabric's list: the unseen hosts of the book whose places are free. */
void absent_hosts_list(struct fabric *fabric, const struct guid2lid *guid2lid);
/*
 * Takes the hosts off that list, and forgets their places, whose switch has a table in `held` that
 * does not deliver to them. Adopting the tables thus writes nothing for a host that is not there.
 */
void absent_hosts_forget_unrouted(struct fabric *fabric, struct guid2lid *guid2lid,
				  const struct plan *held);
/* One more than their highest LID; 0 if there are none. */
uint32_t absent_hosts_lid_end(const struct fabric *fabric);
