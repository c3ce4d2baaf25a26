/*
 * Hosts that are still off when we start. Their leases are scattered over the tables, so routing
 * them only as they appear would write many blocks of every switch for each batch.
 */
#pragma once

#include "fabric/fabric.h"
#include "fabric/guid2lid.h"
#include "fabric/plan.h"

/* Notes in the book where each host is cabled. The fabric has just been numbered. */
void awaited_note_places(const struct fabric *fabric, struct lid_book *book);
/* Fills in the fabric's list: the unseen hosts of the book whose places are free. */
void awaited_list(struct fabric *fabric, const struct lid_book *book);
/*
 * Takes the hosts off that list, and forgets their places, whose switch has a table in `held` that
 * does not deliver to them. Adopting the tables thus writes nothing for a host that is not there.
 */
void awaited_forget_unrouted(struct fabric *fabric, struct lid_book *book, const struct plan *held);
/* One more than their highest LID; 0 if there are none. */
uint32_t awaited_lid_end(const struct fabric *fabric);
